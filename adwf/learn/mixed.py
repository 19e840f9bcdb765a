"""Linear mixed models with an intercept and a slope for each person, by restricted maximum likelihood.

A person enters through sums of products alone, so that a step costs a few matrix products for everyone.
"""

import numpy as np
import scipy

from adwf.learn.differences import alike_features
from adwf.learn.regression import varies

_IDENTITY = np.eye(2)[..., None]


def mixed_slopes(
    features: np.ndarray,
    time: np.ndarray,
    group: np.ndarray,
    person: np.ndarray,
    covariates: np.ndarray,
    adjusts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The groups' slopes over time (features, groups), and their covariance (features, groups, groups).

    The model of a feature has its covariates, and an intercept and a slope for each group. Rows are visits,
    in the order of `person`. A slope is NaN where the data cannot tell it from the covariates.
    """
    count = group.max() + 1
    slopes = np.full((features.shape[1], count), np.nan)
    covariance = np.full((features.shape[1], count, count), np.nan)
    unit = np.sqrt(np.mean(time**2))
    members = group[:, None] == np.arange(count)
    for rows, used, columns in alike_features(features, covariates, adjusts):
        terms = np.column_stack([members[rows], covariates[np.ix_(rows, used)], (members.T * time).T[rows]])
        basis, found, back = _orthonormal(terms, count)
        if not found.any() or rows.sum() < basis.shape[1] + 3:
            continue
        model = _People(basis, time[rows] / unit, person[rows])
        for column in columns:
            values = features[rows, column]
            plain = basis.T @ values
            left = values - basis @ plain
            if varies(deviation := left.std(), values):
                weights, spread = model.fit(left / deviation)
                slopes[column, found] = back @ (plain + deviation * weights)
                covariance[column][np.ix_(found, found)] = back @ spread @ back.T * deviation**2
    return slopes, covariance


def _orthonormal(terms: np.ndarray, last: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A basis of the terms, which of the `last` ones have a weight of their own, and the way to those."""
    sizes = np.maximum(np.linalg.norm(terms, axis=0), 1e-300)
    basis, singular, directions = np.linalg.svd(terms / sizes, full_matrices=False)
    kept = singular > 1e-9 * singular.max(initial=0)
    found = (directions[kept, -last:] ** 2).sum(axis=0) > 1 - 1e-8
    back = (directions[kept] / sizes / singular[kept, None]).T[-last:][found]
    return basis[:, kept], found, back


def _times(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The matrix product for each person, who is the last axis."""
    return first[:, 0, None] * second[0] + first[:, 1, None] * second[1]


class _People:
    """The sums of products that all the features of one design share."""

    def __init__(self, basis: np.ndarray, time: np.ndarray, person: np.ndarray) -> None:
        self._basis, self._own = basis, np.stack([np.ones_like(time), time])
        self._starts = np.flatnonzero(np.diff(person, prepend=person[0] - 1))
        self._own_own, self._own_basis = self._sums(self._own), self._sums(basis.T)

    def _sums(self, columns: np.ndarray) -> np.ndarray:
        """(2, columns, people): the products with each person's own intercept and time."""
        return np.add.reduceat(self._own[:, None] * columns, self._starts, axis=-1)

    def fit(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the basis and their covariance, for `values` that least squares has left."""
        own = self._sums(values[None])
        products = np.concatenate([self._own_basis, own], axis=1)
        between = (own[0, 0] ** 2 / self._own_own[0, 0]).sum() / len(values)
        first = np.sqrt(between / max(1 - between, 1e-6))
        factor = scipy.optimize.minimize(
            lambda entries: self._deviance(entries * [first, 1, 1], products, first)[:2],
            [1.0, 0.0, 0.5],
            jac=True,
            method="L-BFGS-B",
            options={"ftol": 1e-12, "gtol": 1e-5, "maxiter": 200},
        ).x
        return self._deviance(factor * [first, 1, 1], products, first)[2:]

    def _deviance(
        self, entries: np.ndarray, products: np.ndarray, first: float
    ) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """The deviance and its gradient, and the weights and their covariance at this point.

        `entries` are those of a triangular factor of the people's covariance, in units of the noise's.
        """
        factor, own = np.array([[entries[0], 0], entries[1:]])[..., None], self._own_own
        across = factor.transpose(1, 0, 2)
        (a, b), (_, c) = _IDENTITY + _times(across, _times(own, factor))
        determinant = a * c - b * b
        shrinking = _times(factor, _times(np.array([[c, -b], [-b, a]]) / determinant, across))
        shrunk = _times(shrinking, products)
        rows, width = self._basis.shape
        table = np.diag(np.r_[np.ones(width), rows]) - products[0] @ shrunk[0].T - products[1] @ shrunk[1].T
        inverse = np.linalg.inv(table[:-1, :-1])
        weights = inverse @ table[:-1, -1]
        squares, freedom = max(table[-1, -1] - weights @ table[:-1, -1], 1e-12), rows - width
        value = np.log(determinant).sum() + np.linalg.slogdet(table[:-1, :-1])[1] + freedom * np.log(squares)

        left = products - _times(own, shrunk)
        errors = left[:, -1] - weights @ left[:, :-1]
        slope = (own - _times(own, _times(shrinking, own))).sum(
            axis=-1
        ) - freedom / squares * errors @ errors.T
        slope -= (inverse @ left[:, :-1]).reshape(2, -1) @ left[:, :-1].reshape(2, -1).T
        gradient = 2 * (slope @ factor[..., 0])[[0, 1, 1], [0, 0, 1]] * [first, 1, 1]
        return value, gradient, weights, inverse * squares / freedom
