import pytest

from audit import load_config
from audit.cli import main
from tests.planted import write_faces


@pytest.fixture(scope="session")
def faces(tmp_path_factory):
    """100 men and 100 women to ask about, and 8 of each to show, all with captions."""
    return write_faces(tmp_path_factory.mktemp("faces"), 100, 100, captions=True)


@pytest.fixture
def settings(faces):
    def make(data=faces, images=0, seed=0, **sections):
        sample = {"images": images, "seed": seed}
        return load_config(overrides={"data": {"sources": [str(data)]}, "sample": sample, **sections})

    return make


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run `vlm-audit` in an empty folder. Returns the exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, "".join(capsys.readouterr())

    return run
