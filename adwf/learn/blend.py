"""The numerics of `auto`: three linear models of the label that need no inner folds, and their blend.

Ridge regression suits a signal that is spread over many features, and a sum of single effects one that a few
carry. The evidence for each sets their shares. A second ridge, which shrinks a feature less the more it and
its family differ between the groups, lies between the two and makes up a third.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from adwf.learn.decisions import Additive
from adwf.learn.regression import varies
from adwf.learn.solvers.ramps import ramps
from adwf.learn.solvers.single_effects import sum_of_single_effects

_KNOT_SHARES = ndtr(np.linspace(-2.5, 2.5, 6))
_EXPLAINED = np.linspace(0.02, 0.98, 25)[:, None]  # the shares of variance over which a ridge is averaged
_TEMPER = 5  # neither model is true, so differences in log evidence count only a fifth


class Blend(NamedTuple):
    """`weights` are those of the evened, standardised features. `fit` is the share of the label's variance
    that least squares would explain, over the share that it would by chance."""

    decision: Additive
    weights: np.ndarray
    fit: float


class _Reduced(NamedTuple):
    """A regression in the basis where its `rows` are orthogonal, with the squared lengths `lengths`."""

    rows: np.ndarray
    lengths: np.ndarray
    target: np.ndarray
    rest: float


def fit_blend(
    features: np.ndarray, positive: np.ndarray, person: np.ndarray, family: np.ndarray | None
) -> Blend:
    """A score is near the log odds of the positive class, with both classes weighed equally.

    `family` numbers each feature's family. A person's visits are averaged, so that everyone counts once.
    """
    features, target = _by_person(features, person), _by_person(positive[:, None].astype(float), person)[:, 0]
    knots, heights = _evening(features)
    evened = ramps(features, knots, heights)
    centre, deviation, share = evened.mean(axis=0), evened.std(axis=0), target.mean()
    used = varies(np.ptp(knots, axis=0), knots) & (deviation > 0)
    weights, threshold, fit = np.zeros(len(used)), 0.0, 0.0
    if used.any():
        standard = (evened[:, used] - centre[used]) / deviation[used]
        families = (
            np.zeros(used.sum(), np.intp)
            if family is None
            else np.unique(family[used], return_inverse=True)[1]
        )
        found, fit = _regress(standard, target - share, families)
        # As in linear discriminant analysis, the explained share places the two groups' mean scores.
        explained = min((standard @ found).var() / target.var(), 0.9)
        gain = 1 / ((1 - explained) * target.var())
        weights[used], threshold = gain * found, gain * explained * (0.5 - share)
    slopes = weights / np.where(used, deviation, 1)
    return Blend(Additive(knots, heights * slopes, float(-centre @ slopes - threshold)), weights, fit)


def _by_person(values: np.ndarray, person: np.ndarray) -> np.ndarray:
    order = np.argsort(person, kind="stable")
    _, starts, visits = np.unique(person[order], return_index=True, return_counts=True)
    if len(visits) == len(person):
        return np.ascontiguousarray(values)
    return np.ascontiguousarray(np.add.reduceat(values[order], starts) / visits[:, None])


def _evening(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ramps that take each feature halfway to a normal distribution, and cut off its extremes.

    Going all the way would blow up the small differences within a pile of values, such as a marker's limit.
    """
    ordered = np.sort(np.ascontiguousarray(features.T))
    place = _KNOT_SHARES * (len(features) - 1)
    below, above = (ordered[:, side(place).astype(np.intp)] for side in (np.floor, np.ceil))
    knots = np.ascontiguousarray((below + (above - below) * (place % 1)).T)
    return knots, np.sqrt(np.maximum(np.diff(knots, axis=0), 0))


def _regress(features: np.ndarray, target: np.ndarray, family: np.ndarray) -> tuple[np.ndarray, float]:
    people, total, sizes = len(target), target @ target, np.bincount(family)
    problem = _reduce(features, target, 0.0)
    dense, dense_evidence = _ridge(problem, people)
    # Each family is as likely to carry an effect, however many features it has.
    log_prior = -np.log(len(sizes) * sizes[family])
    sparse, sparse_evidence = sum_of_single_effects(
        problem.rows, problem.target, problem.rest, people, log_prior
    )
    sparsity = expit((sparse_evidence - dense_evidence) / _TEMPER)

    strength = (problem.target @ problem.rows) ** 2 / total + 1e-12  # each feature's squared z
    scale = np.sqrt(strength + (np.bincount(family, strength) / sizes)[family] / strength.mean())
    guided = scale * _ridge(_reduce(problem.rows * scale, problem.target, problem.rest), people)[0]
    fit = (1 - problem.rest / total) * (people - 1) / len(problem.rows)
    return (2 * (sparsity * sparse + (1 - sparsity) * dense) + guided) / 3, fit


def _reduce(rows: np.ndarray, target: np.ndarray, rest: float) -> _Reduced:
    """By one eigendecomposition of the smaller of the two Gram matrices."""
    wide = len(rows) <= rows.shape[1]
    lengths, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    kept = lengths > 1e-10 * lengths[-1]
    lengths, basis = lengths[kept], np.ascontiguousarray(vectors[:, kept].T)
    if wide:
        reduced, turned = basis @ rows, basis @ target
    else:
        reduced, turned = np.sqrt(lengths)[:, None] * basis, basis @ (target @ rows) / np.sqrt(lengths)
    return _Reduced(reduced, lengths, turned, rest + max(target @ target - turned @ turned, 0.0))


def _ridge(problem: _Reduced, people: int) -> tuple[np.ndarray, float]:
    """The weights averaged over the penalty by marginal likelihood, and the log evidence over no features."""
    signal = _EXPLAINED / (1 - _EXPLAINED) * problem.lengths * people / problem.lengths.sum()
    squares = problem.target**2
    left = ((squares / (1 + signal)).sum(axis=1) + problem.rest) / (squares.sum() + problem.rest)
    evidence = -(np.log1p(signal).sum(axis=1) + (people - 1) * np.log(left)) / 2
    chances = np.exp(evidence - evidence.max())
    shrinkage = chances @ (signal / (1 + signal)) / chances.sum()
    weights = (shrinkage * problem.target / problem.lengths) @ problem.rows
    return weights, evidence.max() + np.log(chances.mean())
