"""ComBat and covariate adjustment as scikit-learn transformers.

Site and covariates travel as columns of X, so that any cross-validation splits them with their rows. They are
named by position, or by name in a data frame, and are left out of the output.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from adwf.learn.combat import fit_batch_effects
from adwf.learn.regression import slopes

Column = int | str


class _ConsumesColumns(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    covariates: Sequence[Column]

    def _positions(self, columns: Sequence[Column]) -> list[int]:
        names = list(getattr(self, "feature_names_in_", ()))
        known = {name: index for index, name in enumerate(names)}
        known |= {
            index: index % self.n_features_in_ for index in range(-self.n_features_in_, self.n_features_in_)
        }
        if absent := [column for column in columns if column not in known]:
            raise ValueError(f"X has no column {absent}.")
        return [known[column] for column in columns]

    def _split(self, X: Any, batch: Column | None, reset: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features, the covariates and the batch names."""
        table = validate_data(self, X, dtype=None, ensure_all_finite=False, reset=reset)
        covariates = self._positions(self.covariates)
        batches = self._positions([] if batch is None else [batch])
        if reset:
            self._kept = np.setdiff1d(np.arange(self.n_features_in_), covariates + batches)
        if pd.isna(table[:, batches]).any():
            raise ValueError(
                f"The batch column {batch!r} has missing values. Give those rows a batch of their own."
            )
        # 1 and 1.0 are one batch: which of them a column holds depends on the types of the other columns.
        names = [str(name).removesuffix(".0") for name in table[:, batches].ravel()] or [""] * len(table)
        return (
            check_array(table[:, self._kept], dtype=np.float64),
            check_array(table[:, covariates], dtype=np.float64, ensure_min_features=0),
            np.array(names),
        )

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        return super().get_feature_names_out(input_features)[self._kept]


class ComBat(_ConsumesColumns):
    """Removes each batch's shift and scale from the features, keeping the linear effects of the covariates.

    Fitted on everything, it equals neuroCombat with parametric priors. Never list the diagnosis as a
    covariate: transforming a test row would then use its label. A batch with fewer than three training rows
    counts as unseen. An unseen batch is aligned from its own rows if ``transform`` gets at least ten, and
    else is left as it is.

    Parameters
    ----------
    batch : int, str or None
        The column of site, scanner or protocol. With None the features pass unchanged.
    covariates : sequence of int or str
        Numeric columns, such as age and sex as 0 and 1.
    shrink_means : bool
        True is ComBat as published. False removes each batch's whole mean, as adwf's studies do: with small
        batches and many features, shrunken means bias a cross-validated score.
    """

    def __init__(
        self, batch: Column | None = None, covariates: Sequence[Column] = (), *, shrink_means: bool = True
    ) -> None:
        self.batch = batch
        self.covariates = covariates
        self.shrink_means = shrink_means

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> ComBat:
        features, covariates, batch = self._split(X, self.batch, reset=True)
        self.effects_ = None
        if self.batch is not None:
            weights = np.ones(len(features))
            self.effects_ = fit_batch_effects(
                features, covariates, batch, weights, shrink_means=self.shrink_means
            )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        features, covariates, batch = self._split(X, self.batch, reset=False)
        return features if self.effects_ is None else self.effects_.remove(features, covariates, batch)[0]


class CovariateAdjuster(_ConsumesColumns):
    """Removes the covariates' linear effects from the features: X - (covariates - mean_) @ coef_.

    Parameters
    ----------
    covariates : sequence of int or str
        Numeric columns, such as age, sex as 0 and 1, and head size.
    """

    def __init__(self, covariates: Sequence[Column] = ()) -> None:
        self.covariates = covariates

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> CovariateAdjuster:
        features, covariates, _ = self._split(X, None, reset=True)
        self.mean_, weights = covariates.mean(axis=0), np.ones(len(features))
        self.coef_ = slopes(covariates - self.mean_, covariates, features - features.mean(axis=0), weights)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        features, covariates, _ = self._split(X, None, reset=False)
        return features - (covariates - self.mean_) @ self.coef_
