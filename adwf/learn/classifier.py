"""Recursive feature elimination and a final classifier, as one scikit-learn estimator."""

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

    A linear model, the ranker, is fitted. The feature with the smallest squared weight is dropped, and this
    repeats down to one feature. The ranking is that of scikit-learn's ``RFE(step=1)``, with every fit solved
    to its optimum. Features are used as given, so put a ``StandardScaler`` before it. Its `cv_scores_` chose
    the features and so are too high as an estimate of accuracy: cross-validate the whole estimator.

    Parameters
    ----------
    classifier : {"svm", "lr", "rbf", "knn", "nb"}, default="svm"
        Linear SVM, logistic regression, RBF SVM, k-nearest neighbours or Gaussian naive Bayes.
    ranker : {"auto", "svm", "lr"}, default="auto"
        The model that ranks the features. "auto" is "lr" for the classifier "lr", and "svm" for the others.
    C : float, default=1.0
        The cost of errors in the ranker and the linear classifiers. A smaller value regularises more.
    n_features_to_select : int, default=None
        How many features to keep. None takes the number at which the ranker's balanced accuracy over `cv`
        peaks. If several tie, it takes the one with the lowest held-out hinge loss.
    cv : int, splitter or iterable of splits, default=5
        The inner cross-validation. A number means shuffled, stratified folds of whole `groups`, at most as
        many as the smaller class has. Each split must hold out both classes and train on all other rows.
    class_weight : "balanced", dict or None, default="balanced"
        Weights the fits and the inner accuracy alike, which is therefore balanced only by default.
    C_grid, gamma_grid : sequence of float
        The values of C and gamma that "rbf" tries, on the selected features.
    neighbors : sequence of int
        The numbers of neighbours that "knn" tries, on the selected features.
    tuning_draws : int, default=0
        Tune "rbf" and "knn" over this many random sets of held-out people. With 0, tune over `cv`.
    tuning_people : int, default=10
        How many people each of those sets holds out.
    random_state : int, RandomState or None, default=0
        Decides the inner folds and the draws.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The second is the positive class.
    support_ : ndarray of bool of shape (n_features_in_,)
        Which features were selected.
    ranking_ : ndarray of int of shape (n_features_in_,)
        1 for the selected features, 2 for the last one dropped, and so on.
    n_features_ : int
        The number of selected features.
    cv_scores_ : ndarray of shape (n_splits, n_features_in_), or None if the number of features was given
        Column k - 1 is the ranker's balanced accuracy with k features.
    best_params_ : dict
        The parameters that tuning chose.
    coef_ : ndarray of shape (1, n_features_)
        For "svm" and "lr", the weights, in the order of ``transform``'s columns.
    intercept_ : ndarray of shape (1,)
        For "svm" and "lr", the score is ``transform(X) @ coef_[0] + intercept_[0]``.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from adwf.learn import RFEClassifier
    >>> from adwf.simulate.tables import simulate_table
    >>> table = simulate_table({"CN": 20, "AD": 20}, {"fa": 5})
    >>> model = make_pipeline(StandardScaler(), RFEClassifier("lr", n_features_to_select=2))
    >>> model.fit(table.filter(like="fa_"), table["diagnosis"] == "AD")[-1].coef_.shape
    (1, 2)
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
        """Rank the features, choose how many to keep, and fit the classifier on those.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, as numbers without missing values.
        y : array-like of shape (n_samples,)
            The labels, of exactly two classes.
        groups : array-like of shape (n_samples,), optional
            The person of each row. People then weigh equally, and a person's rows stay together in the
            inner folds. By default each row is a person.

        Returns
        -------
        self : RFEClassifier
        """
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
            raise ValueError("The classifier 'auto' does not eliminate features. Use AutoClassifier instead.")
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
        """Compute the classifier's score for each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            Above zero for ``classes_[1]``. For "lr" and "nb" it is the log odds.
        """
        check_is_fitted(self)
        return self._trained.score(validate_data(self, X, dtype=np.float64, reset=False))

    @available_if(lambda self: self.classifier in ("lr", "nb", "knn"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute the probability of each class. Only "lr", "nb" and "knn" have this method.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            In the order of `classes_`. Under the default class weights, the probabilities assume that
            both classes are equally common.
        """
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
