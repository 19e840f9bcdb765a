"""Rows that belong to people, and the weights that make people and classes count equally."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Sample:
    """One two-class problem. Every array but `adjusts` has a row per visit; a person has one label."""

    features: np.ndarray  # NaN where missing
    positive: np.ndarray
    person: np.ndarray  # integers
    covariates: np.ndarray  # NaN where missing; may have no columns
    adjusts: np.ndarray  # (covariates, features): which covariate is regressed out of which feature
    batch: np.ndarray | None = None  # names, for ComBat

    def take(self, rows: np.ndarray) -> Sample:
        return replace(
            self,
            features=self.features[rows],
            positive=self.positive[rows],
            person=self.person[rows],
            covariates=self.covariates[rows],
            batch=None if self.batch is None else self.batch[rows],
        )


def person_weights(person: np.ndarray) -> np.ndarray:
    """A weight per row; each person's sum to 1."""
    return 1.0 / np.bincount(person)[person]


def balance(weights: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Rescale `weights` (..., rows) so that each class has half of their sum."""
    total = weights.sum(axis=-1, keepdims=True)
    of_positive = (weights * positive).sum(axis=-1, keepdims=True)
    return weights * total / (2 * np.where(positive, of_positive, total - of_positive))


def class_sizes(positive: np.ndarray, person: np.ndarray) -> tuple[int, int]:
    """The number of people in the positive class and in the reference."""
    return len(np.unique(person[positive])), len(np.unique(person[~positive]))
