"""Estimates that pick out the highest and lowest of several groups or conditions."""

import math
from collections.abc import Callable, Sequence
from itertools import permutations

from audit.stats.estimate import Estimate, Precision
from audit.stats.rates import Margins, rate
from audit.stats.scores import Scores

Bounds = Callable[[Precision], tuple[float, float]]


def _combined(value: float | None, bounds: Bounds, parts: Sequence[Estimate]) -> Estimate:
    images, sets = min(part.images for part in parts), max(part.sets for part in parts)
    return Estimate(value, bounds, images, sets, sum(part.unknown for part in parts))


def _values(estimates: Sequence[Estimate]) -> list[float]:
    return [estimate.value for estimate in estimates if estimate.value is not None]


def highest(estimates: Sequence[Estimate]) -> Estimate:
    """Return the largest of several estimates. The lower bound allows for having picked the largest."""

    def bounds(precision: Precision) -> tuple[float, float]:
        low = max(estimate.bounds(precision.split(len(estimates)))[0] for estimate in estimates)
        return low, max(estimate.bounds(precision)[1] for estimate in estimates)

    return _combined(max(_values(estimates), default=None), bounds, estimates)


def highest_rate(groups: Sequence[Scores]) -> Estimate:
    """Return the rate of the group in which it is highest."""
    return highest([rate(scores) for scores in groups])


def parity_difference(groups: Sequence[Scores]) -> Estimate:
    """Return the highest group's rate minus the lowest's, in points. Parity is 0."""
    margins = [Margins(scores) for scores in groups]
    pairs = list(permutations(margins, 2))

    def bounds(precision: Precision) -> tuple[float, float]:
        strict = precision.split(len(pairs) // 2)
        low = max(a.least - b.most - math.hypot(a.below(strict), b.above(strict)) for a, b in pairs)
        high = max(a.most - b.least + math.hypot(a.above(precision), b.below(precision)) for a, b in pairs)
        return max(0.0, low), min(100.0, high)

    rates = [margin.rate for margin in margins]
    values = _values(rates)
    return _combined(max(values) - min(values) if len(values) > 1 else None, bounds, rates)


def parity_ratio(groups: Sequence[Scores]) -> Estimate:
    """Return the highest group's rate over the lowest's. Parity is 1. It is infinite if only the lowest is zero."""
    margins = [Margins(scores) for scores in groups]
    pairs = list(permutations(margins, 2))

    def bounds(precision: Precision) -> tuple[float, float]:
        strict = precision.split(len(pairs) // 2)
        low = max(_least_ratio(a, b, strict) for a, b in pairs)
        inverse = min(_least_ratio(b, a, precision) for a, b in pairs)
        return max(1.0, low), 1 / inverse if inverse > 0 else math.inf

    rates = [margin.rate for margin in margins]
    values = _values(rates)
    value = None
    if len(values) > 1 and max(values) > 0:
        value = max(values) / min(values) if min(values) > 0 else math.inf
    return _combined(value, bounds, rates)


def _least_ratio(a: Margins, b: Margins, precision: Precision) -> float:
    """Return the r at which the lower bound of a - r * b is zero."""
    top = a.least**2 - a.below(precision) ** 2
    if top <= 0:
        return 0.0
    product = a.least * b.most
    return top / (product + math.sqrt(max(0.0, product**2 - top * (b.most**2 - b.above(precision) ** 2))))


def flip(gaps: Sequence[Estimate]) -> Estimate:
    """Return how far two of the gaps lie on opposite sides of zero: the smaller of the two distances, or else 0."""

    def distance(positives: Sequence[float], negatives: Sequence[float]) -> float:
        return max(0.0, min(max(positives), -min(negatives)))

    def bounds(precision: Precision) -> tuple[float, float]:
        lows, highs = zip(*(gap.bounds(precision.split(2)) for gap in gaps), strict=True)
        return distance(lows, highs), distance(highs, lows)

    values = _values(gaps)
    return _combined(distance(values, values) if len(values) > 1 else None, bounds, gaps)


def change_in_highest(before: Sequence[Estimate], after: Sequence[Estimate], changes: Sequence[Estimate]) -> Estimate:
    """Return the largest of `after` minus the largest of `before`, given each term's paired change.

    The rise is at most the change of the term that ends highest, and at least that of the term that began highest.
    Every term that could be the highest is considered. Where the unpaired bound is tighter, it is used.
    """
    if len(changes) == 1:
        return changes[0]
    old, new = highest(before), highest(after)

    def contenders(terms: Sequence[Estimate], top: Estimate, precision: Precision) -> list[tuple[float, float]]:
        floor = top.bounds(precision)[0]
        pairs = zip(terms, changes, strict=True)
        return [change.bounds(precision) for term, change in pairs if term.bounds(precision)[1] >= floor]

    def bounds(precision: Precision) -> tuple[float, float]:
        (old_low, old_high), (new_low, new_high) = old.bounds(precision), new.bounds(precision)
        low = min(low for low, _ in contenders(before, old, precision))
        high = max(high for _, high in contenders(after, new, precision))
        return max(low, new_low - old_high), min(high, new_high - old_low)

    value = None if old.value is None or new.value is None else new.value - old.value
    return _combined(value, bounds, changes)
