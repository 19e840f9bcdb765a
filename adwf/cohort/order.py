"""Putting a person's visits in order of time, and knowing when that cannot be done."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from adwf.cohort.identifiers import natural_order, session_label, visit_key, visit_month

DAYS_A_MONTH = 365.25 / 12
_MONTHS = {
    "m mo mos month months": 1.0,
    "y yr yrs year years": 12.0,
    "w wk wks week weeks": 7 / DAYS_A_MONTH,
    "d day days": 1 / DAYS_A_MONTH,
}
MONTHS_IN = {word: months for words, months in _MONTHS.items() for word in words.split()}
_SCREENING, _START, _LATER, _END = range(4)
_STAGES = {
    "sc scmri screen screening enrolment enrollment": _SCREENING,
    "bl base baseline init initial intake entry first pre test": _START,
    "final last end exit": _END,
}
STAGE_OF = {word: stage for words, stage in _STAGES.items() for word in words.split()}


@dataclass
class TableVisit:
    """A visit of one person. `rows` are its rows in the table it came from: baseline, then screening."""

    key: str | None
    session: str | None
    day: date | None
    rows: list[int]


class _Name(NamedTuple):
    """What a visit's name says of its time. Names with the same `words` go by their `numbers`."""

    stage: int
    months: float | None
    words: str
    numbers: tuple[float, ...]


@lru_cache(maxsize=1024)
def _parse(session: str) -> _Name:
    label = re.sub(r"[\W_]*arm[\W_]*\d+$", "", session_label(session))  # REDCap's events end in their arm
    words, numbers = re.findall(r"[^\W\d_]+", label), tuple(map(float, re.findall(r"\d+(?:\.\d+)?", label)))
    units = [MONTHS_IN[word] for word in words if word in MONTHS_IN]
    if len(units) == len(numbers) == 1:
        return _Name(_LATER if numbers[0] else _START, units[0] * numbers[0], "", ())
    stage = min((STAGE_OF[word] for word in words if word in STAGE_OF), default=_LATER)
    if words and len(words[-1]) == 1 and words[-1].isascii() and not numbers:  # `a`, or `visit b`
        return _Name(stage, None, "".join(words[:-1]) + "?", (ord(words[-1]),))
    return _Name(stage, None, "".join(words), numbers)


def months_named(session: str) -> float | None:
    """The month of the study that a name such as `baseline`, `m06`, `year 2` or `ses-d0457` gives."""
    name = _parse(session)
    return 0.0 if name.stage < _LATER and not name.numbers else name.months


def _by_name(first: str, second: str) -> float:
    a, b = _parse(first), _parse(second)
    if a.stage != b.stage:
        return a.stage - b.stage
    if a.months is not None and b.months is not None:
        return a.months - b.months
    changes = [x - y for x, y in zip(a.numbers or (0,), b.numbers or (0,), strict=False) if x != y]
    # Several numbers that differ may be a date, which sorts only if its year comes first.
    sortable = len(changes) == 1 or (changes and a.numbers[0] >= 1900)
    return changes[0] if a.words == b.words and a.months == b.months and sortable else 0


def _compare(a: TableVisit, b: TableVisit, ages: tuple[float, float], given: Sequence[str | None]) -> float:
    """Negative if `a` is the earlier, positive if it is the later, and 0 if nothing tells."""
    months = visit_month(a.key), visit_month(b.key)
    if months[0] is not None and months[1] is not None:
        return months[0] - months[1]
    if a.day and b.day and a.day != b.day:
        return (a.day - b.day).days
    if abs(gap := ages[0] - ages[1]) > 0:
        return gap
    if a.key and b.key and a.key in given and b.key in given:
        return given.index(a.key) - given.index(b.key)
    if a.key and b.key and a.session and b.session:
        return _by_name(a.session, b.session)
    return _unnamed_place(a) - _unnamed_place(b)


def _unnamed_place(visit: TableVisit) -> int:
    """A row that holds for the person comes before their named visits, and an unscheduled contact after."""
    return 0 if visit.key else 1 if visit.session or visit.day else -1


def in_time_order(
    visits: Sequence[TableVisit], ages: Sequence[float] = (), given: Sequence[str] = ()
) -> tuple[list[int], list[tuple[int, int]]]:
    """The visits' indices, and the pairs of named visits whose order is a guess.

    Two visits go by month of the study, else by date, by age, by the `given` order of names, or by what their
    names mean.
    """
    waiting = sorted(range(len(visits)), key=lambda index: natural_order(visits[index].key))
    known_ages, keys = list(ages) or [0.0] * len(visits), [visit_key(name) for name in given]
    earlier: dict[int, set[int]] = {index: set() for index in waiting}
    guessed = []
    for a, b in combinations(waiting, 2):
        if sign := _compare(visits[a], visits[b], (known_ages[a], known_ages[b]), keys):
            earlier[a if sign > 0 else b].add(b if sign > 0 else a)
        elif visits[a].key and visits[b].key:
            guessed.append((a, b))
    order = []
    while waiting:
        order.append(min(waiting, key=lambda index: len(earlier[index].intersection(waiting))))
        waiting.remove(order[-1])
    return order, guessed
