"""Finding the header and the data among a sheet's titles, units, totals and remarks."""

import re

from adwf.tables.headings import columns_named, identifier_columns
from adwf.tables.values import is_missing

ROWS_SEARCHED = 60

# A row's number in its file, and its cells. Empty rows are gone already.
Row = tuple[int, list[str]]

_SUMMARY_ROW = re.compile(r"(grand |sub)?totals?:?|sum|mean|average|median|sd|std", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def names_people(cells: list[str]) -> bool:
    """Whether a row reads as the header of a table of people."""
    return bool(identifier_columns(cells) or columns_named("diagnosis", cells))


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("# ", "##"))


def header_index(rows: list[Row]) -> int:
    """Of the rows about as wide as the table, the first that names people, else the first of all."""
    top = [cells for _, cells in rows[:ROWS_SEARCHED]]
    width = max(map(_filled, [cells for cells in top if not _is_comment(cells)] or top))
    wide = [index for index, cells in enumerate(top) if _filled(cells) > width / 2]
    for index in wide:
        numeric = index != wide[0] and any(map(is_number, top[index]))
        if numeric and _filled(top[index]) == width:
            break  # the data have begun, and may well hold the word `patient`
        if not numeric and names_people(top[index]):
            return index
    return next((index for index in wide if not _is_comment(top[index])), wide[0])


def data_rows(header: list[str], below: list[Row]) -> list[Row]:
    body = [
        (number, cells)
        for number, cells in below
        if cells != header and not _is_comment(cells) and not all(map(is_missing, cells))
    ]
    while body and _is_footer(body[-1][1], header):
        body.pop()
    return body[1:] if len(body) > 1 and _gives_units(body[0][1], body[1][1]) else body


def _is_footer(cells: list[str], header: list[str]) -> bool:
    first, *others = filter(None, cells)
    if _SUMMARY_ROW.fullmatch(first):  # but somebody's initials may be SD
        return all(is_number(cell) or is_missing(cell) for cell in others)
    return not others and _filled(header) > 1 and (" " in first or first.startswith("#"))


def _gives_units(first: list[str], second: list[str]) -> bool:
    """Whether the first row is a second header line: it has words wherever the next has numbers."""
    over_numbers = [cell for cell, below in zip(first, second, strict=False) if is_number(below)]
    worded = [cell for cell in over_numbers if not is_missing(cell)]
    return is_missing(first[0]) and bool(worded) and not any(map(is_number, worded))


def needed_cells(header: list[str], body: list[Row]) -> int:
    """How many cells each row must have.

    Editors trim empty cells off a line's end, so trailing columns of remarks may be absent. A row that lacks
    a number may instead have lost a cell further left, which would shift the others.
    """
    needed = len(header)
    while needed > 1 and not any(len(cells) >= needed and is_number(cells[needed - 1]) for _, cells in body):
        if names_people(header[needed - 1 : needed]):
            break
        needed -= 1
    return needed
