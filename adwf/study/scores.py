"""A score, or any other number, as what a study predicts."""

import re
from dataclasses import dataclass

import pandas as pd

from adwf.cohort import Cohort
from adwf.cohort.kinds import words
from adwf.cohort.matrix import feature_matrix
from adwf.cohort.roles import Roles, numbers_in
from adwf.errors import InputError
from adwf.learn.outcomes import Number
from adwf.measures import Family
from adwf.phrases import counted, listing
from adwf.study.aims import EVERYONE, Aim, count_people, earliest, person_numbers, ranked_alike

MIN_SCORED = 12
_A_COPY = 0.99

# Beyond the scores that define a diagnosis, which are never features by default.
_TEST = re.compile(
    r"\b(mem(ory)?|cog(nition|nitive)?|exec\w*|ef|lan(guage)?|attention|visuo\w*|fluency|recall|recognition"
    r"|learning|naming|digit\w*|span|trails?|tmt\w*|tra[ab]scor|stroop|bnt\w*|boston|animals?|catanimsc"
    r"|clock\w*|cvlt\w*|hvlt\w*|fcsrt\w*|rbans\w*|cerad\w*|wais\w*|wms\w*|dsst|[fvp]?s?iq|a?m?nart\w*)\b"
)
_COMMON_WORDS = {"left", "right", "total", "mean", "sum", "raw", "log", "value", "level", "baseline"}


@dataclass(frozen=True)
class ScoreAim(Aim):
    positive: str
    reference: str = ""

    @property
    def title(self) -> str:
        return f"the prediction of {self.positive}"

    def labels_in(self, frame: pd.DataFrame) -> pd.Series:
        return frame[self.positive]

    def members(self, frame: pd.DataFrame) -> pd.Series:
        return frame[self.positive].notna()

    def strangers(self, frame: pd.DataFrame) -> dict[str, int]:
        return {
            f"no value for {self.positive}": count_people(frame) - count_people(frame, self.members(frame))
        }

    def choose(self, frame: pd.DataFrame, usable: pd.Series, visits: str) -> pd.Series:
        usable = usable & self.members(frame)
        return usable if visits == "all" else earliest(frame, usable)

    def shortage(self, visits: pd.DataFrame) -> InputError | None:
        source, people = f"column {self.positive!r}", count_people(visits)
        if people < MIN_SCORED:
            cause = f"only {counted(people, 'person has', 'people have')} both this score and the features"
            return InputError(source, cause, f"Predicting a score needs at least {MIN_SCORED} people")
        if visits.drop_duplicates("participant_id")[self.positive].nunique() < 2:
            return InputError(source, "everyone has the same value", "Name another column with --label")
        return None

    def outcome(self, visits: pd.DataFrame) -> Number:
        return Number.of(feature_matrix(visits, [self.positive])[:, 0], person_numbers(visits))

    def repeating(self, visits: pd.DataFrame, columns: list[str]) -> dict[str, str]:
        values = pd.Series(self.outcome(visits).values, visits.index)
        return dict.fromkeys(ranked_alike(visits, columns, values, _A_COPY), self.positive)

    def groups(self, visits: pd.DataFrame) -> pd.Series:
        return visits["diagnosis"] if "diagnosis" in visits else pd.Series(EVERYONE, visits.index)

    def analysed(self, visits: pd.DataFrame) -> list[tuple[str, int]]:
        return [("with a score", count_people(visits))]


def score_column(cohort: Cohort, label: str) -> str:
    """The frame's name for the number that `--label` names."""
    if label in ("diagnosis", "diagnosis_baseline"):
        remedy = "Name a column of numbers with --label, as in --label MMSE"
        raise InputError("--outcome score", "adwf does not know which score to predict", remedy)
    column = cohort.column(label, "--label")
    column = next(
        (each for each in cohort.spellings()[column.casefold()] if each in (cohort.measures or ())), column
    )
    if column in ("participant_id", "session_id") or numbers_in(cohort.frame[column]) is None:
        found = listing(cohort.frame[column].dropna().unique(), 3) or "it is empty"
        cause = f"it holds no numbers to predict ({found})"
        raise InputError(f"column {label!r}", cause, "To tell groups apart, leave out --outcome score")
    return column


def _kind(family: Family) -> str:
    return "volume" if family.grows_with_head else getattr(family, "source", family.name)


def kindred_columns(roles: Roles, column: str, label: str) -> dict[str, str]:
    """The columns of the score's own kind, which would predict it without saying anything. Each has why."""
    found = {name: "a test of cognition" for name in roles.measures if _TEST.search(words(name))}
    own = {word for word in words(f"{label} {column}").split() if len(word) > 2 and word.isalpha()}
    named_alike = (name for name in roles.measures if own.intersection(words(name).split()) - _COMMON_WORDS)
    found |= dict.fromkeys(named_alike, "a score of the predicted kind")
    if measure := roles.known.get(column):
        # The hippocampus is the sum of its subfields, and a map's skeleton lies within its regions.
        kind = _kind(measure.family)
        alike = (name for name, each in roles.known.items() if _kind(each.family) == kind)
        found |= dict.fromkeys(alike, "a measure of the predicted kind")
    return {name: why for name, why in found.items() if name != column}
