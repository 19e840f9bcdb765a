"""A feature table's columns as an array of numbers."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from adwf.cohort.roles import numbers_in
from adwf.errors import InputError
from adwf.files import MISSING
from adwf.learn.categories import indicators
from adwf.phrases import listing
from adwf.tables import values
from adwf.tables.headings import TEXT_COLUMNS

MOST_CATEGORIES = 50


def feature_matrix(frame: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Rows by columns as floats, NaN where missing. Text with two levels, such as sex, becomes 0 and 1."""
    if absent := [column for column in columns if column not in frame]:
        raise InputError("the tables", f"these columns are missing: {listing(absent)}", "Add them")
    matrix = np.empty((len(frame), len(columns)))
    for index, name in enumerate(columns):
        column = frame[name]
        matrix[:, index] = column if pd.api.types.is_numeric_dtype(column) else _coded(frame, name)
        if (infinite := np.flatnonzero(np.isinf(matrix[:, index]))).size:
            raise _bad_cell(frame, name, infinite[0], "is infinite")
    return matrix


def categories_in(frame: pd.DataFrame, columns: Sequence[str]) -> dict[str, list[str]]:
    """The values of those columns that hold three or more categories, and so cannot be one number."""
    found = {}
    for name in columns:
        levels = sorted(set(map(str, frame[name].dropna())))
        if len(levels) > 2 and (name in TEXT_COLUMNS or numbers_in(frame[name]) is None):
            if len(levels) > MOST_CATEGORIES and name not in TEXT_COLUMNS:
                cause = (
                    f"it holds {len(levels)} different categories ({listing(levels, 3)}), and a covariate "
                    f"can have at most {MOST_CATEGORIES}"
                )
                raise InputError(
                    f"column {name!r}", cause, "Merge them into fewer categories, or do not use this column"
                )
            found[name] = levels
    return found


def covariate_matrix(
    frame: pd.DataFrame, columns: Sequence[str], categories: Mapping[str, list[str]]
) -> tuple[np.ndarray, list[str]]:
    """As `feature_matrix`, with a column of 0 and 1 for each category but the first.

    It also gives the name of the covariate behind each column.
    """
    parts = [np.empty((len(frame), 0))]
    for name in columns:
        if name in categories:
            parts.append(indicators(frame[name].astype(str).to_numpy(), categories[name]))
        else:
            parts.append(feature_matrix(frame, [name]))
    sources = [name for name, part in zip(columns, parts[1:], strict=True) for _ in part.T]
    return np.hstack(parts), sources


def names_in(visits: pd.DataFrame, column: str | None) -> np.ndarray | None:
    """A text column as an array. Rows without a value form a group of their own."""
    return None if column is None else np.array([MISSING if pd.isna(v) else v for v in visits[column]], str)


def _coded(frame: pd.DataFrame, name: str) -> list[float]:
    cells = [None if pd.isna(cell) else str(cell) for cell in frame[name]]
    levels = sorted({cell for cell in cells if cell is not None})
    mark = "," if values.decimal_marks(levels) == {","} else "."
    codes = {level: values.parse_number(level, mark) for level in levels}
    if set(levels) <= {"F", "M"}:  # the same coding when a table to predict holds only one of them
        codes = {"F": 0.0, "M": 1.0}
    elif len(levels) == 2 and set(codes.values()) == {None}:
        codes = {levels[0]: 0.0, levels[1]: 1.0}
    numbers = [np.nan if cell is None else codes[cell] for cell in cells]
    if None in numbers:
        raise _bad_cell(frame, name, numbers.index(None), "is text, not a number")
    return [number for number in numbers if number is not None]


def _bad_cell(frame: pd.DataFrame, name: str, row: int, cause: str) -> InputError:
    cell, person = frame[name].iloc[row], frame["participant_id"].iloc[row]
    remedy = "Correct it, write n/a, or leave the column out of --features"
    return InputError(f"column {name!r}", f"the value '{cell}' for {person} {cause}", remedy)
