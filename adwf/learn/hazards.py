"""`auto` for the time to an event: a Cox model with a ridge penalty of its own for each feature.

Each round takes one step of iteratively reweighted least squares, with the overall penalty averaged by
marginal likelihood, so that no inner folds are needed. The next round shrinks a feature less the heavier it
was, which selects where a few features carry the signal and leaves a diffuse one spread.
"""

import numpy as np

from adwf.learn.blend import Blend, Evened, promise
from adwf.learn.cox import RiskSets
from adwf.learn.solvers.ridge import averaged_ridge, fewer_rows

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
    weights, scale = np.zeros(standard.shape[1]), None
    for _ in range(ROUNDS if weights.size and event.any() else 0):
        risk = standard @ weights
        expected = sets.expected(risk)
        if np.allclose(event, expected):  # all had the event at once, so nobody can be ranked
            break
        sureness = expected + _DAMPING * expected.mean()
        table = np.column_stack([standard, risk + (event - expected) / sureness])
        table -= sureness @ table / sureness.sum()
        table *= np.sqrt(sureness)[:, None]
        rows, target = fewer_rows(table[:, :-1], table[:, -1])
        scale = promise(rows, target, evened.family) if scale is None else scale
        weights = scale * averaged_ridge(rows * scale, target, len(time))[0]
        heaviness = weights**4 + 1e-300
        scale = np.sqrt(heaviness / heaviness.mean() + _LEAST_VARIANCE)
    return Blend(*evened.model(weights))
