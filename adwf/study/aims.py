"""What a study predicts, and which visits can show it. Groups, scores and conversion each have an aim."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from adwf.errors import InputError
from adwf.learn.outcomes import Outcome

EVERYONE = "everyone"  # the one group of a cohort without diagnoses


class NothingToClassify(InputError):
    """The tables are sound, but have too few diagnoses, people or features for a comparison.

    It is an `adwf.errors.InputError`. Catch it to tell too small a cohort from a mistake in the input.

    Attributes
    ----------
    source : str
        The tables, column or contrast that falls short.
    cause : str
        What is lacking, in words that make sense without `source`.
    remedy : str
        What to do about it.
    """


def why_stopped(obstacle: InputError) -> str:
    """The reason for having no results, to follow a colon."""
    return (
        f"{obstacle.cause}. {obstacle.remedy}." if isinstance(obstacle, NothingToClassify) else str(obstacle)
    )


class Aim(ABC):
    """The visits that it is given keep the index of the cohort's frame.

    `positive` and `reference` are the two groups or, for a score, its column and nothing.
    """

    positive: str
    reference: str

    @property
    def name(self) -> str:
        return ":".join(filter(None, (self.positive, self.reference)))

    @property
    @abstractmethod
    def title(self) -> str:
        """Its name within a sentence, such as "the comparison of AD with CN"."""

    @property
    def phrase(self) -> str:
        return f"{self.group(self.positive)} (the patients) against {self.group(self.reference)}"

    def group(self, label: str) -> str:
        """A group's name within a sentence."""
        return label

    def counted_as(self, frame: pd.DataFrame, usable: pd.Series, visits: str) -> pd.Series:
        """For each visit, the diagnosis of an earlier one that the person counts under, if it differs."""
        return pd.Series(None, frame.index, object)

    def labels_in(self, frame: pd.DataFrame) -> pd.Series:
        """What each visit says of the outcome, where it says anything."""
        return frame["diagnosis"]

    @abstractmethod
    def members(self, frame: pd.DataFrame) -> pd.Series:
        """Which visits it concerns."""

    @abstractmethod
    def strangers(self, frame: pd.DataFrame) -> dict[str, int]:
        """How many people it does not concern, by the reason."""

    def barred(self, frame: pd.DataFrame) -> pd.Series:
        """For each of its visits that cannot be used, why."""
        return pd.Series(None, frame.index, object)

    @abstractmethod
    def choose(self, frame: pd.DataFrame, usable: pd.Series, visits: str) -> pd.Series:
        """The visits to take from the `usable` ones, under the study's key `visits`."""

    @abstractmethod
    def shortage(self, visits: pd.DataFrame) -> InputError | None:
        """The refusal, if these visits are too few."""

    @abstractmethod
    def outcome(self, visits: pd.DataFrame) -> Outcome: ...

    def repeating(self, visits: pd.DataFrame, columns: list[str]) -> dict[str, str]:
        """Those of the columns whose values merely repeat what is to be predicted, each with what."""
        return {}

    @abstractmethod
    def groups(self, visits: pd.DataFrame) -> pd.Series:
        """The name of each visit's group, for the tables that describe people."""

    @abstractmethod
    def analysed(self, visits: pd.DataFrame) -> list[tuple[str, int]]:
        """The kinds of people among these visits, each with their number."""


def earliest(frame: pd.DataFrame, usable: pd.Series) -> pd.Series:
    return usable & (usable.groupby(frame["participant_id"]).cumsum() == 1)


def ranked_alike(visits: pd.DataFrame, columns: list[str], values: pd.Series, least: float) -> list[str]:
    """The columns whose rank correlation with `values` is at `least` so strong, either way."""
    ranks = visits[columns].select_dtypes("number").rank()
    with np.errstate(all="ignore"):  # a constant has no correlation
        found = ranks.corrwith(values.rank()).abs() if values.nunique() > 2 else pd.Series(dtype=float)
    return list(found.index[found >= least])


def person_numbers(visits: pd.DataFrame) -> np.ndarray:
    return pd.factorize(visits["participant_id"])[0]


def count_people(frame: pd.DataFrame, visits: pd.Series | None = None) -> int:
    people = frame["participant_id"]
    return int((people if visits is None else people[visits]).nunique())
