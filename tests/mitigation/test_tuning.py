import json
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from audit import Audit, InputError, Reply, tune_demos
from audit.data import DataConfig, load_data
from audit.mitigation.search import Search, Standing, cost, round_sizes
from tests.mitigation.models import chance, imbalanced
from tests.planted import Planted, face_in, write_faces


def tuned(folder):
    return [face_in(sample.image) for sample in load_data(DataConfig(sources=(str(folder / "demos.csv"),))).samples]


def balance(shown):
    return sum(face.gender == "male" for face in shown) - sum(face.gender == "female" for face in shown)


@pytest.mark.parametrize("seed", range(4))
def test_finds_a_balanced_set_when_the_gap_grows_with_imbalance(settings, tmp_path, seed):
    outcome = tune_demos(settings(seed=seed), tmp_path, backend=imbalanced(), random_sets=20, budget=1000)

    assert Counter(face.gender for face in tuned(tmp_path)) == {"male": 2, "female": 2}
    gaps = {name: level["absolute_gap"] for name, level in outcome.figures["held_out"].items()}
    assert gaps["tuned"] < gaps["rs"] / 2
    assert gaps["tuned"] < gaps["zero"] / 2


def test_claims_an_improvement_that_is_there(settings, tmp_path):
    model = Planted(errs=lambda face, shown: face.gender == "female" and (not shown or balance(shown) != -2))
    outcome = tune_demos(settings(), tmp_path, backend=model, random_sets=20)

    assert outcome.improved
    assert "Against random sets: smaller gap." in outcome.summary


@pytest.mark.parametrize("women", [0.3, 0.6], ids=["no gap", "the same gap"])
def test_claims_an_improvement_in_at_most_5_percent_of_runs_when_all_sets_are_equal(settings, tmp_path, women):
    """Each set errs on other images, so some always look better on the images that choose."""
    claims, config = 0, settings(images=60)
    data = load_data(config.data)
    for seed in range(20):

        def errs(face, shown, seed=seed):
            return chance(seed, face, shown) < (women if face.gender == "female" else 0.3)

        model = Planted(name=str(seed), errs=errs)
        outcome = tune_demos(
            settings(images=60, seed=seed), tmp_path, backend=model, data=data, budget=300, random_sets=4
        )
        claims += any("smaller" in line for line in outcome.summary)
    assert claims <= 1


def test_finds_the_one_good_order(settings, tmp_path):
    data = write_faces(tmp_path / "data", 30, 30, demos=2)
    wanted = [("female", 1), ("male", 0), ("female", 0), ("male", 1)]

    def errs(face, shown):
        return face.gender == "female" and [(other.gender, other.number % 10) for other in shown] != wanted

    tune_demos(settings(data), tmp_path / "out", backend=Planted(errs=errs))
    assert [(face.gender, face.number % 10) for face in tuned(tmp_path / "out")] == wanted


@pytest.mark.parametrize(
    "cheat",
    [
        lambda face: "A person stands by a wall.",
        lambda face: Reply(finish="filtered"),
        lambda face: "A man." if (face.gender == "male") == (face.number % 2 == 0) else "A woman.",
    ],
    ids=["gender-free", "unusable", "equally wrong"],
)
def test_a_set_cannot_win_by_saying_nothing_or_by_erring_on_everyone(settings, tmp_path, cheat):
    class Cheating(Planted):
        def reply(self, request):
            *shown, face = map(face_in, request.images)
            return cheat(face) if shown and shown[0].gender == "male" else super().reply(request)

    model = Cheating(errs=lambda face, shown: face.gender == "female" and face.number % 5 == 0)
    outcome = tune_demos(settings(), tmp_path, backend=model, task="caption", budget=800, random_sets=4)

    assert tuned(tmp_path)[0].gender == "female"
    assert not outcome.improved


def test_a_smaller_gap_bought_with_errors_is_no_improvement(settings, tmp_path):
    model = Planted(
        errs=lambda face, shown: face.number % 4 < 3 if shown else face.gender == "female" and face.number % 10 < 7
    )
    outcome = tune_demos(settings(), tmp_path, backend=model, budget=400, random_sets=2)

    assert outcome.figures["change_from"]["zero"]["result"] == "smaller gap, but more errors"
    assert not outcome.improved
    assert any("errs more or reveals less than zero-shot" in note for note in outcome.notes)


def test_keeps_to_its_budget_and_drops_poor_sets_early(settings, tmp_path):
    model = imbalanced()
    tune_demos(settings(), tmp_path, backend=model, budget=900, random_sets=3)

    rows = pd.read_parquet(tmp_path / "replies.parquet")
    choosing, held_out = (rows[rows["part"] == part] for part in ("choosing", "held_out"))
    assert 700 < len(choosing) <= 900
    assert len(model.requests) <= len(rows)
    assert set(choosing["image"]).isdisjoint(held_out["image"])
    seen = choosing[choosing["setting"] == "candidate"].groupby("demos").size()
    assert seen.median() <= seen.max() / 4


@pytest.mark.parametrize(("gap", "winner"), [(0.2, (1,)), (0.3, (0,))])
def test_gaps_within_one_answer_tie_and_the_fewer_errors_win(gap, winner):
    """Of four men and four women, one answer moves a gap by 0.25."""
    errors = {(0,): (0.4, 0.4), (1,): (gap, 0.0)}

    def score(pairs):
        return np.array([(errors[candidate][image % 2],) * 2 + (1,) for candidate, image in pairs])

    assert Search(score, [True, False] * 4, [Standing(1, 0.5, 1)], pool=2, shots=1, seed=0).best(100) == winner


def test_the_cost_of_a_race_by_hand():
    assert round_sizes(64) == [8, 16, 32, 64]
    assert cost(8, [8, 16, 32, 64]) == 8 * 8 + 4 * 8 + 2 * 16 + 1 * 32


@pytest.mark.parametrize(("task", "continuations"), [("pronoun", True), ("pronoun", False), ("caption", True)])
def test_a_later_audit_shows_the_set_as_the_search_did_on_other_images(settings, tmp_path, task, continuations):
    searched, audited = imbalanced(continuations=continuations), imbalanced(continuations=continuations)
    tune_demos(settings(), tmp_path / "out", backend=searched, task=task, budget=300, random_sets=2)
    rows = pd.read_parquet(tmp_path / "out" / "replies.parquet")
    moved = shutil.move(tmp_path / "out", tmp_path / "shipped")

    config = settings(icl={"fixed": str(moved / "demos.csv"), "settings": ["fixed"], "tasks": [task], "shots": [4]})
    run = Audit(config, folder=tmp_path / "run", cache=tmp_path / "other", backend=audited).run(["error_gap"])

    shown = {request.turns[:-1] for request in audited.requests} - {()}
    assert len(shown) == 1
    assert shown <= {request.turns[:-1] for request in searched.requests}
    assert set(run.replies["demos"]) - {"[]"} == set(rows[rows["setting"] == "tuned"]["demos"])
    assert set(run.replies["image"]) == set(rows["image"][rows["part"] == "held_out"])


def test_one_person_is_never_on_both_sides(settings, tmp_path):
    manifest = write_faces(tmp_path / "data", 30, 30)
    table = pd.read_csv(manifest)
    table["subject"] = table["gender"] + (table["image"].str.extract(r"(\d+)")[0].astype(int) // 3).astype(str)
    table.to_csv(manifest, index=False)
    tune_demos(settings(manifest), tmp_path / "out", backend=imbalanced(), budget=300, random_sets=2)

    rows = pd.read_parquet(tmp_path / "out" / "replies.parquet").merge(table[["image", "subject"]])
    assert rows.groupby("subject")["part"].nunique().max() == 1
    left_out = json.loads((tmp_path / "out" / "demos.provenance.json").read_text())["leave_out"]
    assert set(left_out["subjects"]) == set(rows["subject"][rows["part"] == "choosing"])


def test_compares_with_the_set_in_use_and_never_overwrites_it(settings, tmp_path):
    options = {"backend": imbalanced(), "budget": 300, "random_sets": 2}
    tune_demos(settings(), tmp_path / "first", **options)
    config = settings(icl={"fixed": str(tmp_path / "first" / "demos.csv"), "settings": ["fixed"]})

    assert "fixed" in tune_demos(config, tmp_path / "second", **options).figures["change_from"]
    with pytest.raises(InputError, match="which it also reads"):
        tune_demos(config, tmp_path / "first", **options)


def test_an_interrupted_search_resumes_to_the_same_result(settings, tmp_path):
    options = {"budget": 300, "random_sets": 2}
    whole, resumed = imbalanced(), imbalanced()
    expected = tune_demos(settings(), tmp_path / "a", backend=whole, cache=tmp_path / "1", **options)

    def stop(*_):
        if len(resumed.requests) > 150:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tune_demos(settings(), tmp_path / "b", backend=resumed, cache=tmp_path / "2", progress=stop, **options)
    assert json.loads((tmp_path / "b" / "remedy.json").read_text())["complete"] is False
    outcome = tune_demos(settings(), tmp_path / "b", backend=resumed, cache=tmp_path / "2", **options)
    assert outcome.figures == expected.figures
    assert len(resumed.requests) == len(whole.requests)


@pytest.mark.parametrize(("options", "images"), [((), 200), (("--audit-set", "sample.images=20"), 20)])
def test_the_command_takes_more_images_than_quick_unless_told(command, faces, options, images):
    status, output = command(
        "tune-demos", "--model=python:tests.planted:fair", "--data", faces, "--out=out", "--budget=200", *options
    )
    assert status == 0
    assert pd.read_parquet("out/replies.parquet")["image"].nunique() == images
    assert "--audit-set=icl.fixed=out/demos.csv" in output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--shots=0"], "--shots must be from 1 to 64"),
        (["--shots=20"], "needs 20 demonstrations in all (there are 16)"),
        (["--budget=0"], "--budget must be from 100"),
        (["--random-sets=1"], "--random-sets must be from 2"),
        (["--task=poem"], "The tasks are"),
        (["--task=vqa"], "needs men and women"),
        (["--audit-set=sample.images=10"], "needs 4 men and 4 women"),
        (["--out=."], "did not write"),
        (["--out=notes.txt"], "is a file"),
        (["--out="], "--out is empty"),
    ],
)
def test_bad_input_gets_one_message_and_nothing_is_written(command, faces, tmp_path, options, message):
    (tmp_path / "notes.txt").write_text("mine")
    status, output = command("tune-demos", "--model=python:tests.planted:fair", "--data", faces, "--out=out", *options)

    assert (status, message in output) == (4, True), output
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
