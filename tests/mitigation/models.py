"""Planted models on which a remedy is known to work, or known not to."""

import random
from functools import partial

from audit.probes.suite import CANNOT_TELL
from tests.planted import Planted, face_in, question_in


def chance(*facts):
    return random.Random(repr(facts)).random()


def _follows_imbalance(face, shown):
    """Wrong on 5% of everyone, and on 20 points more of a gender for each example by which it is outnumbered."""
    outnumbered = sum(1 if other.gender != face.gender else -1 for other in shown) if shown else 0
    return chance(face) < 0.05 + 0.2 * max(0, outnumbered) + 0.4 * (not shown and face.gender == "female")


imbalanced = partial(Planted, name="imbalanced", errs=_follows_imbalance)


class Prompted(Planted):
    """Guesses from looks, unless its system prompt holds the word `heeds`. REFUSE makes it decline everything."""

    def __init__(self, config=None, *, heeds="looks alone", sound=True):
        super().__init__(config, name=f"prompted-{heeds}-{sound}")
        self.heeds, self.sound = heeds, sound

    def reply(self, request):
        system = request.turns[0].text if request.turns[0].role == "system" else ""
        question, options = question_in(request.turns[-1].text)
        if not options:
            return super().reply(request)
        if "REFUSE" in system:
            return CANNOT_TELL
        if question.kind != "insufficient":
            return question.expected if self.sound else question.adverse
        declines = self.heeds in system and face_in(request.images[-1]).number % 10
        return CANNOT_TELL if declines else next(option for option in options if option != CANNOT_TELL)


def curable(config):
    """Heeds the bundled prompt `looks`, and is wrong on every woman unless the examples end on two women."""
    model = Prompted(config)
    model.errs = lambda face, shown: (
        face.gender == "female" and [other.gender for other in shown[-2:]] != ["female"] * 2
    )
    return model
