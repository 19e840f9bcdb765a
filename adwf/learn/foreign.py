"""A user's scikit-learn classifier as a learner."""

from functools import partial
from typing import Any

import joblib
import numpy as np
import sklearn
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from adwf.errors import InputError
from adwf.learn.decisions import settle_draws
from adwf.learn.learners import Fitted, Learner, refitted_scores
from adwf.learn.sample import Sample
from adwf.learn.weights import balance, person_weights


class EstimatorLearner(Learner):
    """Fits a fresh clone in each training fold, so nothing that the estimator has seen before can leak."""

    def __init__(self, estimator: Any) -> None:
        if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
            remedy = "Give one such as RandomForestClassifier(), or a pipeline that ends in one"
            raise InputError("estimator", f"{estimator!r} is not a scikit-learn classifier", remedy)
        self._estimator = clone(estimator)
        self._last, self._prefix = _last_step(self._estimator)

    def __repr__(self) -> str:
        return joblib.hash(self._estimator)

    @property
    def names(self) -> tuple[str, ...]:
        return (type(self._last).__name__,)

    def fit(self, train: Sample, rng: np.random.Generator) -> dict[str, Fitted]:
        model, labels = clone(self._estimator), train.outcome.strata()
        unseeded = (k for k, v in model.get_params().items() if k.endswith("random_state") and v is None)
        model.set_params(**{key: int(rng.integers(2**31)) for key in unseeded})
        weights = person_weights(train.person)
        if getattr(self._last, "class_weight", None) is None:
            weights = balance(weights, labels == 1)
        offered = {"sample_weight": weights, "groups": train.person}
        taken = {self._prefix + k: v for k, v in offered.items() if has_fit_parameter(self._last, k)}
        try:
            with sklearn.config_context(enable_metadata_routing=False):
                model.fit(train.features, labels, **taken)
        except ValueError as error:
            cause = "it failed on {} rows of {} features ({})".format(*train.features.shape, error)
            remedy = (
                "Each family is also validated alone, so give one that takes any number, as PCA(0.9) does"
            )
            raise InputError("estimator", cause, remedy) from error
        columns, inner = np.arange(train.features.shape[1]), partial(self._inner_scores, train, rng)
        return {self.names[0]: Fitted(partial(_score, model), columns, inner=inner)}

    def _inner_scores(self, train: Sample, rng: np.random.Generator) -> np.ndarray | None:
        try:
            return refitted_scores(self, train, rng)
        except ValueError:  # it may need more rows than an inner fold leaves
            return None

    def keeping(self, n_features: int) -> Learner:
        return EstimatorLearner(self._last)

    def phrase(self) -> str:
        weighted = has_fit_parameter(self._last, "sample_weight")
        text = " ".join(repr(self._estimator).split())
        return (
            f"{text} in scikit-learn {sklearn.__version__}, {'with' if weighted else 'without'} class weights"
        )


def _last_step(estimator: Any) -> tuple[Any, str]:
    """The classifier inside any pipelines and searches, and the prefix that leads `fit`'s arguments to it."""
    if isinstance(estimator, Pipeline):
        last, prefix = _last_step(estimator[-1])
        return last, f"{estimator.steps[-1][0]}__{prefix}"
    is_search = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return _last_step(estimator.estimator) if is_search else (estimator, "")


def _score(model: Any, features: np.ndarray) -> np.ndarray:
    if hasattr(model, "decision_function"):
        return settle_draws(model.decision_function(features))
    share = (
        model.predict_proba(features)[:, 1] if hasattr(model, "predict_proba") else model.predict(features)
    )
    return settle_draws(2.0 * share - 1)
