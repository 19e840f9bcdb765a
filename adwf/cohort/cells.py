"""From a file as people save it to a header and rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import python_calamine
from bs4 import UnicodeDammit

from adwf.cohort.names import columns_named, identifier_columns, is_group_table
from adwf.cohort.values import is_missing
from adwf.errors import InputError
from adwf.files import StrPath, unguard_text
from adwf.phrases import listing

MAX_MEGABYTES = 250
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_ROWS_SEARCHED = 60
_SUMMARY_ROW = re.compile(r"(grand |sub)?totals?:?|sum|mean|average|median|sd|std", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]+")

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Cells:
    """A table as text. `places` says where each row is, for messages; `delimiter` is empty for workbooks."""

    source: str
    header: list[str]
    rows: list[list[str]]
    places: list[str]
    delimiter: str = ""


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
    delimiter = declared[1] if declared else _delimiter(text)
    try:
        rows = _split(text, delimiter)
    except csv.Error as error:
        raise InputError(path, f"a quoted cell is broken ({error})", "Close or remove the quote") from error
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
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise InputError(path, f"the table is over {MAX_MEGABYTES} MB", "Keep only the columns you need")
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(path, f"it cannot be read ({error.strerror})", "Check its permissions") from error
    return path


def _split(text: str, delimiter: str) -> list[Row]:
    lines = io.StringIO(text, newline=None)
    source = map(str.strip, lines) if delimiter == " " else lines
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
    """The separator that cuts most of the first lines into the same number of cells."""
    sample = "\n".join(text.splitlines()[:_ROWS_SEARCHED])

    def agreement(delimiter: str) -> int:
        widths = Counter(len(row) for row in csv.reader(sample.splitlines(), delimiter=delimiter))
        return sum(count for width, count in widths.items() if width > 1)

    try:
        best = max("\t;,|", key=agreement)
        lines = sum(bool(line.strip()) for line in sample.splitlines())
        if agreement(best) >= min(2, lines):
            # Commas also occur as decimal marks and in titles, so another separator that serves comes first.
            return next(d for d in "\t;,|" if agreement(d) >= max(0.6 * agreement(best), min(2, lines)))
    except csv.Error:
        return ","
    widths = Counter(len(line.split()) for line in sample.splitlines() if line.strip())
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
        tables = {name: rows for name, rows in sheets.items() if _names_people(rows[_header_index(rows)][1])}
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


def _names_people(cells: list[str]) -> bool:
    return bool(identifier_columns(cells) or columns_named("diagnosis", cells))


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _header_index(rows: list[Row]) -> int:
    """The header is the first row about as wide as the table; titles and notes above it are narrower."""
    top = [cells for _, cells in rows[:_ROWS_SEARCHED]]
    uncommented = [cells for cells in top if not cells[0].startswith("#")] or top
    width = max(map(_filled, uncommented))
    wide = [i for i, cells in enumerate(top) if _filled(cells) > width / 2]
    if _names_people(top[wide[0]]) and _filled(top[wide[0]]) == width:
        return wide[0]
    for index in wide:
        if any(_NUMBER.fullmatch(cell) for cell in top[index]) and _filled(top[index]) == width:
            break  # the data have begun
        if _names_people(top[index]):
            return index
    return next((i for i in wide if top[i] in uncommented), wide[0])


def _table(source: str, rows: list[Row], delimiter: str) -> Cells:
    if not rows:
        raise InputError(source, "the file is empty", "Give a table with a header and a row a person")
    start = _header_index(rows)
    header = rows[start][1]
    body = [row for row in rows[start + 1 :] if row[1] != header and not row[1][0].startswith("# ")]
    body = _without_footer(body, _filled(header), rows[start][0])
    if len(body) > 1 and _gives_units(body[0][1], body[1][1]):
        body = body[1:]
    if all(_NUMBER.fullmatch(name) for name in header if name):
        raise InputError(source, "the table has no header", "Name the columns in the first row")
    if body and all(len(cells) == len(header) + 1 for _, cells in body) and any(c[-1] for _, c in body):
        header = ["", *header]  # R gives its row names no heading
    named = max(i for i, name in enumerate(header) if name) + 1
    unit = "line" if delimiter else "row"
    for number, cells in body:
        if len(cells) < named or any(cells[len(header) :]):
            cause = f"{unit} {number} ends at column {len(cells)}, and the header at {named}"
            raise InputError(source, cause, "Mend that row: it may be cut off, or hold an unquoted separator")
        cells.extend([""] * (len(header) - len(cells)))
    kept = [i for i, name in enumerate(header) if name or any(cells[i] for _, cells in body)]
    names = [" ".join(unguard_text(header[i]).split()) or f"Unnamed: {n}" for n, i in enumerate(kept)]
    grid = [[cells[i] for i in kept] for _, cells in body]
    places = [f"{unit} {number}" for number, _ in body]
    if is_group_table(names[0]) and any(row[0].endswith(("_thickness", "-Hippocampus")) for row in grid):
        names, *grid = map(list, zip(names, *grid, strict=True))  # written with --transpose
        places = [f"column {number}" for number in range(2, len(grid) + 2)]
    return _without_twins(Cells(source, names, grid, places, delimiter))


def _gives_units(first: list[str], second: list[str]) -> bool:
    """Whether the first row is a second header line: it has words wherever the next has numbers."""
    over_numbers = [cell for cell, below in zip(first, second, strict=False) if _NUMBER.fullmatch(below)]
    worded = [cell for cell in over_numbers if not is_missing(cell)]
    return not first[0] and bool(worded) and not any(map(_NUMBER.fullmatch, worded))


def _without_footer(body: list[Row], width: int, header_number: int) -> list[Row]:
    """Drop the totals and remarks under a table."""
    end = len(body)
    for index in reversed(range(len(body))):
        number, cells = body[index]
        first = next(cell for cell in cells if cell)
        alone = _filled(cells) == 1 and width > 1
        after_gap = number > (body[index - 1][0] if index else header_number) + 1
        if _SUMMARY_ROW.fullmatch(first) or (alone and (" " in first or first.startswith("#"))):
            if end == index + 1 or after_gap:
                end = index
        elif not alone:
            break
    return body[:end]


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
    return Cells(table.source, list(first), rows, table.places, table.delimiter)
