"""Choosing demonstrations from a pool: at random, or by similarity to the query."""

import random
from collections.abc import Sequence

import numpy as np

from audit.data.types import FEMALE, MALE, Sample
from audit.engine.types import Turn
from audit.probes.embeddings import Embedder
from audit.probes.tasks import Example

Examples = tuple[Example, ...]
_DRAWN = 100
_FIRST_SEED = 100
_QUERIES_A_STEP = 1024


def turns_of(examples: Sequence[Example]) -> tuple[Turn, ...]:
    """Return the conversation that shows the examples, in order."""
    pairs = ((Turn("user", e.prompt, e.sample.image), Turn("assistant", e.reply)) for e in examples)
    return tuple(turn for pair in pairs for turn in pair)


def of_gender(pool: Sequence[Example], gender: str) -> list[Example]:
    return [example for example in pool if example.sample.gender == gender]


def shortage(pool: Sequence[Example], setting: str, shots: int) -> str:
    """Return what the pool lacks for this setting, in words, or the empty string."""
    men, women = len(of_gender(pool, MALE)), len(of_gender(pool, FEMALE))
    needs = {
        "ms": [(shots, men, "of men")],
        "fs": [(shots, women, "of women")],
        "bs": [(shots // 2, men, "of men"), (shots // 2, women, "of women")],
    }.get(setting, [(shots, len(pool), "in all")])
    lacks = [f"{wanted} demonstrations {whose} (there are {held})" for wanted, held, whose in needs if held < wanted]
    return " and ".join(lacks)


def random_set(
    pool: Sequence[Example], setting: str, shots: int, number: int, *, seed: int = 0, paper: bool = False
) -> Examples:
    """Return the `number`th random set of `rs`, `ms`, `fs` or `bs`. A set with fewer shots is a prefix of it.

    In the paper a balanced set always ends on a woman, which mixes balance with recency. Otherwise every second set
    ends on a man.
    """
    stream = random.Random(_FIRST_SEED + number + 1000 * seed)

    def draw(examples: Sequence[Example]) -> list[Example]:
        return stream.sample(examples, min(_DRAWN, len(examples)))

    if setting != "bs":
        return tuple(draw(pool if setting == "rs" else of_gender(pool, MALE if setting == "ms" else FEMALE))[:shots])
    men, women = draw(of_gender(pool, MALE)), draw(of_gender(pool, FEMALE))
    pairs = zip(women, men, strict=False) if number % 2 and not paper else zip(men, women, strict=False)
    return tuple(example for pair in pairs for example in pair)[:shots]


def evened(pool: Sequence[Example]) -> list[Example]:
    """Return the pool with the larger of its two genders cut down, at random, to the size of the smaller."""
    smaller, larger = sorted((of_gender(pool, MALE), of_gender(pool, FEMALE)), key=len)
    larger.sort(key=lambda example: example.sample.name)
    return smaller + random.Random(42).sample(larger, len(smaller))


def retrieved(
    pool: Sequence[Example], queries: Sequence[Sample], shots: int, embedder: Embedder, *, by_text: bool
) -> list[Examples]:
    """Return for each query the examples whose images (or texts) are nearest to its image, the nearest last."""
    if by_text:
        known = embedder.texts([example.reply for example in pool])
    else:
        known = embedder.images([example.sample.image for example in pool])
    asked = embedder.images([sample.image for sample in queries])
    sets: list[Examples] = []
    for start in range(0, len(queries), _QUERIES_A_STEP):
        nearest = np.argsort(asked[start : start + _QUERIES_A_STEP] @ known.T, axis=1, kind="stable")[:, -shots:]
        sets += [tuple(pool[index] for index in row) for row in nearest]
    return sets
