"""Finding one person's measurements under two names."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from adwf.errors import InputError
from adwf.phrases import listing

_TOLERANCE = 0.01  # of a column's standard deviation, which covers a copy that was rounded
_SEARCHED_COLUMNS = 8
_SURE = 9  # chance would give such a pair in one table of e to the power of this


def refuse_twins(visits: pd.DataFrame, values: np.ndarray, groups: Iterable[np.ndarray]) -> None:
    """Refuse two people who agree in all the columns of a group, beyond what chance can do."""
    person = pd.factorize(visits["participant_id"])[0]
    pairs = sorted({pair for columns in groups for pair in _twins(values[:, columns], person)})
    if pairs:
        names = visits["participant_id"].to_numpy()
        twins = listing(dict.fromkeys(f"{names[a]} and {names[b]}" for a, b in pairs), 5)
        raise InputError(
            "the tables",
            f"these people have the same measurements, so each pair is probably one person: {twins}",
            "Give each person one identifier, or leave out one of each pair with --exclude",
        )


def _twins(values: np.ndarray, person: np.ndarray) -> list[tuple[int, int]]:
    known = np.isfinite(values)
    values = values[:, known.sum(axis=0) > 1]
    tolerance = _TOLERANCE * np.nanstd(np.clip(values, -1e100, 1e100), axis=0)
    values, tolerance = values[:, tolerance > 0], tolerance[tolerance > 0]
    if not values.size:
        return []
    searched = np.argsort(np.isnan(values).sum(axis=0), kind="stable")[:_SEARCHED_COLUMNS]
    points = np.nan_to_num(values[:, searched] / tolerance[searched], nan=-1e9, posinf=0, neginf=0)
    # A person's own rows may repeat, and would be each other's nearest.
    rows = np.unique(np.column_stack([person, points]), axis=0, return_index=True)[1]
    rows = rows[np.isfinite(values[rows][:, searched]).any(axis=1)]
    distance, nearest = KDTree(points[rows]).query(points[rows], k=2, p=np.inf, distance_upper_bound=1)
    close = np.isfinite(distance[:, 1])
    a, b = np.unique(np.sort(rows[nearest[close]], axis=1), axis=0).T
    alike = (person[a] != person[b]) & ~(np.abs(values[a] - values[b]) > tolerance).any(axis=1)
    a, b = a[alike], b[alike]
    if not len(a):
        return []
    evidence = sum(
        _surprise(column[rows], column[a], column[b], step)
        for column, step in zip(values.T, tolerance, strict=True)
    )
    sure = evidence > np.log(len(rows) ** 2 / 2) + _SURE
    return list(zip(a[sure].tolist(), b[sure].tolist(), strict=True))


def _surprise(column: np.ndarray, a: np.ndarray, b: np.ndarray, tolerance: float) -> np.ndarray:
    """Minus the log of the chance that two other people agree as closely. Limits and fillers count little."""
    ordered = np.sort(column[np.isfinite(column)])

    def others_within(reach: float) -> np.ndarray:
        count = np.searchsorted(ordered, a + reach, "right") - np.searchsorted(ordered, a - reach, "left")
        return (count - 2) / max(len(ordered), 1)

    near = np.maximum(others_within(tolerance), _TOLERANCE)
    steps = np.diff(ordered)
    resolution = steps[steps > 0].min(initial=2 * tolerance) / (2 * tolerance)
    chance = np.where(a == b, np.maximum(others_within(0), near * max(resolution, 1e-3)), near)
    return np.where(np.isfinite(a + b), -np.log(chance), 0)
