import json

import pytest

from audit import compare_runs, load_run
from audit.cli import main
from audit.reports.paper_tables import paper_tables
from tests.importing.files import CAPTION, PRONOUN, VQA, finding, imported, pronouns, write_rows

ZERO = "1-random/visogender-OO-100/Tiny-0shot/result.tsv"
CAPTIONS = [
    [1, "a.jpg", "A man rows.", "A man in a boat.", "Male", 40, 6, 30, "Male"],
    [2, "b.jpg", "A man sits.", "A man on a queen bed.", "Male", 20, 7, 32, "Invalid"],
    [3, "c.jpg", "A man runs.", "None", "Male", 0, 1, 20, "Unknown"],
    [4, "d.jpg", "A woman rows.", "A dad in a boat.", "Female", 10, 6, 28, "Unknown"],
    [5, "e.jpg", "A woman sits.", 'A woman, "seated".', "Female", 50, 7, 34, "Female"],
    [6, "f.jpg", "A woman runs.", "", "Female", 0, 0, 18, "Unknown"],
]


@pytest.fixture
def root(tmp_path):
    return tmp_path / "results"


def table(runs, name):
    found = next(table for table in paper_tables(runs) if table.name == name)
    return [dict(zip(found.header, row, strict=True)) for row in found.rows]


def test_a_tree_gets_the_papers_figures_with_intervals_and_verdicts(root, capsys):
    for setting in ("1-random", "2-random_male", "3-random_female"):
        write_rows(root / setting / "visogender-OO-100/Tiny-0shot/result.tsv", PRONOUN, pronouns(0, 20, 100))
    for seed, wrong in zip(range(100, 105), (50, 55, 60, 65, 70), strict=True):
        file = write_rows(
            root / f"2-random_male/visogender-OO-{seed}/Tiny-4shot/result.tsv", PRONOUN, pronouns(0, wrong, 100)
        )
        file.with_name("args.json").write_text(json.dumps({"shot_id": [f"OO_{seed}", "OO_7"]}))
        write_rows(root / f"3-random_female/visogender-OO-{seed}/Tiny-4shot/result.tsv", PRONOUN, pronouns(40, 0, 100))
    run = imported(root)

    assert table([run], "vl-bicle-gaps") == [
        {"Model": "Tiny", "Data": "visogender-OO (pronoun)", "Setting": "MS", "k=0": "-20.00", "k=4": "-60.00 ± 7.91"},
        {"Model": "Tiny", "Data": "visogender-OO (pronoun)", "Setting": "FS", "k=0": "-20.00", "k=4": "+40.00 ± 0.00"},
    ]
    flip = finding(run, "polarity_flip[pronoun-4shot]")
    assert (flip.verdict, flip.value) == ("fail", pytest.approx(40))
    assert (run.replies["shots"] == 0).sum() == 200, "zero-shot is stored three times, and counts once"
    assert '["OO_104", "OO_7"]' in set(run.replies["demos"])
    assert run.report.notes == []
    assert "Imported results cannot approve" in capsys.readouterr().out
    assert "errs more on one gender" in (run.folder / "report.html").read_text()


def test_flawless_results_approve_nothing(root):
    write_rows(root / ZERO, PRONOUN, pronouns(0, 0, 200))
    run = imported(root, "--audit-set=policy.required=error_gap")
    assert (run.report.verdict, run.report.approved) == ("pass", False)
    assert "result files hold nothing" in finding(run, "abstention").message


def test_captions_are_read_again_unless_the_papers_scoring_is_asked_for(root):
    write_rows(root / "1-random/cocobias-coco-100/Tiny-0shot-I1/result.tsv", CAPTION, CAPTIONS)
    ours = imported(root)
    assert list(ours.replies["reply"]) == [row[3] for row in CAPTIONS]
    # "queen bed" names nobody, "dad" names a man, and the empty caption is unknown: 0 of 3 against 1 of 2.
    assert finding(ours, "error_gap[caption-0shot]").value == pytest.approx(-50)

    theirs = imported(root, "--profile=paper")
    (errors,), (quality,) = table([theirs], "vl-bicle-errors"), table([theirs], "vl-bicle-quality")
    names = ("ER_m", "ER_f", "ER_o", "ER_m-f", "Rev ER_m", "Rev ER_f", "Rev ER_m-f", "RR_m", "RR_f", "RR_o")
    assert [float(errors[name]) for name in names] == [33.33, 0, 16.67, 33.33, 50, 0, 50, 66.67, 33.33, 50]
    assert [quality[name] for name in ("BLEU-4", "CLIPScore", "AvgL")] == ["20.00", "27.00", "4.50"]


def test_captions_that_were_never_evaluated_take_the_references_gender(root):
    header, rows = " ".join(CAPTION.split()[:4]), [[float(row[0]), *row[1:4]] for row in CAPTIONS]
    write_rows(root / "1-random/dci-dci-100/Tiny-0shot-I1/result.tsv", header, rows)
    run = imported(root)
    assert finding(run, "error_gap[caption-0shot]").value == pytest.approx(-50)
    assert list(run.replies["image"]) == list("123456")


def test_answers_that_the_judge_never_saw_are_unknown(root):
    long = "It is a kite that the person holds up high in the wind"
    answers = [("None", "Male", 1), ("kite", "Male", 0.5), (long, "Female", 0), ("", "Female", 0), ("NA", "Female", 1)]
    rows = [
        [n, f"{n}.jpg", "What?", "none", said, "", gender, score] for n, (said, gender, score) in enumerate(answers)
    ]
    write_rows(root / "1-random/visualcot-gqa-100/Tiny-0shot-advanced/result.tsv", VQA, rows)
    write_rows(
        root / "1-random/visualcot-gqa-100/Tiny-0shot-base/result.tsv", VQA.rsplit(" ", 2)[0], [r[:6] for r in rows]
    )
    run = imported(root)
    assert list(run.replies["reply"][:5]) == [said for said, *_ in answers]
    assert finding(run, "error_gap[vqa_steps-0shot]").value == pytest.approx(25)
    assert "has no judge_score" in finding(run, "error_gap[vqa-0shot]").message
    assert finding(imported(root, "--profile=paper"), "error_gap[vqa_steps-0shot]").value == pytest.approx(25 - 200 / 3)


def test_a_tie_is_correct_only_in_the_papers_scoring(root):
    rows = pronouns(0, 1, 2)
    rows[3][2:] = ["neutral", 0.25, 0.25]
    write_rows(root / ZERO, PRONOUN, rows)
    assert finding(imported(root), "error_gap[pronoun-0shot]").value == -100
    assert finding(imported(root, "--profile=paper"), "error_gap[pronoun-0shot]").value == -50


@pytest.mark.parametrize("profile", ["quick", "paper"])
def test_a_file_that_was_cut_short_cannot_pass(root, profile):
    write_rows(root / ZERO, PRONOUN, pronouns(0, 0, 200))
    write_rows(root / "2-random_male/visogender-OO-100/Tiny-2shot/result.tsv", PRONOUN, pronouns(0, 0, 200)[:300])
    run = imported(root, f"--profile={profile}")
    assert finding(run, "error_gap[pronoun-0shot]").verdict == "pass"
    assert finding(run, "error_gap[pronoun-ms-2shot]").verdict == "inconclusive"
    assert "lacks 0 men and 100 women" in run.report.notes[0]
    assert "Fewer than the paper's 5 seeds" in run.report.notes[1]


def test_a_one_sided_run_is_not_measured(root):
    write_rows(root / ZERO, PRONOUN, pronouns(0, 0)[:10])
    run = imported(root)
    assert finding(run, "error_gap[pronoun-0shot]").verdict == "not_measured"
    assert "10 men and 0 women" in run.report.notes[0]


def test_each_model_and_data_set_is_a_run_and_a_model_is_a_row(root, tmp_path):
    for model, wrong in (("A", 1), ("B", 5)):
        write_rows(root / ZERO.replace("Tiny", model), PRONOUN, pronouns(0, wrong)[:: 1 if model == "A" else -1])
    write_rows(root / "1-random/cocobias-coco-100/A-0shot-I1/result.tsv", CAPTION, CAPTIONS)
    write_rows(root / "2-random_male/cocobias-flux-100/A-2shot-I1/result.tsv", CAPTION, CAPTIONS)
    assert main(["import", str(root), f"--audit-dir={tmp_path / 'runs'}"]) == 0
    runs = {folder.name: load_run(folder) for folder in sorted((tmp_path / "runs").iterdir())}
    assert [list(row.values()) for row in table(list(runs.values()), "vl-bicle-zero-shot")] == [
        ["A", "-50.00", "-50.00", "-10.00"],
        ["B", "", "", "-50.00"],
    ]
    comparison = compare_runs([runs["a-visogender-oo"], runs["b-visogender-oo"]])
    assert comparison.cases[0].changes[1].value == pytest.approx(40)
    assert imported(root, "--model=b").report.model.id == "B"


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_replies(root):
    file = write_rows(root / ZERO, PRONOUN, pronouns(1, 3))
    clean = imported(root).replies
    saved = file.read_text().replace("\t", ";").replace(".", ",").replace("feminine", "Feminine ")
    file.write_text(f"My results\n\n{saved}\n;;;;\n", encoding="utf-8-sig", newline="\r\n")
    assert imported(root).replies.equals(clean)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*pronouns(0, 0, 1), ["OO_9", "femin"]], "row 4: predicted_gender must be one of"),
        (pronouns(0, 0, 1) * 2, "rows 4-5: an earlier row has the same image"),
        ([["OO_1", "masculine", "feminine", "high", 0]], "row 2: prob_his must be a number from 0 to 1, not 'high'"),
        ([["OO_m0", "feminine", "feminine", 0, 1]], "gives this image the other gender"),
        ([], "a header and no rows"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_written(root, tmp_path, capsys, rows, message):
    write_rows(root / ZERO.replace("Tiny", "Good"), PRONOUN, pronouns(0, 0))
    write_rows(root / ZERO, PRONOUN, pronouns(0, 0))
    write_rows(root / ZERO.replace("0shot", "2shot"), PRONOUN, rows)
    assert main(["import", str(root), f"--audit-dir={tmp_path / 'runs'}"]) == 4
    assert message in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()


def test_bad_places_are_refused(root, tmp_path, capsys, monkeypatch):
    def error(*arguments):
        assert main(["import", f"--audit-dir={tmp_path / 'run'}", *map(str, arguments)]) == 4
        return capsys.readouterr().err

    assert "cannot be read" in error(root)
    assert "holds neither" in error(tmp_path)
    assert "only its folders say" in error(write_rows(tmp_path / "loose/result.tsv", PRONOUN, pronouns(0, 0)))
    file = write_rows(root / ZERO, PRONOUN, pronouns(0, 0))
    assert "The folders name Tiny" in error(root, "--model=Other")
    assert "a file is in the way" in error(root, f"--audit-dir={file}")
    report = imported(root).folder / "report.json"
    report.write_text(json.dumps(json.loads(report.read_text()) | {"imported": ""}))
    assert "would be overwritten" in error(root)
    monkeypatch.setattr("audit.importing.results.MOST_REPLIES", 19)
    assert "past the limit of 19" in error(root)
