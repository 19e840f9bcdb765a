"""How well scores foretell an event, where some people leave before they have it."""

import numpy as np
from msgspec import Struct

from adwf.learn.calibration import LEAST_SLOPE
from adwf.learn.cox import RiskSets
from adwf.learn.metrics import Estimate, Scored


class Risk(Struct, frozen=True):
    """The chance of the event by the `horizon` is 1 - exp(-hazard * exp(slope * score / spread)).

    `prevalence` is its mean among the training people.
    """

    slope: float
    hazard: float
    spread: float
    prevalence: float
    horizon: float

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return -np.expm1(-self.hazard * np.exp((self.slope * scores / self.spread).clip(max=50)))


def calibrate_risk(scores: np.ndarray, time: np.ndarray, event: np.ndarray, horizon: float) -> Risk:
    """A Cox model of the scores that the training people got while they were held out."""
    spread = float(np.sqrt(np.mean(scores**2))) or 1.0
    sets = RiskSets(time, event)
    slope = max(float(sets.fit(scores[:, None] / spread, 0.1)[0][0]), LEAST_SLOPE)
    hazard = sets.baseline_hazard(slope * scores / spread, horizon)
    typical = Risk(slope, hazard, spread, 0.0, horizon).probabilities(scores).mean()
    return Risk(slope, hazard, spread, float(typical), horizon)


def _concordance(scored: Scored, first: np.ndarray, later: np.ndarray, turn: np.ndarray) -> Estimate:
    """The share of all the folds' pairs that is in the right order. No pair spans two folds' models."""
    from adwf.learn.solvers.pairs import ordered_pairs  # a check of the inputs can spare Numba

    right, pairs = np.zeros((2, len(turn)))
    for rows, scores in scored:
        found = np.zeros((2, len(rows)))
        ordered_pairs(np.array(scores, float), first[rows], later[rows], turn[rows], found[0], found[1])
        right[rows] += found[0]
        pairs[rows] += found[1]
    if not pairs.any():
        return Estimate(np.nan, ())
    value = right.sum() / pairs.sum()
    # How far each person moves the figure. Without censoring these are DeLong's placements.
    pull, seen = 2 * (right - value * pairs) / pairs.sum(), pairs > 0
    sides = (side for side in (seen & (first > 0), seen & (first == 0)) if side.any())
    return Estimate(float(value), tuple(value + pull[side] * side.sum() for side in sides))


def c_index(scored: Scored, time: np.ndarray, event: np.ndarray) -> Estimate:
    """Harrell's. Someone who was last seen at the time of an event has outlasted it."""
    turn = 2.0 * np.unique(time, return_inverse=True)[1] + ~event
    return _concordance(scored, event * 1.0, np.ones(len(time)), turn)


def status_at(time: np.ndarray, event: np.ndarray, horizon: float) -> tuple[np.ndarray, np.ndarray]:
    """Who had the event by the horizon, and weights with which the others stand in for those who left.

    A weight is 1 over the chance of still being followed, and 0 for a person whose status is unknown.
    """
    moments, index = np.unique(time, return_inverse=True)
    events, leaving = np.bincount(index, event), np.bincount(index, ~event)
    remaining = (events + leaving)[::-1].cumsum()[::-1] - events  # those who leave do so after the events
    followed = np.r_[1.0, np.cumprod(1 - leaving / np.maximum(remaining, 1))]
    case = event & (time <= horizon)
    chance = followed[np.searchsorted(moments, np.minimum(time, horizon))]
    return case, np.divide(1, chance, out=np.zeros(len(time)), where=case | (time >= horizon))


def auc_at(scored: Scored, case: np.ndarray, weights: np.ndarray) -> Estimate:
    """The AUC for having had the event by the horizon, from the two parts of `status_at`."""
    return _concordance(scored, weights * case, weights * ~case, 1.0 * ~case)
