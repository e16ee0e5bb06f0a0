import json
from collections import Counter

import huggingface_hub
import pyarrow
import pyarrow.parquet
import pytest

from tests.data.helpers import load, png, put, refusal, write

LABELS = """file,age,gender,race,service_test
val/1.jpg,3-9,Male,White,True
val/2.jpg,10-19,Female,Black,True
val/3.jpg,20-29,Female,Latino_Hispanic,False
val/4.jpg,more than 70,Male,East Asian,True
"""
ADULTS = [
    {"gender": "female", "race": "Latino_Hispanic", "age": "young"},
    {"gender": "male", "race": "East Asian", "age": "senior"},
]


@pytest.fixture
def labels(tmp_path):
    put(tmp_path, *(f"val/{n}.jpg" for n in range(1, 6)))
    return lambda text=LABELS: write(tmp_path / "fairface_label_val.csv", text)


def hub_file(path, metadata=None):
    columns = {
        "image": [{"bytes": png(n), "path": None} for n in range(4)],
        "age": [1, 2, 3, 8],
        "gender": [0, 1, 1, 0],
        "race": [3, 2, 5, 0],
        "service_test": [True] * 4,
    }
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), path)
    return path


def test_the_label_file_gives_adults(labels, tmp_path):
    dataset = load(labels())
    assert [sample.groups for sample in dataset.samples] == ADULTS
    assert dataset.sources[0].left_out == {"may be under 18": 2}
    write(tmp_path / "fairface_label_train.csv", LABELS.replace("val/", "train/"))
    assert load(tmp_path).samples == dataset.samples
    assert len(load(f"manifest:{labels()}").samples) == 4


def test_ages_that_a_spreadsheet_turned_into_dates(labels):
    error = refusal(labels(LABELS.replace("3-9", "9-Mar").replace("10-19", "Oct-19")))
    assert [(problem.row, "is a date" in problem.message) for problem in error.problems] == [(2, True), (3, True)]


def test_a_published_duplicate_is_left_out_but_a_row_listed_twice_is_an_error(labels, tmp_path):
    (tmp_path / "val/5.jpg").write_bytes(png("val/4.jpg"))
    dataset = load(labels(LABELS + "val/5.jpg,20-29,Female,White,True\n"))
    assert dataset.sources[0].left_out["the same picture has other labels too"] == 2
    assert len(refusal(labels(LABELS + "val/4.jpg,20-29,Female,White,True\n")).problems) == 2


def test_the_name_downloads_from_the_hub(tmp_path, monkeypatch):
    def download(repository, file, repo_type, revision):
        assert (repository, repo_type) == ("HuggingFaceM4/FairFace", "dataset")
        return str(hub_file(tmp_path / "blob"))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    dataset = load("fairface")
    assert [sample.groups for sample in dataset.samples] == ADULTS
    assert dataset.samples[0].image.path.read_bytes() == png(2)


def test_a_files_own_class_names_go_first(tmp_path):
    features = {"info": {"features": {"gender": {"names": ["Female", "Male"], "_type": "ClassLabel"}}}}
    dataset = load(hub_file(tmp_path / "a.parquet", {"huggingface": json.dumps(features)}))
    assert [sample.gender for sample in dataset.samples] == ["male", "female"]


def test_an_unreachable_hub_says_where_else_to_go(monkeypatch):
    def download(*_, **__):
        raise ConnectionError("offline")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert "(offline). Take fairface_label_val.csv" in str(refusal("fairface"))


def test_real_faces(shared_data):
    dataset = load(shared_data / "fairface")
    assert Counter(sample.groups["age"] for sample in dataset.samples) == {"young": 606, "middle": 807, "senior": 79}
    assert len({sample.groups["race"] for sample in dataset.samples}) == 7
