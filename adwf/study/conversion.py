"""Conversion: from a visit with one diagnosis, the months until a later visit shows another."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from adwf.cohort.clocks import HOW_TO_TELL_TIME, Timeline
from adwf.cohort.kinds import words
from adwf.cohort.labels import is_sicker, order_labels
from adwf.errors import InputError
from adwf.learn.outcomes import TimeToEvent
from adwf.phrases import counted
from adwf.study.aims import Aim, count_people, ranked_alike
from adwf.study.contrasts import MIN_PEOPLE, Contrast, unconcerned
from adwf.study.settings import USUAL_HORIZON
from adwf.tables.headings import find_columns

MIN_EVENTS = 8
CONVERTED, CENSORED = "converted", "censored"
_HORIZON_STEP = 6
_A_COPY = 0.9  # no measurement foretells when people will stop coming so well
_LATER = re.compile(
    r"(?<= )(m (?!0+\b)\d{2,3})$|\b((month|year|yr|visit) (?![01]\b)\d+|change|slope|delta|decline|annual\w*"
    r"|last|final|later|follow ?up|fu|atrophy rate)\b"
)


@dataclass(frozen=True, eq=False)
class Conversion(Aim):
    """`course` says for each visit with the earlier diagnosis what followed it.

    It has the `months` until the person `converted` or was last diagnosed, their whole `follow_up` and
    number of `visits` from there, whether they `reverted`, and any reason why the visit is `barred`.
    """

    positive: str
    reference: str
    course: pd.DataFrame
    horizon: float = USUAL_HORIZON

    @property
    def title(self) -> str:
        return f"the prediction of {self.phrase}"

    @property
    def phrase(self) -> str:
        return f"conversion from {self.reference} to {self.positive}"

    def members(self, frame: pd.DataFrame) -> pd.Series:
        return pd.Series(frame.index.isin(self.course.index), frame.index)

    def strangers(self, frame: pd.DataFrame) -> dict[str, int]:
        return unconcerned(frame, self.members(frame), f"never had the diagnosis {self.reference}")

    def barred(self, frame: pd.DataFrame) -> pd.Series:
        return self.course["barred"].reindex(frame.index)

    def choose(self, frame: pd.DataFrame, usable: pd.Series, visits: str) -> pd.Series:
        open_to_use = self.course[usable.loc[self.course.index] & self.course["barred"].isna()]
        return pd.Series(frame.index.isin(open_to_use.drop_duplicates("participant_id").index), frame.index)

    def shortage(self, visits: pd.DataFrame) -> InputError | None:
        (_, events), (_, others) = self.analysed(visits)
        if events >= MIN_EVENTS and events + others >= 2 * MIN_EVENTS:
            return None
        cause = (
            f"there are too few conversions: {events} of {counted(events + others, 'person', 'people')} "
            f"with usable data went from {self.reference} to {self.positive}"
        )
        remedy = (
            f"adwf needs at least {MIN_EVENTS} conversions and {2 * MIN_EVENTS} people. Add the diagnoses "
            "of later visits, or pool groups with + in --contrast"
        )
        return InputError(f"contrast {self.name}", cause, remedy)

    def outcome(self, visits: pd.DataFrame) -> TimeToEvent:
        course = self.course.loc[visits.index]
        return TimeToEvent(course["months"].to_numpy(float), course["converted"].to_numpy(bool), self.horizon)

    def repeating(self, visits: pd.DataFrame, columns: list[str]) -> dict[str, str]:
        course = self.course.loc[visits.index]
        figures = {"months": "the time to conversion", "follow_up": "the length of follow-up"}
        figures["visits"] = "the number of later visits"
        return {
            column: what
            for name, what in figures.items()
            for column in ranked_alike(visits, columns, course[name], _A_COPY)
        }

    def groups(self, visits: pd.DataFrame) -> pd.Series:
        return self.course.loc[visits.index, "converted"].map({True: CONVERTED, False: CENSORED})

    def analysed(self, visits: pd.DataFrame) -> list[tuple[str, int]]:
        events = int(self.course.loc[visits.index, "converted"].sum())
        return [(CONVERTED, events), (CENSORED, count_people(visits) - events)]

    def at_horizon(self, visits: pd.DataFrame, asked: int | None, notes: list[str]) -> Self:
        """With the horizon that was `asked` for or, without one, the nearest to the usual that has data."""
        outcome = self.outcome(visits)

        def known(horizon: int) -> tuple[int, int]:
            case, weights = replace(outcome, horizon=horizon).status()
            return int(case.sum()), int(np.count_nonzero(weights[~case]))

        steps = range(_HORIZON_STEP, int(outcome.time.max()) + _HORIZON_STEP + 1, _HORIZON_STEP)
        best = max(steps, key=lambda h: (min(*known(h), MIN_PEOPLE), -abs(h - USUAL_HORIZON)))
        if asked and min(known(asked)) < MIN_PEOPLE:
            converted, stable = known(asked)
            cause = (
                f"by month {asked}, {counted(converted, 'person', 'people')} had converted, and "
                f"{counted(stable, 'was', 'were')} still being followed and had not converted"
            )
            remedy = (
                f"adwf needs at least {MIN_PEOPLE} people of each kind. Try --horizon {best}, or leave the "
                "option out"
            )
            raise InputError(f"--horizon {asked}", cause, remedy)
        if not asked and best != USUAL_HORIZON:
            notes.append(
                f"adwf predicts conversion within {best} months instead of the usual {USUAL_HORIZON}. At "
                f"{USUAL_HORIZON} months, too few people are known to have converted, or too few are known "
                "to have stayed stable. To choose another period, use --horizon."
            )
        return replace(self, horizon=asked or best)

    def labels(self, frame: pd.DataFrame) -> pd.DataFrame:
        """conversion.tsv: what followed each of these starting visits."""
        course = self.course.loc[frame.index]
        early = course["months"] <= self.horizon
        stable = course["last_unconverted"] >= self.horizon
        progression = np.where(
            course["converted"] & early, "progressive", np.where(stable, "stable", np.array(None))
        )
        return frame[frame.columns.intersection(["participant_id", "session_id", "visit_date"])].assign(
            progression=progression,
            months=course["months"],
            **{name: np.where(course[name], "true", "false") for name in ("converted", "reverted")},
            horizon_months=self.horizon,
        )


def conversion_of(frame: pd.DataFrame, contrast: Contrast, times: Timeline, label: str) -> Conversion:
    """Refuses a cohort in which nobody can be followed."""
    visits = frame.loc[frame["diagnosis"].notna(), ["participant_id", "diagnosis"]]
    source = "--outcome conversion"
    if not visits["participant_id"].duplicated().any():
        cause = "each person has a single visit with a diagnosis, so nobody can be seen to convert"
        raise InputError(source, cause, "Add a table with the diagnoses of later visits")
    if not times.columns:
        raise InputError(
            source, "the tables do not show how much time passed between the visits", HOW_TO_TELL_TIME
        )
    visits = visits.assign(at=times.months).sort_values("at", kind="stable")
    people, labels, at = visits["participant_id"], visits["diagnosis"], visits["at"]
    present = order_labels(labels)
    reached = labels.isin(_as_far_as(contrast, present, label))
    better = [each for each in present if all(_beyond(own, each, label) for own in contrast.reference_labels)]

    def of_person(values: pd.Series, how: str) -> pd.Series:
        return values.groupby(people).transform(how)

    event, last = of_person(at.where(reached), "min"), of_person(at, "max")
    went_back = at.where(labels.isin(better) | (~reached & (at > event)))
    # Three calendar years are 35.98 average months, which must count as 36.
    months = (event.fillna(last) - at).round(1)
    bars = {
        "the time of a visit is unknown": at.isna() | (of_person(reached, "any") & event.isna()),
        f"already had the diagnosis {contrast.positive}": event <= at,
        "no later visit with a diagnosis": ~(months > 0),
    }
    bars["the time of a visit is unknown"] &= people.duplicated(keep=False)
    course = pd.DataFrame(
        {
            "participant_id": people,
            "months": months,
            "converted": event.notna(),
            "last_unconverted": (of_person(at.mask(at >= event), "max") - at).round(1),
            "reverted": of_person(went_back, "max") > at,
            "follow_up": last - at,
            "visits": people.groupby(people).cumcount(ascending=False),
            "barred": np.select(list(bars.values()), np.array(list(bars), object), np.array(None)),
        }
    )
    return Conversion(contrast.positive, contrast.reference, course[labels.isin(contrast.reference_labels)])


def later_columns(columns: Iterable[str]) -> dict[str, str]:
    """Those whose names say that they were measured after the start, as `hippocampus_m24` does."""
    return {name: "a value from after the starting visit" for name in columns if _LATER.search(words(name))}


def _beyond(label: str, other: str, column: str) -> bool:
    """Whether the first label is known to be the later stage."""
    if "cdr" in find_columns([column]):
        return bool(pd.to_numeric(label, errors="coerce") > pd.to_numeric(other, errors="coerce"))
    return is_sicker(label, other)


def _as_far_as(contrast: Contrast, present: list[str], column: str) -> list[str]:
    """Someone who goes from CN to AD between two visits has passed MCI."""
    later = contrast.positive_labels or (contrast.positive,)
    passed = (each for each in present if all(_beyond(each, own, column) for own in later))
    return [*contrast.positive_labels, *(each for each in passed if each not in contrast.reference_labels)]
