"""Recursive feature elimination and a final classifier, as one scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from adwf.learn.decisions import Linear
from adwf.learn.outcomes import TwoGroups
from adwf.learn.recipe import AUTO, GRID, NEIGHBORS, Recipe
from adwf.learn.training import Trainer
from adwf.learn.two_classes import TwoClassMixin


class RFEClassifier(TwoClassMixin, SelectorMixin, BaseEstimator):
    """A two-class classifier on the features that survive recursive elimination.

    The ranker is fitted, the feature with the smallest squared weight is dropped, and so on down to one.
    The ranking is that of scikit-learn's ``RFE(step=1)``, with every fit solved to its optimum. Features are
    used as given: put a ``StandardScaler`` before it. Its own scores are not estimates of performance:
    cross-validate it.

    Parameters
    ----------
    classifier : {"svm", "lr", "rbf", "knn", "nb"}
        Linear SVM, logistic regression, RBF SVM, k-nearest neighbours or Gaussian naive Bayes.
    ranker : {"auto", "svm", "lr"}
        "auto" is "lr" for the classifier "lr", and "svm" for the others.
    C : float
        The cost of errors in the ranker and the linear classifiers.
    n_features_to_select : int or None
        None takes the number at which the ranker's balanced accuracy over `cv` peaks; of several such, the
        one with the lowest held-out hinge loss.
    cv : int, splitter or iterable of splits
        The inner cross-validation. A number means shuffled, stratified folds of whole `groups`, at most as
        many as the smaller class has. Each split must hold out both classes and train on all other rows.
    class_weight : "balanced", dict or None
        Weights the fits and the inner accuracy alike, which is therefore balanced only by default.
    C_grid, gamma_grid, neighbors : sequences
        The values tried for "rbf" and "knn", on the selected features.
    tuning_draws, tuning_people : int
        Tune over this many random draws of so many held-out people; with 0 draws, over `cv`.
    random_state : int, RandomState or None

    Attributes
    ----------
    support_ : ndarray of bool, shape (n_features_in_,)
    ranking_ : ndarray of int, shape (n_features_in_,)
        1 for the selected features, 2 for the last one dropped, and so on.
    n_features_ : int
    cv_scores_ : ndarray of shape (n_splits, n_features_in_), or None if the number of features was given
        Column k - 1 is the ranker's balanced accuracy with k features.
    best_params_ : dict
    coef_, intercept_ : ndarrays of shape (1, n_features_) and (1,)
        For "svm" and "lr", in the order of ``transform``'s columns. ``classes_[1]`` is the positive class.
    """

    def __init__(
        self,
        classifier: str = "svm",
        *,
        ranker: str = "auto",
        C: float = 1.0,
        n_features_to_select: int | None = None,
        cv: Any = 5,
        class_weight: str | dict | None = "balanced",
        C_grid: Sequence[float] = GRID,
        gamma_grid: Sequence[float] = GRID,
        neighbors: Sequence[int] = NEIGHBORS,
        tuning_draws: int = 0,
        tuning_people: int = 10,
        random_state: Any = 0,
    ) -> None:
        self.classifier = classifier
        self.ranker = ranker
        self.C = C
        self.n_features_to_select = n_features_to_select
        self.cv = cv
        self.class_weight = class_weight
        self.C_grid = C_grid
        self.gamma_grid = gamma_grid
        self.neighbors = neighbors
        self.tuning_draws = tuning_draws
        self.tuning_people = tuning_people
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> RFEClassifier:
        """`groups` names the person of each row: people weigh equally and stay whole in the inner folds."""
        features, positive, person = self._training_rows(X, y, groups)
        labels = self.classes_[positive.astype(np.intp)]
        recipe, size = self._recipe(), self.n_features_to_select
        if size is not None and not (isinstance(size, Integral) and size > 0):
            raise ValueError(f"n_features_to_select must be None or a whole number over 0, and is {size!r}.")
        if min(TwoGroups(positive).people(person)) < 2 and (not size or self.classifier in ("rbf", "knn")):
            raise ValueError("One class has only 1 sample or group, and the inner folds need at least 2.")

        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        inner = self._given_splits(features, positive, groups)
        trainer = Trainer(features, positive, person, recipe, rng, inner, size, self._class_weights(labels))
        self._trained = trainer.train(self.classifier)

        order, kept = self._trained.order, len(self._trained.columns)
        self.ranking_ = np.maximum(np.argsort(order) - kept + 2, 1)
        self.support_, self.n_features_ = self.ranking_ == 1, kept
        self.cv_scores_, self.best_params_ = self._trained.curves, self._trained.parameters
        if isinstance(self._trained.decision, Linear):
            self.coef_ = self._trained.decision.weights[None, np.argsort(self._trained.columns)]
            self.intercept_ = np.array([self._trained.decision.intercept])
        return self

    def _recipe(self) -> Recipe:
        """It checks the parameters that it shares with a study. NumPy's numbers count as Python's."""
        if self.classifier == AUTO:
            raise ValueError("auto eliminates no features. Use AutoClassifier.")
        shared = {field.name for field in fields(Recipe)}
        given = {key: np.asarray(value).tolist() for key, value in self.get_params().items() if key in shared}
        folds = int(check_cv(self.cv).get_n_splits()) if self._counts_folds() else 2
        return Recipe((self.classifier,), inner_folds=folds, **given)

    def _class_weights(self, labels: np.ndarray) -> tuple[float, float] | None:
        if self.class_weight == "balanced":
            return None
        reference, positive = compute_class_weight(self.class_weight, classes=self.classes_, y=labels)
        if not (0 < reference < np.inf and 0 < positive < np.inf):
            raise ValueError(f"class_weight needs positive values, and has {self.class_weight}.")
        return reference, positive

    def _counts_folds(self) -> bool:
        return self.cv is None or isinstance(self.cv, Integral)

    def _given_splits(
        self, features: np.ndarray, positive: np.ndarray, groups: ArrayLike | None
    ) -> np.ndarray | None:
        if self._counts_folds():
            return None
        splits = []
        for train, test in check_cv(self.cv).split(features, positive, groups):
            held = np.isin(np.arange(len(positive)), test)
            sides = [len(np.unique(positive[rows])) for rows in (held, ~held)]
            if sides != [2, 2] or not np.array_equal(np.sort(train), np.flatnonzero(~held)):
                raise ValueError(
                    "Each split of `cv` must divide all the rows, with both classes on each side."
                )
            splits.append(held)
        return np.array(splits)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """A score per row, above zero for ``classes_[1]``."""
        check_is_fitted(self)
        return self._trained.score(validate_data(self, X, dtype=np.float64, reset=False))

    @available_if(lambda self: self.classifier in ("lr", "nb", "knn"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Class probabilities; under the default class weights, as if the classes were equally common."""
        scores = self.decision_function(X)
        share = (scores + 1) / 2 if self.classifier == "knn" else expit(scores)
        return np.column_stack([1 - share, share])

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
