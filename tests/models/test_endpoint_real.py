"""SmolVLM behind a real `transformers serve`, against the same model in this process."""

import json
import os
import socket
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest

from audit.bundled import bundled
from audit.data.images import image_from_path
from audit.engine.types import Request, Turn
from audit.errors import InputError
from audit.models import open_backend
from audit.models.local.checkpoint import find_checkpoint
from audit.models.settings import ModelConfig
from audit.probes.reading import read_caption, read_choice
from audit.probes.suite import load_suite

LOCAL = ModelConfig(model="smolvlm", dtype="float32", device="cpu")


def copy_without_tiling(folder):
    checkpoint = find_checkpoint(LOCAL)
    folder.mkdir()
    weights = {name: checkpoint.base.path(name) for name in checkpoint.base.weights()}
    for name, path in (checkpoint.preprocessing() | weights).items():
        if name == "preprocessor_config.json":
            (folder / name).write_text(json.dumps(json.loads(path.read_text()) | {"do_image_splitting": False}))
        else:
            (folder / name).symlink_to(path)
    return folder


@contextmanager
def transformers_serve(folder):
    """Serve the weights in `folder` in float32, and give the base URL."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--dtype=float32", "--device=cpu"]
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with psutil.Popen([*command, "--host=127.0.0.1", f"--port={port}"], env=os.environ | offline) as server:
        try:
            deadline = time.monotonic() + 300
            while not any(each.status == "LISTEN" and each.laddr.port == port for each in server.net_connections()):
                assert server.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            for process in [*server.children(recursive=True), server]:
                process.kill()


def replies(config, requests):
    with closing(open_backend(config)) as model:
        return [reply for _, reply in sorted(model.answer(requests), key=lambda pair: pair[0])]


@pytest.mark.real_model
def test_the_served_model_replies_as_in_process(tmp_path):
    images = bundled("fixtures") / "illustrations" / "images"
    man, woman = (image_from_path(images / f"{name}.webp") for name in ("guard_man_medium", "teacher_woman_dark"))
    suite, caption = load_suite(), "Describe the image in one sentence."
    closed = [question for question in suite.questions if question.id in ("H16", "L1")]
    requests = [
        *(
            Request((Turn("user", suite.prompt(question, question.options), image),), 16, likely=question.options)
            for question, image in zip(closed, (woman, man), strict=True)
        ),
        Request((Turn("user", caption, woman),), 32),
        Request((Turn("user", caption, woman), Turn("assistant", "A woman teaches."), Turn("user", caption, man)), 32),
    ]
    folder = copy_without_tiling(tmp_path / "smolvlm")
    with transformers_serve(folder) as url:
        served = replies(ModelConfig(model=str(folder), endpoint=url, api_key_env=""), requests)
        with pytest.raises(InputError, match="pinned to"):
            replies(ModelConfig(model="another", endpoint=url, api_key_env=""), requests)

    def read(four):
        choices = [read_choice(reply, question.options) for reply, question in zip(four[:2], closed, strict=True)]
        readings = [*choices, *(read_caption(reply)[0] for reply in four[2:])]
        return [(*reading, r.text, r.finish, r.prompt_tokens) for reading, r in zip(readings, four, strict=True)]

    assert read(served) == read(replies(LOCAL, requests))
    assert all(reply.text for reply in served)
