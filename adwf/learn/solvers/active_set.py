"""An exact active-set solver for the dual of the support vector machine.

    minimise  beta' K beta / 2 - y' beta    with  low <= beta <= high  and  sum(beta) = 0

The *basis* is a set of rows that lie on the margin and are affinely independent, so that its bordered matrix
[[0, 1'], [1, K]] has an inverse, kept by rank-one updates. Other rows may hold any feasible value: a row that
depends on the basis (a duplicate, or one more than the features can carry) moves without joining it. Slot 0
of the basis is the border, which stands for the intercept.

The inverse only proposes steps. Convergence is judged on the gradient, so rounding in the inverse costs time
and never accuracy.
"""

from typing import NamedTuple

import numpy as np

from adwf.learn.solvers.dense import (
    add_outer,
    combine_rows,
    delete_from_inverse,
    dot,
    dot_rows,
    kernel,
    move_last,
)

_TOLERANCE = 1e-9  # of a margin
_AT_BOUND = 1e-11  # of the distance between the bounds
_DEPENDENT = 1e-13  # squared distance from the basis, of the row's squared length


class Dual(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    beta: np.ndarray
    gradient: np.ndarray  # y - K beta
    basis: np.ndarray
    inverse: np.ndarray
    counts: np.ndarray  # slots in use; corrections since the inverse was rebuilt
    work: np.ndarray


def new_dual(signs: np.ndarray, costs: np.ndarray, n_features: int) -> Dual:
    """The problem at beta = 0, for labels of +1 and -1 and a cost per row."""
    n = len(signs)
    slots = min(n, n_features + 2) + 2
    return Dual(
        low=np.minimum(signs * costs, 0.0),
        high=np.maximum(signs * costs, 0.0),
        beta=np.zeros(n),
        gradient=signs.copy(),
        basis=np.zeros(slots, np.uint64),
        inverse=np.zeros((slots, slots)),
        counts=np.zeros(2, np.int64),
        work=np.zeros((4, max(n, n_features) + 2)),
    )


@kernel
def _entry(matrix: np.ndarray, width: int, i: int | np.int64, j: int | np.int64) -> float:
    """K[i, j]. With a `width` of 0 `matrix` is K; otherwise it holds that many features a row."""
    if width == 0:
        return matrix[i, j]
    total = 0.0
    for k in range(width):
        total += matrix[i, k] * matrix[j, k]
    return total


@kernel
def _restart(matrix: np.ndarray, width: int, basis: np.ndarray, inverse: np.ndarray, row: int) -> int:
    basis[1] = row
    inverse[0, 0], inverse[1, 1] = -_entry(matrix, width, row, row), 0.0
    inverse[0, 1] = inverse[1, 0] = 1.0
    return 2


@kernel
def _admit(basis: np.ndarray, inverse: np.ndarray, size: int, row: int, z: np.ndarray, gap: float) -> int:
    """Add `row`, whose projection on the basis has coordinates `z` and leaves the squared distance `gap`."""
    basis[size] = row
    for k in range(size + 1):
        inverse[size, k] = inverse[k, size] = 0.0
    z[size] = -1.0
    add_outer(inverse, z, 1.0 / gap, size + 1)
    return size + 1


@kernel
def release(basis: np.ndarray, inverse: np.ndarray, size: int, slot: int, work: np.ndarray) -> int:
    """Take a row out of the basis; its beta stays."""
    if size == 2:
        return 0
    delete_from_inverse(inverse, size, slot, work)
    basis[slot] = basis[size - 1]
    return size - 1


@kernel
def _rebuild(matrix: np.ndarray, width: int, dual: Dual, size: int) -> int:
    """Compute the inverse afresh by symmetric sweeps, leaving out rows that have become dependent."""
    basis, table, pivot_row = dual.basis, dual.inverse, dual.work[0]
    # A constant added to K makes its diagonal a usable pivot, and changes one entry of the inverse.
    shift = 1.0 + _entry(matrix, width, np.int64(basis[1]), np.int64(basis[1]))
    table[0, 0] = 0.0
    for k in range(1, size):
        table[0, k] = table[k, 0] = 1.0
        for j in range(1, k + 1):
            table[k, j] = table[j, k] = shift + _entry(matrix, width, np.int64(basis[k]), np.int64(basis[j]))
    for k in range(size - 1, -1, -1):
        pivot, row = table[k, k], np.int64(basis[k])
        if k and pivot < _DEPENDENT * (shift + _entry(matrix, width, row, row)):
            size -= 1
            move_last(table, size, k)
            basis[k] = basis[size]
            continue
        for j in range(size):
            pivot_row[j] = table[k, j]
        add_outer(table, pivot_row, -1.0 / pivot, size)
        for j in range(size):
            table[k, j] = table[j, k] = pivot_row[j] / pivot
        table[k, k] = -1.0 / pivot
    for k in range(size):
        for j in range(size):
            table[k, j] = -table[k, j]
    table[0, 0] += shift
    return size


@kernel
def _best_able_to_move(dual: Dual, sign: float) -> int:
    best, best_gain = 0, -np.inf
    for i in range(len(dual.beta)):
        able = dual.beta[i] < dual.high[i] if sign > 0 else dual.beta[i] > dual.low[i]
        if able and sign * dual.gradient[i] > best_gain:
            best, best_gain = i, sign * dual.gradient[i]
    return best


@kernel
def intercept_bounds(dual: Dual) -> tuple[float, float]:
    """The lowest and the highest optimal intercept. Away from the optimum, the first exceeds the second."""
    floor, ceiling = -np.inf, np.inf
    for i in range(len(dual.beta)):
        slack = _AT_BOUND * (dual.high[i] - dual.low[i])
        if dual.beta[i] < dual.high[i] - slack:
            floor = max(floor, dual.gradient[i])
        if dual.beta[i] > dual.low[i] + slack:
            ceiling = min(ceiling, dual.gradient[i])
    return floor, ceiling


@kernel
def intercept(dual: Dual) -> float:
    """The middle of the interval of optimal intercepts, as in LIBSVM: a point if a row is on the margin."""
    floor, ceiling = intercept_bounds(dual)
    return (floor + ceiling) / 2


@kernel
def solve(matrix: np.ndarray, width: int, dual: Dual) -> bool:
    """Bring `dual` to the optimum from any beta within its bounds. Returns whether it converged."""
    low, high, beta, gradient, basis, inverse, counts, work = dual
    column, z, step, change = work[0], work[1], work[2], work[3]
    n, size, members = len(beta), counts[0], basis[1:]
    excess, reach = 0.0, 0.0
    for i in range(n):
        excess += beta[i]
        reach += abs(beta[i])
    if abs(excess) < 1e-14 * reach:
        excess = 0.0
    settled = converged = False  # settled: the last step should have left the basis on the margin
    # With features of wildly different scales, rounding in K can exceed the tolerance. It then gives way,
    # as far as LIBSVM's default of 1e-3.
    tolerance, patience = _TOLERANCE, 200 + 30 * n

    for iteration in range(1, 7 * patience):
        if iteration % patience == 0:
            tolerance *= 10
        if size == 0:
            first = _best_able_to_move(dual, -1.0 if excess > 0 else 1.0)
            size = _restart(matrix, width, basis, inverse, first)
        bias, residual = gradient[basis[1]], 0.0
        for k in range(1, size):
            column[k] = gradient[basis[k]] - bias
            residual = max(residual, abs(column[k]))

        # Either a Newton step puts the basis back on the margin, or the worst violator moves while it stays.
        entering, sign = -1, 1.0
        if residual > tolerance / 4 or excess != 0.0:
            counts[1] += settled
            if counts[1] > 4 + size // 4 or (settled and residual > 0.1):
                size, counts[1], settled = _rebuild(matrix, width, dual, size), 0, False
                continue
            column[0] = -excess
        else:
            worst = tolerance
            for i in range(n):
                off = gradient[i] - bias
                violation = max(off if beta[i] < high[i] else 0.0, -off if beta[i] > low[i] else 0.0)
                if violation > worst:
                    entering, worst = i, violation
            if entering < 0:
                converged = True
                break
            sign = 1.0 if gradient[entering] > bias else -1.0
            column[0] = 1.0
            for k in range(1, size):
                column[k] = _entry(matrix, width, entering, np.int64(basis[k]))
        dot_rows(inverse, column, size, size, z)

        moving, total = size - 1, excess
        for k in range(moving):
            step[k] = z[k + 1] if entering < 0 else -sign * z[k + 1]
            total += step[k]
        if entering >= 0:
            members[moving], step[moving] = entering, sign
            moving, total = size, total + sign
        step[0] -= total  # the sum of beta must not drift with the inverse
        if width == 0:
            combine_rows(matrix, members, step, moving, n, change)
        else:
            combine_rows(matrix, members, step, moving, width, column)
            dot_rows(matrix, column, n, width, change)

        length, curvature, slope = 1.0, 0.0, 0.0
        if entering >= 0:
            for k in range(moving):
                curvature += step[k] * change[members[k]]
                slope += step[k] * (gradient[members[k]] - bias)
            if slope <= 0.0 and size > 2:  # a row so close to the basis that rounding decides: make room
                size = release(basis, inverse, size, size - 1, column)
                continue
            length = slope / curvature if curvature > 0.0 else np.inf
        blocking = -1
        for k in range(moving):
            i = members[k]
            room = high[i] - beta[i] if step[k] > 0.0 else beta[i] - low[i]
            if room < length * abs(step[k]):
                blocking, length = k, room / abs(step[k])
        for k in range(moving):
            i = members[k]
            beta[i] = min(max(beta[i] + length * step[k], low[i]), high[i])
        for i in range(n):
            gradient[i] -= length * change[i]
        excess *= 1.0 - length if entering < 0 else 0.0
        settled = entering >= 0 or blocking < 0

        if blocking >= 0:
            i = members[blocking]
            beta[i] = high[i] if step[blocking] > 0.0 else low[i]
            if blocking < size - 1:
                size = release(basis, inverse, size, blocking + 1, column)
                if size == 0 and entering >= 0:
                    size = _restart(matrix, width, basis, inverse, entering)
        elif entering >= 0 and curvature > _DEPENDENT * _entry(matrix, width, entering, entering):
            size = _admit(basis, inverse, size, entering, z, curvature) if size + 1 < len(basis) else size
    counts[0] = size
    return converged


@kernel
def remove_feature(dual: Dual, values: np.ndarray, weight: float) -> None:
    """Follow K -= outer(values, values), where `weight` is values @ beta."""
    basis, inverse, column, z = dual.basis, dual.inverse, dual.work[0], dual.work[1]
    size = dual.counts[0]
    for i in range(len(dual.beta)):
        dual.gradient[i] += weight * values[i]
    while True:
        column[0] = 0.0
        for k in range(1, size):
            column[k] = values[basis[k]]
        dot_rows(inverse, column, size, size, z)
        remainder = 1.0 - dot(column, z, size)
        if remainder > 1e-4 or size <= 2:
            break
        # Without this feature the basis is dependent, and z is the dependence.
        slot = 1
        for k in range(2, size):
            if abs(z[k]) > abs(z[slot]):
                slot = k
        size = release(basis, inverse, size, slot, column)
    add_outer(inverse, z, 1.0 / remainder, size)
    dual.counts[0] = size
