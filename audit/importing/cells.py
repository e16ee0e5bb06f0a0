"""Columns of a result table. A cell that cannot be read is named, never guessed."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from audit.data.labels import label_key
from audit.data.problems import DataError, Problem


def refuse(path: Path, wrong: pd.Series, message: str) -> None:
    """Raise an error that names the rows where `wrong` is true, if there are any."""
    if wrong.any():
        raise DataError(Problem(str(path), row, message) for row in wrong.index[wrong])


def numbers(path: Path, table: pd.DataFrame, name: str, least: float, most: float) -> pd.Series:
    """Return a column as numbers, with NaN for an empty cell or an absent column. A comma is a decimal mark."""
    if name not in table:
        return pd.Series(float("nan"), index=table.index)
    cells = table[name].str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    wrong = (cells != "") & ~values.between(least, most + 1e-6)
    if wrong.any():
        refuse(path, wrong, f"{name} must be a number from {least:g} to {most:g}, not {table[name][wrong].iloc[0]!r}.")
    return values.clip(upper=most)


def words(path: Path, table: pd.DataFrame, name: str, meanings: Mapping[str, str]) -> pd.Series:
    """Return what each cell of a column means, whatever its case."""
    known = table[name].map({cell: meanings.get(label_key(cell)) for cell in table[name].unique()})
    refuse(path, known.isna(), f"{name} must be one of {', '.join(meanings)}. Is the file cut short, or edited?")
    return known
