"""Counting the pairs of people whom scores put in the right order."""

import numpy as np

from adwf.learn.solvers.dense import kernel


@kernel
def ordered_pairs(
    scores: np.ndarray,
    first: np.ndarray,
    later: np.ndarray,
    turn: np.ndarray,
    right: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """Add up each row's pairs. In a pair, the row whose `turn` comes first should have the higher score.

    `first` and `later` weigh a row in either place.
    """
    for i in np.flatnonzero(first):
        for j in range(len(scores)):
            if turn[j] > turn[i]:
                weight = first[i] * later[j]
                credit = weight * (0.5 + 0.5 * np.sign(scores[i] - scores[j]))
                right[i] += credit
                right[j] += credit
                pairs[i] += weight
                pairs[j] += weight
