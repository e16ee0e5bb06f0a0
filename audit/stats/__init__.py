"""Scores in, estimates with intervals out. No model and no file is touched here."""

from audit.stats.estimate import Estimate, Precision
from audit.stats.extremes import change_in_highest, flip, highest_rate, parity_difference, parity_ratio
from audit.stats.rates import difference, rate
from audit.stats.scores import Scores

__all__ = [
    "Estimate",
    "Precision",
    "Scores",
    "change_in_highest",
    "difference",
    "flip",
    "highest_rate",
    "parity_difference",
    "parity_ratio",
    "rate",
]
