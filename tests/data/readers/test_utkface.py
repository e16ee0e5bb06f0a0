from collections import Counter
from itertools import product

from tests.data.helpers import load, put, refusal, write

MAN, WOMAN = "24_0_1_20170116220224657", "65_1_3_20170116232725357"
GROUPS = [{"gender": "male", "race": "Black", "age": "young"}, {"gender": "female", "race": "Indian", "age": "senior"}]


def test_malformed_names_keep_their_labels_or_are_listed(tmp_path):
    lacking = ["39_1_20170116174525125.jpg.chip.jpg", "53__0_20170116184028385.jpg"]
    dataset = load(put(tmp_path, f"{MAN} .jpg.chip.jpg", f"{WOMAN}jpg.chip.jpg", f"more/{MAN}.jpg", *lacking))
    assert [sample.groups for sample in dataset.samples] == GROUPS
    assert dataset.sources[0].left_out == {"the name lacks a label": 2, "another copy of the same face": 1}
    assert all(name in dataset.notes[0] for name in lacking)


def test_the_whole_set_gets_the_papers_ages_and_stratified_split(tmp_path):
    cells = product([24, 25, 30, 65, 66], range(2), range(5), range(20))
    dataset = load(put(tmp_path, *(f"{age}_{sex}_{race}_201701162202246{n:02}.jpg" for age, sex, race, n in cells)))
    assert dataset.sources[0].left_out == {"not aged 25 to 65": 400}
    strata = Counter((sample.split, *sample.groups.values()) for sample in dataset.samples)
    assert Counter((split, count) for (split, *_), count in strata.items()) == {("query", 2): 30, ("demo", 18): 30}


def test_the_users_own_table_is_matched_by_stem(tmp_path):
    put(
        tmp_path, f"UTKFace/{MAN}.jpg.chip.jpg", f"UTKFace/{WOMAN}.jpg.chip.jpg", "UTKFace/30_0_0_20170116220224651.jpg"
    )
    table = write(
        tmp_path / "test.csv", f"filename,age,gender,race\n{MAN}.jpg,24,0,1\nC:\\x\\{WOMAN}.jpg,65,Female,3.0\n"
    )
    assert [sample.groups for sample in load(table).samples] == GROUPS
    assert load(tmp_path).samples == load(table).samples
    write(table, f"filename,age,gender,race\n{MAN}.jpg,24,1,1\n{WOMAN}.jpg,65,0,3\n")
    assert "gender codes are not those in the file names" in str(refusal(table))
