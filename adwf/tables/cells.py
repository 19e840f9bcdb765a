"""From a file as people save it to a header and rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import python_calamine
from bs4 import UnicodeDammit

from adwf.errors import InputError
from adwf.files import StrPath, unguard_text
from adwf.phrases import listing
from adwf.tables import layout
from adwf.tables.headings import is_group_table
from adwf.tables.layout import Row

MAX_MEGABYTES = 250
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


@dataclass(frozen=True)
class Cells:
    """A table as text. `places` says where each row is, for messages; `delimiter` is empty for workbooks.

    `units` has what a second line of the header says of each column.
    """

    source: str
    header: list[str]
    rows: list[list[str]]
    places: list[str]
    delimiter: str = ""
    units: dict[str, str] = field(default_factory=dict)


def read_text(path: StrPath) -> str:
    """The text of a user's file, in any encoding that a spreadsheet or editor saves."""
    text = UnicodeDammit(_checked(path).read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(path, "this is not a text table", "Save it as CSV, TSV or an Excel workbook")
    return text.lstrip("\ufeff")


def read_cells(path: StrPath) -> Cells:
    """Find the table in a CSV, TSV, space-separated or Excel file."""
    if Path(path).suffix.lower() in WORKBOOKS:
        return _table(str(path), _sheet_rows(_checked(path)), "")
    text = read_text(path)
    if declared := re.match(r'"?sep=(.)"?[^\S\n]*\n', text):
        text = "\n" + text[declared.end() :]
    try:
        delimiter = declared[1] if declared else _delimiter(text)
        rows = _split(text, delimiter)
    except csv.Error as error:
        raise InputError(
            path, f"a cell has a stray quotation mark ({error})", "Close the quotation, or remove the mark"
        ) from error
    return _table(str(path), rows, delimiter)


def stack_cells(source: str, tables: Sequence[Cells]) -> Cells:
    """Many small tables as one, with the union of their columns."""
    names = {name.casefold(): name for table in reversed(tables) for name in table.header}
    rows, places = [], []
    for table in tables:
        keys = [name.casefold() for name in table.header]
        for row, place in zip(table.rows, table.places, strict=True):
            cells = dict(zip(keys, row, strict=True))
            rows.append([cells.get(key, "") for key in names])
            places.append(f"{Path(table.source).name} {place}")
    return Cells(source, list(names.values()), rows, places, "\t")


def _checked(path: StrPath) -> Path:
    path = Path(path)
    if not path.is_file():
        cause = "this is a folder" if path.is_dir() else "there is no such file"
        raise InputError(path, cause, "Give the path of a CSV, TSV or Excel file")
    limit = MAX_MEGABYTES / (5 if path.suffix.lower() in WORKBOOKS else 1)  # workbooks are compressed
    if path.stat().st_size > limit * 1e6:
        raise InputError(path, f"the table is over {limit:g} MB", "Keep only the columns you need")
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})", "Check its permissions") from error
    return path


def _split(text: str, delimiter: str) -> list[Row]:
    lines = io.StringIO(text, newline=None)
    source = map(str.strip, lines) if delimiter == " " else lines
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # under a wrong separator, a line is a cell
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    start = 1
    for cells in reader:
        if reader.line_num > start and _swallows_rows(cells, delimiter, rows):
            raise csv.Error(f"it opens on line {start} and does not close")
        if any(stripped := [cell.strip() for cell in cells]):
            rows.append((start, stripped))
        start = reader.line_num + 1
    return rows


def _swallows_rows(cells: list[str], delimiter: str, above: list[Row]) -> bool:
    """Whether a cell of several lines holds whole rows, as after a stray quote."""
    separators = max(len(above[-1][1]) - 1, 2) if above else 2
    return any(line.count(delimiter) >= separators for cell in cells for line in cell.splitlines()[1:])


def _delimiter(text: str) -> str:
    """The separator that gives a known header, or else cuts most lines into the same number of cells."""
    lines = [line for line in text.splitlines()[: layout.ROWS_SEARCHED] if line.strip()]

    def merit(delimiter: str) -> tuple[bool, int]:
        rows = [cells for line in lines for _, cells in _split(line, delimiter) if len(cells) > 1]
        width, count = max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1], default=(0, 0))
        named = any(len(cells) >= width - 1 and layout.names_people(cells) for cells in rows[:10])
        return named, count if count >= min(2, len(lines)) or named else 0

    # Commas also occur as decimal marks and in titles, so they come last among equals.
    merits = {delimiter: merit(delimiter) for delimiter in "\t;|,"}
    best = max(merits, key=merits.__getitem__)
    if merits[best][1]:
        return best
    widths = Counter(len(line.split()) for line in lines)
    return " " if widths and widths.most_common(1)[0][0] > 1 else ","


def _sheet_rows(path: Path) -> list[Row]:
    try:
        book = python_calamine.CalamineWorkbook.from_path(path)
        visible = python_calamine.SheetVisibleEnum.Visible
        grids = {
            sheet.name: book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for sheet in book.sheets_metadata
            if sheet.visible == visible and sheet.typ == python_calamine.SheetTypeEnum.WorkSheet
        }
    except (python_calamine.CalamineError, OSError) as error:
        raise InputError(path, f"the workbook cannot be read ({error})", "Save it again as .xlsx") from error
    sheets = {name: rows for name, grid in grids.items() if (rows := _grid_rows(grid))}
    if len(sheets) > 1:
        tables = {
            name: rows
            for name, rows in sheets.items()
            if layout.names_people(rows[layout.header_candidates(rows)[0]][1])
        }
        if len(tables) != 1:
            cause = f"several sheets may hold the table ({listing(tables or sheets)})"
            raise InputError(path, cause, "Save each sheet that you need as a file of its own")
        sheets = tables
    return next(iter(sheets.values()), [])


def _grid_rows(grid: Sequence[Sequence[object]]) -> list[Row]:
    def text(cell: object) -> str:
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()

    rows = [(number, [text(cell) for cell in row]) for number, row in enumerate(grid, 1)]
    return [row for row in rows if any(row[1])]


def _table(source: str, rows: list[Row], delimiter: str) -> Cells:
    if not rows:
        raise InputError(
            source, "the file is empty", "Give a table with a header and one row for each person"
        )
    unit = "line" if delimiter else "row"
    start, *rivals = layout.header_candidates(rows)
    if rivals:
        cause = f"either {unit} {rows[start][0]} or {unit} {rows[rivals[0]][0]} may be the header"
        raise InputError(source, cause, "Delete the one that is a title or a description")
    header = rows[start][1]
    body, units = layout.data_rows(header, rows[start + 1 :])
    if all(layout.is_number(name) for name in header if name):
        raise InputError(source, "the table has no header", "Name the columns in the first row")
    if body and all(len(cells) == len(header) + 1 for _, cells in body) and any(c[-1] for _, c in body):
        header = ["", *header]  # R gives its row names no heading
    needed = layout.needed_cells(header, body)
    for number, cells in body:
        if len(cells) < needed or any(cells[len(header) :]):
            cause = (
                f"{unit} {number} ends at column {len(cells)}, but the header ends at column {len(header)}"
            )
            raise InputError(
                source,
                cause,
                "Correct that row. It may be cut off, or one of its cells may contain the separator and "
                "need quotes",
            )
        cells.extend([""] * (len(header) - len(cells)))
    kept = [i for i, name in enumerate(header) if name or any(cells[i] for _, cells in body)]
    names = [" ".join(unguard_text(header[i]).split()) or f"Unnamed: {n}" for n, i in enumerate(kept)]
    grid = [[cells[i] for i in kept] for _, cells in body]
    places = [f"{unit} {number}" for number, _ in body]
    if is_group_table(names[0]) and any(row[0].endswith(("_thickness", "-Hippocampus")) for row in grid):
        names, *grid = map(list, zip(names, *grid, strict=True))  # written with --transpose
        places = [f"column {number}" for number in range(2, len(grid) + 2)]
    stated = {name: units[i] for name, i in zip(names, kept, strict=False) if i < len(units) and units[i]}
    return _without_twins(Cells(source, names, grid, places, delimiter, stated))


def _without_twins(table: Cells) -> Cells:
    """Keep one of two columns that share a name and their cells, as tables pasted side by side do."""
    first: dict[str, int] = {}
    for index, name in enumerate(table.header):
        twin = first.setdefault(name, index)
        if twin != index and any(row[twin] != row[index] for row in table.rows):
            raise InputError(table.source, f"two different columns are named {name!r}", "Rename one of them")
    if len(first) == len(table.header):
        return table
    rows = [[row[index] for index in first.values()] for row in table.rows]
    return replace(table, header=list(first), rows=rows)
