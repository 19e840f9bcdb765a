"""Finding the header and the data among a sheet's titles, units, totals and remarks."""

import re

from adwf.tables.headings import columns_named, find_columns, identifier_columns
from adwf.tables.units import parse_unit
from adwf.tables.values import is_missing, parse_number

ROWS_SEARCHED = 60

# A row's number in its file, and its cells. Empty rows are gone already.
Row = tuple[int, list[str]]

_SUMMARY_ROW = re.compile(r"(grand |sub)?totals?:?|sum|mean|average|median|sd|std", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_COLUMNS_SEARCHED = 200


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def names_people(cells: list[str]) -> bool:
    """Whether a row reads as the header of a table of people."""
    return bool(identifier_columns(cells) or columns_named("diagnosis", cells))


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith(("# ", "##", "```"))


def header_candidates(rows: list[Row]) -> list[int]:
    """The header's index, or several if nothing tells it from a title or a second line of headings.

    A header is about as wide as the table, and has words above the columns of numbers. Of several such rows,
    it is the one with most names that adwf knows.
    """
    top = [cells for _, cells in rows[:ROWS_SEARCHED]]
    width = max(map(_filled, [cells for cells in top if not _is_comment(cells)] or top))
    wide = [index for index, cells in enumerate(top) if _filled(cells) > width / 2]
    wide = [i for i in wide if not _is_comment(top[i]) or names_people(top[i])] or wide
    heads = _worded_rows(top, wide)
    # Numbers can be headings too, as of regions, and some tables hold no numbers at all.
    before = wide[: wide.index(heads[0])] if heads else wide[:3]
    named = [i for i in before if names_people(top[i]) and (i == wide[0] or not any(map(is_number, top[i])))]
    if len(candidates := named + heads) < 2:
        return candidates or wide[:1]

    def merit(index: int) -> tuple[int, bool, bool]:
        cells = top[index]
        known = len(identifier_columns(cells)) + len(find_columns(cells))
        adjoins = index + 1 < len(rows) and rows[index + 1][0] == rows[index][0] + 1
        return known, adjoins, index in heads and _filled(cells[1:]) >= width - 1

    merits = {index: merit(index) for index in candidates}
    best = [index for index in candidates if merits[index] == max(merits.values())]
    return best if heads else best[:1]


def _worded_rows(top: list[list[str]], wide: list[int]) -> list[int]:
    """The first run of rows that have words where the rows below have numbers, less any rows of units."""
    below = [top[index] for index in wide[len(wide) // 2 :]]
    numeric = [
        column
        for column in range(min(max(map(len, below)), _COLUMNS_SEARCHED))
        if 2 * sum(is_number(cells[column]) for cells in below if column < len(cells)) >= len(below)
    ]
    found: list[int] = []
    for index in wide[:-1]:
        cells = [top[index][column] for column in numeric if column < len(top[index])]
        words = sum(parse_number(cell.replace(",", "")) is None for cell in cells)
        if 2 * words <= _filled(cells):
            if found and names_people(top[found[-1]]) and not names_people(top[index]):
                break
            if found and len(set(map(len, top[found[-1] : index + 1]))) == 1 and index > found[-1] + 2:
                break
        elif not found or not (top[index] == top[found[-1]] or _gives_units(top[index], below[-1])):
            found.append(index)
    return found


def data_rows(header: list[str], below: list[Row]) -> tuple[list[Row], list[str]]:
    """The rows of data, and any row of units above them."""
    body = [
        (number, cells)
        for number, cells in below
        if cells != header and not _is_comment(cells) and not all(map(is_missing, cells))
    ]
    while body and _is_footer(body[-1][1], header):
        body.pop()
    return (body[1:], body[0][1]) if len(body) > 1 and _gives_units(body[0][1], body[1][1]) else (body, [])


def _is_footer(cells: list[str], header: list[str]) -> bool:
    first, *others = filter(None, cells)
    if _SUMMARY_ROW.fullmatch(first):  # but somebody's initials may be SD
        return all(is_number(cell) or is_missing(cell) for cell in others)
    return not others and _filled(header) > 1 and (" " in first or first.startswith("#"))


def _gives_units(first: list[str], second: list[str]) -> bool:
    """Whether the first row is a second header line: it has words wherever the next has numbers."""
    over_numbers = [cell for cell, below in zip(first, second, strict=False) if is_number(below)]
    worded = [cell for cell in over_numbers if not is_missing(cell)]
    stands_alone = is_missing(first[0]) and not names_people(first)
    units = [unit for cell in worded if (unit := parse_unit(cell))]
    # A heading too may be `days` or `y`.
    has_units = 2 * len(units) > len(worded) or any(unit.quantity != "time" for unit in units)
    return bool(worded) and not any(map(is_number, worded)) and (stands_alone or has_units)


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
