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
    NORM = 5


def generator(seed: int, stream: Stream, first: int = 0, second: int = 0) -> np.random.Generator:
    """A generator that depends on its place in the run alone, and not on which process gets there."""
    return np.random.default_rng([seed, stream, first, second])


def per_person(values: np.ndarray, person: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's value, which is that of their first row, and each row's index among the people."""
    _, first_row, index = np.unique(person, return_index=True, return_inverse=True)
    return values[first_row], index


def stratified_folds(
    strata: np.ndarray, person: np.ndarray, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Folds that each hold every stratum: fewer than `folds` if the smallest has fewer people."""
    labels, index = per_person(strata, person)
    folds = min(folds, *np.bincount(labels))
    fold_of = np.empty(len(labels), np.intp)
    fold_of[np.lexsort((rng.random(len(labels)), labels))] = np.arange(len(labels)) % folds
    return fold_of[index] == np.arange(folds)[:, None]


def stratified_draws(
    strata: np.ndarray, person: np.ndarray, draws: int, people: int, rng: np.random.Generator
) -> np.ndarray:
    """Random sets of about `people`, with at least one and at most half of each stratum."""
    labels, index = per_person(strata, person)
    held, taken = np.zeros((draws, len(labels)), bool), 0
    for stratum in np.unique(labels)[::-1]:
        members, wanted = labels == stratum, round(people * (labels >= stratum).mean()) - taken
        chosen = np.arange(members.sum()) < max(1, min(wanted, members.sum() // 2))
        held[:, members] = rng.permuted(np.tile(chosen, (draws, 1)), axis=1)
        taken += wanted
    return held[:, index]


def one_each(groups: np.ndarray) -> np.ndarray:
    """Leave one group (a person, a site) out."""
    return groups == np.unique(groups)[:, None]


def permuted_rows(person: np.ndarray, blocks: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """For each row, a row of the person whose outcome it takes, from the same block (such as the site)."""
    first_row, index = per_person(np.arange(len(person)), person)
    block_of = np.zeros(len(first_row)) if blocks is None else blocks[first_row]
    donors, shuffled = np.empty_like(first_row), np.lexsort((rng.random(len(first_row)), block_of))
    donors[np.argsort(block_of, kind="stable")] = first_row[shuffled]
    return donors[index]
