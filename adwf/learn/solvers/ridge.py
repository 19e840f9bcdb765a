"""Ridge regression averaged over its penalty, by one reduction to tridiagonal form."""

import numpy as np
from scipy.linalg import lapack

_EXPLAINED = np.linspace(0.02, 0.98, 25)  # the shares of variance over which it is averaged
_BLOCK = 32  # columns of workspace for LAPACK


def fewer_rows(features: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A regression with the same sums of squares and products, on at most one row more than its features."""
    if len(features) <= features.shape[1] + 1:
        return features, target
    table = np.column_stack([features, target])
    factor, order, rank, _ = lapack.dpstrf(table.T @ table)
    factor[rank:] = 0
    table = np.triu(factor)[:, np.argsort(order)]
    return np.ascontiguousarray(table[:, :-1]), np.ascontiguousarray(table[:, -1])


def averaged_ridge(rows: np.ndarray, target: np.ndarray, people: int) -> tuple[np.ndarray, float]:
    """The weights averaged by marginal likelihood, and the log evidence over a model without features."""
    packed, diagonal, beside, tau, _ = lapack.dsytrd((rows @ rows.T).T, 1, _BLOCK * len(rows), True)
    reflectors = np.asfortranarray(packed[1:, :-1])

    def turn(vector: np.ndarray, way: str) -> np.ndarray:
        return np.r_[vector[0], lapack.dormqr("L", way, reflectors, tau, vector[1:, None], 1)[0][:, 0]]

    turned, signals = turn(target, "T"), _EXPLAINED / (1 - _EXPLAINED) * people / diagonal.sum()
    solved = [lapack.dptsv(1 + signal * diagonal, signal * beside, turned) for signal in signals]
    pivots, solutions = (np.array([each[part] for each in solved]) for part in (0, 2))
    left = solutions @ turned / (target @ target)
    evidence = -(np.log(pivots).sum(axis=1) + (people - 1) * np.log(left)) / 2
    chances = np.exp(evidence - evidence.max())
    weights = turn((chances * signals) @ solutions / chances.sum(), "N") @ rows
    return weights, evidence.max() + np.log(chances.mean())
