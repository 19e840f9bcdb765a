"""What is predicted. An outcome supplies its own splits, metrics and permutation."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from adwf.learn import metrics, splits
from adwf.learn.calibration import Calibration, calibrate
from adwf.learn.metrics import Estimate, Scored


class Outcome(ABC):
    """A target for each row, the same in all the rows of a person. `metric` is the one that is tested."""

    metric: ClassVar[str]
    n_strata: ClassVar[int]

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self:
        """The outcome of these rows."""

    @abstractmethod
    def strata(self) -> np.ndarray:
        """Whole numbers from 0, one a row. Every split holds out its share of each."""

    @abstractmethod
    def estimates(self, scored: Scored, person: np.ndarray) -> dict[str, Estimate]:
        """The metrics to which each held-out person adds a value of their own, `metric` among them."""

    def pair_estimates(
        self, scored: Scored, person: np.ndarray, by_size: bool = False
    ) -> dict[str, Estimate]:
        """The metrics that compare people within a fold. `by_size` weights the folds by their people."""
        return {}

    def calibration(self, scores: np.ndarray, person: np.ndarray) -> Calibration | None:
        """What turns scores into any probabilities, from the scores of these rows while held out."""
        return None

    def people(self, person: np.ndarray) -> np.ndarray:
        """How many people each stratum has."""
        return np.bincount(splits.per_person(self.strata(), person)[0], minlength=self.n_strata)

    def folds(self, person: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        return splits.stratified_folds(self.strata(), person, count, rng)

    def draws(self, person: np.ndarray, count: int, people: int, rng: np.random.Generator) -> np.ndarray:
        return splits.stratified_draws(self.strata(), person, count, people, rng)

    def permuted(self, person: np.ndarray, blocks: np.ndarray | None, rng: np.random.Generator) -> Self:
        return self.take(splits.permuted_rows(person, blocks, rng))


@dataclass(frozen=True)
class TwoGroups(Outcome):
    """`names` are those of the positive class and the reference. A score above zero means the first."""

    positive: np.ndarray
    names: tuple[str, str] = ("positive", "reference")

    metric, n_strata = "balanced_accuracy", 2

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
        """The columns that say what was true of these rows, and what was predicted."""
        sides = {"label": self.positive[rows], "predicted": scores > 0}
        return {name: np.where(side, *self.names) for name, side in sides.items()} | {"score": scores}
