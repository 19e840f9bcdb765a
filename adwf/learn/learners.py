"""What validation asks of a learner, and adwf's own: recursive elimination and then a classifier."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np

from adwf.learn.outcomes import TwoGroups
from adwf.learn.recipe import CLASSIFIERS, MOST_OWN_ROWS, Recipe
from adwf.learn.sample import Sample
from adwf.learn.training import Trained, Trainer
from adwf.phrases import joined

TOP = 10
CALIBRATION_FOLDS = 5


class Fitted(NamedTuple):
    """`columns` are the features in use, and any `curve` is the inner score against their number.

    `inner` computes the score that each training row gets while it is held out. `leading` are the heaviest
    features of a model that drops none.
    """

    score: Callable[[np.ndarray], np.ndarray]
    columns: np.ndarray
    curve: np.ndarray | None = None
    inner: Callable[[], np.ndarray | None] | None = None
    leading: np.ndarray | None = None


class Explained(NamedTuple):
    """A model that can be saved. `top_columns` are the kept features by weight, then the last dropped."""

    trained: Trained
    top_columns: np.ndarray
    top_weights: np.ndarray
    inner_scores: np.ndarray


class Learner(ABC):
    """Fits a model for each of its `names` to prepared rows. Its `repr` holds all that bears on a result."""

    # A fold's time with its calibration, in plain fits.
    fits_to_calibrate: ClassVar[float] = CALIBRATION_FOLDS

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]: ...

    @abstractmethod
    def fit(self, train: Sample, rng: np.random.Generator) -> dict[str, Fitted]: ...

    @abstractmethod
    def phrase(self) -> str:
        """What ends the sentence "Groups were classified with adwf, using"."""

    def methods(self) -> list[str]:
        """Further sentences for a paper."""
        return []

    def explain(self, train: Sample, rng: np.random.Generator) -> dict[str, Explained]:
        """Its models as plain data, if they can be had as such."""
        return {}

    def keeping(self, n_features: int) -> Learner:
        """The learner for a few covariates, none of which it is to drop."""
        return self

    def warm_up(self, rows: int) -> None:  # noqa: B027 (most have nothing to load)
        """Load what a fit of so many rows needs, so that timing a fold does not count it."""


def refitted_scores(learner: Learner, train: Sample, rng: np.random.Generator) -> np.ndarray:
    """Each row's score by the learner's one model, fitted without that row's person."""
    scores = np.empty(len(train.person))
    for held in train.outcome.folds(train.person, CALIBRATION_FOLDS, rng):
        (model,) = learner.fit(train.take(~held), rng).values()
        scores[held] = model.score(train.features[held])
    return scores


@dataclass(frozen=True)
class EliminationLearner(Learner):
    """Without `n_features`, it keeps as many as make the inner cross-validation peak."""

    recipe: Recipe
    n_features: int | None = None

    fits_to_calibrate = 1.1  # its inner folds serve twice

    @property
    def names(self) -> tuple[str, ...]:
        return self.recipe.classifiers

    def trainer(self, train: Sample, rng: np.random.Generator) -> Trainer:
        assert isinstance(train.outcome, TwoGroups), "these classifiers tell two groups apart"
        positive = train.outcome.positive
        return Trainer(train.features, positive, train.person, self.recipe, rng, n_features=self.n_features)

    def fit(self, train: Sample, rng: np.random.Generator) -> dict[str, Fitted]:
        trainer, fits = self.trainer(train, rng), {}
        for name in self.names:
            model = trainer.train(name)
            curve = None if model.curves is None else model.curves.mean(axis=0)
            fits[name] = Fitted(model.score, model.columns, curve, partial(trainer.inner_scores, name, model))
        return fits

    def explain(self, train: Sample, rng: np.random.Generator) -> dict[str, Explained]:
        """Where a classifier keeps under ten features, its top ten are the last ten that the ranker held."""
        trainer, fits = self.trainer(train, rng), {}
        for classifier in self.names:
            trained = trainer.train(classifier)
            size = max(len(trained.columns), min(TOP, train.features.shape[1]))
            path = trainer.eliminate(self.recipe.ranker_for(classifier), size)
            by_weight = np.argsort(-np.abs(path.weights), kind="stable")
            # The kept features all have the last kept place, so that they lead, by weight.
            place = np.maximum(np.argsort(trained.order)[path.order[by_weight]], len(trained.columns) - 1)
            top = by_weight[np.argsort(place, kind="stable")][:TOP]
            fits[classifier] = Explained(
                trained, path.order[top], path.weights[top], trainer.inner_scores(classifier, trained)
            )
        return fits

    def keeping(self, n_features: int) -> Self:
        return replace(self, n_features=n_features)

    def warm_up(self, rows: int) -> None:
        """Few rows and many take different kernels. They are compiled once here, for all the workers."""
        recipe = replace(self.recipe, tuning_draws=0, C_grid=(1.0,), gamma_grid=(1.0,))
        rng = np.random.default_rng(0)
        for people in (np.arange(4), np.arange(min(rows, 300))):
            trainer = Trainer(rng.normal(size=(len(people), 1)), people % 2 == 0, people, recipe, rng)
            for classifier in self.names:
                trainer.train(classifier)

    def phrase(self) -> str:
        return f"{joined(CLASSIFIERS[name].phrase for name in self.names)}, with balanced class weights"

    def methods(self) -> list[str]:
        recipe = self.recipe
        classifiers = joined(CLASSIFIERS[name].phrase for name in self.names)
        rankers = joined(CLASSIFIERS[recipe.ranker_for(name)].phrase for name in self.names)
        sentences = [
            f"For {classifiers}, features were selected with adwf's own implementation of recursive feature "
            f"elimination (Guyon et al. 2002), which dropped one at a time by the weights of {rankers} with "
            f"C = {recipe.C:g}. The number of features to keep was chosen by balanced accuracy over up to "
            f"{recipe.inner_folds} inner folds."
        ]
        grids = {"rbf": ["the radial basis machine's C", "its gamma"], "knn": ["the number of neighbours"]}
        if tuned := [what for name in self.names for what in grids.get(name, [])]:
            draws = f"{recipe.tuning_draws:,} random draws of {recipe.tuning_people} held-out training people"
            splits = draws if recipe.tuning_draws else "the inner folds"
            sentences.append(f"{splits[0].upper()}{splits[1:]} were used to tune {joined(tuned)}.")
        if "rbf" in self.names:
            sentences.append(
                "The radial basis machine was fitted by adwf's own solver or, on training sets of over "
                f"{MOST_OWN_ROWS} visits, by LIBSVM through scikit-learn."
            )
        return sentences
