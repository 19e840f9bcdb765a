"""Nested validation: everything is learned inside the training fold, and held-out labels are never read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adwf.learn.preparation import fit_preparation
from adwf.learn.recipe import Recipe
from adwf.learn.sample import Sample
from adwf.learn.splits import Stream, generator, one_each, stratified_draws, stratified_folds
from adwf.learn.training import Trainer


@dataclass(frozen=True)
class Fold:
    repeat: int
    index: int
    rows: np.ndarray  # held out


@dataclass(frozen=True)
class Outcome:
    """What one classifier made of one fold."""

    fold: Fold
    scores: np.ndarray
    harmonised: np.ndarray
    columns: np.ndarray
    curve: np.ndarray | None


def as_folds(splits: np.ndarray, repeat: int = 0) -> list[Fold]:
    return [Fold(repeat, index, np.flatnonzero(held)) for index, held in enumerate(splits)]


def repeated_kfold(sample: Sample, folds: int, repeats: int, seed: int) -> list[Fold]:
    return [
        fold
        for repeat in range(repeats)
        for fold in as_folds(
            stratified_folds(sample.positive, sample.person, folds, generator(seed, Stream.OUTER, repeat)),
            repeat,
        )
    ]


def repeated_holdout(sample: Sample, fraction: float, repeats: int, seed: int) -> list[Fold]:
    people = round(fraction * len(np.unique(sample.person)))
    draws = stratified_draws(sample.positive, sample.person, repeats, people, generator(seed, Stream.OUTER))
    return [Fold(repeat, 0, np.flatnonzero(held)) for repeat, held in enumerate(draws)]


def leave_one_out(sample: Sample, groups: np.ndarray) -> list[Fold]:
    """Hold out each group in turn. A person belongs to the group of their first row."""
    _, first_row, index = np.unique(sample.person, return_index=True, return_inverse=True)
    return as_folds(one_each(groups[first_row][index]))


def training_part(sample: Sample, fold: Fold) -> Sample:
    keep = np.ones(len(sample.person), bool)
    keep[fold.rows] = False
    return sample.take(keep)


def run_fold(sample: Sample, recipe: Recipe, fold: Fold, seed: int) -> dict[str, Outcome]:
    """Train each classifier without the fold's rows, then score them."""
    train, test = training_part(sample, fold), sample.take(fold.rows)
    preparation, prepared = fit_preparation(train)
    held_out, harmonised = preparation.apply(test.features, test.covariates, test.batch)
    rng = generator(seed, Stream.INNER, fold.repeat, fold.index)
    trainer = Trainer(prepared, train.positive, train.person, recipe, rng)
    outcomes = {}
    for classifier in recipe.classifiers:
        trained = trainer.train(classifier)
        curve = None if trained.curves is None else trained.curves.mean(axis=0)
        outcomes[classifier] = Outcome(fold, trained.score(held_out), harmonised, trained.columns, curve)
    return outcomes


def run_folds(sample: Sample, recipe: Recipe, folds: Sequence[Fold], seed: int) -> list[dict[str, Outcome]]:
    return [run_fold(sample, recipe, fold, seed) for fold in folds]
