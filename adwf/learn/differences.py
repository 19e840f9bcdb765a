"""How each feature goes with a group, a number or an event, given covariates."""

from collections.abc import Iterator

import numpy as np
from scipy.special import nctdtrinc, ndtr, stdtr

from adwf.learn.cox import RiskSets
from adwf.learn.metrics import Z_95
from adwf.learn.outcomes import TimeToEvent
from adwf.learn.regression import varies

_FAINT_PRIOR = 1e-6  # keeps a Cox model solvable when a covariate is constant, or repeats another


def group_differences(
    features: np.ndarray, positive: np.ndarray, covariates: np.ndarray, adjusts: np.ndarray
) -> dict[str, np.ndarray]:
    """For each feature: the adjusted `difference`, `d` in residual deviations, its interval, and `p`.

    A row is a person. `adjusts` (covariates, features) says which covariates each feature's model has. A
    person who lacks the feature or one of those is left out of that model. If `positive` holds numbers, the
    difference is that between people who are 1 apart in it. `r` is the partial correlation.
    """
    difference, deviation, leverage, freedom = np.full((4, features.shape[1]), np.nan)
    for rows, used, columns in alike_features(features, covariates, adjusts):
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
        "r": t / np.sqrt(t**2 + freedom),
    }


def hazard_ratios(
    features: np.ndarray,
    outcome: TimeToEvent,
    covariates: np.ndarray,
    adjusts: np.ndarray,
    batch: np.ndarray | None,
) -> dict[str, np.ndarray]:
    """For each feature: `d`, the log hazard ratio for one standard deviation, its interval, and `p`.

    Each has a Cox model with its covariates, in which people are compared only within their batch.
    """
    d, error = np.full((2, features.shape[1]), np.nan)
    for rows, used, columns in alike_features(features, covariates, adjusts):
        if outcome.event[rows].sum() < 2:
            continue
        sets = RiskSets(outcome.time[rows], outcome.event[rows], None if batch is None else batch[rows])
        terms, values = (_standardised(each[rows]) for each in (covariates[:, used], features[:, columns]))
        for column, own in zip(columns, values.T, strict=True):
            weights, covariance = sets.fit(np.column_stack([own, terms]), _FAINT_PRIOR)
            if 0 < covariance[0, 0] < 0.01 / _FAINT_PRIOR:  # else the data do not bound it
                d[column], error[column] = weights[0], np.sqrt(covariance[0, 0])
    return {"d": d, "d_low": d - Z_95 * error, "d_high": d + Z_95 * error, "p": 2 * ndtr(-np.abs(d) / error)}


def _standardised(columns: np.ndarray) -> np.ndarray:
    deviation = columns.std(axis=0, ddof=1)
    return (columns - columns.mean(axis=0)) / np.where(varies(deviation, columns), deviation, np.inf)


def alike_features(
    features: np.ndarray, covariates: np.ndarray, adjusts: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Features that can share a model: the rows that have all of its values, its covariates, and they."""
    known = ~np.isnan(features) & ~(np.isnan(covariates) @ adjusts)
    alike: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(np.vstack([known, adjusts]).T):
        alike.setdefault(pattern.tobytes(), []).append(column)
    return ((known[:, columns[0]], adjusts[:, columns[0]], np.array(columns)) for columns in alike.values())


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
