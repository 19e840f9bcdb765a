"""Grid searches that compute distances once, each kernel once, and start each fit from a neighbouring one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from adwf.learn.decisions import RadialBasis, neighbour_votes, squared_distances
from adwf.learn.elimination import warn_unless
from adwf.learn.recipe import MOST_OWN_ROWS
from adwf.learn.solvers.active_set import Dual, intercept, intercept_bounds, new_dual, solve
from adwf.learn.solvers.kernel_svm import held_out_scores

# With so few rows held out, each split is near the solution for all, and the active set wins at any size.
_FEW_HELD_OUT = 25
_LIBSVM_TOLERANCE = 1e-6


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


def _libsvm(gram: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> np.ndarray:
    from sklearn.svm import SVC

    rows = np.flatnonzero(costs)
    machine = SVC(kernel="precomputed", tol=_LIBSVM_TOLERANCE)
    machine.fit(gram[rows][:, rows], signs[rows], costs[rows])
    beta = np.zeros(len(costs))
    beta[rows[machine.support_]] = machine.dual_coef_[0]
    return beta


def _solution(
    gram: np.ndarray, signs: np.ndarray, costs: np.ndarray, guesses: Iterable[np.ndarray] = ()
) -> tuple[np.ndarray, float]:
    """Beta and the intercept. LIBSVM runs only if none of the guesses at beta is optimal already.

    LIBSVM's own intercept is not used. If no row is on the margin, rounding can put it at the far end of
    its interval, where everyone gets the same class.
    """
    start = new_dual(signs, costs, 0)

    def at(beta: np.ndarray) -> Dual:
        return start._replace(beta=beta, gradient=signs - gram @ beta)

    for beta in guesses:
        if (np.abs(beta) <= costs).all() and abs(beta.sum()) <= 1e-9 * np.abs(beta).sum():
            floor, ceiling = intercept_bounds(dual := at(beta))
            if floor - ceiling <= 2 * _LIBSVM_TOLERANCE:
                break
    else:
        dual = at(_libsvm(gram, signs, costs))
    return dual.beta, intercept(dual)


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
    by_active_set = n <= MOST_OWN_ROWS or np.count_nonzero(trials.credits[0]) <= _FEW_HELD_OUT
    accuracy, scores = np.zeros((len(costs), len(gammas))), np.zeros(trials.weights.shape)
    betas = np.zeros((0 if by_active_set else len(scores), len(costs), n))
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
                    # Most of a grid is flat: a low cost puts every row at its bound, a cost that binds no
                    # row can rise freely, and a narrow kernel can get narrower without changing.
                    known, limits = betas[split], cost * split_weights
                    guesses = (signs * limits, known[c - 1], known[c])
                    known[c], bias = _solution(gram, signs, limits, guesses)
                    scores[split] = gram @ known[c] + bias
            accuracy[c, g] = trials.credits[(scores > 0) == positive].sum() / len(scores)
    return accuracy


def _rbf_kernel(distances: np.ndarray, gamma: float) -> np.ndarray:
    exponent = gamma * distances
    return np.exp(-exponent, where=exponent < 100, out=np.zeros_like(distances))  # denormal numbers are slow


def fit_rbf(features: np.ndarray, positive: np.ndarray, costs: np.ndarray, gamma: float) -> RadialBasis:
    gram, signs = _rbf_kernel(squared_distances(features, features), gamma), np.where(positive, 1.0, -1.0)
    if len(gram) <= MOST_OWN_ROWS:
        dual = new_dual(signs, costs, len(gram))
        warn_unless(solve(gram, 0, dual))
        beta, bias = dual.beta, intercept(dual)
    else:
        beta, bias = _solution(gram, signs, costs)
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
