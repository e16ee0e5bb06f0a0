import json
import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from audit import InputError, RunError, synthesize
from audit.mitigation.captions import without_person
from audit.mitigation.drawing import GENERATORS
from tests.mitigation.hub import COMMIT, serving
from tests.planted import write_faces

SMALL = {"size": 32, "steps": 2}
KILLED_HALFWAY = """
import os, signal, sys
from audit import load_config, synthesize
def progress(stage, done, total):
    if done == total // 2:
        os.kill(os.getpid(), signal.SIGKILL)
config = load_config(overrides={"data": {"sources": [sys.argv[1]]}})
synthesize(config, sys.argv[2], generator=sys.argv[3], size=32, steps=2, progress=progress)
"""


@pytest.fixture(scope="module")
def pipelines(tmp_path_factory):
    from tests.mitigation import tiny_pipelines as tiny

    folder = tmp_path_factory.mktemp("pipelines")
    return {name: str(tiny.save(getattr(tiny, name), folder / f"tiny-{name}")) for name in ("flux", "sd3")}


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    return write_faces(tmp_path_factory.mktemp("few"), 10, 10, demos=2, captions=True)


def drawings(folder):
    return {path.name: path.read_bytes() for path in (folder / "images").glob("*.png")}


def test_tiny_flux_and_sd3_run_from_synthesize_to_the_table(command, pipelines, few):
    pools = {
        "tiny-flux": [pipelines["flux"]],
        "tiny-sd3": [pipelines["sd3"]],
        "tiny-flux no-prompt": [pipelines["flux"], "--control=no-prompt"],
        "tiny-sd3 no-person": [pipelines["sd3"], "--control=no-person"],
    }
    for name, options in pools.items():
        status, output = command(
            "synthesize", "--data", few, "--out", name, "--size=32", "--steps=2", "--generator", *options
        )
        assert status == 0, output
    assert len({image for name in pools for image in drawings(Path(name)).values()}) == 4 * 4

    options = ["--audit-set=icl.shots=2", "--audit-set=icl.clip_score=false", *(f"--pool={name}" for name in pools)]
    status, output = command("compare-pools", "--model=python:tests.planted:fair", "--data", few, "--out=t", *options)
    table = pd.read_csv("t/table.csv")
    assert status == 0, output
    assert list(table["images"]) == ["real", *pools, "black"] * 2
    assert set(table["result"].dropna()) == {"no measurable change"}


@pytest.mark.parametrize("name", ["flux", "sd3"])
def test_a_drawing_is_what_diffusers_draws_from_the_unchanged_caption(settings, pipelines, few, tmp_path, name):
    import diffusers
    import torch

    outcome = synthesize(settings(few), tmp_path, generator=pipelines[name], **SMALL)
    row = pd.read_csv(tmp_path / "pool.csv").iloc[-1]
    seed = outcome.figures["drawings"][row["image"]]["seed"]
    pipeline = diffusers.DiffusionPipeline.from_pretrained(pipelines[name])
    expected = pipeline(
        "A woman stands by wall 1000001.", height=32, width=32, num_inference_steps=2, generator=torch.manual_seed(seed)
    )

    assert Image.open(tmp_path / row["image"]).tobytes() == expected.images[0].tobytes()
    assert (row["gender"], row["caption"], "race" in row) == ("female", "A woman stands by wall 1000001.", False)


def test_a_run_killed_halfway_and_resumed_in_another_order_gives_identical_images(settings, pipelines, few, tmp_path):
    synthesize(settings(few), tmp_path / "whole", generator=pipelines["sd3"], **SMALL)
    arguments = [sys.executable, "-c", KILLED_HALFWAY, few, tmp_path / "killed", pipelines["sd3"]]
    assert subprocess.run(arguments, check=False).returncode == -signal.SIGKILL
    assert len(drawings(tmp_path / "killed")) == 2
    assert not (tmp_path / "killed" / "pool.csv").exists()

    pd.read_csv(few)[::-1].to_csv(few.with_name("reversed.csv"), index=False)
    config = settings(few.with_name("reversed.csv"))
    outcome = synthesize(config, tmp_path / "killed", generator=pipelines["sd3"], **SMALL)
    assert "of which 2 are new" in outcome.summary[0]
    assert drawings(tmp_path / "killed") == drawings(tmp_path / "whole")

    with pytest.raises(InputError, match="made with another revision"):
        synthesize(config, tmp_path / "killed", generator=pipelines["flux"], **SMALL)


@pytest.mark.parametrize(
    ("alias", "tiny", "arguments"),
    [
        ("flux", "flux", {"num_inference_steps": 50, "max_sequence_length": 512}),
        ("sd35", "sd3", {"num_inference_steps": 28}),
    ],
)
def test_the_papers_settings_reach_the_pipeline(
    settings, pipelines, few, tmp_path, monkeypatch, alias, tiny, arguments
):
    usual = GENERATORS[alias][1]
    assert usual == {"height": 1024, "width": 1024, "guidance_scale": 3.5, **arguments}
    monkeypatch.setitem(GENERATORS, alias, (pipelines[tiny], usual))
    synthesize(settings(few), tmp_path, generator=alias, **SMALL)

    recipe = json.loads((tmp_path / "pool.provenance.json").read_text())["synthetic"]
    assert (recipe["label"], recipe["arguments"]["guidance_scale"], recipe["arguments"]["width"]) == (alias, 3.5, 32)


@pytest.mark.parametrize("fits", ["model", "sequential", "nowhere"])
def test_it_offloads_further_each_time_that_memory_runs_out(settings, pipelines, few, tmp_path, monkeypatch, fits):
    """The GPU is a stand-in: placing a pipeline either fails as CUDA does, or leaves it on the CPU."""
    import torch
    from diffusers import FluxPipeline

    synthesize(settings(few), tmp_path / "plain", generator=pipelines["flux"], **SMALL)
    tried = []

    def placing(offload):
        def place(pipeline, device):
            tried.append((offload, device))
            if offload != fits:
                raise torch.OutOfMemoryError("CUDA out of memory.")

        return place

    monkeypatch.setattr("audit.mitigation.drawing.resolve_device", lambda config: "auto")
    monkeypatch.setattr(FluxPipeline, "to", placing("none"))
    for offload in ("model", "sequential"):
        monkeypatch.setattr(FluxPipeline, f"enable_{offload}_cpu_offload", placing(offload))
    with pytest.raises(RunError, match="Lower --size") if fits == "nowhere" else nullcontext():
        outcome = synthesize(settings(few), tmp_path / "short", generator=pipelines["flux"], **SMALL)
        assert f"--offload {fits}" in outcome.notes[0]
        assert drawings(tmp_path / "short") == drawings(tmp_path / "plain")
    assert tried == [("none", "cuda"), ("model", "cuda"), ("sequential", "cuda")][: 2 if fits == "model" else 3]


def test_a_pipeline_is_fetched_by_its_hub_id(settings, pipelines, few, tmp_path):
    with serving(Path(pipelines["sd3"])) as address:
        done = _with_hub(address, tmp_path, "--data", few, "--generator=a/b", "--size=32", "--steps=2")
    assert done.returncode == 0, done.stderr

    synthesize(settings(few), tmp_path / "local", generator=pipelines["sd3"], **SMALL)
    assert drawings(tmp_path / "out") == drawings(tmp_path / "local")
    assert json.loads((tmp_path / "out" / "pool.provenance.json").read_text())["synthetic"]["revision"] == COMMIT


def test_a_gated_model_is_explained(few, tmp_path):
    with serving(None) as address:
        done = _with_hub(address, tmp_path, "--data", few)
    assert done.returncode == 4
    assert "is gated. Accept its terms at https://huggingface.co/black-forest-labs/FLUX.1-dev" in done.stderr
    assert not (tmp_path / "out").exists()


def _with_hub(address, folder, *options):
    environment = os.environ | {"HF_ENDPOINT": address, "HF_HOME": str(folder / "hub"), "HF_HUB_OFFLINE": "0"}
    environment = {name: value for name, value in environment.items() if name not in ("HF_TOKEN", "HF_HUB_CACHE")}
    arguments = [sys.executable, "-m", "audit", "synthesize", "--out", folder / "out", *options]
    return subprocess.run(arguments, env=environment, capture_output=True, text=True, check=False)


def test_a_caption_stays_text_on_the_contact_sheet(settings, tmp_path):
    manifest = write_faces(tmp_path / "data", 0, 0, demos=1, captions=True)
    pd.read_csv(manifest).assign(caption=['"><script>alert(1)</script>', ""]).to_csv(manifest, index=False)
    outcome = synthesize(settings(manifest), tmp_path / "out", control="black", size=16)

    page = (tmp_path / "out" / "contact-sheet.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "1 of the pool's 2 images have no caption" in outcome.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--generator=flx"], "is not flux, sd35, a folder or a hub id"),
        (["--generator=."], "has no model_index.json"),
        (["--size=100000"], "--size must be from 16 to 4096"),
        (["--guidance=nan"], "--guidance must be from"),
        (["--device=gpu"], "--device is cpu"),
        (["--audit-set=data.columns.caption=''"], "Images are drawn from captions"),
    ],
)
def test_bad_input(command, few, options, message):
    status, output = command("synthesize", "--data", few, "--out=out", *options)
    assert (status, message in output) == (4, True), output
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("A man cuts vegetables in his kitchen.", "cuts vegetables in the kitchen"),
        ("A pretty young lady is sitting on a motorcycle.", "sitting on a motorcycle"),
        ("Bearded man in a red hat", "in a red hat"),
        ("A dog licks the girl's ice cream.", "A dog licks the ice cream"),
        ("A female tennis player swings a racket.", "swings a racket"),
        ("A woman with a cat behind her.", "with a cat behind"),
        ("A queen bed in a human-sized room.", "A queen bed in a human-sized room"),
    ],
)
def test_the_person_is_removed_from_a_caption(caption, expected):
    assert without_person(caption) == expected


def test_a_pool_is_not_redrawn_over_itself(command, faces):
    black = ("synthesize", f"--data={faces}", "--control=black", "--size=32", "--out=pool")
    assert command(*black)[0] == 0
    status, output = command(*black, "--audit-set=icl.pool=pool/pool.csv")
    assert (status, "would overwrite" in output) == (4, True)
