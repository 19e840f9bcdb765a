"""How far two groups differ in each feature, by a linear model with covariates."""

import numpy as np
from scipy.special import nctdtrinc, stdtr

from adwf.learn.metrics import Z_95
from adwf.learn.regression import varies


def group_differences(
    features: np.ndarray, positive: np.ndarray, covariates: np.ndarray, adjusts: np.ndarray
) -> dict[str, np.ndarray]:
    """For each feature: the adjusted `difference`, `d` in residual deviations, its interval, and `p`.

    A row is a person. `adjusts` (covariates, features) says which covariates each feature's model has. A
    person who lacks the feature or one of those is left out of that model.
    """
    known = ~np.isnan(features) & ~(np.isnan(covariates) @ adjusts)
    alike: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(np.vstack([known, adjusts]).T):
        alike.setdefault(pattern.tobytes(), []).append(column)
    difference, deviation, leverage, freedom = np.full((4, features.shape[1]), np.nan)
    for columns in alike.values():
        rows, used = known[:, columns[0]], adjusts[:, columns[0]]
        values = features[np.ix_(rows, columns)]
        left, rank = _residuals(np.column_stack([positive[rows], values]), covariates[np.ix_(rows, used)])
        group, squares = left[:, 0], left[:, 0] @ left[:, 0]
        if rows.sum() > rank + 1 and squares > 1e-9:  # else the covariates already tell the groups apart
            difference[columns] = group @ left[:, 1:] / squares
            freedom[columns], leverage[columns] = rows.sum() - rank - 1, squares**-0.5
            errors = left[:, 1:] - np.outer(group, difference[columns])
            found = np.sqrt((errors**2).sum(axis=0) / freedom[columns])
            deviation[columns] = np.where(varies(found, values), found, np.nan)
    d = difference / deviation
    t = d / leverage
    low, high = (leverage * _noncentrality(t, freedom, side) for side in (-1, 1))
    return {
        "difference": difference,
        "d": d,
        "d_low": low,
        "d_high": high,
        "p": 2 * stdtr(freedom, -np.abs(t)),
    }


def _residuals(values: np.ndarray, covariates: np.ndarray) -> tuple[np.ndarray, int]:
    """What a constant and the covariates leave of each column, and their rank."""
    design = np.column_stack([np.ones(len(values)), covariates])
    design /= np.maximum(np.abs(design).max(axis=0, initial=0), 1e-300)
    coefficients, _, rank, _ = np.linalg.lstsq(design, values, rcond=1e-10)
    return values - design @ coefficients, int(rank)


def _noncentrality(t: np.ndarray, freedom: np.ndarray, side: int) -> np.ndarray:
    """One end of the 95% interval, by the noncentral t distribution or, for a very large t, the normal."""
    end = t + side * Z_95 * np.sqrt(1 + t**2 / (2 * freedom))
    exact = np.abs(t) < 20
    end[exact] = nctdtrinc(freedom[exact], 0.5 - side * 0.475, t[exact])
    return end
