"""What is predicted. An outcome supplies its own splits, metrics and permutation."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from adwf.learn import metrics, splits, survival
from adwf.learn.calibration import Calibration, calibrate
from adwf.learn.metrics import Estimate, Scored


class Outcome(ABC):
    """A target for each row. `metric` is the one that is tested, and higher is better."""

    metric: ClassVar[str]
    n_strata: ClassVar[int] = 2
    calibrates: ClassVar[bool] = False

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """The outcome of these rows."""

    @abstractmethod
    def strata(self) -> np.ndarray:
        """Whole numbers from 0, one a row. Every split holds out its share of each."""

    def estimates(self, scored: Scored, person: np.ndarray) -> dict[str, Estimate]:
        """The metrics to which each held-out person adds a value of their own."""
        return {}

    def statistic(self, scored: Scored, person: np.ndarray) -> float:
        """The value of `metric`."""
        return self.estimates(scored, person)[self.metric].value

    def pair_estimates(
        self, scored: Scored, person: np.ndarray, by_size: bool = False
    ) -> dict[str, Estimate]:
        """The metrics that compare people within a fold. `by_size` weights the folds by their people."""
        return {}

    def calibration(self, scores: np.ndarray, person: np.ndarray) -> Calibration | survival.Risk | None:
        """What turns scores into any probabilities, from the scores of these rows while held out."""
        return None

    def predictions(self, rows: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        """The columns that say what was true of these rows, and what was predicted."""
        return {"score": scores}

    def people(self, person: np.ndarray) -> np.ndarray:
        """How many people each stratum has."""
        return np.bincount(splits.per_person(self.strata(), person)[0], minlength=self.n_strata)

    def most_folds(self, person: np.ndarray) -> int:
        return int(self.people(person).min())

    def folds(self, person: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        return splits.stratified_folds(self.strata(), person, min(count, self.most_folds(person)), rng)

    def draws(self, person: np.ndarray, count: int, people: int, rng: np.random.Generator) -> np.ndarray:
        return splits.stratified_draws(self.strata(), person, count, people, rng)

    def permuted(self, person: np.ndarray, blocks: np.ndarray | None, rng: np.random.Generator) -> Self:
        return self.take(splits.permuted_rows(person, blocks, rng))


@dataclass(frozen=True)
class TwoGroups(Outcome):
    """`names` are those of the positive class and the reference. A score above zero means the first."""

    positive: np.ndarray
    names: tuple[str, str] = ("positive", "reference")

    metric, calibrates = "balanced_accuracy", True

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, positive=self.positive[rows])

    def strata(self) -> np.ndarray:
        return self.positive.astype(np.intp)

    def estimates(self, scored: Scored, person: np.ndarray) -> dict[str, Estimate]:
        return metrics.accuracies(scored, self.positive, person)

    def pair_estimates(
        self, scored: Scored, person: np.ndarray, by_size: bool = False
    ) -> dict[str, Estimate]:
        return {"auc": metrics.auc(scored, self.positive, person, by_size)}

    def calibration(self, scores: np.ndarray, person: np.ndarray) -> Calibration:
        return calibrate(scores, self.positive, person)

    def predictions(self, rows: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        sides = {"label": self.positive[rows], "predicted": scores > 0}
        return {name: np.where(side, *self.names) for name, side in sides.items()} | {"score": scores}


def _lower_half(values: np.ndarray) -> np.ndarray:
    """Equal values go by their order, so that a pile of them, such as an MMSE of 30, empties neither half."""
    return np.argsort(np.argsort(values, kind="stable")) < len(values) // 2


@dataclass(frozen=True)
class Number(Outcome):
    """A number to predict, which may differ between a person's rows. `low` marks the lower half of people."""

    values: np.ndarray
    low: np.ndarray

    metric = "r2"

    @classmethod
    def of(cls, values: np.ndarray, person: np.ndarray) -> Self:
        first, index = splits.per_person(values, person)
        return cls(values, _lower_half(first)[index])

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows], low=self.low[rows])

    def strata(self) -> np.ndarray:
        return self.low.astype(np.intp)

    def estimates(self, scored: Scored, person: np.ndarray) -> dict[str, Estimate]:
        return metrics.errors(scored, self.values, person)

    def predictions(self, rows: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        return {"label": self.values[rows], "predicted": scores}


@dataclass(frozen=True)
class TimeToEvent(Outcome):
    """A row is a person, followed until their `event` or until they left. A higher score means sooner.

    Probabilities are those of having had the event by the `horizon`.
    """

    time: np.ndarray
    event: np.ndarray
    horizon: float

    metric, calibrates = "c_index", True

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, time=self.time[rows], event=self.event[rows])

    def strata(self) -> np.ndarray:
        """The events or, where most people have one, the earliest: nobody need be censored."""
        return (self.event & _lower_half(np.where(self.event, self.time, np.inf))).astype(np.intp)

    def most_folds(self, person: np.ndarray) -> int:
        """Pairs form only within a fold, and folds of two leave too few to show even a strong effect."""
        return min(super().most_folds(person), max(len(person) // 5, 3))

    def status(self) -> tuple[np.ndarray, np.ndarray]:
        return survival.status_at(self.time, self.event, self.horizon)

    def statistic(self, scored: Scored, person: np.ndarray) -> float:
        return float(np.nan_to_num(survival.c_index(scored, self.time, self.event).value, nan=0.5))

    def pair_estimates(
        self, scored: Scored, person: np.ndarray, by_size: bool = False
    ) -> dict[str, Estimate]:
        return {
            "c_index": survival.c_index(scored, self.time, self.event),
            "auc": survival.auc_at(scored, *self.status()),
        }

    def calibration(self, scores: np.ndarray, person: np.ndarray) -> survival.Risk:
        return survival.calibrate_risk(scores, self.time, self.event, self.horizon)

    def predictions(self, rows: np.ndarray, scores: np.ndarray) -> dict[str, np.ndarray]:
        converted = np.where(self.event[rows], "true", "false")
        return {"months": self.time[rows], "converted": converted, "score": scores}
