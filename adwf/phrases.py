"""Pieces of the messages that every layer writes."""

import re
from collections.abc import Callable, Iterable

type Say = Callable[[str], object]


def listing(items: Iterable[object], limit: int = 10) -> str:
    """The first few items, and how many more there are."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - limit} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + rest


def joined(items: Iterable[str]) -> str:
    """The distinct items as "a, b and c"."""
    *first, last = dict.fromkeys(items)
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def span(values: Iterable[float]) -> str:
    """The one value, or the lowest "to" the highest."""
    known = list(values)
    return " to ".join(f"{value:g}" for value in sorted({min(known), max(known)}))


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def group_name(label: str, column: str) -> str:
    """A bare number would be taken for a count, so it gets its column's name: "CDR 0.5"."""
    return f"{column} {label}" if re.fullmatch(r"[-\d.+]+", label) else label
