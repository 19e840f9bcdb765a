"""One table under adwf's own column names, ready to be joined."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import compress
from typing import NamedTuple

import numpy as np

from adwf.errors import InputError
from adwf.measures import Measure


class RejectedCell(NamedTuple):
    """A cell that is read as empty, and why."""

    participant_id: str
    session_id: str | None
    column: str
    value: str
    reason: str


CONVERTED = "converted to"


@dataclass
class Source:
    """Rows with their people, visits and values.

    `identifiers` holds each column that may name the person, the chosen one first; it may be empty. `values`
    are arrays of floats, or of strings and None. Columns in `fallback` yield to other tables. A `per_person`
    table, such as ADNI's APOERES, files lasting facts under visits that mean nothing. `renamed` leads from
    each column as written to its names in `values`, and `remarks` say more of it. `units` has the size of any
    unit that is stated for a column which adwf does not know, and so cannot convert. `withheld` values are no
    features by default. `failed` has the visits that failed the table's own check.
    """

    name: str
    places: list[str]
    identifiers: dict[str, list[str]] = field(default_factory=dict)
    sessions: list[str | None] = field(default_factory=list)
    dates: list[date | None] = field(default_factory=list)
    values: dict[str, np.ndarray] = field(default_factory=dict)
    measures: dict[str, Measure] = field(default_factory=dict)
    header: Sequence[str] = ()
    renamed: dict[str, list[str]] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)
    fallback: set[str] = field(default_factory=set)
    per_person: bool = False
    from_adni: bool = False
    rosters: dict[str, str] = field(default_factory=dict)
    assays: dict[str, str] = field(default_factory=dict)
    units: dict[str, float] = field(default_factory=dict)
    factors: dict[str, float] = field(default_factory=dict)
    failed: list[tuple[str, str | None, str]] = field(default_factory=list)
    rejected: list[RejectedCell] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)

    @property
    def identifier(self) -> str:
        return next(iter(self.identifiers))

    @property
    def people(self) -> list[str]:
        return self.identifiers[self.identifier]

    def add(self, what: Measure | str, columns: Iterable[str], values: np.ndarray, remark: str = "") -> None:
        """Keep `values`, which were made from these `columns` as written."""
        name = what if isinstance(what, str) else what.column
        self.values[name] = values
        if isinstance(what, Measure):
            self.measures[name] = what
        for column in columns:
            self.renamed.setdefault(column, []).append(name)
            self.remark(column, remark)

    def remark(self, column: str, remark: str) -> None:
        if remark:
            self.remarks.setdefault(column, []).append(remark)

    def convert(self, name: str, factor: float, unit: str) -> None:
        """Have the values multiplied into `unit`, once their missing codes are out of the way."""
        if factor != 1:
            self.factors[name] = factor
            for column in (column for column, names in self.renamed.items() if name in names):
                self.remark(column, f"{CONVERTED} {unit}")

    def rename(self, old: str, new: str) -> None:
        self.values = {new if name == old else name: values for name, values in self.values.items()}
        if old in self.withheld:
            self.withheld[new] = self.withheld.pop(old)
        for names in self.renamed.values():
            names[:] = [new if name == old else name for name in names]

    def reject(self, column: str, rows: np.ndarray, written: Sequence | np.ndarray, reason: str) -> None:
        """Record that the cells of `column` in these `rows` (a mask) are read as empty."""
        for row in np.flatnonzero(rows).tolist():
            person = self.people[row] if self.identifiers else self.places[row]
            value = f"{written[row]:g}" if isinstance(written[row], float) else written[row]
            self.rejected.append(RejectedCell(person, self.sessions[row], column, value, reason))

    def keep_rows(self, kept: np.ndarray) -> None:
        self.places = list(compress(self.places, kept))
        self.sessions, self.dates = list(compress(self.sessions, kept)), list(compress(self.dates, kept))
        self.identifiers = {column: list(compress(names, kept)) for column, names in self.identifiers.items()}
        self.values = {name: values[kept] for name, values in self.values.items()}
