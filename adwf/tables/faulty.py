"""Numbers that are no measurements: codes for a missing value, and corrupt cells.

Each is judged against the rest of its own column, because cohorts use many units and transformed scales.
Distances count in spreads: the width of the middle four fifths of the column, or 2.6 standard deviations.
"""

import numpy as np

_NINES = np.array([9.99, 99.9, 99.99, 999.9, 999.99, 9999.9, *(10.0**digits - 1 for digits in range(3, 11))])
_OTHER_CODES = [7, 8, 9, 9.9, 77, 88, 88.8, 777, 888, 888.8, 7777, 8888, 88888]
_OTHER_CODES += [10**digits - step for digits in (2, 3, 4) for step in range(1, 6)]  # 95 to 99, and so on
_CODES = np.concatenate([_NINES, _OTHER_CODES])
_MOST_NEGATIVE_CODES = 3
_SMALL_SCORE = 100


def is_code(number: float) -> bool:
    """Whether studies use this number for a missing value."""
    return number in _CODES or (number < 0 and number % 1 == 0) or -number in _CODES


def missing_codes(values: np.ndarray) -> np.ndarray:
    """Which cells hold a code such as -999 or 99 that the column's other values set apart."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    negative = (distinct < 0) & (distinct % 1 == 0)
    suspect = np.isin(np.abs(distinct), _CODES) | (negative & (negative.sum() <= _MOST_NEGATIVE_CODES))
    rest = distinct[~suspect]
    if not suspect.any() or len(rest) < 2:
        return np.zeros(len(values), bool)
    low, high = _middle(np.repeat(rest, counts[~suspect]))
    spread = (high - low) or np.ptp(rest)
    gap = np.maximum(rest[0] - distinct, distinct - rest[-1]) / spread
    nines = np.isin(np.abs(distinct), _NINES)
    piled = counts >= 3 * np.quantile(counts[~suspect], 0.95)
    # Whole numbers may run on below zero, as a change of score does, unless they stop well short of it.
    short_of_zero = (piled & (rest[0] > 1)) | ((rest[0] > spread / 2) & (len(rest) >= 15))
    only_negatives = negative & (rest[0] >= 0) & (len(rest) >= 5) & ((rest % 1).any() | short_of_zero)
    apart = np.where(nines, (gap > 0.5) | piled, gap > np.where(counts > 1, 2, 8))
    return np.isin(values, distinct[suspect & (apart | only_negatives)])


def outside(values: np.ndarray, plausible: tuple[float, float]) -> np.ndarray:
    """Which cells leave the plausible range. None do in a column that is on another scale altogether."""
    beyond = (values < plausible[0]) | (values > plausible[1])
    return beyond & (3 * beyond.sum() < np.isfinite(values).sum())


def corrupt(values: np.ndarray) -> np.ndarray:
    """Which cells lie far from the rest, and on a logarithmic scale too, so that skewed markers stay.

    A zero, which tables use as a filler, need not lie as far.
    """
    known = np.sort(values[np.isfinite(values) & (values != 0)])
    if len(known) < 5:
        return np.zeros(len(values), bool)
    low, high = _middle(known)
    if low == high or np.count_nonzero(np.diff(known)) < 4:
        return np.zeros(len(values), bool)
    doubt = 1 + (20 / len(known)) ** 2  # few values can lie close together by chance
    distance = np.maximum(low - values, values - high) / (high - low) / doubt
    if low < 0 < high or not (distance > 1.5).any():
        return distance > 20
    with np.errstate(divide="ignore"):
        ratios = np.log(np.maximum(values / np.array([[low], [high]]), 0))
    log_distance = np.abs(ratios).min(axis=0) / abs(np.log(high / low))
    is_score = known[-1] <= _SMALL_SCORE and not (known % 1).any()  # it may fall to 0 in severe disease
    return ((distance > 5) & (log_distance > 3)) | ((distance > 1.5) & (values == 0) & (not is_score))


def _middle(ordered: np.ndarray) -> tuple[float, float]:
    skipped = max(len(ordered) // 10, int(len(ordered) >= 5))
    return ordered[skipped], ordered[-1 - skipped]
