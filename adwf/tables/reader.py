"""The one table reader: cells of text to typed columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pandas as pd

from adwf.errors import InputError
from adwf.files import StrPath, unguard_text
from adwf.tables import values
from adwf.tables.cells import Cells, read_cells
from adwf.tables.headings import columns_named, identifier_columns
from adwf.tables.units import Unit, parse_unit, split_unit


@dataclass
class TypedTable:
    """A table's columns, each read as text or as numbers on request.

    `missing_codes` are numbers that stand for a missing value. `censored` counts, for each column read as
    numbers, the results that were given as a limit.
    """

    cells: Cells
    missing_codes: Collection[str] = ()
    censored: dict[str, int] = field(default_factory=dict)
    problems: list[InputError] = field(default_factory=list)
    _parsed: dict[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def columns(self) -> dict[str, Sequence[str]]:
        header, rows = self.cells.header, self.cells.rows
        return dict(zip(header, zip(*rows, strict=True) if rows else [()] * len(header), strict=True))

    def text(self, column: str) -> np.ndarray:
        """Objects: strings, and None where the cell is missing."""
        cells = self.columns[column]
        clean = {
            cell: None
            if values.is_missing(cell) or cell in self.missing_codes
            else unguard_text(normalize("NFC", cell))
            for cell in set(cells)
        }
        return np.array([clean[cell] for cell in cells], dtype=object)

    def parsed(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Finite floats or NaN, and which cells hold something else."""
        parsed = self._parse(column)
        numbers = parsed.astype(float)
        unread = np.isinf(numbers) | (np.equal(parsed, np.array(None)) if parsed.dtype == object else False)
        return np.where(unread, np.nan, numbers), unread

    def numbers(self, column: str) -> np.ndarray:
        """Finite floats or NaN. Anything else is added to `problems`."""
        numbers, unread = self.parsed(column)
        if (bad := np.flatnonzero(unread)).size:
            more = f" (the first of {bad.size} such cells)" if bad.size > 1 else ""
            self.problems.append(
                self.error(column, bad[0], f"is not a finite number{more}", "Correct it, or write n/a")
            )
        return numbers

    def guess(self, column: str) -> np.ndarray:
        """Numbers if every cell is one, else text."""
        numbers = self._parse(column)
        return self.text(column) if numbers.dtype == object else numbers

    def mostly_numbers(self, column: str) -> bool:
        read = self.guess(column)
        if read.dtype != object:
            return True
        cells = [cell for cell in read if cell is not None]
        return 2 * sum(values.parse_number(cell.replace(",", ".")) is not None for cell in cells) >= len(
            cells
        )

    def unit(self, column: str) -> Unit | None:
        """The one that the heading, or the line under it, states."""
        return split_unit(column)[1] or parse_unit(self.cells.units.get(column, ""))

    def error(self, column: str, row: int, cause: str, remedy: str) -> InputError:
        cell = f"{self.columns[column][row]!r} in column {column!r}, {self.cells.places[row]},"
        return InputError(self.cells.source, f"{cell} {cause}", remedy)

    def _parse(self, column: str) -> np.ndarray:
        if column not in self._parsed:
            self._parsed[column] = self._parse_anew(column)
        return self._parsed[column].copy()

    def _parse_anew(self, column: str) -> np.ndarray:
        cells = self.columns[column]
        numbers = values.parse_plain_numbers(cells) if self._table_marks <= {"."} else None
        if numbers is None:
            distinct = set(cells)
            mark = self._decimal_mark(column, distinct)
            parsed = {cell: values.parse_number(cell, mark) for cell in distinct}
            if None in parsed.values():
                return np.array([parsed[cell] for cell in cells], dtype=object)
            numbers = np.array([parsed[cell] for cell in cells], dtype=float)
            if limits := set(filter(values.is_limit, distinct)):
                self.censored[column] = sum(cell in limits for cell in cells)
        elif self.cells.delimiter == ";" and not self._table_marks:
            self._refuse_dotted_thousands(column)
        if self.missing_codes and not (numbers[numbers < 0] % 1).any():  # else -1 is a score like any other
            numbers[np.isin(numbers, [float(code) for code in self.missing_codes])] = np.nan
        return numbers

    @cached_property
    def _table_marks(self) -> set[str]:
        marks: set[str] = set()
        for cells in self.columns.values():
            if "," in "".join(cells) or "." not in marks:
                marks |= values.decimal_marks(set(cells))
        return marks

    def _decimal_mark(self, column: str, distinct: set[str]) -> str:
        """The column's own evidence decides, then the table's, then the separator."""
        own = values.decimal_marks(distinct)
        if len(own) == 1:
            return own.pop()
        doubtful = [cell for cell in distinct if values.reads_two_ways(cell)]
        if own or not doubtful:
            return "."
        if len(self._table_marks) == 1:
            (mark,) = self._table_marks
            foreign = [cell for cell in doubtful if mark not in cell]
            if mark == "." or self.cells.delimiter == ";" or not foreign:
                return mark
        elif not any("," in cell for cell in doubtful) and not self._table_marks:
            return "."
        elif self.cells.delimiter in (",", ";") and not self._table_marks:
            return "." if self.cells.delimiter == "," else ","
        raise self._ambiguous(column, min(doubtful))

    def _refuse_dotted_thousands(self, column: str) -> None:
        cells = self.columns[column]
        doubtful = [cell for cell in cells if values.reads_two_ways(cell)]
        whole = [int(cell) for cell in cells if cell.isdecimal()]
        if doubtful and whole and min(whole) > 10 * min(values.parse_number(cell) or 0 for cell in doubtful):
            raise self._ambiguous(column, doubtful[0])

    def _ambiguous(self, column: str, cell: str) -> InputError:
        remedy = "Save the table with decimal points and no thousands separators"
        return self.error(
            column,
            self.columns[column].index(cell),
            "could have either a decimal mark or a thousands separator",
            remedy,
        )


def read_table(path: StrPath) -> pd.DataFrame:
    """Read one table, with its columns named as they are written.

    Titles above the header, a row of units under it and totals at the foot are skipped. Nothing is renamed
    or joined: `adwf.cohort.load_cohort` does that.

    Parameters
    ----------
    path : str or path-like
        A workbook, or text separated by commas, tabs, semicolons, bars or spaces.

    Returns
    -------
    DataFrame of shape (n_rows, n_columns)
        A column of numbers comes as floats, whatever its decimal mark, and a limit such as ``>1700`` as
        1700. Identifiers and visit names stay text.

    Raises
    ------
    InputError
        If the file cannot be read, or could be read in two ways.

    Examples
    --------
    >>> table = read_table("data/simulated_biomarkers.csv")
    """
    table = TypedTable(read_cells(path))
    header = table.cells.header
    text = {*identifier_columns(header), *columns_named("session_id", header)}
    return pd.DataFrame({name: table.text(name) if name in text else table.guess(name) for name in header})
