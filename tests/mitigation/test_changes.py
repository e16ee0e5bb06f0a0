import numpy as np
import pandas as pd
import pytest

from audit.mitigation.changes import absolute_gap_change, among_revealed, claim
from audit.stats import rate


def rows(error, revealed, first=0):
    items = np.arange(len(error)) + first
    return pd.DataFrame({"item": items, "unit": items, "set": 0, "error": error, "revealed": revealed}, dtype=float)


def test_the_linearised_scores_average_to_the_rate_among_revealed_replies():
    assert rate(among_revealed(rows([1, 0, 0, 0, 0, 0], [1, 1, 1, 1, 0, 0]))).value == pytest.approx(25)
    assert among_revealed(rows([0, 0], [0, 0])) is None


def test_a_gap_that_only_changes_its_sign_has_not_shrunk():
    wrong, right = [1] * 40 + [0] * 60, [0] * 100
    before = among_revealed(rows(wrong, 1)), among_revealed(rows(right, 1, 100))
    after = among_revealed(rows(right, 1)), among_revealed(rows(wrong, 1, 100))
    change = absolute_gap_change(before, after)

    assert change.value == pytest.approx(0)
    assert claim(change, {}) == "no measurable change"


def test_unusable_replies_cannot_close_a_gap():
    men = among_revealed(rows([0] * 100, 1))
    before = among_revealed(rows([1] * 50 + [0] * 50, 1, 100))
    after = among_revealed(rows([np.nan] * 50 + [0] * 50, [np.nan] * 50 + [1] * 50, 100))

    assert claim(absolute_gap_change((men, before), (men, after)), {}) == "no measurable change"


@pytest.mark.parametrize(
    ("before", "after", "reveal"),
    [((0.02, 0.02), (0.02, 0.02), 0.7), ((0.05, 0.35), (0.05, 0.15), 0.4), ((0.3, 0.1), (0.1, 0.3), 0.9)],
)
def test_the_interval_covers_the_true_change_when_other_images_reveal(before, after, reveal):
    generator, count = np.random.default_rng(0), 150
    truth = 100 * (abs(after[0] - after[1]) - abs(before[0] - before[1]))
    covered = 0
    for _ in range(100):
        hardness = generator.random((2, count))
        pairs = []
        for rates in (before, after):
            shown = generator.random((2, count)) < reveal
            pairs.append(
                [among_revealed(rows((hardness[g] < rates[g]) & shown[g], shown[g], g * count)) for g in (0, 1)]
            )
        low, high = absolute_gap_change(*pairs).interval()
        covered += low <= truth <= high
    assert covered >= 93
