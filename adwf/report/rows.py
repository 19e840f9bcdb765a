"""adwf's own tables as rows of text, in which a label such as 01 stays as it is, and numbers as text."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path

from adwf.files import MISSING, unguard_text

Row = dict[str, str]


def read_rows(path: Path, only: Iterable[str] | None = None) -> list[Row]:
    """No rows if the table is absent, as those are that do not apply. A missing value is empty."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8", newline="") as lines:
        reader = csv.reader(lines, delimiter="\t")
        header = {unguard_text(name): index for index, name in enumerate(next(reader))}
        kept = {name: header[name] for name in only or header if name in header}
        return [
            {
                name: "" if cells[index] == MISSING else unguard_text(cells[index])
                for name, index in kept.items()
            }
            for cells in reader
        ]


def grouped(rows: Iterable[Row], column: str) -> dict[str, list[Row]]:
    """In the order in which the values first come."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def number(cell: str | float | None) -> float:
    return math.nan if cell is None or cell == "" else float(cell)


def numbers(rows: Iterable[Row], column: str) -> list[float]:
    return [number(row[column]) for row in rows]


def fixed(cell: str | float | None, decimals: int = 2, sign: str = "") -> str:
    value = number(cell)
    return MISSING if math.isnan(value) else f"{value:{sign}z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def interval(value: str, low: str, high: str, sign: str = "") -> str:
    estimate = fixed(value, sign=sign)
    return f"{estimate} ({fixed(low, sign=sign)} to {fixed(high, sign=sign)})" if low else estimate


def p_value(cell: str) -> str:
    return "< 0.001" if number(cell) < 0.0005 else fixed(cell, 3)


def p_equals(cell: str) -> str:
    text = p_value(cell)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def joined(items: Iterable[str]) -> str:
    *first, last = dict.fromkeys(items)
    return f"{', '.join(first)} and {last}" if first else last
