"""Recursive feature elimination with logistic regression.

    minimise  w'w / 2 + sum(cost * log(1 + exp(-y (X w + b))))

Newton's method, with the inverse Hessian carried from one feature count to the next and computed again only
when convergence slows. While features outnumber rows the unknowns are beta, with w = X' beta, followed by b;
after that they are b and w themselves.
"""

import math
from typing import NamedTuple

import numpy as np

from adwf.learn.solvers.dense import add_outer, combine_rows, delete_from_inverse, dot, dot_rows, kernel
from adwf.learn.solvers.path import (
    EliminationPath,
    drop_column,
    live_energy,
    recompute_gram,
    score_held_out,
    weakest_column,
)

_TOLERANCE = 1e-19  # of the squared Newton decrement, which bounds the squared error of w
_SAFE_MOVE = 0.5  # a full Newton step that moves no score further than this always descends


class Newton(NamedTuple):
    signs: np.ndarray
    costs: np.ndarray
    beta: np.ndarray
    root_curvature: np.ndarray  # of each row's loss, when the inverse was computed
    inverse: np.ndarray
    every_row: np.ndarray
    work: np.ndarray


def new_newton(signs: np.ndarray, costs: np.ndarray, n_features: int) -> Newton:
    n = len(signs)
    size = min(n, n_features) + 1
    return Newton(
        signs=signs,
        costs=costs,
        beta=np.zeros(n + 1),
        root_curvature=np.zeros(n),
        inverse=np.zeros((size, size)),
        every_row=np.arange(n, dtype=np.uint64),
        work=np.zeros((5, n + 1)),
    )


@kernel
def _invert_hessian(path: EliminationPath, state: Newton, width: int, scores: np.ndarray) -> None:
    n, root = len(state.signs), state.root_curvature
    for i in range(n):
        odds = math.exp(-min(abs(scores[i]), 40.0))
        root[i] = math.sqrt(state.costs[i] * odds) / (1.0 + odds)
    if width > n + 1:  # [[K + 1 / curvature, 1], [1', 0]], scaled so that its diagonal is at least 1
        hessian = np.zeros((n + 1, n + 1))
        for i in range(n):
            for j in range(n):
                hessian[i, j] = root[i] * path.gram[i, j] * root[j]
            hessian[i, i] += 1.0
            hessian[i, n] = hessian[n, i] = root[i]
    else:
        scaled = np.empty((n, width))
        for i in range(n):
            for j in range(width):
                scaled[i, j] = root[i] * path.rows[i, j]
        hessian = np.dot(scaled.T, scaled)
        for j in range(1, width):
            hessian[j, j] += 1.0
    inverse = np.linalg.inv(hessian)
    for i in range(len(inverse)):
        for j in range(len(inverse)):
            state.inverse[i, j] = inverse[j, i]
    if width > n + 1:
        for i in range(n):
            for j in range(n + 1):
                state.inverse[i, j] *= root[i]
                state.inverse[j, i] *= root[i]


@kernel
def _scores_of(path: EliminationPath, n: int, width: int, unknowns: np.ndarray, out: np.ndarray) -> None:
    if width > n + 1:
        dot_rows(path.gram, unknowns, n, n, out)
        for i in range(n):
            out[i] += unknowns[n]
    else:
        dot_rows(path.rows, unknowns, n, width, out)


@kernel
def _loss(state: Newton, scores: np.ndarray, move: np.ndarray, length: float) -> float:
    total = 0.0
    for i in range(len(state.signs)):
        margin = state.signs[i] * (scores[i] + length * move[i])
        total += state.costs[i] * (math.log1p(math.exp(-abs(margin))) - min(margin, 0.0))
    return total


@kernel
def _solve(path: EliminationPath, state: Newton, width: int, stale: bool) -> bool:
    """`stale` asks for a new inverse before the first step."""
    signs, costs, beta, root, inverse, every_row, work = state
    scores, pull, target, step, move = work[0], work[1], work[2], work[3], work[4]
    n = len(signs)
    dual = width > n + 1
    unknowns, size = (beta, n + 1) if dual else (path.weights, width)
    _scores_of(path, n, width, unknowns, scores)
    previous, was_fresh = np.inf, False
    for _ in range(500):
        fresh = stale
        if stale:
            _invert_hessian(path, state, width, scores)
        for i in range(n):
            pull[i] = costs[i] * signs[i] / (1.0 + math.exp(signs[i] * scores[i]))
        if dual:
            target[n] = 0.0
            for i in range(n):
                target[i] = (pull[i] - beta[i]) / root[i] ** 2
                target[n] -= beta[i]
        else:
            combine_rows(path.rows, every_row, pull, n, width, target)
            for j in range(1, width):
                target[j] -= unknowns[j]
        dot_rows(inverse, target, size, size, step)
        _scores_of(path, n, width, step, move)

        # Along the step the penalty changes by linear * t + square * t^2 / 2.
        decrement = linear = square = largest = 0.0
        if dual:
            for i in range(n):
                decrement += (pull[i] - beta[i]) * move[i]
            linear, square = dot(beta, move, n), dot(step, move, n)
        else:
            decrement = dot(target, step, size)
            linear, square = dot(unknowns[1:], step[1:], size - 1), dot(step[1:], step[1:], size - 1)
        if fresh and was_fresh and previous / 4 <= abs(decrement) < 1e-9:
            return True  # as close as rounding allows
        stale = not 0.0 <= decrement < (0.01 if size < 12 else 0.1) * previous
        if stale and not fresh and not 0.0 <= decrement < previous and not abs(decrement) < _TOLERANCE:
            continue

        length = 1.0
        for i in range(n):
            largest = max(largest, abs(move[i]))
        if largest > _SAFE_MOVE:
            before = _loss(state, scores, move, 0.0)
            while length * largest > _SAFE_MOVE:
                after = _loss(state, scores, move, length) + length * (linear + length * square / 2)
                if after <= before - 1e-4 * length * decrement:
                    break
                length, stale = length / 2, True
        for j in range(size):
            unknowns[j] += length * step[j]
        for i in range(n):
            scores[i] += length * move[i]
        if abs(decrement) < _TOLERANCE:
            return True
        previous, was_fresh = abs(decrement), fresh
    return False


@kernel
def logistic_path(path: EliminationPath, state: Newton, stop: int) -> bool:
    """Eliminate down to `stop` features. Returns whether every fit converged."""
    n, width, weights = len(state.signs), path.rows.shape[1], path.weights
    beta, inverse, values, z = state.beta, state.inverse, state.work[0], state.work[1]
    energy = exact_at = live_energy(path, width)
    converged = stale = True
    while True:
        converged &= _solve(path, state, width, stale)
        dual = width > n + 1
        if dual:
            combine_rows(path.rows, state.every_row, beta, n, width, weights)
            weights[0] = beta[n]
        score_held_out(path, width)
        if width - 1 == stop:
            return converged

        column = weakest_column(path, width)
        weight = weights[column]
        energy -= drop_column(path, width, column)
        stale = width == n + 2  # the next fit is the first on the weights themselves
        # Each branch moves to where the quadratic model has its optimum without the feature.
        if dual:
            for i in range(n):
                values[i] = path.dropped[i]
            dot_rows(inverse, values, n + 1, n, z)
            remainder = 1.0 - dot(values, z, n)
            if remainder > 1e-3:
                add_outer(inverse, z, 1.0 / remainder, n + 1)
                for i in range(n + 1):
                    beta[i] += z[i] * weight / remainder
            else:
                stale = True
        else:
            for j in range(width):
                weights[j] -= inverse[column, j] * weight / inverse[column, column]
            delete_from_inverse(inverse, width, column, z)
        width -= 1
        weights[column] = weights[width]
        if width > n + 1 and energy < exact_at / 256:
            energy = exact_at = live_energy(path, width)
            recompute_gram(path, width)
