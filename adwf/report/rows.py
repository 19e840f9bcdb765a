"""The rows of adwf's own tables in groups, and their numbers as text."""

import math
from collections.abc import Iterable

from adwf.files import MISSING, Row, number

_IN_UNITS = ("mae", "slope")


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
    decimals = decimals_for(deviation, 2)
    return fixed(mean, decimals), fixed(deviation, decimals)


def decimals_for(size: str | float | None, digits: int = 3) -> int:
    """Enough to give a number of this size so many digits."""
    return max(0, digits - 1 - math.floor(math.log10(abs(value)))) if abs(value := number(size)) > 0 else 2


def three_digits(cell: str | float) -> str:
    return fixed(cell, decimals_for(cell))


def interval(value: str, low: str, high: str, sign: str = "", decimals: int = 2) -> str:
    """A bound that rounds to zero keeps its sign, which says whether the interval holds zero."""
    middle = fixed(value, decimals, sign)
    lowest, highest = (
        "\N{MINUS SIGN}" + fixed(-bound, decimals) if bound < 0 else fixed(bound, decimals, sign)
        for bound in map(number, (low, high))
    )
    return f"{middle} ({lowest} to {highest})" if low else middle


def estimate(row: Row, metric: str) -> str:
    """A figure in the data's own unit gets as many decimals as the width of its interval needs."""
    value, low, high = (row[metric + end] for end in ("", "_low", "_high"))
    return interval(
        value, low, high, decimals=decimals_for(number(high) - number(low), 2) if metric in _IN_UNITS else 2
    )


def p_value(cell: str) -> str:
    return "< 0.001" if number(cell) < 0.0005 else fixed(cell, 3)


def p_equals(cell: str) -> str:
    text = p_value(cell)
    return f"p {text}" if text.startswith("<") else f"p = {text}"
