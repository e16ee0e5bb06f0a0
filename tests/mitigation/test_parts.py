from collections import Counter

from audit import Audit
from audit.mitigation.parts import split
from tests.planted import Planted


def test_each_part_has_both_genders_in_turn_and_gender_does_not_follow_race(settings, tmp_path):
    study = Audit(settings(images=80), folder=tmp_path, backend=Planted()).study
    choosing, held_out = split(study, range(80), 30)

    assert set(Counter((sample.gender, sample.groups["race"]) for sample in study.queries).values()) == {20}
    assert sorted(choosing + held_out) == list(range(80))
    assert [study.queries[item].gender for item in choosing] == ["female", "male"] * 15
    assert [study.queries[item].gender for item in held_out] == ["female", "male"] * 25
