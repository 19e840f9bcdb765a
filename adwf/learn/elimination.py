"""Recursive feature elimination: fit, drop the feature of the smallest squared weight, repeat."""

import warnings
from dataclasses import dataclass

import numpy as np

from adwf.learn.solvers.active_set import new_dual
from adwf.learn.solvers.logistic_path import logistic_path, new_newton
from adwf.learn.solvers.path import EliminationPath
from adwf.learn.solvers.screening import small_problem
from adwf.learn.solvers.svm_path import svm_path


@dataclass(frozen=True)
class Elimination:
    """`order` lists the survivors, then the other features from the last dropped to the first.

    `weights` (in that order) and `intercept` are the survivors' model. Row k - 1 of `scores` holds the
    held-out rows' scores under the model of k features, for every k that the path reached.
    """

    order: np.ndarray
    weights: np.ndarray
    intercept: float
    scores: np.ndarray


def warn_unless(converged: bool) -> None:
    if not converged:
        from sklearn.exceptions import ConvergenceWarning

        message = "A fit did not converge. Standardise the features or lower C."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)


def eliminate(
    ranker: str,
    features: np.ndarray,
    positive: np.ndarray,
    costs: np.ndarray,
    *,
    stop: int = 1,
    held_out: np.ndarray | None = None,
    follow: np.ndarray | None = None,
) -> Elimination:
    """Eliminate down to `stop` features with `ranker`, "svm" or "lr".

    `features` is (rows, features), `positive` a boolean per row, and `costs` C times each row's weight.
    `follow`, the `order` of another elimination, fixes the order in which features go.
    """
    n, n_features = features.shape
    held_out = features[:0] if held_out is None else held_out
    # Centring changes only the intercept. Going by the first row makes a constant column exactly zero.
    centre = features[0] + (features - features[0]).mean(axis=0)
    rows = np.ones((n + len(held_out), n_features + 1))
    np.subtract(features, centre, out=rows[:n, 1:])
    np.subtract(held_out, centre, out=rows[n:, 1:])

    use_gram = n <= max(2 * n_features, 200) if ranker == "svm" else n < n_features
    path = EliminationPath(
        rows=rows,
        gram=rows[:n, 1:] @ rows[:n, 1:].T if use_gram else np.zeros((0, 0)),
        feature_of=np.arange(-1, n_features),
        forced=np.zeros(0, np.intp) if follow is None else np.argsort(follow),
        weights=np.zeros(n_features + 1),
        dropped=np.zeros(n),
        scores=np.zeros((n_features, len(held_out))),
    )
    signs = np.where(positive, 1.0, -1.0)
    if ranker == "svm":
        dual = new_dual(signs, costs, n_features)
        warn_unless(svm_path(path, dual, signs, stop, None if use_gram else small_problem(dual, n_features)))
    else:
        warn_unless(logistic_path(path, new_newton(signs, costs, n_features), stop))
    order, weights = path.feature_of[1:], path.weights[1 : stop + 1]
    return Elimination(order, weights, path.weights[0] - centre[order[:stop]] @ weights, path.scores)
