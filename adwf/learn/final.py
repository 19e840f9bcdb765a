"""Fitting a feature set on everyone, for the saved model and the list of top features."""

from dataclasses import dataclass

import numpy as np

from adwf.learn.preparation import Preparation, fit_preparation
from adwf.learn.recipe import Recipe
from adwf.learn.sample import Sample
from adwf.learn.splits import Stream, generator
from adwf.learn.training import Trained, Trainer

TOP = 10


@dataclass(frozen=True)
class FinalFit:
    preparation: Preparation
    trained: Trained
    top_columns: np.ndarray  # the kept ones by weight, then the last to be dropped
    top_weights: np.ndarray


def fit_everyone(sample: Sample, recipe: Recipe, seed: int) -> dict[str, FinalFit]:
    """Where a classifier keeps fewer than ten features, its top ten are the last ten that the ranker held."""
    preparation, prepared = fit_preparation(sample)
    trainer = Trainer(prepared, sample.positive, sample.person, recipe, generator(seed, Stream.EVERYONE))
    fits = {}
    for classifier in recipe.classifiers:
        trained = trainer.train(classifier)
        size = max(len(trained.columns), min(TOP, prepared.shape[1]))
        path = trainer.eliminate(recipe.ranker_for(classifier), size)
        by_weight = np.argsort(-np.abs(path.weights), kind="stable")
        # The kept features all have the last kept place, so that they lead, by weight.
        place = np.maximum(np.argsort(trained.order)[path.order[by_weight]], len(trained.columns) - 1)
        top = by_weight[np.argsort(place, kind="stable")][:TOP]
        fits[classifier] = FinalFit(preparation, trained, path.order[top], path.weights[top])
    return fits
