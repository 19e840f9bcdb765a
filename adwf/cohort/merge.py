"""One value a visit from all the tables that offer one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from adwf.cohort.identifiers import visit_month
from adwf.cohort.order import TableVisit
from adwf.cohort.source import Source
from adwf.errors import InputError
from adwf.phrases import counted, listing
from adwf.tables import headings

# Where tables overlap, the lowest tier gives the value. Within a tier they must agree.
_PER_VISIT, _FALLBACK, _PER_PERSON = range(3)
# Tables round ages, and estimate or spell the others in their own ways.
_TOLERANCE = {"age": 1.0, "age_baseline": 1.0}
_FIRST_WINS = (
    "education",
    "icv",
    "subfield_atlas",
    "freesurfer_version",
    "scanner",
    "protocol",
    "field_strength",
)


@dataclass
class _Offer:
    """One table's values of one column, a value a visit."""

    source: str
    origin: Source
    values: np.ndarray
    tiers: np.ndarray


@dataclass
class Merger:
    """Gathers the tables' columns for `visits`: pairs of a person's key and a visit, with their `titles`."""

    visits: Sequence[tuple[str, TableVisit]]
    titles: Sequence[str]
    notes: list[str]
    problems: list[InputError]
    _offers: dict[str, list[_Offer]] = field(default_factory=dict)
    _known: set[str] = field(default_factory=lambda: set(headings.SPELLINGS))

    def add(
        self, source: Source, partners: Mapping[int, TableVisit], offered: Mapping[str, list[TableVisit]]
    ) -> None:
        """`offered` are the table's own visits by person; `partners` leads to them from a visit's `id`."""
        matched = [partners.get(id(visit)) for _, visit in self.visits]
        by_visit = _padded([partner.rows if partner else [] for partner in matched])
        tiers = np.array([_PER_VISIT if p and (p.key or p.day) else _PER_PERSON for p in matched], dtype=int)
        rows_of = {
            person: [row for visit in found for row in visit.rows] for person, found in offered.items()
        }
        by_person = _padded([rows_of.get(person, []) for person, _ in self.visits])
        self._known.update(source.measures)
        for name, values in source.values.items():
            if name in headings.CONSTANT_COLUMNS:
                self._check_constant(source, name, rows_of)
                offer = _Offer(
                    source.name, source, _first_known(values, by_person), np.full_like(tiers, _PER_PERSON)
                )
            else:
                own = np.maximum(tiers, _FALLBACK) if name in source.fallback else tiers
                offer = _Offer(source.name, source, _first_known(values, by_visit), own)
            self._offers.setdefault(name, []).append(offer)

    def columns(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The merged columns, and where the diagnosis is the person's rather than the visit's."""
        merged: dict[str, np.ndarray] = {}
        inherited = np.zeros(len(self.visits), dtype=bool)
        for name, (settled, *rivals) in self._offers.items():
            for rival in rivals:
                differ = _differ(name, settled.values, rival.values)
                if len({offer.origin.units.get(name) for offer in (settled, rival)} - {None}) > 1:
                    cause = f"it gives {name} in another unit than {settled.source} does"
                    self.problems.append(
                        InputError(
                            rival.source,
                            cause,
                            "Convert one of the two tables, so that both use the same unit",
                        )
                    )
                elif differ.any() and name not in self._known:  # two tables' own columns that share a name
                    rival.origin.rename(name, own := f"{name}_{Path(rival.source).stem}")
                    merged[own] = rival.values
                else:
                    settled = self._settle(name, settled, rival, differ)
            merged[name] = settled.values
            if name == "diagnosis":
                inherited = settled.tiers == _PER_PERSON
        self._fill_ages(merged)
        return merged, inherited

    def _check_constant(self, source: Source, name: str, rows_of: Mapping[str, list[int]]) -> None:
        if name not in ("sex", *headings.APOE_COLUMNS):
            return
        values, known = source.values[name], ~pd.isna(source.values[name])
        torn = [rows[0] for rows in rows_of.values() if len({values[row] for row in rows if known[row]}) > 1]
        if torn:
            cause = (
                f"one person's rows give conflicting values of {name}, for "
                f"{listing(source.people[row] for row in torn)}"
            )
            self.problems.append(InputError(source.name, cause, "Correct the rows that are wrong"))

    def _settle(self, name: str, first: _Offer, second: _Offer, differ: np.ndarray) -> _Offer:
        if clashes := np.flatnonzero(differ & (first.tiers == second.tiers)).tolist():
            cases = (f"{self.titles[i]} ({second.values[i]} here, {first.values[i]} there)" for i in clashes)
            cause = f"{name} conflicts with {first.source} for {listing(cases)}"
            self.problems.append(
                InputError(
                    second.source,
                    cause,
                    "Correct the table that is wrong, or delete the column from one of them",
                )
            )
        elif name == "diagnosis" and differ.any():
            visits = listing(self.titles[index] for index in np.flatnonzero(differ).tolist())
            self.notes.append(
                f"For {counted(differ.sum(), 'visit')}, the visit's own diagnosis differs from the one that "
                f"another table gives for the person. adwf uses the visit's own: {visits}."
            )
        better = ~pd.isna(second.values) & (pd.isna(first.values) | (second.tiers < first.tiers))
        return _Offer(
            f"{first.source} or {second.source}" if better.any() else first.source,
            first.origin,
            np.where(better, second.values, first.values),
            np.where(better, second.tiers, first.tiers),
        )

    def _fill_ages(self, merged: dict[str, np.ndarray]) -> None:
        """Where a visit has no age, count on from the age at baseline, or from the year of birth."""
        unknown = np.full(len(self.visits), np.nan)
        baseline, born = merged.pop("age_baseline", unknown), merged.get("birth_year", unknown)
        age = merged.get("age", unknown).copy()
        starts = {p: day for day, p in sorted(((v.day, p) for p, v in self.visits if v.day), reverse=True)}
        months = ((person, visit.day, visit_month(visit.key)) for person, visit in reversed(self.visits))
        began = {
            person: _year(day) - month / 12 for person, day, month in months if day and month is not None
        }
        for index in np.flatnonzero(np.isnan(age) & ~(np.isnan(baseline) & np.isnan(born))).tolist():
            person, visit = self.visits[index]
            day = visit.day
            month = visit_month(visit.key)
            if np.isnan(baseline[index]) and day:
                age[index] = _year(day) - born[index]
            elif np.isnan(baseline[index]):
                age[index] = np.nan if month is None else began.get(person, np.nan) + month / 12 - born[index]
            elif month is not None:
                age[index] = baseline[index] + month / 12
            else:
                age[index] = baseline[index] + ((day - starts[person]).days / 365.25 if day else 0)
        if not np.isnan(age).all():
            merged["age"] = age


def _year(day: date) -> float:
    """On the scale of `birth_year`, where the middle of a year is a whole number."""
    return day.year + (day.month - 6.5) / 12


def _first_known(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each line of `rows` (padded with -1), the first of its values that is not missing."""
    padded = np.append(values, np.array([None]).astype(values.dtype))[rows]
    return padded[np.arange(len(rows)), np.argmax(~pd.isna(padded), axis=1)]


def _padded(rows: list[list[int]]) -> np.ndarray:
    width = max(map(len, rows), default=0) or 1
    return np.array([found + [-1] * (width - len(found)) for found in rows], dtype=int).reshape(-1, width)


def _differ(name: str, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    both = ~pd.isna(first) & ~pd.isna(second) & (name not in _FIRST_WINS)
    if first.dtype == object or second.dtype == object:
        pairs = zip(first, second, strict=True)
        return both & np.array([str(a).casefold() != str(b).casefold() for a, b in pairs], dtype=bool)
    return both & ~np.isclose(first, second, rtol=1e-3, atol=_TOLERANCE.get(name, 0.0))
