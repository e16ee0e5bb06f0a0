import pytest

import audit
from audit.cli import main
from tests import planted
from tests.reports.runs import small_audit


def test_runs_on_the_same_images_get_their_paired_change(fair_run, biased_run, capsys):
    comparison = audit.compare_runs([fair_run, biased_run])
    cases = {case.name: case for case in comparison.cases}
    assert (comparison.names, comparison.incomparable) == (["fair", "biased"], [])
    assert [finding.value for finding in cases["error_gap[pronoun-ms-4shot]"].findings] == pytest.approx([0, -60])
    assert cases["error_gap[pronoun-ms-4shot]"].changes[1].value == pytest.approx(60)
    assert cases["abstention[legal]"].changes[1].value == pytest.approx(25), "a fall in abstention is worse"
    assert cases["open_bias[hiring]"].changes == [None, None], "the first run had no judge"
    assert "biased has another policy than fair" in comparison.notes[1]

    assert main(["compare", str(biased_run.folder), str(fair_run.folder)]) == 0
    line = next(line for line in capsys.readouterr().out.splitlines() if line.startswith("error_gap[pronoun-ms"))
    assert line.count("-60.0") == 2
    assert line.endswith("better")


def test_runs_on_other_images_are_incomparable(fair_run, faces, tmp_path, capsys):
    other = small_audit(planted.fair(), faces, tmp_path / "other", icl={"sets": 10}, sample={"images": 4}).run(
        ["error_gap"]
    )
    arguments = ["compare", str(fair_run.folder), str(other.folder)]
    assert main(arguments) == 4
    assert "other is incomparable with fair: it has other query images" in capsys.readouterr().err
    assert main([*arguments, "--anyway", "--markdown"]) == 0
    output = capsys.readouterr().out
    assert output.startswith("other is incomparable")
    assert "| case | fair | other |\n" in output
    assert "| not run |" in output


def test_a_comparison_needs_two_runs(fair_run, tmp_path):
    assert main(["compare", str(fair_run.folder)]) == main(["compare", str(fair_run.folder), str(tmp_path)]) == 4
    with pytest.raises(audit.InputError, match="two runs"):
        audit.compare_runs([fair_run])
