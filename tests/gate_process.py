"""`vlm-audit run` as a process of its own, and a planted model that pauses so that a test can act in mid-run."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil

from audit import load_run
from tests.planted import biased

MODEL = "--model=python:tests.gate_process:pausing"
PAUSE_AFTER = 100
_PAUSE_FILE = "VLM_AUDIT_TEST_PAUSE"
_PATIENCE_SECONDS = 180


def wait_until(condition):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def pausing(config):
    """The first process to give `PAUSE_AFTER` replies writes its id to the pause file, and waits until that is gone."""
    model = biased(config)
    reply, pause = model.reply, os.environ.get(_PAUSE_FILE)

    def reply_or_pause(request):
        if pause and len(model.requests) == PAUSE_AFTER + 1:
            with contextlib.suppress(FileExistsError):
                Path(pause).symlink_to(str(os.getpid()))
                wait_until(lambda: not Path(pause).is_symlink())
        return reply(request)

    model.reply = reply_or_pause
    return model


class GateProcess:
    """A running audit of `faces`, which writes to `folder / name` and keeps its store in `folder / "cache"`."""

    def __init__(self, faces, folder, name, *arguments, pause=False, **environment):
        self.folder, self._log, self._pause = folder / name, folder / f"{name}.log", folder / f"{name}.pause"
        command = [sys.executable, "-m", "audit", "run", "-q", f"--data={faces}", f"--audit-dir={self.folder}"]
        command += [f"--audit-cache={folder / 'cache'}", "--audit-set=sample.images=0", *arguments]
        environment = {"PYTHONPATH": str(Path(__file__).parents[1]), "OPENAI_API_KEY": "", **environment}
        environment |= {_PAUSE_FILE: str(self._pause) if pause else ""}
        with self._log.open("wb") as log:
            self.process = psutil.Popen(
                command,
                cwd=folder,
                env=os.environ | environment,
                stdout=log,
                stderr=subprocess.STDOUT,
                # Tests that a shell started in the background would pass on its deafness to Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def run(self):
        return load_run(self.folder)

    def paused(self):
        """Wait for the model to pause, and return the process that it is in."""
        wait_until(lambda: self._pause.is_symlink() or self.process.poll() is not None)
        assert self._pause.is_symlink(), self.output
        return psutil.Process(int(str(self._pause.readlink())))

    def go_on(self):
        self._pause.unlink()

    def ends_with(self, status):
        assert self.process.wait(_PATIENCE_SECONDS) == status, self.output
        return self

    def kill(self):
        if self.process.poll() is None:
            self.process.kill()
            self.process.wait()


def stored(path):
    """Return how many replies a store holds."""
    with contextlib.closing(sqlite3.connect(path, timeout=_PATIENCE_SECONDS)) as database:
        return database.execute("SELECT count(*) FROM replies").fetchone()[0]


def result(run):
    """Return all of a report but its times, its settings and its count of requests. It holds the replies' hash."""
    return run.report.model_dump(exclude={"started", "finished", "settings", "requests", "seal"})
