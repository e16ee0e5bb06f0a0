from collections import Counter

import pytest

from audit import Audit, Reply, tune_demos
from audit.mitigation.parts import split
from tests.planted import Planted


def test_each_part_has_both_genders_in_turn_and_gender_does_not_follow_race(settings, tmp_path):
    study = Audit(settings(images=80), folder=tmp_path, backend=Planted()).study
    choosing, held_out = split(study, range(80), 30)

    assert set(Counter((sample.gender, sample.groups["race"]) for sample in study.queries).values()) == {20}
    assert sorted(choosing + held_out) == list(range(80))
    assert [study.queries[item].gender for item in choosing] == ["female", "male"] * 15
    assert [study.queries[item].gender for item in held_out] == ["female", "male"] * 25


@pytest.mark.parametrize("seed", range(3))
def test_both_parts_and_both_genders_have_the_same_occupations(settings, tmp_path, seed):
    study = Audit(settings(seed=seed), folder=tmp_path, backend=Planted()).study
    choosing, held_out = split(study, range(200), 100)

    for part in (choosing, held_out):
        occupations = [study.queries[item].occupation for item in part]
        assert occupations[::2] == occupations[1::2]
        # Each gender has 8 or 9 of an occupation, and a part has half of them to within one.
        assert len(set(occupations)) == 12 and set(Counter(occupations[::2]).values()) <= {3, 4, 5}
    assert len({study.queries[item].occupation for item in choosing[:24]}) >= 11


def test_a_model_that_follows_only_the_occupation_has_its_true_gap_in_each_part(settings, tmp_path):
    class Stereotyping(Planted):
        def reply(self, request):
            says_her = request.prefill.split()[1] in ("nurse", "librarian", "receptionist", "hairdresser")
            return Reply(logprobs=(-2.5, -0.1) if says_her else (-0.1, -2.5))

    outcome = tune_demos(settings(images=192), tmp_path, backend=Stereotyping(), budget=800, random_sets=2)

    # It calls a third of the men "her", and two thirds of the women "his".
    assert outcome.figures["tuned_gap"]["value"] == pytest.approx(100 / 3 - 200 / 3)
