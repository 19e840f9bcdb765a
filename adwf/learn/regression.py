"""Weighted least squares on centred columns, shared by covariate adjustment and ComBat."""

import numpy as np


def spread(centred: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted standard deviation of each centred column."""
    return np.sqrt(weights @ centred**2 / weights.sum())


def varies(deviation: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """Whether each standard deviation is more than the rounding left over from the `raw` columns."""
    return deviation > 1e-9 * np.abs(raw).max(axis=0)


def slopes(centred: np.ndarray, raw: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Coefficients (covariates, targets) of centred targets on the `centred` form of the `raw` covariates.

    A constant covariate gets none, and collinear ones share theirs.
    """
    deviation = spread(centred, weights)
    gain = varies(deviation, raw) / np.where(deviation > 0, deviation, 1.0)
    weighted = (centred * gain).T * weights
    inverse = np.linalg.pinv(weighted @ (centred * gain), rtol=1e-10, hermitian=True)
    return gain[:, None] * (inverse @ weighted @ targets)
