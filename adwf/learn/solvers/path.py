"""The bookkeeping that the elimination paths of both rankers share."""

from typing import NamedTuple

import numpy as np

from adwf.learn.solvers.dense import add_outer, dot_rows, kernel


class EliminationPath(NamedTuple):
    """Column 0 of `rows` is the intercept's. A dropped column changes places with the last one alive."""

    rows: np.ndarray  # training rows, then held-out rows
    gram: np.ndarray  # of the training rows' live columns; empty where working on the features is cheaper
    feature_of: np.ndarray  # by column; in the end, from the best feature to the first one dropped
    forced: np.ndarray  # a rank per feature to follow instead of the weights; or empty
    weights: np.ndarray
    dropped: np.ndarray  # the training values of the last column dropped
    scores: np.ndarray  # of the held-out rows; row k - 1 is from the model of k features


@kernel
def score_held_out(path: EliminationPath, width: int) -> None:
    held_out = path.rows[len(path.dropped) :]
    dot_rows(held_out, path.weights, len(held_out), width, path.scores[width - 2])


@kernel
def weakest_column(path: EliminationPath, width: int) -> int:
    """The column of the smallest weight. Weights equal but for rounding go in the order of the table."""
    weights, feature_of, weakest = path.weights, path.feature_of, 1
    if len(path.forced):
        for j in range(2, width):
            if path.forced[feature_of[j]] > path.forced[feature_of[weakest]]:
                weakest = j
        return weakest
    smallest = np.inf
    for j in range(1, width):
        if abs(weights[j]) < smallest:
            weakest, smallest = j, abs(weights[j])
    tied = smallest * (1 + 1e-10)
    for j in range(1, width):
        if abs(weights[j]) <= tied and feature_of[j] < feature_of[weakest]:
            weakest = j
    return weakest


@kernel
def drop_column(path: EliminationPath, width: int, column: int) -> float:
    """Drop a column from the rows and the Gram matrix, and return its sum of squares."""
    rows, feature_of, dropped, last = path.rows, path.feature_of, path.dropped, width - 1
    energy = 0.0
    for i in range(len(dropped)):
        dropped[i] = rows[i, column]
        energy += dropped[i] ** 2
    for i in range(len(rows)):
        rows[i, column] = rows[i, last]
    feature_of[column], feature_of[last] = feature_of[last], feature_of[column]
    add_outer(path.gram, dropped, -1.0, len(path.gram))
    return energy


@kernel
def live_energy(path: EliminationPath, width: int) -> float:
    rows, energy = path.rows, 0.0
    for i in range(len(path.dropped)):
        for j in range(1, width):
            energy += rows[i, j] ** 2
    return energy


@kernel
def recompute_gram(path: EliminationPath, width: int) -> None:
    """Updates leave rounding on the scale of the features that are gone, so paths call this now and then."""
    size = len(path.gram)
    for i in range(size):
        dot_rows(path.rows, path.rows[i], size, width, path.gram[i])
