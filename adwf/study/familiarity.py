"""What a model has seen: each column's range, the program behind its volumes, and its training people."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from adwf.anatomy.regions import VOLUMES
from adwf.cohort.endings import person_in
from adwf.cohort.identifiers import ROW_PREFIX, loose_key, roster_number
from adwf.derivatives.model import Model
from adwf.errors import InputError
from adwf.measures import FAMILIES

# Fewer measures than this can agree between two people by chance.
_MEASURES_THAT_IDENTIFY = 3
_MANY_VISITS = 10


def limits(low: float, high: float) -> tuple[float, float, float, float]:
    """From a column's training range, the bounds of one value, and then those of a cohort's median.

    One value may lie twice the range beyond it, and a median once. A positive quantity is also judged by
    ratios: a skewed marker has a long upper tail, and a value in a larger unit lies near zero but not far
    away.
    """
    if low == high:  # the model gives such a column no weight
        return -np.inf, np.inf, -np.inf, np.inf
    width, ratio = high - low, high / low if low > 0 else 0
    floor = low if 0 < ratio <= 100 else -np.inf
    lowest, highest = (
        max(low - 2 * width, floor / np.clip(ratio**2, 2.5, 10)),
        max(high + 2 * width, high * min(ratio, 10) if ratio else high),
    )
    return lowest, highest, max(low - width, floor / 2), high + width


def out_of_range(model: Model, table: pd.DataFrame) -> pd.DataFrame:
    """Which cells the model cannot take. A column whose median is out has the wrong unit in every cell."""
    bounds = [limits(*model.ranges.get(column, (0, 0))) for column in table]
    lowest, highest, low, high = np.array(bounds).T
    shifted = (table.count() >= _MANY_VISITS) & (table.median().lt(low) | table.median().gt(high))
    return table.lt(lowest) | table.gt(highest) | (table.notna() & shifted)


def require_same_program(model: Model, frame: pd.DataFrame) -> None:
    """Refuse hippodeep's volumes for a model of FreeSurfer's, and the other way round."""
    needed = {_program_of(column) for column in model.features if column not in frame} - {None}
    given = {_program_of(column) for column in frame} - {None}
    if len(needed) == len(given) == 1 and needed != given:
        (trained,), (found,) = needed, given
        raise InputError(
            "the tables",
            f"their volumes are {found}'s, and the model was trained on {trained}'s. hippodeep's volumes are "
            "a fifth to a third smaller than FreeSurfer's, so neither can stand for the other",
            f"Process these people with {trained}, or train a model on the volumes of {found}",
        )


def _program_of(column: str) -> str | None:
    if column in FAMILIES["hippodeep"].columns:
        return "hippodeep"
    return "FreeSurfer" if column.startswith(("volume_", "subfield_")) or column in VOLUMES else None


def _mark(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def row_digests(features: np.ndarray) -> list[str]:
    """Short marks by which training rows can be recognised in a table that is said to be new."""
    rows = np.nan_to_num(features).astype("<f4")
    return [hashlib.sha256(row.tobytes()).hexdigest()[:10] for row in rows]


def _people(visits: pd.DataFrame) -> Iterable[tuple[str, str | None]]:
    sexes = visits["sex"] if "sex" in visits else [None] * len(visits)
    for name, sex in zip(visits["participant_id"], sexes, strict=True):
        key = roster_number(name) or loose_key(person_in(name))
        yield "" if name.startswith(ROW_PREFIX) else key, sex if sex in ("F", "M") else None


def person_digests(visits: pd.DataFrame, rows: list[str]) -> list[str]:
    """Marks of each person's identifier and sex, salted with the digests of the `rows`."""
    salt = _mark(rows)
    return sorted({_mark(salt, key, sex) for key, sex in _people(visits) if key})


def trained_on(model: Model, visits: pd.DataFrame, features: np.ndarray, notes: list[str]) -> np.ndarray:
    """Which visits belong to the people who trained the model, by their values or by their names."""
    by_value = np.isin(row_digests(features), model.training_digests)
    by_value &= len(model.features) >= _MEASURES_THAT_IDENTIFY
    salt, marks = _mark(model.training_digests), set(model.training_people)
    found = [
        (sex, {known for known in ("F", "M", None) if _mark(salt, key, known) in marks})
        for key, sex in _people(visits)
    ]
    by_name = np.array([bool(trained) for _, trained in found])
    agree = [sex in trained for sex, trained in found if sex and trained - {None}]
    # Many cohorts number their people from 1. The sexes of namesakes agree only half of the time.
    if agree.count(False) > max(1, len(agree) / 10):
        notes.append(
            "Some of these people have the same identifiers as people that the model was trained on. Their "
            "sex often differs, so adwf takes them to be different people."
        )
        return by_value
    return by_value | by_name
