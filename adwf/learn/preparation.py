"""Imputation, harmonisation, adjustment and scaling, learned from training rows and without their labels."""

from dataclasses import dataclass, replace

import numpy as np

from adwf.learn.combat import BatchEffects, fit_batch_effects
from adwf.learn.regression import slopes, spread, varies
from adwf.learn.sample import Sample
from adwf.learn.weights import person_weights


@dataclass(frozen=True)
class Preparation:
    fill: np.ndarray
    covariate_means: np.ndarray
    batch_effects: BatchEffects | None
    slopes: np.ndarray
    centre: np.ndarray
    gain: np.ndarray  # 1 / standard deviation; 0 for a column that is constant in training

    def apply(
        self, features: np.ndarray, covariates: np.ndarray, batch: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The prepared features, and which rows were harmonised."""
        features, covariates = _filled(features, self.fill), _filled(covariates, self.covariate_means)
        harmonised = np.zeros(len(features), bool)
        if self.batch_effects is not None and batch is not None:
            features, harmonised = self.batch_effects.remove(features, covariates, batch)
        explained = (covariates - self.covariate_means) @ self.slopes.reshape(-1, len(self.centre))
        return (features - self.centre - explained) * self.gain, harmonised


def _filled(values: np.ndarray, fill: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), fill, values)


def _observed_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    observed = ~np.isnan(values)
    return weights @ np.where(observed, values, 0.0) / np.maximum(weights @ observed, 1e-300)


def fit_preparation(train: Sample) -> tuple[Preparation, Sample]:
    """The preparation that `train` teaches, and `train` with its features prepared."""
    weights = person_weights(train.person)
    fill, covariate_means = _observed_mean(train.features, weights), _observed_mean(train.covariates, weights)
    features, covariates = _filled(train.features, fill), _filled(train.covariates, covariate_means)

    effects = None
    if train.batch is not None:
        effects = fit_batch_effects(features, covariates, train.batch, weights, shrink_means=False)
        if effects is not None:
            features, _ = effects.remove(features, covariates, train.batch)

    centre = weights @ features / weights.sum()
    residuals, centred_covariates = features - centre, covariates - covariate_means
    coefficients = np.zeros(train.adjusts.shape)
    waiting = train.adjusts.any(axis=0)
    while waiting.any():
        used = train.adjusts[:, waiting.argmax()]
        columns = (train.adjusts == used[:, None]).all(axis=0)
        waiting &= ~columns
        coefficients[np.ix_(used, columns)] = slopes(
            centred_covariates[:, used], covariates[:, used], residuals[:, columns], weights
        )
    residuals -= centred_covariates @ coefficients

    deviation = spread(residuals, weights)
    gain = varies(deviation, features) / np.where(deviation > 0, deviation, 1.0)
    preparation = Preparation(fill, covariate_means, effects, coefficients, centre, gain)
    return preparation, replace(train, features=residuals * gain)
