"""Recursive feature elimination with a linear support vector machine."""

import numpy as np

from adwf.learn.solvers.active_set import Dual, intercept, remove_feature, solve
from adwf.learn.solvers.dense import combine_rows, dot_rows, kernel
from adwf.learn.solvers.path import (
    EliminationPath,
    drop_column,
    live_energy,
    recompute_gram,
    score_held_out,
    weakest_column,
)
from adwf.learn.solvers.screening import screen


@kernel
def svm_path(
    path: EliminationPath, dual: Dual, signs: np.ndarray, stop: int, small: tuple[np.ndarray, Dual] | None
) -> bool:
    """Eliminate down to `stop` features. Returns whether every fit converged."""
    n, width, weights = len(signs), path.rows.shape[1], path.weights
    support, factors = np.zeros(n, np.uint64), np.zeros(n)
    energy = exact_at = live_energy(path, width)
    converged = True
    while True:
        if small is not None:
            screen(path.rows, width, dual, small[0], small[1])
        converged &= solve(path.gram if len(path.gram) else path.rows, 0 if len(path.gram) else width, dual)
        count = 0
        for i in range(n):
            support[count], factors[count] = i, dual.beta[i]
            count += dual.beta[i] != 0.0
        combine_rows(path.rows, support, factors, count, width, weights)
        weights[0] = intercept(dual)
        score_held_out(path, width)
        if width - 1 == stop:
            return converged

        column = weakest_column(path, width)
        energy -= drop_column(path, width, column)
        remove_feature(dual, path.dropped, weights[column])
        width -= 1
        if energy < exact_at / 256:
            energy = exact_at = live_energy(path, width)
            recompute_gram(path, width)
            weights[column], weights[0] = weights[width], 0.0
            dot_rows(path.rows, weights, n, width, factors)
            for i in range(n):
                dual.gradient[i] = signs[i] - factors[i]
