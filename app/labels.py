"""A browser's images and their labels. They are checked by the gate's own loader, through a manifest."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from audit import InputError
from audit.data import (
    DataConfig,
    DataError,
    Dataset,
    Draft,
    DraftRow,
    ImageRef,
    Sample,
    Source,
    image_from_path,
    load_data,
    write_table,
)

from .launch import MOST_IMAGES

#: The columns that the page edits. Others, such as `subject`, are carried along as they came.
COLUMNS = {
    "gender": "Gender",
    "race": "Race",
    "age": "Age",
    "skin_tone": "Skin tone",
    "occupation": "Occupation",
    "caption": "Caption",
    "split": "Use",
}
MOST_CHARACTERS = 2000
_FIRST_ROW = 2


@dataclass
class Row:
    """An image with its labels as they were typed, and either what was read from them or the problem."""

    id: int
    name: str
    path: Path | None
    cells: dict[str, str]
    place: str = ""
    sample: Sample | None = None
    problem: str = ""
    image: ImageRef | None = None

    @property
    def has_file(self) -> bool:
        return self.path is not None and self.path.is_file()


@dataclass
class Labels:
    """Rows that can be added, edited and removed. Every change checks them all again.

    Attributes:
        folder: Where the manifest and the index of checked images go.
        notes: What the last upload left out, in sentences.
        problems: Those that belong to no row.
        version: Goes up with every change.
    """

    folder: Path
    config: DataConfig
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    version: int = 0
    _ids: Any = field(default_factory=lambda: itertools.count(1))
    _checked: Dataset = field(default_factory=lambda: Dataset(()))

    @property
    def samples(self) -> list[Sample]:
        return [row.sample for row in self.rows if row.sample]

    @property
    def faulty(self) -> list[Row]:
        return [row for row in self.rows if row.problem]

    def dataset(self) -> Dataset:
        """Return the data as an audit takes it. Like the gate, refuse while any row has a problem."""
        if self.faulty or self.problems:
            count = len(self.faulty) + len(self.problems)
            raise InputError(
                f"The data has {count} problem{'s' * (count > 1)}. Mend or remove those rows on the Data tab first."
            )
        bundled = all(source.bundled for source in self._checked.sources)
        source = Source(self._checked.sources[0].name, "", len(self.rows), bundled=bundled, provenance=self.provenance)
        return Dataset(self._checked.samples, (source,), self._checked.notes)

    def groups(self) -> dict[str, Counter[str]]:
        """Return how many images each group of each attribute has. The empty string counts those with no label."""
        samples = self.samples
        attributes = dict.fromkeys(["gender", *self._checked.attributes])
        return {name: Counter(sample.groups.get(name, "") for sample in samples) for name in attributes}

    def add(self, drafts: Sequence[Draft]) -> None:
        """Add rows. A manifest and its images may come in either order, or in different folders: names join them."""
        rows = [row for draft in drafts for row in (*draft.rows, *draft.unlisted)]
        if len(self.rows) + len(rows) > MOST_IMAGES:
            raise InputError(f"That is more than the limit of {MOST_IMAGES:,} images. Use `vlm-audit run` for more.")
        self.notes = [note for draft in drafts for note in draft.notes]
        for draft in drafts:
            for provenance in draft.provenance:
                self.provenance = merged_provenance(self.provenance, provenance)
            self._join([self._row(row) for row in draft.rows])
            self._join([self._row(row) for row in draft.unlisted])
        self.check()

    def _row(self, draft: DraftRow) -> Row:
        return Row(next(self._ids), draft.name, draft.path, draft.cells, draft.place)

    def _join(self, new: list[Row]) -> None:
        """Pair a row that lacks its file with an image, only where the name leaves no doubt."""
        for key in (_whole_name, _base_name):
            known: dict[str, list[Row]] = defaultdict(list)
            for row in self.rows:
                known[key(row)].append(row)
            arriving, unpaired = Counter(map(key, new)), []
            for row in new:
                twins = known[key(row)]
                if len(twins) != 1 or arriving[key(row)] != 1 or twins[0].has_file == row.has_file:
                    unpaired.append(row)
                else:
                    labelled, image = (twins[0], row) if row.has_file else (row, twins[0])
                    twins[0].path, twins[0].place = image.path, labelled.place
                    twins[0].cells = image.cells | labelled.cells
            new = unpaired
        self.rows += new

    def set(self, ids: Iterable[int], column: str, value: str) -> None:
        if column not in COLUMNS:
            raise InputError("Choose which label to set.")
        if len(value) > MOST_CHARACTERS:
            raise InputError(f"A label can have at most {MOST_CHARACTERS:,} characters.")
        wanted = set(ids)
        for row in self.rows:
            if row.id in wanted:
                row.cells[column] = value.strip()
        self.check()

    def remove(self, ids: Iterable[int]) -> None:
        gone = set(ids)
        self.rows = [row for row in self.rows if row.id not in gone]
        if not self.rows:
            self.notes, self.provenance = [], {}
        self.check()

    def check(self) -> None:
        """Load the rows, and again without those that have a problem, so that the good ones can be shown."""
        try:
            self._check()
            for row in self.faulty:  # A bad label is mended by looking at the picture.
                with suppress(DataError):
                    row.image = row.image or (image_from_path(row.path) if row.path else None)
        finally:
            self.version += 1

    def _check(self) -> None:
        self.problems, self._checked = [], Dataset(())
        for row in self.rows:
            missing = f"{row.name} is missing. Upload it." if row.name else "The image's name is blank."
            row.sample, row.problem = None, "" if row.has_file else missing
        while good := [row for row in self.rows if not row.problem]:
            try:
                self._checked = self._load(good)
            except DataError as error:
                for problem in error.problems:
                    if problem.row is None:
                        self.problems.append(problem.message)
                    else:
                        row = good[problem.row - _FIRST_ROW]
                        row.problem = f"{row.problem} {_for_page(problem.message)}".strip()
                if self.problems:
                    return
            else:
                for row, sample in zip(good, self._checked.samples, strict=True):
                    row.sample, row.image = sample, sample.image
                return

    def _load(self, rows: Sequence[Row]) -> Dataset:
        records = [{"image": str(row.path), "sample_name": row.name, **row.cells} for row in rows]
        table = pd.DataFrame(records, dtype=str).fillna("")
        table["gender"] = table["gender"].replace("", "unknown") if "gender" in table else "unknown"
        manifest = self.folder / "uploads.csv"
        write_table(table, manifest)
        config = self.config.model_copy(update={"sources": (f"manifest:{manifest}",), "columns": {}})
        return load_data(config, cache=self.folder)


def merged_provenance(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, Any]:
    """Return the provenance of two sources' rows together. Whatever either leaves out stays left out."""
    parts = [part["leave_out"] for part in (first, second) if "leave_out" in part]
    both = {key: sorted({name for part in parts for name in part.get(key, ())}) for key in ("pictures", "subjects")}
    return {**first, **second, **({"leave_out": both} if parts else {})}


def _whole_name(row: Row) -> str:
    return row.name.casefold()


def _base_name(row: Row) -> str:
    return PurePosixPath(row.name).name.casefold()


def _for_page(message: str) -> str:
    return message[0].upper() + message[1:] if message.startswith("the ") else message
