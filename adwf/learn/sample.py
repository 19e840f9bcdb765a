"""Rows that belong to people."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from adwf.learn.outcomes import Outcome


@dataclass(frozen=True)
class Sample:
    """One problem. Every array but `adjusts` and `family` has a row per visit."""

    features: np.ndarray  # NaN where missing
    outcome: Outcome
    person: np.ndarray  # integers
    covariates: np.ndarray  # NaN where missing; may have no columns
    adjusts: np.ndarray  # (covariates, features): which covariate is regressed out of which feature
    batch: np.ndarray | None = None  # names, for ComBat
    family: np.ndarray | None = None  # a name for each feature

    @property
    def people(self) -> np.ndarray:
        """How many people each stratum of the outcome has."""
        return self.outcome.people(self.person)

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            features=self.features[rows],
            outcome=self.outcome.take(rows),
            person=self.person[rows],
            covariates=self.covariates[rows],
            batch=None if self.batch is None else self.batch[rows],
        )
