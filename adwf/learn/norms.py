"""What is normal in each feature, given covariates and a batch, and how far a person lies from it."""

import numpy as np
from msgspec import Struct
from scipy.special import ndtri, stdtr

from adwf.learn.differences import alike_features
from adwf.learn.regression import solver, varies

MIN_NORM_PEOPLE = 10
_MIN_BATCH_PEOPLE = 3
_LEAST_FREEDOM = 3
_POOLED_PEOPLE = 8  # a batch's variance is drawn toward that of all, as if by so many people


class Norm(Struct, frozen=True):
    """A linear model of each feature, whose columns these arrays have. `freedom` is 0 for one with no norm.

    `levels`, `variances`, `doubts` and `freedom` have a row for each of the `batches`, and a last one for any
    other. `doubts` is the variance of the level, in units of the people's own. `precision` (features,
    covariates, covariates) gives the same for the slopes.
    """

    batches: list[str]
    centres: np.ndarray
    slopes: np.ndarray
    precision: np.ndarray
    levels: np.ndarray
    variances: np.ndarray
    doubts: np.ndarray
    freedom: np.ndarray

    def of_features(self, kept: list[int]) -> Norm:
        by_batch = (each[:, kept] for each in (self.levels, self.variances, self.doubts, self.freedom))
        return Norm(self.batches, self.centres, self.slopes[:, kept], self.precision[kept], *by_batch)

    def z_scores(self, features: np.ndarray, covariates: np.ndarray, batch: np.ndarray) -> np.ndarray:
        """The normal deviate that is as rare as each value. It is NaN where a covariate is needed and absent.

        It allows for the error of the norm itself, as Crawford and Garthwaite (2006) do, so that even a
        norm of few people gives new ones a standard deviation of 1.
        """
        place = {name: index for index, name in enumerate(self.batches)}
        row = np.array([place.get(name, -1) for name in batch], np.intp)
        width, count = len(self.centres), features.shape[1]
        weights, precision = self.slopes.reshape(width, count), self.precision.reshape(count, width**2)
        centred = np.nan_to_num(covariates - self.centres)
        leverage = (centred[:, :, None] * centred[:, None]).reshape(len(row), -1) @ precision.T
        variance = self.variances[row] * (1 + self.doubts[row] + leverage)
        unknown = (np.isnan(covariates) @ (weights != 0)) | (self.freedom[row] == 0)
        t = (features - self.levels[row] - centred @ weights) / np.sqrt(np.where(unknown, np.nan, variance))
        return -np.sign(t) * ndtri(stdtr(self.freedom[row], -np.abs(t)).clip(1e-300))


def fit_norm(features: np.ndarray, covariates: np.ndarray, adjusts: np.ndarray, batch: np.ndarray) -> Norm:
    """A row is a person. `adjusts` (covariates, features) says which covariates each feature's model has."""
    names, index = np.unique(batch, return_inverse=True)
    known = ~np.isnan(covariates)
    centres = np.nansum(covariates, axis=0) / np.maximum(known.sum(axis=0), 1)
    norm = Norm(
        names.tolist(),
        centres,
        np.zeros(adjusts.shape),
        np.zeros((features.shape[1], len(centres), len(centres))),
        *np.zeros((4, len(names) + 1, features.shape[1])),
    )
    for rows, used, columns in alike_features(features, covariates, adjusts):
        if rows.sum() >= MIN_NORM_PEOPLE - 1:  # a fold holds one of them out
            terms = (covariates - centres)[np.ix_(rows, used)]
            _fit_alike(
                norm, features[np.ix_(rows, columns)], terms, index[rows], np.flatnonzero(used), columns
            )
    return norm


def _fit_alike(
    norm: Norm,
    values: np.ndarray,
    terms: np.ndarray,
    batch: np.ndarray,
    used: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Fill in these `columns` of the norm. A batch too small for a level of its own counts as any other."""
    count = len(norm.levels)
    if 2 * len(set(batch)) > len(batch):  # hardly anyone shares a batch, so nothing can be learned within one
        batch = np.full_like(batch, count - 1)
    members = batch == np.arange(count)[:, None]
    sizes = members.sum(axis=1, keepdims=True)
    own = sizes >= _MIN_BATCH_PEOPLE
    averaging = members / np.maximum(sizes, 1)
    within, terms_within = (each - members.T @ (averaging @ each) for each in (values, terms))
    solving = solver(terms_within, terms, np.ones(len(values)))
    weights, freedom = (
        solving @ within,
        len(values) - (sizes > 0).sum() - round(np.trace(solving @ terms_within)),
    )
    if freedom < _LEAST_FREEDOM:
        return
    squares = members @ (within - terms_within @ weights) ** 2
    pooled = squares.sum(axis=0) / freedom
    shares = np.maximum(sizes - 1, 0) * freedom / (len(values) - (sizes > 0).sum())
    variances = (squares + _POOLED_PEOPLE * pooled) / (shares + _POOLED_PEOPLE)
    adjusted = values - terms @ weights
    # Someone of another batch may differ as much as the people of all the batches do.
    overall = adjusted.var(axis=0, ddof=len(values) - freedom - (sizes > 0).sum() + 1)
    norm.slopes[np.ix_(used, columns)] = weights
    norm.precision[np.ix_(columns, used, used)] = solving @ solving.T
    norm.levels[:, columns] = np.where(own, averaging @ adjusted, adjusted.mean(axis=0))
    norm.variances[:, columns] = np.where(own, variances, overall)
    norm.doubts[:, columns] = 1 / np.where(own, sizes, len(values))
    certain = np.where(own, np.minimum(shares + _POOLED_PEOPLE, freedom), freedom + (sizes > 0).sum() - 1)
    norm.freedom[:, columns] = certain * varies(np.sqrt(pooled), values)
