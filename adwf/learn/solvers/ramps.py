"""Each feature as a rising broken line."""

import numpy as np

from adwf.learn.solvers.dense import kernel


@kernel
def ramps(features: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Between two of its `knots`, a column rises by one of its `heights`.

    Beyond the outer ones it is flat.
    """
    bent = np.zeros(features.shape)
    slopes = heights / np.maximum(knots[1:] - knots[:-1], 1e-300)
    for i in range(len(features)):
        for k in range(len(heights)):
            for j in range(features.shape[1]):
                bent[i, j] += slopes[k, j] * (
                    min(max(features[i, j], knots[k, j]), knots[k + 1, j]) - knots[k, j]
                )
    return bent
