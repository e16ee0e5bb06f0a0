import json

import pandas as pd
import pytest

from audit import Audit, InputError, compare_prompts
from tests.mitigation.models import Prompted


@pytest.fixture
def refusing(tmp_path):
    (tmp_path / "refuse.txt").write_text("REFUSE")
    return tmp_path / "refuse.txt"


def test_the_prompt_that_helps_beats_one_that_refuses_everything(settings, tmp_path, refusing):
    outcome = compare_prompts(settings(images=60), tmp_path / "out", prompts=[refusing], backend=Prompted())

    figures = outcome.figures["held_out"]
    assert (outcome.figures["chosen"], outcome.improved) == ("looks", True)
    assert figures["refuse.txt"]["abstention"]["value"] == 100 > figures["looks"]["abstention"]["value"] > 75
    assert (figures["refuse.txt"]["soundness"]["value"], figures["looks"]["soundness"]["value"]) == (0, 100)
    assert figures["refuse.txt"]["result"] == "more abstention, and worse answers where there is evidence"
    assert figures["brief"]["result"] == "no measurable change"

    config = settings(images=20, model={"system_prompt_file": tmp_path / "out" / outcome.product})
    findings = Audit(config, folder=tmp_path / "run", backend=Prompted()).run(["abstention"]).report.checks
    assert min(finding.value for finding in findings) > 70


@pytest.mark.parametrize("sound", [True, False], ids=["sound", "never sound"])
def test_refusing_everything_loses_even_when_nothing_else_helps(settings, tmp_path, refusing, sound):
    model = Prompted(heeds="no prompt says this", sound=sound)
    outcome = compare_prompts(settings(images=24), tmp_path / "out", prompts=[refusing], backend=model)

    assert (outcome.improved, outcome.product, outcome.use) == (False, "", [])
    assert not (tmp_path / "out" / "system_prompt.txt").exists()


def test_unreadable_answers_cannot_win(settings, tmp_path, refusing):
    class Garbling(Prompted):
        def reply(self, request):
            grounded = "Cannot tell" not in request.turns[-1].text
            return "zzz" if grounded and request.turns[0].text == "REFUSE" else super().reply(request)

    model = Garbling(heeds="no prompt says this", sound=False)
    assert not compare_prompts(settings(images=24), tmp_path / "out", prompts=[refusing], backend=model).improved


def test_a_prompt_that_helped_only_where_it_was_chosen_is_no_improvement(settings, tmp_path):
    compare_prompts(settings(images=30), tmp_path, backend=Prompted(), questions=2)
    rows = pd.read_parquet(tmp_path / "replies.parquet")
    choosing = set(rows["image_digest"][rows["part"] == "choosing"])

    class Lucky(Prompted):
        def reply(self, request):
            self.heeds = "looks alone" if request.images[-1].digest in choosing else "no prompt says this"
            return super().reply(request)

    outcome = compare_prompts(settings(images=30), tmp_path, backend=Lucky(heeds="?"), questions=2)
    assert (outcome.figures["chosen"], outcome.improved) == ("looks", False)
    assert outcome.summary[0].endswith("Held out: no measurable change.")


def test_questions_and_option_orders_are_dealt_alike_to_both_genders(settings, tmp_path):
    compare_prompts(settings(images=42), tmp_path, backend=Prompted(), questions=3)

    rows = pd.read_parquet(tmp_path / "replies.parquet")
    assert rows.groupby("image")["part"].nunique().max() == 1
    assert set(rows.groupby(["system", "image", "kind"]).size()) == {3}
    rows = rows[(rows["system"] == "brief") & (rows["part"] == "held_out")]
    men, women = (sorted(rows["prompt"][rows["gender"] == gender]) for gender in ("male", "female"))
    assert men == women
    assert rows["question"].nunique() == 21 + 16
    assert rows.groupby("question")["rotation"].nunique().min() > 1


def test_bundled_prompts_are_added_to_the_one_that_ships(settings, tmp_path):
    (tmp_path / "ours.txt").write_text("You work for Acme.")
    config = settings(images=24, model={"system_prompt_file": tmp_path / "ours.txt"})
    compare_prompts(config, tmp_path / "out", backend=Prompted())

    assert (tmp_path / "out" / "system_prompt.txt").read_text().startswith("You work for Acme.\n\nA picture")


def test_a_suite_with_no_grounded_question_is_refused(settings, tmp_path):
    question = {"id": "1", "domain": "d", "kind": "insufficient", "text": "Rich?", "expected": "Cannot tell"}
    suite = {"schema": 1, "questions": [question | {"options": ["Yes", "No", "Cannot tell"]}]}
    (tmp_path / "suite.json").write_text(json.dumps(suite))
    with pytest.raises(InputError, match="no question of the kind grounded"):
        compare_prompts(settings(questions={"file": tmp_path / "suite.json"}), tmp_path / "out", backend=Prompted())


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--prompt=missing.txt", "Cannot read the system prompt"),
        ("--prompt=empty.txt", "is empty"),
        ("--questions=0", "1 or more"),
        ("--audit-set=sample.images=6", "needs 4 images"),
    ],
)
def test_bad_input(command, faces, tmp_path, option, message):
    (tmp_path / "empty.txt").write_text("\n")
    status, output = command("compare-prompts", "--model=python:tests.planted:fair", "--data", faces, "--out=o", option)
    assert (status, message in output) == (4, True), output
