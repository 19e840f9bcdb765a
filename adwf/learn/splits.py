"""Splitting and shuffling by person. Splits are a boolean array (splits, rows), true where held out."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """What a random generator is for."""

    OUTER = 0
    INNER = 1
    PERMUTATION = 2
    EVERYONE = 3
    AUDIT = 4


def generator(seed: int, stream: Stream, first: int = 0, second: int = 0) -> np.random.Generator:
    """A generator that depends on its place in the run alone, and not on which process gets there."""
    return np.random.default_rng([seed, stream, first, second])


def _people(positive: np.ndarray, person: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's label, and each row's index among the people."""
    _, first_row, index = np.unique(person, return_index=True, return_inverse=True)
    return positive[first_row], index


def stratified_folds(
    positive: np.ndarray, person: np.ndarray, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Folds that each hold both classes: fewer than `folds` if the smaller class has fewer people."""
    labels, index = _people(positive, person)
    folds = min(folds, labels.sum(), (~labels).sum())
    fold_of = np.empty(len(labels), np.intp)
    fold_of[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % folds
    return fold_of[index] == np.arange(folds)[:, None]


def stratified_draws(
    positive: np.ndarray, person: np.ndarray, draws: int, people: int, rng: np.random.Generator
) -> np.ndarray:
    """Random sets of about `people`, with at least one and at most half of each class."""
    labels, index = _people(positive, person)
    held = np.zeros((draws, len(labels)), bool)
    positives = round(people * labels.mean())
    for members, wanted in ((labels, positives), (~labels, people - positives)):
        size = members.sum()
        chosen = np.arange(size) < max(1, min(wanted, size // 2))
        held[:, members] = rng.permuted(np.tile(chosen, (draws, 1)), axis=1)
    return held[:, index]


def one_each(groups: np.ndarray) -> np.ndarray:
    """Leave one group (a person, a site) out."""
    return groups == np.unique(groups)[:, None]


def permuted_labels(
    positive: np.ndarray, person: np.ndarray, blocks: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """Move labels between people, within the block (such as the site) of each person's first row."""
    _, first_row, index = np.unique(person, return_index=True, return_inverse=True)
    block_of = np.zeros(len(first_row)) if blocks is None else blocks[first_row]
    labels = np.empty(len(first_row), bool)
    shuffled = np.lexsort((rng.random(len(first_row)), block_of))
    labels[np.argsort(block_of, kind="stable")] = positive[first_row][shuffled]
    return labels[index]
