"""From scores to probabilities, and how well held-out probabilities match what came true."""

import numpy as np
from msgspec import Struct
from scipy.special import expit, logit

from adwf.learn.metrics import Z_95, Estimate, Scored, pooled, wilson
from adwf.learn.weights import person_weights

# Inner scores that point the wrong way give next to no information, but the order of people is kept.
LEAST_SLOPE = 1e-3
_PEOPLE_A_BIN, _MOST_BINS = 20, 10


class Calibration(Struct, frozen=True):
    """log odds = intercept + slope * score / spread, where the positive class has the share `prevalence`."""

    slope: float
    intercept: float
    spread: float
    prevalence: float

    def log_odds(self, scores: np.ndarray, prevalence: float | None = None) -> np.ndarray:
        shift = 0.0 if prevalence is None else logit(prevalence) - logit(self.prevalence)
        return self.intercept + self.slope * scores / self.spread + shift

    def probabilities(self, scores: np.ndarray, prevalence: float | None = None) -> np.ndarray:
        return expit(self.log_odds(scores, prevalence))


def calibrate(scores: np.ndarray, positive: np.ndarray, person: np.ndarray) -> Calibration:
    """Platt's method, on scores that the training rows got while they were held out."""
    weights = person_weights(person)
    patients, controls = weights @ positive, weights @ ~positive
    targets = np.where(positive, (patients + 1) / (patients + 2), 1 / (controls + 2))
    spread = float(np.sqrt(weights @ scores**2 / weights.sum())) or 1.0
    odds = float(np.log(patients / controls))
    (intercept, slope), _ = _logistic_line(scores / spread, targets, weights, odds, prior=(1.0, 1e-3))
    if slope < LEAST_SLOPE:
        intercept, slope = 0.0, LEAST_SLOPE
    return Calibration(float(slope), float(odds + intercept), spread, float(patients / weights.sum()))


def _logistic_line(
    x: np.ndarray, targets: np.ndarray, weights: np.ndarray, offset: float, prior: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """The intercept and slope by Newton's method, and their covariance.

    `prior` is their precision about 0.
    """
    design, line, precision = np.stack([np.ones_like(x), x]), np.zeros(2), np.diag(prior)
    for _ in range(100):
        p = expit(offset + line @ design)
        covariance = np.linalg.inv((design * weights * p * (1 - p)) @ design.T + precision)
        step = covariance @ (design @ (weights * (targets - p)) - precision @ line)
        line += step / max(1.0, np.abs(step @ design).mean())  # a long step could overshoot
        if np.abs(step).max() < 1e-8:
            break
    return line, covariance


def brier(
    probabilities: Scored, positive: np.ndarray, person: np.ndarray, standing: np.ndarray | None = None
) -> Estimate:
    rows, values, index, weights = pooled(probabilities, person, standing)
    errors = np.bincount(index, weights * (values - positive[rows]) ** 2)
    return Estimate(float(errors.mean()), (errors,))


def calibration_slope(
    probabilities: Scored,
    positive: np.ndarray,
    person: np.ndarray,
    inflation: float,
    standing: np.ndarray | None = None,
) -> tuple[float, float, float]:
    """The slope of the outcome on the predicted log odds, with its 95% interval. 1 is right.

    There is none if the groups do not overlap, or if the probabilities hardly vary.
    """
    rows, values, _, weights = pooled(probabilities, person, standing)
    rows, values, weights = (each[weights > 0] for each in (rows, values, weights))
    if standing is not None and standing.any():  # people who stand in for others add no certainty
        inflation *= (standing**2).sum() / standing.sum()
    odds, labels = logit(values.clip(1e-12, 1 - 1e-12)), positive[rows]
    sides = odds[labels], odds[~labels]
    if (
        not all(map(len, sides))
        or not odds.std() > 0.01
        or max(map(np.min, sides)) >= min(map(np.max, sides))
    ):
        return np.nan, np.nan, np.nan
    (_, slope), covariance = _logistic_line(odds, labels, weights, 0.0, prior=(1e-9, 1e-9))
    half = Z_95 * np.sqrt(inflation * covariance[1, 1])
    return slope, slope - half, slope + half


def bin_count(people: int) -> int:
    return int(np.clip(people // _PEOPLE_A_BIN, 3, _MOST_BINS))


def equal_bins(values: np.ndarray, count: int) -> np.ndarray:
    """Each value's bin, from 0 for the lowest. Equal values share one, so there may be fewer bins."""
    edges = np.quantile(values, np.arange(1, count) / count)
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]


def calibration_bins(
    probabilities: Scored, positive: np.ndarray, person: np.ndarray
) -> dict[str, np.ndarray]:
    """People in equal groups by their probability: its mean, and the share of them in the positive class."""
    rows, values, index, weights = pooled(probabilities, person)
    bins = equal_bins(values, bin_count(index.max() + 1))
    people = np.bincount(bins, weights)
    predicted, observed = (np.bincount(bins, weights * each) / people for each in (values, positive[rows]))
    low, high = wilson(observed, people)
    return {"people": people, "predicted": predicted, "observed": observed, "low": low, "high": high}
