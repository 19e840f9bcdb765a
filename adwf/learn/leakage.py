"""The shortcut that inflates accuracies, run on purpose: select on everyone, then cross-validate."""

from dataclasses import replace
from itertools import product

import numpy as np

from adwf.learn.blend import fit_blend
from adwf.learn.elimination import eliminate
from adwf.learn.learners import EliminationLearner
from adwf.learn.permutation import permuted
from adwf.learn.preparation import fit_preparation
from adwf.learn.recipe import AUTO, Recipe
from adwf.learn.sample import Sample
from adwf.learn.splits import Stream, generator, one_each
from adwf.learn.training import Trainer, fit
from adwf.learn.tuning import first_peak
from adwf.learn.weights import balance, person_weights

_SIZES_TRIED = 8


def shortcut(
    sample: Sample,
    recipe: Recipe,
    folds: int | None,
    blocks: np.ndarray | None,
    seed: int,
    number: int,
) -> dict[str, tuple[float, int]]:
    """Each classifier's leaky balanced accuracy and number of features. No `folds` means leave-one-out.

    Preparation, ranking and tuning see everyone, and the number of features is the one at which the reported
    cross-validation itself peaks. The labels are those of permutation `number`.
    """
    _, everyone = fit_preparation(permuted(sample, blocks, seed, number))
    person, rng = sample.person, generator(seed, Stream.AUDIT)
    splits = one_each(person) if folds is None else everyone.outcome.folds(person, folds, rng)
    results = {AUTO: _filtered(everyone, splits)} if AUTO in recipe.classifiers else {}
    if eliminating := tuple(name for name in recipe.classifiers if name != AUTO):
        results |= _eliminated(
            EliminationLearner(replace(recipe, classifiers=eliminating)).trainer(everyone, rng), splits
        )
    return results


def _filtered(everyone: Sample, splits: np.ndarray) -> tuple[float, int]:
    """`auto` drops no features, so its shortcut is the other usual one: keep those that differ most."""
    positive, person = everyone.outcome.strata() == 1, everyone.person
    credit = balance(person_weights(person), positive)
    order = np.argsort(-np.abs((credit * np.where(positive, 1, -1)) @ everyone.features), kind="stable")
    sizes = np.unique(np.geomspace(1, len(order), _SIZES_TRIED).round().astype(int))
    accuracy = np.zeros(len(sizes))
    for index, held in product(range(len(sizes)), splits):
        kept = everyone.features[:, order[: sizes[index]]]
        scores = fit_blend(kept[~held], positive[~held], person[~held], None).decision.score(kept[held])
        accuracy[index] += ((scores > 0) == positive[held]) @ credit[held] / credit.sum()
    return float(accuracy.max()), int(sizes[first_peak(accuracy)])


def _eliminated(trainer: Trainer, splits: np.ndarray) -> dict[str, tuple[float, int]]:
    features, positive, person, recipe = trainer.features, trainer.positive, trainer.person, trainer.recipe
    credit = trainer.weights / trainer.weights.sum()
    weights = balance(person_weights(person) * ~splits, positive)

    selected = {}
    for ranker in dict.fromkeys(map(recipe.ranker_for, recipe.classifiers)):
        order, curve = trainer.eliminate(ranker).order, np.zeros(features.shape[1])
        for held, weight in zip(splits, weights, strict=True):
            costs = recipe.C * weight[~held]
            path = eliminate(
                ranker, features[~held], positive[~held], costs, held_out=features[held], follow=order
            )
            curve += ((path.scores > 0) == positive[held]) @ credit[held]
        selected[ranker] = order[: first_peak(curve) + 1]

    results = {}
    for classifier in recipe.classifiers:
        columns = selected[recipe.ranker_for(classifier)]
        parameters, kept, accuracy = trainer.tune(classifier, columns), features[:, columns], 0.0
        for held, weight in zip(splits, weights, strict=True):
            decision = fit(classifier, kept[~held], positive[~held], weight[~held], parameters)
            accuracy += ((decision.score(kept[held]) > 0) == positive[held]) @ credit[held]
        results[classifier] = float(accuracy), len(columns)
    return results
