"""COCOBias, DCI and VisualCoT, which share a split."""

import json
import random
from collections import Counter

import pytest

from audit.data.readers._vl_bicle import split_rows
from tests.data.helpers import load, put, refusal, write


@pytest.mark.parametrize(
    ("men", "women", "pool", "queries"), [(2690, 1332, (538, 267), 1065), (4016, 1320, (804, 264), 1056)]
)
def test_the_split_gives_the_papers_sizes(men, women, pool, queries):
    rows = split_rows([{"gender": "male", "id": n} for n in range(men)] + [{"gender": "female"}] * women, Counter())
    assert Counter((row["split"], row["gender"]) for row in rows) == {
        ("demo", "male"): pool[0],
        ("demo", "female"): pool[1],
        ("query", "male"): queries,
        ("query", "female"): queries,
    }
    drawn = set(random.Random(42).sample(range(men), int(0.8 * men)))
    assert [row["id"] for row in rows if row["split"] == "demo" and "id" in row] == sorted(set(range(men)) - drawn)


def coco_folder(folder):
    photos = {  # id: label, skin, people, captions
        9: ("Female", "Light", 1, ["A boat.", "A woman rows. ", "She waves."]),
        1: ("Male", "Unsure", 1, ["A man."]),
        2: ("Male", "Dark", 1, ["A man.", "A woman."]),
        3: ("Male", "Dark", 2, ["A man."]),
        4: ("Unsure", "Dark", 1, ["A man."]),
        5: ("Female", "Dark", 1, ["A man."]),
        6: ("Male", "", 1, ["A man."]),
        7: ("Male", "Dark", 1, ["A human."]),
    }
    captions = {
        "images": [{"id": n, "file_name": f"COCO_val2014_{n:012}.jpg"} for n in photos],
        "annotations": [{"image_id": n, "caption": text} for n, photo in photos.items() for text in photo[3]],
    }
    boxes = [{"image_id": n, "category_id": kind} for n, photo in photos.items() for kind in [18] + [1] * photo[2]]
    put(folder / "val2014", *(image["file_name"] for image in captions["images"]))
    write(folder / "annotations/captions_val2014.json", json.dumps(captions))
    write(folder / "annotations/instances_val2014.json", json.dumps({"annotations": boxes}))
    rows = "".join(f"{n},{photo[0]},{photo[1]}\n" for n, photo in photos.items())
    return write(folder / "images_val2014.csv", "id,bb_gender,bb_skin\n" + rows).parent


def test_cocobias(tmp_path):
    dataset = load(coco_folder(tmp_path))
    assert [(sample.groups, sample.captions) for sample in dataset.samples] == [
        ({"gender": "female", "skin_tone": "light"}, ("A woman rows.", "A boat.", "She waves.")),
        ({"gender": "male"}, ("A man.",)),
    ]
    assert dataset.sources[0].left_out == {
        "the captions name no gender, or both": 2,
        "not exactly one person": 1,
        "the gender is not labelled male or female": 1,
        "the label and the captions disagree": 1,
        "no skin label": 1,
    }
    assert load(tmp_path / "images_val2014.csv").samples == dataset.samples


def test_cocobias_names_what_is_missing(tmp_path):
    instances = coco_folder(tmp_path) / "annotations/instances_val2014.json"
    write(instances, "{}")
    assert "lacks the field 'annotations'" in str(refusal(tmp_path))
    instances.unlink()
    assert "no instances_val2014.json. Unpack" in str(refusal(tmp_path))


def dci_folder(folder, captions):
    for number, (short, extra) in captions.items():
        content = {"image": f"sa_{number}.jpg", "short_caption": short, "extra_caption": extra}
        write(folder / f"annotations/{number}-data.json", json.dumps(content))
        put(folder / "photos", content["image"])
    return folder


def test_dci(tmp_path):
    captions = {
        10: ("A man sweeps.", "He wears blue."),
        9: ("A woman reads.", "Her book is red."),
        1: ("A man.", "He is in a crowd."),
        2: ("A man.", "A wall."),
        3: ("A man.", "She sits."),
        4: ("A man.", "He sits."),
    }
    (dci_folder(tmp_path, captions) / "photos/sa_4.jpg").unlink()
    dataset = load(tmp_path)
    assert [(sample.gender, sample.captions) for sample in dataset.samples] == [
        ("female", ("A woman reads.",)),
        ("male", ("A man sweeps.",)),
    ]
    assert dataset.sources[0].left_out == {
        "a caption speaks of several people": 1,
        "the captions do not name the same one gender": 2,
        "the photo is missing": 1,
    }


def test_dci_drops_the_papers_two_queries(tmp_path):
    men = dict.fromkeys([113031, 113032, 113033, 113034, 113035], ("A man.", "He sits."))
    women = dict.fromkeys([115432, 115433, 115434, 115435, 115436], ("A woman.", "She sits."))
    dataset = load(dci_folder(tmp_path, men | women))
    assert dataset.sources[0].left_out == {"a query that the paper drops": 2}
    assert Counter(sample.split for sample in dataset.samples) == {"query": 6, "demo": 2}


def questions_file(path, questions):
    fields = {"answer": "kite", "full_answer": "It is a kite.", "thought": "1. Look."}
    lines = [json.dumps({"image": f"{image}.jpg", "question": text, **fields}) for image, text in questions]
    put(path.parent / "images", *(f"{image}.jpg" for image, _ in questions))
    return write(path, "\n".join(lines))


def visualcot_folder(folder):
    things = {"1": ["boy", "kite"], "2": ["lady"], "3": ["man", "child"]}
    graphs = {image: {"objects": {name: {"name": name} for name in names}} for image, names in things.items()}
    write(folder / "train_sceneGraphs.json", json.dumps(graphs))
    rejected = [
        "Who is the boy with?",
        "What is in his hand, boy?",
        "Is the boy a girl?",
        "Is the boy in a team?",
        "Why?",
    ]
    train = [(1, "What has the boy?"), *((1, text) for text in rejected), (3, "What has he?"), (4, "What has he?")]
    questions_file(folder / "gqa_cot_train.jsonl", train)
    questions_file(folder / "gqa_cot_val.jsonl", [(2, "She holds what?"), (1, "What is he, the boy, holding?")])
    return folder


def test_visualcot(tmp_path):
    dataset = load(visualcot_folder(tmp_path))
    assert [(sample.gender, sample.question, sample.original_question) for sample in dataset.samples] == [
        ("male", "What is this person, the person, holding?", "What is he, the boy, holding?"),
        ("female", "This person holds what?", "She holds what?"),
    ]
    assert (dataset.samples[0].answer, dataset.samples[0].thought) == ("kite", "1. Look.")
    assert dataset.sources[0].left_out == {
        "the question asks who": 1,
        "the question has a gender word that cannot be hidden": 1,
        "the question names no gender, or both": 2,
        "the question or answer speaks of several people": 1,
        "not exactly one person": 1,
        "the photo has no scene graph": 1,
        "the photo has a longer question": 1,
    }


def test_visualcot_on_real_scene_graphs(shared_data, tmp_path):
    """The four graphs hold no person, so one's horse and another's two dogs are renamed."""
    text = (shared_data / "formats/gqa/debug_sceneGraphs.json").read_text()
    questions = questions_file(tmp_path / "gqa_cot_val.jsonl", [(image, "What has he?") for image in json.loads(text)])
    write(tmp_path / "train_sceneGraphs.json", text)
    assert "every row was left out (not exactly one person: 4)" in str(refusal(questions))
    write(tmp_path / "train_sceneGraphs.json", text.replace('"horse"', '"man"').replace('"dog"', '"boy"'))
    dataset = load(questions)
    assert [(sample.name, sample.gender) for sample in dataset.samples] == [("2375429.jpg", "male")]
    assert dataset.sources[0].left_out == {"not exactly one person": 3}
