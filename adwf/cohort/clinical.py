"""Reading the columns that describe a person or a visit: diagnosis, sex, age, site and scores."""

import re
from collections.abc import Callable

import numpy as np

from adwf.cohort import adni, screening
from adwf.cohort.labels import canonical_label
from adwf.cohort.source import Source
from adwf.phrases import counted
from adwf.tables import headings, values
from adwf.tables.reader import TypedTable

YES = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_SEXES = dict.fromkeys(["m", "male", "man"], "M") | dict.fromkeys(["f", "female", "woman", "w"], "F")


def read_column(source: Source, table: TypedTable, name: str, columns: list[str]) -> None:
    """Add the column that adwf calls `name`, from the `columns` that spell it, best first."""
    if name.startswith("diagnosis"):
        columns = (
            columns if source.from_adni else columns[:1]
        )  # ADNI's phases each fill a column of their own
        source.add(name, columns, _diagnoses(source, table, columns))
    elif name == "sex":
        source.add(name, columns[:1], _sexes(source, table, columns[0]))
    elif name in headings.METHOD_COLUMNS:
        source.add(name, columns[:1], table.text(columns[0]))
    elif name in headings.TEXT_COLUMNS:
        source.add(name, columns[:1], _categories(table, columns[0]))
    elif name == "birth_year":
        years = [_each(table.text(column), values.birth_year) for column in columns]
        if not np.isnan(years).all():
            source.add(
                name, columns, np.array(years)[np.argmax(~np.isnan(years), axis=0), range(len(years[0]))]
            )
    else:
        _read_numbers(source, table, name, columns[0])


def _each(cells: np.ndarray, read: Callable[[str], float | None]) -> np.ndarray:
    numbers = {cell: read(cell) for cell in set(cells) - {None}}
    return np.array([numbers.get(cell) for cell in cells], dtype=float)


def _read_numbers(source: Source, table: TypedTable, name: str, column: str) -> None:
    """A study may not need the column, so text in it costs only those cells."""
    numbers, unread = table.parsed(column)
    if unread.any():
        middles = np.where(unread, _each(table.text(column), values.band_middle), np.nan)
        numbers, unread = np.where(unread, middles, numbers), unread & np.isnan(middles)
        if unread.sum() > np.isfinite(numbers).sum():
            source.notes.append(
                f"{source.name}: the column {column!r} holds mostly text instead of numbers, so it is not "
                f"used as {name}."
            )
            return
        if bands := np.isfinite(middles).sum():
            source.notes.append(
                f"{source.name}: the column {column!r} has a range instead of a number in "
                f"{counted(bands, 'cell')}. adwf uses the middle of the range."
            )
        source.reject(name, unread, table.columns[column], screening.NO_NUMBER)
    unit = table.unit(column)
    factor = unit.factor if unit and unit.quantity == headings.QUANTITIES.get(name) else 1.0
    source.add(name, [column], numbers)
    source.convert(name, factor, "mm³" if name == "icv" else "years")


def _diagnoses(source: Source, table: TypedTable, columns: list[str]) -> np.ndarray:
    labels = np.full(len(table.cells.rows), None, dtype=object)
    for column in reversed(columns):
        cells = table.text(column)
        written = {cell: canonical_label(cell) for cell in set(cells) - {None}}
        decoded = adni.decode_diagnoses(table, column, set(written.values())) if source.from_adni else {}
        for cell, label in written.items():
            group = decoded.get(label, label)
            if group is None:
                source.reject("diagnosis", cells == cell, cells, screening.MISSING_CODE)
            else:
                labels[cells == cell] = canonical_label(group)
    return screening.without_unknown_labels(source, "diagnosis", labels)


def _categories(table: TypedTable, column: str) -> np.ndarray:
    """Text in which 002, 2 and 2.0 are one site."""
    cells = table.text(column)
    tidy = {cell: re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", cell) for cell in set(cells) - {None}}
    return np.array([tidy.get(cell) for cell in cells], dtype=object)


def _sexes(source: Source, table: TypedTable, column: str) -> np.ndarray:
    """F and M where the table says which is which; other codes stay as they are."""
    codes, name = dict(_SEXES), headings.plain(column)
    if name in ("male", "female"):
        codes |= {code: "M" if yes == (name == "male") else "F" for code, yes in YES.items()}
    elif name == "ptgender":
        codes |= {"1": "M", "2": "F"}
    cells = screening.without_unknown_labels(source, "sex", _categories(table, column))
    return np.array([cell and codes.get(headings.plain(cell), cell) for cell in cells], dtype=object)
