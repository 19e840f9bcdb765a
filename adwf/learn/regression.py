"""Weighted least squares on centred columns, shared by covariate adjustment and ComBat."""

import numpy as np


def spread(centred: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted standard deviation of each centred column."""
    return np.sqrt(weights @ centred**2 / weights.sum())


def varies(deviation: np.ndarray, raw: np.ndarray) -> np.ndarray:
    """Whether each standard deviation is more than the rounding left over from the `raw` columns."""
    return deviation > 1e-9 * np.abs(raw).max(axis=0)


def solver(centred: np.ndarray, raw: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The matrix (covariates, rows) that takes centred targets to their coefficients.

    `centred` is the centred form of the `raw` covariates. A constant covariate gets no coefficient, and
    collinear ones share theirs.
    """
    deviation = spread(centred, weights)
    gain = varies(deviation, raw) / np.where(deviation > 0, deviation, 1.0)
    weighted = (centred * gain).T * weights
    return gain[:, None] * (
        np.linalg.pinv(weighted @ (centred * gain), rtol=1e-10, hermitian=True) @ weighted
    )


def slopes(centred: np.ndarray, raw: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The coefficients (covariates, targets), as `solver` describes them."""
    return solver(centred, raw, weights) @ targets
