"""Which row of a table belongs to which visit."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from adwf.cohort.identifiers import natural_order, visit_month

WINDOW_DAYS = 90


@dataclass
class TableVisit:
    """A visit of one person. `rows` are its rows in the table it came from: baseline, then screening."""

    key: str | None
    session: str | None
    day: date | None
    rows: list[int]


def in_time_order(visits: Sequence[TableVisit], ages: Sequence[float] = ()) -> list[int]:
    """Indices by month of the study if all visits have one, else by date, else by age, else by name."""
    order = sorted(range(len(visits)), key=lambda index: natural_order(visits[index].key))
    known_ages = [age if age == age else None for age in ages]
    for times in (
        [visit_month(v.key) for v in visits],
        [v.day and v.day.toordinal() for v in visits],
        known_ages,
    ):
        if len(times) == len(visits) and None not in times:
            return sorted(order, key=lambda index: times[index] or 0)
    return order


def find_partner(
    visit: TableVisit, siblings: Sequence[TableVisit], offered: Sequence[TableVisit]
) -> tuple[TableVisit | None, str]:
    """The one of a table's `offered` visits that is `visit`, and how that was decided.

    `siblings` are all the visits that the person has.
    """
    for other in offered:
        if visit.key is not None and other.key == visit.key:
            return other, "name"
    gaps = [(abs((o.day - visit.day).days), i) for i, o in enumerate(offered) if o.day and visit.day]
    if gaps:
        days, nearest = min(gaps)
        return (offered[nearest], "date") if days <= WINDOW_DAYS else (None, "")
    if len(offered) == 1 and offered[0].key is None:
        # A dated row is left to the visits that have dates, if any do.
        dated = offered[0].day and any(sibling.day for sibling in siblings)
        return (None, "") if dated else (offered[0], "person")
    first = offered[in_time_order(offered)[0]]
    if len(siblings) == 1 and visit.key is None:
        return first, "person" if len(offered) == 1 else "first"
    # A study's only session, called 01, is the baseline of a table that counts in months, and the reverse.
    if len(siblings) == 1 and {visit.key, first.key} == {"1", "m 0"}:
        return first, "first"
    return None, ""
