"""Fitted models as plain data. For a classifier, a score above zero means the positive class."""

import numpy as np
from msgspec import Struct
from scipy.spatial.distance import cdist

from adwf.learn.solvers.ramps import ramps


def settle_draws(scores: np.ndarray) -> np.ndarray:
    """Zero the scores that are zero but for rounding.

    The rounding depends on the class sizes, which under leave-one-out betray the held-out label.
    """
    return np.where(np.abs(scores) < 1e-8, 0.0, scores)


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return cdist(a, b, "sqeuclidean")


def neighbour_votes(distances: np.ndarray, votes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The net share of signed `votes` (counts, rows) among the nearest columns. All that tie vote."""
    reach = np.sort(distances, axis=1)[:, np.minimum(counts, len(votes)) - 1]
    near = distances <= reach.T[:, :, None]
    return settle_draws(near @ votes / (near @ np.abs(votes)))


class Linear(Struct, frozen=True, tag_field="kind", tag="linear"):
    weights: np.ndarray
    intercept: float

    def score(self, features: np.ndarray) -> np.ndarray:
        # Not a BLAS product, whose rounding depends on a row's position: equal rows must tie.
        return settle_draws((features * self.weights).sum(axis=1) + self.intercept)


class Additive(Struct, frozen=True, tag_field="kind", tag="additive"):
    """A broken line for each feature: between two `knots`, the score changes by one of the `heights`."""

    knots: np.ndarray
    heights: np.ndarray
    intercept: float

    def score(self, features: np.ndarray) -> np.ndarray:
        if not self.knots[1:].shape == self.heights.shape == (len(self.heights), features.shape[1]):
            raise ValueError("the knots do not fit the features")  # the kernel checks no bounds
        arrays = (np.array(each, float, order="C") for each in (features, self.knots, self.heights))
        return settle_draws(ramps(*arrays).sum(axis=1) + self.intercept)


class Rescaled(Struct, frozen=True, tag_field="kind", tag="rescaled"):
    """A prediction in the target's own unit and range, from one in its standard deviations."""

    standard: Additive
    centre: float
    deviation: float
    lowest: float
    highest: float

    def score(self, features: np.ndarray) -> np.ndarray:
        return (self.centre + self.deviation * self.standard.score(features)).clip(self.lowest, self.highest)


class RadialBasis(Struct, frozen=True, tag_field="kind", tag="rbf"):
    vectors: np.ndarray
    coefficients: np.ndarray
    intercept: float
    gamma: float

    def score(self, features: np.ndarray) -> np.ndarray:
        similarity = np.exp(-self.gamma * squared_distances(features, self.vectors))
        return settle_draws((similarity * self.coefficients).sum(axis=1) + self.intercept)


class Neighbours(Struct, frozen=True, tag_field="kind", tag="knn"):
    rows: np.ndarray
    votes: np.ndarray
    count: int

    def score(self, features: np.ndarray) -> np.ndarray:
        return neighbour_votes(squared_distances(features, self.rows), self.votes, np.array([self.count]))[0]


class NaiveBayes(Struct, frozen=True, tag_field="kind", tag="nb"):
    """Row 0 of `means` and `variances` is the reference class. The score is the log odds."""

    means: np.ndarray
    variances: np.ndarray
    log_prior_odds: float

    def score(self, features: np.ndarray) -> np.ndarray:
        misfit = ((features[:, None] - self.means) ** 2 / self.variances + np.log(self.variances)).sum(axis=2)
        return settle_draws((misfit[:, 0] - misfit[:, 1]) / 2 + self.log_prior_odds)


def fit_naive_bayes(features: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> NaiveBayes:
    membership = np.array([~positive, positive]) * weights
    totals = membership.sum(axis=1, keepdims=True)
    means = membership @ features / totals
    variances = membership @ (features - means[positive.astype(np.intp)]) ** 2 / totals
    floor = 1e-9 * (features.var(axis=0).max() or 1.0)  # as scikit-learn's var_smoothing
    return NaiveBayes(means, variances + floor, float(np.log(totals[1, 0] / totals[0, 0])))


Decision = Linear | Additive | Rescaled | RadialBasis | Neighbours | NaiveBayes
