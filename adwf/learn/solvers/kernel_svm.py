"""Support vector machines on one kernel matrix, for many costs and many held-out sets."""

import numpy as np

from adwf.learn.solvers.active_set import Dual, intercept, release, solve
from adwf.learn.solvers.dense import dot_rows, kernel


@kernel
def _solve_from(gram: np.ndarray, signs: np.ndarray, costs: np.ndarray, start: Dual, dual: Dual) -> bool:
    """Solve `dual` for `costs` (0 holds a row out), from `start` scaled to the new bounds."""
    n, size = len(signs), start.counts[0]
    for i in range(n):
        share = start.beta[i] / (start.high[i] - start.low[i]) if start.beta[i] != 0.0 else 0.0
        dual.beta[i] = share * costs[i]
        dual.low[i], dual.high[i] = min(signs[i] * costs[i], 0.0), max(signs[i] * costs[i], 0.0)
    dot_rows(gram, dual.beta, n, n, dual.gradient)
    for i in range(n):
        dual.gradient[i] = signs[i] - dual.gradient[i]

    basis, inverse, known = dual.basis, dual.inverse, start.inverse
    for k in range(size):
        basis[k] = start.basis[k]
        for j in range(size):
            inverse[k, j] = known[k, j]
    for slot in range(size - 1, 0, -1):
        if costs[basis[slot]] == 0.0:
            size = release(basis, inverse, size, slot, dual.work[0])
    dual.counts[0], dual.counts[1] = size, 0
    return solve(gram, 0, dual)


@kernel
def held_out_scores(
    gram: np.ndarray,
    signs: np.ndarray,
    costs: np.ndarray,
    split_costs: np.ndarray,
    whole: Dual,
    part: Dual,
    scores: np.ndarray,
) -> bool:
    """Fill `scores` (splits, rows) under each row of `split_costs`. Returns whether every fit converged.

    `whole` moves from its last solution to that of all rows under `costs`, and every split starts from there.
    """
    converged = _solve_from(gram, signs, costs, whole, part)
    converged &= _solve_from(gram, signs, costs, part, whole)
    for split in range(len(split_costs)):
        converged &= _solve_from(gram, signs, split_costs[split], whole, part)
        bias = intercept(part)
        for i in range(len(signs)):
            scores[split, i] = signs[i] - part.gradient[i] + bias
    return converged
