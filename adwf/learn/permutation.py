"""The permutation test of the whole nested procedure, and its correction across a table of results."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from adwf.learn.learners import Learner
from adwf.learn.sample import Sample
from adwf.learn.splits import Stream, generator, per_person
from adwf.learn.validation import repeated_kfold, run_folds, scored

TEST_FOLDS = 10


def permuted(sample: Sample, blocks: np.ndarray | None, seed: int, number: int) -> Sample:
    """The sample under permutation `number`. Number 0 is the sample as observed.

    In each, all of a person's rows have the outcome of one first row, so that they are exchangeable.
    """
    if number == 0:
        first_row, index = per_person(np.arange(len(sample.person)), sample.person)
        return replace(sample, outcome=sample.outcome.take(first_row[index]))
    rng = generator(seed, Stream.PERMUTATION, number)
    return replace(sample, outcome=sample.outcome.permuted(sample.person, blocks, rng))


def statistics(
    sample: Sample, learner: Learner, blocks: np.ndarray | None, seed: int, numbers: Iterable[int]
) -> np.ndarray:
    """The outcome's metric (permutations, models) in one nested 10-fold run under each permutation."""
    table = []
    for number in numbers:
        shuffled = permuted(sample, blocks, seed, number)
        results = run_folds(
            shuffled, learner, repeated_kfold(shuffled, TEST_FOLDS, 1, seed), seed, calibrated=False
        )
        for name in learner.names:
            table.append(shuffled.outcome.statistic(scored([fold[name] for fold in results]), sample.person))
    return np.reshape(table, (-1, len(learner.names)))


def p_values(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """(1 + hits) / (1 + permutations) for each column of `null`. A tie is a hit."""
    return (1 + (null >= observed - 1e-12).sum(axis=0)) / (1 + len(null))


def holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1.0)


def corrected_p_values(tables: Sequence[np.ndarray]) -> np.ndarray:
    """P-values (contrasts, classifiers) from each contrast's `statistics`, whose row 0 is the observed one.

    Within a contrast each classifier is compared with the maximum over classifiers. Holm's method then orders
    the contrasts by their best classifier, and a contrast's factor applies to all of its classifiers.
    """
    within = np.array([p_values(table[0], table[1:].max(axis=1, keepdims=True)) for table in tables])
    best = within.min(axis=1)
    factor = (best >= best[:, None]).sum(axis=1)
    return np.minimum(np.maximum(within * factor[:, None], holm(best)[:, None]), 1.0)
