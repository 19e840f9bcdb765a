"""The rows of adwf's own tables in groups, and their numbers as text."""

import math
from collections.abc import Iterable

from adwf.files import MISSING, Row, number


def grouped(rows: Iterable[Row], *columns: str) -> dict[str, list[Row]]:
    """In the order in which the values first come."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault("\t".join(row[column] for column in columns), []).append(row)
    return groups


def numbers(rows: Iterable[Row], column: str) -> list[float]:
    return [number(row[column]) for row in rows]


def fixed(cell: str | float | None, decimals: int = 2, sign: str = "") -> str:
    value = number(cell)
    return MISSING if math.isnan(value) else f"{value:{sign}z,.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def significant_digits(mean: str, deviation: str) -> tuple[str, str]:
    """Both, to the decimals that give the standard deviation two digits."""
    spread = number(deviation)
    decimals = max(0, 1 - math.floor(math.log10(spread))) if spread > 0 else 2
    return fixed(mean, decimals), fixed(deviation, decimals)


def interval(value: str, low: str, high: str, sign: str = "") -> str:
    middle = fixed(value, sign=sign)
    return f"{middle} ({fixed(low, sign=sign)} to {fixed(high, sign=sign)})" if low else middle


def estimate(row: Row, metric: str) -> str:
    return interval(row[metric], row[f"{metric}_low"], row[f"{metric}_high"])


def p_value(cell: str) -> str:
    return "< 0.001" if number(cell) < 0.0005 else fixed(cell, 3)


def p_equals(cell: str) -> str:
    text = p_value(cell)
    return f"p {text}" if text.startswith("<") else f"p = {text}"
