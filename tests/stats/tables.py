"""Scores and replies tables written out by hand."""

import numpy as np
import pandas as pd

from audit.stats import Scores


def scores(values, *, units=None, sets=0, items=None):
    """One reply an image, unless `items` says otherwise. NaN is a reply that could not be scored."""
    items = range(len(values)) if items is None else items
    rows = pd.DataFrame({"item": items, "unit": items if units is None else units, "set": sets})
    return Scores.of(rows, pd.Series(values, dtype=float))


def binary(hits, count, **columns):
    return scores(np.arange(count) < hits, **columns)
