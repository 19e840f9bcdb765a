"""`auto` as a scikit-learn estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from adwf.learn.auto import AutoLearner
from adwf.learn.blend import fit_blend
from adwf.learn.calibration import calibrate
from adwf.learn.learners import refitted_scores
from adwf.learn.outcomes import TwoGroups
from adwf.learn.sample import Sample
from adwf.learn.two_classes import TwoClassMixin


class AutoClassifier(TwoClassMixin, BaseEstimator):
    """A two-class classifier for signals that are spread over many features, or lie in a few.

    It is the default learner of adwf's studies, and blends three linear models of the label: ridge
    regression, a sum of five single effects (Wang et al. 2020), and a ridge regression that shrinks a
    feature less the more it differs between the classes. Each feature is first taken halfway to a normal
    distribution. It needs no scaling and no tuning, but it takes no missing values. Its probabilities are
    calibrated on five inner folds.

    Parameters
    ----------
    families : array-like of shape (n_features,), default=None
        A name for each feature's family, such as "csf" or "fa". A small family is then not drowned by a
        large one.
    prevalence : float, default=None
        The share of ``classes_[1]`` that the probabilities and `predict` assume. None takes its share of
        the training people, and 0.5 weighs both classes equally.
    random_state : int, RandomState or None, default=0
        Decides the inner folds.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, sorted. The second is the positive class, so with "AD" and "CN" that is "CN".
    weights_ : ndarray of shape (n_features_in_,)
        The change in the log odds of ``classes_[1]`` for one standard deviation of each feature, after its
        distribution was made more normal.
    prevalence_ : float
        The share of ``classes_[1]`` that the probabilities assume.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> from adwf.learn import AutoClassifier
    >>> from adwf.simulate.tables import simulate_table
    >>> table = simulate_table({"CN": 20, "AD": 20}, {"fa": 5})
    >>> X, y = table.filter(like="fa_"), table["diagnosis"] == "AD"
    >>> AutoClassifier().fit(X, y).predict_proba(X).shape
    (40, 2)
    """

    def __init__(
        self, *, families: ArrayLike | None = None, prevalence: float | None = None, random_state: Any = 0
    ) -> None:
        self.families = families
        self.prevalence = prevalence
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> AutoClassifier:
        """Fit the three models, blend them and calibrate the probabilities.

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
        self : AutoClassifier
        """
        features, positive, person = self._training_rows(X, y, groups)
        family = None if self.families is None else np.asarray(self.families)
        if family is not None and family.shape != features.shape[1:]:
            raise ValueError(f"families needs a name for each of the {features.shape[1]} features.")
        if self.prevalence is not None and not 0 < self.prevalence < 1:
            raise ValueError(f"prevalence must lie between 0 and 1, and is {self.prevalence}.")
        no_covariates = np.zeros((len(features), 0)), np.zeros((0, features.shape[1]), bool)
        train = Sample(features, TwoGroups(positive), person, *no_covariates, family=family)
        self._blend = fit_blend(features, positive, person, family)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        inner = refitted_scores(AutoLearner(), train, rng) if min(train.people) > 1 else None
        self._calibration = calibrate(
            self._blend.decision.score(features) if inner is None else inner, positive, person
        )
        self.weights_ = self._blend.weights * self._calibration.slope / self._calibration.spread
        self.prevalence_ = self.prevalence or self._calibration.prevalence
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute the log odds of ``classes_[1]``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples,)
            ``log(p / (1 - p))``, where p is the probability of ``classes_[1]`` at `prevalence_`.
        """
        check_is_fitted(self)
        scores = self._blend.decision.score(validate_data(self, X, dtype=np.float64, reset=False))
        return self._calibration.log_odds(scores, self.prevalence_)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Compute the calibrated probability of each class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in `fit`.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The probabilities at `prevalence_`, in the order of `classes_`.
        """
        return expit(np.outer(self.decision_function(X), [-1, 1]))
