"""Performance with intervals, counted in people.

Each person gives one value, the mean over their visits and over every repeat, so repeats never add to n.
In cross-validation a person also trains the models that judge the others, which can as much as double the
variance; intervals allow for the doubling (as the corrected t-test of Nadeau and Bengio 2003 does).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from adwf.learn.splits import per_person
from adwf.learn.weights import person_weights

CROSS_VALIDATED = 2.0
Z_95 = ndtri(0.975)

Scored = Sequence[tuple[np.ndarray, np.ndarray]]  # per fold: the held-out rows and their scores


@dataclass(frozen=True)
class Estimate:
    """A figure between 0 and 1, and the people behind it.

    Its sampling error is that of sum(share * mean(values)) over the parts, which are classes or everyone.
    """

    value: float
    parts: tuple[np.ndarray, ...]
    share: float = 1.0
    chance: float | None = 0.5

    @property
    def below_chance(self) -> bool:
        return self.chance is not None and self.value < self.chance

    def at_least_chance(self) -> Self:
        """Itself, or chance if it is lower.

        Cross-validation falls below chance where groups are matched on a feature. A coin would do better,
        so only what exceeds chance is a gain.
        """
        if self.chance is None or not self.below_chance:
            return self
        parts = tuple(np.full(len(part), self.chance) for part in self.parts)
        return replace(self, value=self.chance, parts=parts)

    def variance(self) -> float:
        return self.share**2 * sum(part.var(ddof=1) / len(part) for part in self.parts if len(part) > 1)

    def interval(self, inflation: float = CROSS_VALIDATED) -> tuple[float, float]:
        """Wilson's 95% interval, on the number of independent people that would give this variance."""
        if np.isnan(self.value):
            return np.nan, np.nan
        p, variance = self.value, inflation * self.variance()
        n = len(self.parts) ** 2 / sum(1 / len(part) for part in self.parts)
        if variance > 0:
            n = max(1.0, min(n, p * (1 - p) / variance))
        low, high = wilson(np.array(p), n)
        return float(low), float(high)


@dataclass(frozen=True)
class Unbounded(Estimate):
    """A figure that is no share, such as an error in the target's unit. It cannot pass its `limits`."""

    limits: tuple[float, float] = (-np.inf, np.inf)

    def interval(self, inflation: float = CROSS_VALIDATED) -> tuple[float, float]:
        half = stdtrit(sum(map(len, self.parts)) - 1, 0.975) * np.sqrt(inflation * self.variance())
        low, high = np.clip([self.value - half, self.value + half], *self.limits)
        return float(low), float(high)


def wilson(share: np.ndarray, people: np.ndarray | float) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval of a share of so many people."""
    middle = share + Z_95**2 / (2 * people)
    half = Z_95 * np.sqrt(np.maximum(share * (1 - share), 0.0) / people + Z_95**2 / (4 * people**2))
    low, high = np.array([middle - half, middle + half]) / (1 + Z_95**2 / people)
    return np.clip(low, 0.0, share), np.clip(high, share, 1.0)


def _by_person(
    rows: np.ndarray, values: np.ndarray, positive: np.ndarray, person: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean value of each person who has one: the positive class, then the reference."""
    labels, index = per_person(positive[rows], person[rows])
    means = np.bincount(index, values) / np.bincount(index)
    return means[labels], means[~labels]


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan


def accuracies(scored: Scored, positive: np.ndarray, person: np.ndarray) -> dict[str, Estimate]:
    rows, scores = (np.concatenate(arrays) for arrays in zip(*scored, strict=True))
    patients, controls = _by_person(rows, (scores > 0) == positive[rows], positive, person)
    everyone = np.concatenate([patients, controls])
    return {
        "accuracy": Estimate(_mean(everyone), (everyone,)),
        "balanced_accuracy": Estimate((_mean(patients) + _mean(controls)) / 2, (patients, controls), 0.5),
        "sensitivity": Estimate(_mean(patients), (patients,)),
        "specificity": Estimate(_mean(controls), (controls,)),
    }


def pooled(
    scored: Scored, person: np.ndarray, standing: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The rows and values of all folds, each one's person, and weights that sum to 1 a person.

    With `standing`, a row counts for so many people.
    """
    rows, values = (np.concatenate(arrays) for arrays in zip(*scored, strict=True))
    index = np.unique(person[rows], return_inverse=True)[1]
    return rows, values, index, person_weights(index) * (1 if standing is None else standing[rows])


def errors(scored: Scored, values: np.ndarray, person: np.ndarray) -> dict[str, Estimate]:
    """The mean absolute error and R2 of predicted numbers. These share a scale, so the folds are pooled."""
    rows, predicted, index, weights = pooled(scored, person)
    true = values[rows]
    terms = np.abs(predicted - true), (predicted - true) ** 2, (true - np.average(true, weights=weights)) ** 2
    absolute, squared, spread = (np.bincount(index, weights * term) for term in terms)
    variance = spread.mean() if np.ptp(true) else np.nan
    left = squared.mean() / variance
    return {
        "mae": Unbounded(absolute.mean(), (absolute,), chance=None, limits=(0, np.inf)),
        "r2": Unbounded(1 - left, ((left * spread - squared) / variance,), chance=0.0, limits=(-np.inf, 1)),
    }


def _fold_curves(
    scored: Scored, positive: np.ndarray, person: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """For each fold with both classes: its rows, each row's step on the ROC curve, and the curve."""
    weights = person_weights(person)
    for rows, scores in scored:
        labels = positive[rows]
        if labels.any() and not labels.all():
            _, step = np.unique(-scores, return_inverse=True)
            fpr, tpr = (
                np.r_[0.0, np.bincount(step, weights[rows] * side).cumsum()] for side in (~labels, labels)
            )
            yield rows, step, fpr / fpr[-1], tpr / tpr[-1]


def _fold_weight(rows: np.ndarray, person: np.ndarray, by_size: bool) -> int:
    return len(np.unique(person[rows])) if by_size else 1


def auc(scored: Scored, positive: np.ndarray, person: np.ndarray, by_size: bool = False) -> Estimate:
    """The mean over folds of the area under the ROC curve: scores of different models are never compared.

    `by_size` weights each fold by its people, for folds as uneven as sites.
    """
    areas, weights, all_rows, placements = [], [], [], []
    for rows, step, fpr, tpr in _fold_curves(scored, positive, person):
        areas.append(np.trapezoid(tpr, fpr))
        weights.append(_fold_weight(rows, person, by_size))
        all_rows.append(rows)
        # DeLong's placement: the share of the other class that this row is rightly ordered against.
        outranked, outranking = (fpr[step] + fpr[step + 1]) / 2, (tpr[step] + tpr[step + 1]) / 2
        placements.append(np.where(positive[rows], 1 - outranked, outranking))
    if not areas:
        return Estimate(np.nan, ())
    parts = _by_person(np.concatenate(all_rows), np.concatenate(placements), positive, person)
    return Estimate(float(np.average(areas, weights=weights)), parts)


def paired_difference(first: Estimate, second: Estimate) -> tuple[float, float, float, float]:
    """First minus second on the same people and folds: the difference, its 95% interval and a two-sided p."""
    difference = first.value - second.value
    if np.isnan(difference):
        return np.nan, np.nan, np.nan, np.nan
    parts = tuple(a - b for a, b in zip(first.parts, second.parts, strict=True))
    people = sum(map(len, parts))
    # People who all agree show no variance, yet one more of them could have differed.
    unit = (second.value or 1.0) if first.chance is None else 1.0
    variance = max(
        CROSS_VALIDATED * Estimate(difference, parts, first.share).variance(), (unit / people) ** 2
    )
    error, freedom = np.sqrt(variance), max(people - 2, 1)
    half, largest = stdtrit(freedom, 0.975) * error, np.inf if isinstance(first, Unbounded) else 1.0
    p_value = 2 * stdtr(freedom, -abs(difference) / error)
    return difference, max(difference - half, -largest), min(difference + half, largest), float(p_value)
