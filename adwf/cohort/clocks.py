"""How much time lies between a person's visits."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from adwf.cohort.kinds import TIME, why_named_out, words
from adwf.cohort.order import DAYS_A_MONTH, MONTHS_IN, months_named
from adwf.cohort.source import Source

HOW_TO_TELL_TIME = (
    "Add a column of dates named visit_date, or a column named months or days that counts from the first "
    "visit. You can also give the visits names such as bl, m06 and m12"
)
_NEARLY_ALL = 0.9
_WITHOUT_A_UNIT = {"mr delay": "days", "naccfdys": "days"}  # of OASIS and NACC


class Timeline(NamedTuple):
    """For each visit, the `months` since the person's first, or NaN. `columns` are those that told."""

    months: pd.Series
    columns: list[str]


def months_a_unit(column: str) -> float | None:
    """If the name says that the column counts time, as `Years_bl` and `days_since_baseline` do."""
    spelled = words(column)
    named = [_WITHOUT_A_UNIT.get(spelled, ""), *(spelled.split() if why_named_out(column) == TIME else ())]
    units = {MONTHS_IN[word] for word in named if word in MONTHS_IN}
    return units.pop() if len(units) == 1 else None


def _advances(values: pd.Series, people: pd.Series) -> bool:
    """A clock rises from visit to visit. Years of education stand still, and the months to an event fall."""
    steps = values.dropna().groupby(people).diff().dropna()
    return bool(len(steps)) and (steps > 0).mean() >= _NEARLY_ALL


def _clocks(frame: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Each way to tell the month, from an origin of its own. The most exact comes first."""
    people = frame["participant_id"]
    if "visit_date" in frame:
        days = pd.to_datetime(frame["visit_date"], errors="coerce") - pd.Timestamp(0)
        yield "visit_date", days.dt.days / DAYS_A_MONTH
    units = {str(c): unit for c in frame.select_dtypes("number") if (unit := months_a_unit(str(c)))}
    for column in sorted(units, key=lambda column: -frame[column].nunique()):
        if _advances(frame[column], people):
            yield column, frame[column] * units[column]
    names = frame["session_id"].dropna().unique()
    yield (
        "session_id",
        frame["session_id"].map({name: months_named(str(name)) for name in names}).astype(float),
    )
    if "age" in frame.select_dtypes("number"):
        yield "age", 12.0 * frame["age"]


def timeline(frame: pd.DataFrame) -> Timeline:
    """Each person's best clock, with its gaps filled from the others."""
    people, columns = frame["participant_id"], list[str]()
    months = pd.Series(np.nan, frame.index)
    if not people.duplicated().any():
        return Timeline(months, columns)
    for column, clock in _clocks(frame):
        clock = clock.where(clock.groupby(people).transform("nunique") > 1)
        untimed = months.groupby(people).transform("count") == 0
        offset = (months - clock).groupby(people).transform("mean").mask(untimed, 0)
        filled = months.fillna(clock + offset)
        columns += [column] * bool(filled.count() > months.count())
        months = filled
    return Timeline(months - months.groupby(people).transform("min"), columns)


def name_visits_by_time(source: Source) -> None:
    """Where only a column such as `months` tells a person's rows apart, it names their visits."""
    if not source.identifiers or any(source.sessions) or any(source.dates):
        return
    people = pd.Series(source.people)
    for column, unit in _time_columns(source.values).items() if people.duplicated().any() else ():
        values = source.values[column]
        by_person = pd.Series(values).groupby(people)
        # Starting from 0 tells it from years of schooling that differ between two rows entered by mistake.
        if (values >= 0).all() and by_person.nunique().sum() == len(people) and by_person.min().median() == 0:
            word = next(word for word, months in MONTHS_IN.items() if months == unit)
            source.sessions = [f"{word}{value:g}" for value in values]
            source.remark(column, "it also names the visits")
            return


def _time_columns(values: Mapping[str, np.ndarray]) -> dict[str, float]:
    """A count down to an event is left out: it would put the visits in the wrong order."""
    units = {name: months_a_unit(name) for name, cells in values.items() if cells.dtype != object}
    counting_down = {"to", "until", "before"}
    return {
        name: unit
        for name, unit in units.items()
        if unit and (counting_down.isdisjoint(words(name).split()) or "visit" in words(name))
    }
