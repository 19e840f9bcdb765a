"""From prepared training rows to classifiers: rank, choose the number of features, tune, fit."""

from dataclasses import dataclass

import numpy as np

from adwf.learn.decisions import Decision, Linear, Neighbours, fit_naive_bayes
from adwf.learn.elimination import Elimination, eliminate
from adwf.learn.recipe import Recipe
from adwf.learn.splits import stratified_draws, stratified_folds
from adwf.learn.tuning import Trials, first_peak, fit_rbf, neighbour_grid, peaks, rbf_grid
from adwf.learn.weights import balance, person_weights


@dataclass(frozen=True)
class Trained:
    """A classifier on `columns` of the prepared features."""

    columns: np.ndarray
    decision: Decision
    parameters: dict[str, float]
    order: np.ndarray  # `columns`, then the others from the last dropped to the first
    curves: np.ndarray | None  # the ranker's balanced accuracy (inner folds, number of features)

    def score(self, features: np.ndarray) -> np.ndarray:
        return self.decision.score(features[:, self.columns])


class Trainer:
    """Fits the classifiers of a recipe to one set of rows. They share the splits and their ranker's work."""

    def __init__(
        self,
        features: np.ndarray,
        positive: np.ndarray,
        person: np.ndarray,
        recipe: Recipe,
        rng: np.random.Generator,
        inner: np.ndarray | None = None,
        n_features: int | None = None,
        class_weights: tuple[float, float] | None = None,
    ) -> None:
        """`class_weights` are the reference's and the positive class's; without them they are balanced."""
        self._n_features, self._class_weights = n_features, class_weights
        self.features, self.positive, self.person, self.recipe = features, positive, person, recipe
        self.weights = self._weigh(person_weights(person))
        self._inner = stratified_folds(positive, person, recipe.inner_folds, rng) if inner is None else inner
        self._draws = self._inner
        if recipe.tuning_draws:
            self._draws = stratified_draws(positive, person, recipe.tuning_draws, recipe.tuning_people, rng)
        self._selections: dict[str, tuple[Elimination, np.ndarray | None]] = {}
        self._inner_paths: dict[str, list[Elimination]] = {}

    def _weigh(self, weights: np.ndarray) -> np.ndarray:
        if self._class_weights is None:
            return balance(weights, self.positive)
        return weights * np.take(self._class_weights, self.positive.astype(np.intp))

    def trials(self, splits: np.ndarray) -> Trials:
        weights = person_weights(self.person)
        train, held = (self._weigh(weights * side) for side in (~splits, splits))
        return Trials(train, held / held.sum(axis=1, keepdims=True))

    def eliminate(self, ranker: str, stop: int = 1) -> Elimination:
        return eliminate(ranker, self.features, self.positive, self.recipe.C * self.weights, stop=stop)

    def choose_size(self, ranker: str) -> tuple[int, np.ndarray]:
        """The number of features, and the accuracy (inner folds, number of features) that it comes from.

        Each inner fold eliminates afresh. With few people many sizes tie for the peak, and the smallest of
        them often barely separates the classes, so the held-out hinge loss decides between them.
        """
        trials, curves = self.trials(self._inner), np.empty((len(self._inner), self.features.shape[1]))
        loss = np.zeros(self.features.shape[1])
        self._inner_paths[ranker] = []
        for fold, held in enumerate(self._inner):
            costs, credits = self.recipe.C * trials.weights[fold, ~held], trials.credits[fold, held]
            path = eliminate(
                ranker, self.features[~held], self.positive[~held], costs, held_out=self.features[held]
            )
            self._inner_paths[ranker].append(path)
            curves[fold] = ((path.scores > 0) == self.positive[held]) @ credits
            loss += np.maximum(1 - np.where(self.positive[held], path.scores, -path.scores), 0) @ credits
        return first_peak(np.where(peaks(curves.mean(axis=0)), -loss, -np.inf)) + 1, curves

    def train(self, classifier: str) -> Trained:
        ranker, fixed = self.recipe.ranker_for(classifier), self._n_features
        if ranker not in self._selections:
            size, curves = (min(fixed, self.features.shape[1]), None) if fixed else self.choose_size(ranker)
            self._selections[ranker] = self.eliminate(ranker, size), curves
        path, found = self._selections[ranker]
        columns = path.order[: len(path.weights)]
        if classifier == ranker:
            return Trained(
                columns, Linear(path.weights, path.intercept), {"C": self.recipe.C}, path.order, found
            )
        parameters = self.tune(classifier, columns)
        decision = fit(classifier, self.features[:, columns], self.positive, self.weights, parameters)
        return Trained(columns, decision, parameters, path.order, found)

    def inner_scores(self, classifier: str, trained: Trained) -> np.ndarray:
        """Each row's score while it is held out, on as many features as `trained` has, chosen without it."""
        ranker, size = self.recipe.ranker_for(classifier), len(trained.columns)
        scores, paths = np.empty(len(self.positive)), self._inner_paths.get(ranker)
        for fold, (held, weights) in enumerate(
            zip(self._inner, self.trials(self._inner).weights, strict=True)
        ):
            if paths and classifier == ranker:
                scores[held] = paths[fold].scores[size - 1]
            else:
                kept = self.features[:, paths[fold].order[:size] if paths else trained.columns]
                decision = fit(
                    classifier, kept[~held], self.positive[~held], weights[~held], trained.parameters
                )
                scores[held] = decision.score(kept[held])
        return scores

    def tune(self, classifier: str, columns: np.ndarray) -> dict[str, float]:
        """The best of the classifier's grid on these columns; of equals, the smoothest."""
        recipe, features = self.recipe, self.features[:, columns]
        if classifier == "rbf":
            costs, gammas = sorted(recipe.C_grid), sorted(recipe.gamma_grid)
            grid = rbf_grid(features, self.positive, self.weights, self.trials(self._draws), costs, gammas)
            c, g = divmod(first_peak(grid), len(gammas))
            return {"C": costs[c], "gamma": gammas[g]}
        if classifier == "knn":
            counts = sorted(recipe.neighbors, reverse=True)
            grid = neighbour_grid(features, self.positive, self.trials(self._draws), counts)
            return {"n_neighbors": counts[first_peak(grid)]}
        return {} if classifier == "nb" else {"C": recipe.C}


def fit(
    classifier: str,
    features: np.ndarray,
    positive: np.ndarray,
    weights: np.ndarray,
    parameters: dict[str, float],
) -> Decision:
    """One classifier on all the given features, with its parameters settled."""
    if classifier == "nb":
        return fit_naive_bayes(features, positive, weights)
    if classifier == "knn":
        return Neighbours(features, np.where(positive, weights, -weights), int(parameters["n_neighbors"]))
    if classifier == "rbf":
        return fit_rbf(features, positive, parameters["C"] * weights, parameters["gamma"])
    path = eliminate(classifier, features, positive, parameters["C"] * weights, stop=features.shape[1])
    return Linear(path.weights, path.intercept)
