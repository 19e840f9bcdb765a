"""The shortcut that inflates accuracies, run on purpose: select on everyone, then cross-validate."""

import numpy as np

from adwf.learn.elimination import eliminate
from adwf.learn.learners import EliminationLearner
from adwf.learn.permutation import permuted
from adwf.learn.preparation import fit_preparation
from adwf.learn.sample import Sample
from adwf.learn.splits import Stream, generator, one_each
from adwf.learn.training import fit
from adwf.learn.tuning import first_peak
from adwf.learn.weights import balance, person_weights


def shortcut(
    sample: Sample,
    learner: EliminationLearner,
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
    trainer = learner.trainer(everyone, rng)
    features, positive, recipe = trainer.features, trainer.positive, learner.recipe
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
