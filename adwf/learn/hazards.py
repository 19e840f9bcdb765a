"""`auto` for the time to an event: a Cox model with a ridge penalty of its own for each feature.

Each round takes one step of iteratively reweighted least squares, with the overall penalty averaged by
marginal likelihood, so that no inner folds are needed. The next round shrinks a feature less the heavier it
was, which selects where a few features carry the signal. Where the evidence is for a diffuse signal, a plain
ridge makes up as much as half of the model.
"""

import numpy as np
from scipy.special import expit

from adwf.learn.blend import Blend, Evened, family_prior, promise
from adwf.learn.cox import RiskSets
from adwf.learn.solvers.ridge import averaged_ridge, fewer_rows
from adwf.learn.solvers.single_effects import sum_of_single_effects

ROUNDS = 3
# Few events are expected of a person who had one early. Undamped, that person would steer the whole fit.
_DAMPING = 0.5
_LEAST_VARIANCE = 0.35  # of a weight beforehand, beside an average of 1


def fit_hazards(
    features: np.ndarray, time: np.ndarray, event: np.ndarray, family: np.ndarray | None
) -> Blend:
    """A row is a person, and a score is their log hazard ratio to the average person."""
    evened = Evened(np.ascontiguousarray(features), family)
    standard, sets = evened.standard, RiskSets(time, event)
    weights = np.zeros(standard.shape[1])
    if not weights.size or np.allclose(event, sets.expected(np.zeros(len(time)))):  # nobody can be ranked
        return Blend(*evened.model(weights))
    rows, target = _least_squares_step(standard, event, sets, weights)
    plain, sparsity = _plain_ridge(rows, target, len(time), evened.family)
    scale = promise(rows, target, evened.family)
    for done in range(1, ROUNDS + 1):
        weights = scale * averaged_ridge(rows * scale, target, len(time))[0]
        if done < ROUNDS:
            rows, target = _least_squares_step(standard, event, sets, weights)
            scale = np.sqrt(weights**4 / (np.mean(weights**4) or 1.0) + _LEAST_VARIANCE)
    plain *= np.std(standard @ weights) / (np.std(standard @ plain) or 1.0)
    return Blend(*evened.model(weights + (1 - sparsity) / 2 * (plain - weights)))


def _least_squares_step(
    standard: np.ndarray, event: np.ndarray, sets: RiskSets, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The regression that comes nearest to the partial likelihood at these weights."""
    risk = standard @ weights
    expected = sets.expected(risk)
    sureness = expected + _DAMPING * expected.mean()
    table = np.column_stack([standard, risk + (event - expected) / sureness])
    table -= sureness @ table / sureness.sum()
    table *= np.sqrt(sureness)[:, None]
    return fewer_rows(table[:, :-1], table[:, -1])


def _plain_ridge(
    rows: np.ndarray, target: np.ndarray, people: int, family: np.ndarray
) -> tuple[np.ndarray, float]:
    """Its weights, and from 0 to 1 how much better a few single effects explain the target."""
    weights, evidence = averaged_ridge(rows, target, people)
    even = np.ascontiguousarray(rows / np.sqrt((rows**2).sum(axis=0) / people))
    sparse_evidence = sum_of_single_effects(even, np.ascontiguousarray(target), people, family_prior(family))[
        1
    ]
    return weights, float(expit(2 * (sparse_evidence - evidence)))
