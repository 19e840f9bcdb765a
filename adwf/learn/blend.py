"""The numerics of `auto`: three linear models of the label that need no inner folds, and their blend.

Ridge regression suits a signal that is spread over many features, and a sum of single effects one that a few
carry. The evidence for each sets their shares. A second ridge, which shrinks a feature less the more it and
its family differ between the groups, lies between the two and makes up a third.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtr

from adwf.learn.decisions import Additive, Rescaled
from adwf.learn.regression import varies
from adwf.learn.solvers.ramps import ramps
from adwf.learn.solvers.ridge import averaged_ridge, fewer_rows
from adwf.learn.solvers.single_effects import sum_of_single_effects

_KNOT_SHARES = ndtr(np.linspace(-2.5, 2.5, 6))
_TEMPER = 5  # neither model is true, so differences in log evidence count only a fifth
_MATCHED = 0.5


class Blend(NamedTuple):
    """`weights` are those of the evened, standardised features."""

    decision: Additive | Rescaled
    weights: np.ndarray


class Evened:
    """The features that vary, evened and standardised, and the way from their weights back to a model."""

    def __init__(self, features: np.ndarray, family: np.ndarray | None) -> None:
        self._knots, self._heights = _evening(features)
        evened = ramps(features, self._knots, self._heights)
        self._centre, deviation = evened.mean(axis=0), evened.std(axis=0)
        self._used = used = varies(np.ptp(self._knots, axis=0), self._knots) & (deviation > 0)
        self._deviation = np.where(used, deviation, 1)
        self.standard = (evened.compress(used, axis=1) - self._centre[used]) / deviation[used]
        named = np.zeros(len(used)) if family is None else family
        self.family = np.unique(named[used], return_inverse=True)[1]

    def model(self, found: np.ndarray, threshold: float = 0.0) -> tuple[Additive, np.ndarray]:
        """The model with these weights of `standard`, and a weight for each of all the features."""
        weights = np.zeros(len(self._used))
        weights[self._used] = found
        slopes = weights / self._deviation
        intercept = float(-self._centre @ slopes - threshold)
        return Additive(self._knots, self._heights * slopes, intercept), weights


def fit_blend(
    features: np.ndarray, positive: np.ndarray, person: np.ndarray, family: np.ndarray | None
) -> Blend:
    """A score is near the log odds of the positive class, with both classes weighed equally.

    `family` numbers each feature's family. A person's visits are averaged, so that everyone counts once.
    """
    evened, target = _people(features, positive, person, family)
    if not evened.standard.size:
        return Blend(*evened.model(np.zeros(0)))
    found = _regress(evened.standard, target - target.mean(), evened.family)
    # As in linear discriminant analysis, the explained share places the two groups' mean scores.
    explained = min((evened.standard @ found).var() / target.var(), 0.9)
    gain = 1 / ((1 - explained) * target.var())
    return Blend(*evened.model(gain * found, gain * explained * (0.5 - target.mean())))


def fit_score_blend(
    features: np.ndarray, values: np.ndarray, person: np.ndarray, family: np.ndarray | None
) -> Blend:
    """The regression form. It predicts nothing outside the range of `values`, such as an MMSE of 31."""
    evened, target = _people(features, values, person, family)
    centre, deviation, found = float(target.mean()), float(target.std()), np.zeros(len(evened.family))
    if found.size and np.ptp(target):
        found = _regress(evened.standard, (target - centre) / deviation, evened.family)
    standard, weights = evened.model(found)
    return Blend(Rescaled(standard, centre, deviation, float(values.min()), float(values.max())), weights)


def _people(
    features: np.ndarray, target: np.ndarray, person: np.ndarray, family: np.ndarray | None
) -> tuple[Evened, np.ndarray]:
    return Evened(_by_person(features, person), family), _by_person(target[:, None] * 1.0, person)[:, 0]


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
    people = len(target)
    rows, target = fewer_rows(features, target)
    dense, dense_evidence = averaged_ridge(rows, target, people)
    sparse, sparse_evidence = sum_of_single_effects(rows, target, people, family_prior(family))
    sparsity = expit((sparse_evidence - dense_evidence) / _TEMPER)

    scale = promise(rows, target, family)
    guided = scale * averaged_ridge(rows * scale, target, people)[0]
    return (2 * (sparsity * sparse + (1 - sparsity) * dense) + guided) / 3


def family_prior(family: np.ndarray) -> np.ndarray:
    """The log of each feature's chance to carry an effect. Each family is as likely, however large it is."""
    sizes = np.bincount(family)
    return -np.log(len(sizes) * sizes[family])


def promise(rows: np.ndarray, target: np.ndarray, family: np.ndarray) -> np.ndarray:
    """A factor for each feature, which grows with how well it and its family follow the target."""
    strength = (target @ rows) ** 2 / (target @ target) + 1e-12  # each feature's squared z
    return np.sqrt(strength + (np.bincount(family, strength) / np.bincount(family))[family] / strength.mean())


def are_matched(features: np.ndarray, positive: np.ndarray, person: np.ndarray) -> bool:
    """Whether least squares explains far less of the label than it would by chance."""
    table = _by_person(np.column_stack([features, positive]), person)
    table -= table.mean(axis=0)
    features, target = table[:, :-1], table[:, -1]
    weights, _, rank, _ = np.linalg.lstsq(features, target, rcond=1e-5)
    return bool((features @ weights).var() / target.var() < _MATCHED * rank / (len(target) - 1))
