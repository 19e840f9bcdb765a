"""Grid searches that compute distances once, each kernel once, and start each fit from a neighbouring one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from adwf.learn.decisions import RadialBasis, neighbour_votes, squared_distances
from adwf.learn.elimination import warn_unless
from adwf.learn.solvers.active_set import intercept, new_dual, solve
from adwf.learn.solvers.kernel_svm import held_out_scores

# The active set pays the square of its size for each row that enters or leaves. Past this many rows, LIBSVM
# on the shared kernel is quicker, unless so few are held out that each split is near the solution for all.
_MOST_ROWS = 300
_FEW_HELD_OUT = 25


@dataclass(frozen=True)
class Trials:
    """Splits of the training rows, as arrays (splits, rows)."""

    weights: np.ndarray  # of the rows that train; 0 where held out
    credits: np.ndarray  # what a correct held-out row adds to its split's balanced accuracy; 0 elsewhere


def peaks(scores: np.ndarray) -> np.ndarray:
    """Where `scores` is highest but for the solvers' rounding."""
    return scores >= scores.max() - 1e-8


def first_peak(scores: np.ndarray) -> int:
    """The index of the first peak, in C order."""
    return int(peaks(scores).argmax())


def _libsvm(gram: np.ndarray, positive: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, float]:
    from sklearn.svm import SVC

    rows = np.flatnonzero(costs)
    machine = SVC(kernel="precomputed", tol=1e-6).fit(gram[rows][:, rows], positive[rows], costs[rows])
    beta = np.zeros(len(costs))
    beta[rows[machine.support_]] = machine.dual_coef_[0]
    return beta, float(machine.intercept_[0])


def rbf_grid(
    features: np.ndarray,
    positive: np.ndarray,
    weights: np.ndarray,
    trials: Trials,
    costs: Sequence[float],
    gammas: Sequence[float],
) -> np.ndarray:
    """The mean balanced accuracy (costs, gammas) of an RBF SVM over the trials."""
    n, signs = len(positive), np.where(positive, 1.0, -1.0)
    distances = squared_distances(features, features)
    by_active_set = n <= _MOST_ROWS or np.count_nonzero(trials.credits[0]) <= _FEW_HELD_OUT
    accuracy, scores = np.zeros((len(costs), len(gammas))), np.zeros(trials.weights.shape)
    for g, gamma in enumerate(gammas):
        gram = _rbf_kernel(distances, gamma)
        duals = [new_dual(signs, weights, n) for _ in range(2 * by_active_set)]
        for c, cost in enumerate(costs):
            if by_active_set:
                whole, part = duals
                warn_unless(
                    held_out_scores(gram, signs, cost * weights, cost * trials.weights, whole, part, scores)
                )
            else:
                for split, split_weights in enumerate(trials.weights):
                    beta, bias = _libsvm(gram, positive, cost * split_weights)
                    scores[split] = gram @ beta + bias
            accuracy[c, g] = trials.credits[(scores > 0) == positive].sum() / len(scores)
    return accuracy


def _rbf_kernel(distances: np.ndarray, gamma: float) -> np.ndarray:
    exponent = gamma * distances
    return np.exp(-exponent, where=exponent < 100, out=np.zeros_like(distances))  # denormal numbers are slow


def fit_rbf(features: np.ndarray, positive: np.ndarray, costs: np.ndarray, gamma: float) -> RadialBasis:
    gram = _rbf_kernel(squared_distances(features, features), gamma)
    if len(gram) <= _MOST_ROWS:
        dual = new_dual(np.where(positive, 1.0, -1.0), costs, len(gram))
        warn_unless(solve(gram, 0, dual))
        beta, bias = dual.beta, intercept(dual)
    else:
        beta, bias = _libsvm(gram, positive, costs)
    return RadialBasis(features[beta != 0], beta[beta != 0], bias, gamma)


def neighbour_grid(
    features: np.ndarray, positive: np.ndarray, trials: Trials, counts: Sequence[int]
) -> np.ndarray:
    """The mean balanced accuracy over the trials of each number of neighbours."""
    distances, signs = squared_distances(features, features), np.where(positive, 1.0, -1.0)
    accuracy = np.zeros(len(counts))
    for weights, credit in zip(trials.weights, trials.credits, strict=True):
        train, held = weights > 0, credit > 0
        scores = neighbour_votes(distances[held][:, train], (signs * weights)[train], np.asarray(counts))
        accuracy += ((scores > 0) == positive[held]) @ credit[held]
    return accuracy / len(trials.weights)
