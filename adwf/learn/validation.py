"""Nested validation: everything is learned inside the training fold, and held-out labels are never read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adwf.learn.calibration import Calibration
from adwf.learn.learners import Explained, Learner
from adwf.learn.metrics import Scored
from adwf.learn.preparation import Preparation, fit_preparation
from adwf.learn.sample import Sample
from adwf.learn.splits import Stream, generator, one_each, per_person
from adwf.learn.survival import Risk


@dataclass(frozen=True)
class Fold:
    repeat: int
    index: int
    rows: np.ndarray  # held out


@dataclass(frozen=True)
class HeldOut:
    """What one model made of one fold. It used `size` features, and relied on the `leading` ones."""

    fold: Fold
    scores: np.ndarray
    harmonised: np.ndarray
    size: int
    leading: np.ndarray
    curve: np.ndarray | None
    calibration: Calibration | Risk | None

    @property
    def probabilities(self) -> np.ndarray:
        return self.calibration.probabilities(self.scores) if self.calibration else np.nan * self.scores

    @property
    def common_scores(self) -> np.ndarray:
        """On a scale that all folds share: in units of the spread of the training rows' inner scores."""
        return self.scores / (self.calibration.spread if self.calibration else 1.0)


def scored(results: Sequence[HeldOut]) -> Scored:
    return [(result.fold.rows, result.scores) for result in results]


def as_folds(splits: np.ndarray, repeat: int = 0) -> list[Fold]:
    return [Fold(repeat, index, np.flatnonzero(held)) for index, held in enumerate(splits)]


def repeated_kfold(sample: Sample, folds: int, repeats: int, seed: int) -> list[Fold]:
    rngs = (generator(seed, Stream.OUTER, repeat) for repeat in range(repeats))
    runs = (sample.outcome.folds(sample.person, folds, rng) for rng in rngs)
    return [fold for repeat, splits in enumerate(runs) for fold in as_folds(splits, repeat)]


def repeated_holdout(sample: Sample, fraction: float, repeats: int, seed: int) -> list[Fold]:
    people = round(fraction * len(np.unique(sample.person)))
    draws = sample.outcome.draws(sample.person, repeats, people, generator(seed, Stream.OUTER))
    return [Fold(repeat, 0, np.flatnonzero(held)) for repeat, held in enumerate(draws)]


def leave_one_out(sample: Sample, groups: np.ndarray) -> list[Fold]:
    """Hold out each group in turn. A person belongs to the group of their first row."""
    group_of, index = per_person(groups, sample.person)
    return as_folds(one_each(group_of[index]))


def training_part(sample: Sample, fold: Fold) -> Sample:
    keep = np.ones(len(sample.person), bool)
    keep[fold.rows] = False
    return sample.take(keep)


def run_fold(
    sample: Sample, learner: Learner, fold: Fold, seed: int, calibrated: bool = True
) -> dict[str, HeldOut]:
    """Train each of the learner's models without the fold's rows, then score them."""
    preparation, train = fit_preparation(training_part(sample, fold))
    test = sample.take(fold.rows)
    features, harmonised = preparation.apply(test.features, test.covariates, test.batch)
    results = {}
    for name, model in learner.fit(train, generator(seed, Stream.INNER, fold.repeat, fold.index)).items():
        inner = model.inner() if calibrated and train.outcome.calibrates and model.inner else None
        calibration = None if inner is None else train.outcome.calibration(inner, train.person)
        leading = model.columns if model.leading is None else model.leading
        scores = model.score(features)
        results[name] = HeldOut(
            fold, scores, harmonised, len(model.columns), leading, model.curve, calibration
        )
    return results


def run_folds(
    sample: Sample, learner: Learner, folds: Sequence[Fold], seed: int, calibrated: bool = True
) -> list[dict[str, HeldOut]]:
    return [run_fold(sample, learner, fold, seed, calibrated) for fold in folds]


def fit_everyone(sample: Sample, learner: Learner, seed: int) -> dict[str, tuple[Preparation, Explained]]:
    """For the saved models and the lists of top features."""
    preparation, everyone = fit_preparation(sample)
    models = learner.explain(everyone, generator(seed, Stream.EVERYONE))
    return {name: (preparation, model) for name, model in models.items()}
