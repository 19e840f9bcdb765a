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
from adwf.learn.solvers.ridge import averaged_ridge, fewer_rows
from adwf.learn.solvers.single_effects import sum_of_single_effects

_KNOT_SHARES = ndtr(np.linspace(-2.5, 2.5, 6))
_TEMPER = 5  # neither model is true, so differences in log evidence count only a fifth
_MATCHED = 0.5


class Blend(NamedTuple):
    """`weights` are those of the evened, standardised features."""

    decision: Additive
    weights: np.ndarray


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
    weights, threshold = np.zeros(len(used)), 0.0
    if used.any():
        standard = (evened.compress(used, axis=1) - centre[used]) / deviation[used]
        named = np.zeros(len(used)) if family is None else family
        found = _regress(standard, target - share, np.unique(named[used], return_inverse=True)[1])
        # As in linear discriminant analysis, the explained share places the two groups' mean scores.
        explained = min((standard @ found).var() / target.var(), 0.9)
        gain = 1 / ((1 - explained) * target.var())
        weights[used], threshold = gain * found, gain * explained * (0.5 - share)
    slopes = weights / np.where(used, deviation, 1)
    return Blend(Additive(knots, heights * slopes, float(-centre @ slopes - threshold)), weights)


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


def _regress(features: np.ndarray, target: np.ndarray, family: np.ndarray) -> np.ndarray:
    people, sizes = len(target), np.bincount(family)
    rows, target = fewer_rows(features, target)
    dense, dense_evidence = averaged_ridge(rows, target, people)
    # Each family is as likely to carry an effect, however many features it has.
    sparse, sparse_evidence = sum_of_single_effects(rows, target, people, -np.log(len(sizes) * sizes[family]))
    sparsity = expit((sparse_evidence - dense_evidence) / _TEMPER)

    strength = (target @ rows) ** 2 / (target @ target) + 1e-12  # each feature's squared z
    scale = np.sqrt(strength + (np.bincount(family, strength) / sizes)[family] / strength.mean())
    guided = scale * averaged_ridge(rows * scale, target, people)[0]
    return (2 * (sparsity * sparse + (1 - sparsity) * dense) + guided) / 3


def are_matched(features: np.ndarray, positive: np.ndarray, person: np.ndarray) -> bool:
    """Whether least squares explains far less of the label than it would by chance."""
    table = _by_person(np.column_stack([features, positive]), person)
    table -= table.mean(axis=0)
    features, target = table[:, :-1], table[:, -1]
    weights, _, rank, _ = np.linalg.lstsq(features, target, rcond=1e-5)
    return bool((features @ weights).var() / target.var() < _MATCHED * rank / (len(target) - 1))
