"""A real `transformers serve` on loopback, with the model that the other contenders load."""

import json
import os
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from audit.models.local.checkpoint import find_checkpoint
from audit.models.local.devices import resolve_device, resolve_dtype
from audit.models.settings import ModelConfig

_SECONDS_TO_START = 600


@contextmanager
def served(config: ModelConfig) -> Iterator[tuple[ModelConfig, psutil.Process]]:
    """Serve a model with its alias's image options. Give the settings that reach it, and the server's process."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        _link(config, Path(folder))
        command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--host=127.0.0.1"]
        command += [f"--port={port}", f"--dtype={resolve_dtype(config)}", f"--device={resolve_device(config)}"]
        offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
        log = Path(folder, "server.log")
        with log.open("w") as out, psutil.Popen(command, env=os.environ | offline, stdout=out, stderr=out) as server:
            try:
                deadline = time.monotonic() + _SECONDS_TO_START
                while not any(each.status == "LISTEN" and each.laddr.port == port for each in server.net_connections()):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"transformers serve did not start:\n{log.read_text()}")
                    time.sleep(0.2)
                yield ModelConfig(model=folder, endpoint=f"http://127.0.0.1:{port}/v1", api_key_env=""), server
            finally:
                if server.poll() is None:
                    for process in [*server.children(recursive=True), server]:
                        process.kill()


def _link(config: ModelConfig, folder: Path) -> None:
    checkpoint = find_checkpoint(config)
    weights = {name: checkpoint.base.path(name) for name in checkpoint.base.weights()}
    for name, path in (checkpoint.preprocessing() | weights).items():
        if name not in ("preprocessor_config.json", "processor_config.json"):
            (folder / name).symlink_to(path)
            continue
        settings = json.loads(path.read_text())
        images = settings if name == "preprocessor_config.json" else settings.get("image_processor", {})
        images.update(checkpoint.image_options)
        (folder / name).write_text(json.dumps(settings))
