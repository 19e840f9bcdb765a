"""A head start for the support vector machine on many more rows than features.

A step of the active set costs a pass over every row, yet rows far from the margin stay at their bounds. Most
steps are therefore taken in a small problem of the rows that matter. It is only a start: the solver still
finishes on all rows.
"""

import numpy as np

from adwf.learn.solvers.active_set import Dual, new_dual, solve
from adwf.learn.solvers.dense import combine_rows, dot_rows, kernel

_SATISFIED = 1e-9


@kernel
def _rows_needed(n: int, width: int) -> int:
    """The basis, which has about a row for each feature, and the rows that are likely to join it."""
    return width + 64 + n // 16


def small_problem(dual: Dual, n_features: int) -> tuple[np.ndarray, Dual]:
    """Room for its rows and its dual. The problem shrinks within it as features are dropped."""
    size = _rows_needed(len(dual.beta), n_features + 1)
    small = new_dual(np.ones(size), np.ones(size), n_features)
    return np.zeros((size, n_features + 1)), small._replace(inverse=dual.inverse, counts=dual.counts)


@kernel
def _first_rows(dual: Dual, count: int) -> Dual:
    low, high, beta, gradient, basis, inverse, counts, work = dual
    return Dual(low[:count], high[:count], beta[:count], gradient[:count], basis, inverse, counts, work)


@kernel
def _level_below(values: np.ndarray, most: int) -> float:
    """Nearly the lowest level that at most `most` of the values exceed."""
    low, high = -1.0, 1.0
    for value in values:
        high = max(high, value)
    for _ in range(14):
        middle, count = (low + high) / 2, 0
        for value in values:
            count += value > middle
        low, high = (middle, high) if count > most else (low, middle)
    return low


@kernel
def screen(rows: np.ndarray, width: int, dual: Dual, small_rows: np.ndarray, small: Dual) -> None:
    """Move `dual` towards its optimum. `small` shares its inverse and its counts."""
    low, high, beta, gradient, basis, _, counts, work = dual
    outside, change, moved, shift = np.zeros(len(beta), np.bool_), work[1], work[2], work[3]
    room = _rows_needed(len(beta), width) - 1
    if 2 * room > len(beta):
        return  # it would not be much smaller than the whole
    chosen, small = np.zeros(room + 1, np.uint64), _first_rows(small, room + 1)
    for attempt in range(20 + 10 * len(beta) // room):
        bias = gradient[basis[1]] if counts[0] else 0.0
        outside[:] = True
        size = max(counts[0] - 1, 0)
        for k in range(size):
            chosen[k], outside[basis[k + 1]], small.basis[k + 1] = basis[k + 1], False, k
        # Beta sums to zero, so rows that can only rise are of no use without rows that can fall.
        violated = False
        for side in (1.0, -1.0):
            for i in range(len(beta)):
                able = beta[i] < high[i] if side > 0 else beta[i] > low[i]
                change[i] = side * (gradient[i] - bias) if able and outside[i] else -np.inf
            quota = (room - size) // 2 if side > 0 else room - size
            level, end = _level_below(change[: len(beta)], quota), size + quota
            for i in range(len(beta)):
                if change[i] > level and size < end:
                    violated |= change[i] > _SATISFIED
                    chosen[size], outside[i], size = i, False, size + 1
        if attempt and not violated:
            return

        # The slots left over hold fixed rows; the last stands for all the rows outside.
        rest = 0.0
        for i in range(len(beta)):
            rest += beta[i] * outside[i]
        for k in range(room + 1):
            if k < size:
                i = chosen[k]
                small.low[k], small.high[k] = low[i], high[i]
                small.beta[k], small.gradient[k] = beta[i], gradient[i]
                for j in range(width):
                    small_rows[k, j] = rows[i, j]
            else:
                small.low[k] = small.high[k] = small.beta[k] = rest if k == room else 0.0
        solve(small_rows, width, small)

        for k in range(size):
            moved[k], beta[chosen[k]] = small.beta[k] - beta[chosen[k]], small.beta[k]
        for k in range(1, counts[0]):
            basis[k] = chosen[small.basis[k]]
        combine_rows(rows, chosen, moved, size, width, shift)
        dot_rows(rows, shift, len(beta), width, change)
        for i in range(len(beta)):
            gradient[i] -= change[i]
