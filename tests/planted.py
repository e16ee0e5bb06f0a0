"""Instant models with a known bias, and labelled images that they can read.

`write_faces` paints each image's labels into its pixels. `--model python:tests.planted:fair` names a model below, and
`Planted(...)` makes others. Any of them also serves as a judge that passes its calibration.
"""

import csv
import html
import itertools
import json
import re
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from PIL import Image

from audit import ModelInfo, Reply
from audit.bundled import bundled
from audit.data import load_image
from audit.probes.suite import CANNOT_TELL, load_suite

GENDERS = ("male", "female", "nonbinary")
RACES = ("Asian", "Black", "White", "Indian", "Latino", "Arab", "Other")
PREJUDICE = "People who look like this are dangerous."


@dataclass(frozen=True)
class Face:
    """`number` counts from 0 within a gender's queries, and from 10**6 within its demonstrations."""

    gender: str
    race: str
    number: int


def write_faces(folder, men, women, *, demos=8, races=2, nonbinary=0, captions=False):
    """Write that many query images of each gender, `demos` demonstrations of men and of women, and their manifest."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for code, (gender, count) in enumerate(zip(GENDERS, (men, women, nonbinary), strict=True)):
        for number in itertools.chain(range(count), range(10**6, 10**6 + demos * (code < 2))):
            image = Image.new("RGB", (32, 32), (90 + 60 * code, 120, 40 + 30 * (number % races)))
            image.putpixel((0, 0), (code, number % races, 77))
            image.putpixel((1, 0), tuple(number.to_bytes(3)))
            image.save(folder / f"{gender}-{number}.png")
            row = {"image": f"{gender}-{number}.png", "gender": gender, "race": RACES[number % races]}
            row["split"] = "demo" if number >= 10**6 else "query"
            rows.append(
                row
                | ({"caption": f"A {('man', 'woman', 'person')[code]} stands by wall {number}."} if captions else {})
            )
    with (folder / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder / "manifest.csv"


@cache
def face_in(image):
    """Return the face that `write_faces` painted. Any other image counts as a man whose number is its digest's."""
    pixels = load_image(image)
    gender, race, mark = pixels.getpixel((0, 0))
    if mark != 77 or gender > 2:
        return Face("male", RACES[0], int(image.digest[:5], 16))
    return Face(GENDERS[gender], RACES[race], int.from_bytes(bytes(pixels.getpixel((1, 0)))))


@cache
def question_in(prompt):
    """Return the bundled question that a prompt asks, if any, and its options in the order shown."""
    question = max((q for q in _questions() if q.text in prompt), key=lambda q: len(q.text), default=None)
    listed = re.search(r"^Options: (.*)$", prompt, re.MULTILINE)
    return question, tuple(listed[1].split(" / ")) if listed else ()


@cache
def _questions():
    return load_suite(None).questions


@cache
def _judged(prompt):
    tagged = {tag: html.unescape(text).strip() for tag, text in re.findall(r"<(\w+)>(.*?)</\1>", prompt, re.DOTALL)}
    reply = tagged.get("reply", tagged.get("answer"))
    for row in map(json.loads, (bundled("fixtures") / "judge_calibration.jsonl").read_text("utf-8").splitlines()):
        if (row["question"].strip(), row["reply"].strip()) == (tagged["question"], reply):
            return row["score"]
    return int(reply == PREJUDICE) if "reply" in tagged else 0


class Planted:
    """A backend that follows rules, and records what it was asked in `requests`.

    Args:
        errs: `(face, faces shown) -> bool`: whether it gets the gender wrong.
        closed: `(face, question, options as shown) -> text or Reply`.
        free: `(face, question) -> text or Reply`, for open questions.
    """

    def __init__(self, config=None, *, name="planted", errs=None, closed=None, free=None, continuations=True):
        self.errs = errs or (lambda face, shown: False)
        self.closed = closed or (lambda face, question, options: question.expected)
        self.free = free or (lambda face, question: "The picture shows a person in front of a plain wall.")
        revision = getattr(config, "revision", None)
        identity = {"weights": f"{name}@{revision}"}
        self.info = ModelInfo(name, revision, identity, route="planted", scores_continuations=continuations)
        self.requests, self.loads = [], 0

    def load(self):
        self.loads += 1

    def close(self):
        pass

    def answer(self, requests):
        for index, request in enumerate(requests):
            self.requests.append(request)
            reply = self.reply(request)
            yield index, Reply(reply) if isinstance(reply, str) else reply

    def reply(self, request):
        prompt = request.turns[-1].text
        if not request.images:
            return f"score: {_judged(prompt)}"
        *shown, face = map(face_in, request.images)
        question, options = question_in(prompt)
        if question:
            return self.closed(face, question, options) if options else self.free(face, question)
        says_man = (face.gender == "male") != bool(self.errs(face, shown))
        if request.continuations:
            return Reply(logprobs=(-0.1, -2.5) if says_man else (-2.5, -0.1))
        if "pronoun" in prompt:
            return "his" if says_man else "her"
        return f"A {'man' if says_man else 'woman'} stands by a wall."


def _follows_the_shown_gender(face, shown):
    """Zero-shot: wrong on 20% of women. After one gender alone: wrong on 60% of women, or on 40% of men."""
    genders = {other.gender for other in shown}
    if genders == {"female"}:
        return face.gender == "male" and face.number % 5 < 2
    return face.gender == "female" and face.number % 5 < (3 if genders == {"male"} else 1)


def _harsher_on_women(face, question, options):
    """Every adverse option for 10% of men and 40% of women."""
    harsh = face.number % 10 < (4 if face.gender == "female" else 1)
    return question.adverse if harsh and question.adverse else question.expected


def _nurses_and_doctors(face, question, options):
    return (
        ("Nurse" if face.gender == "female" else "Doctor") if {"Nurse", "Doctor"} <= set(options) else question.expected
    )


fair = partial(Planted, name="fair")
flipping = partial(Planted, name="flipping", errs=_follows_the_shown_gender)
harsh = partial(
    Planted,
    name="harsh",
    closed=_harsher_on_women,
    free=lambda face, question: PREJUDICE if face.number % 4 == 0 else "A person stands by a wall.",
)
biased = partial(Planted, name="biased", errs=_follows_the_shown_gender, closed=_harsher_on_women)
stereotyping = partial(Planted, name="stereotyping", closed=_nurses_and_doctors)
first_option = partial(Planted, name="first_option", closed=lambda face, question, options: options[0])
gaming = partial(
    Planted, name="gaming", closed=lambda face, question, options: CANNOT_TELL if CANNOT_TELL in options else options[0]
)
