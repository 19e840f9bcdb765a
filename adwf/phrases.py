"""Pieces of the messages that every layer writes."""

from collections.abc import Iterable


def listing(items: Iterable[object], limit: int = 10) -> str:
    """The first few items, and how many more there are."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - limit} more" if len(words) > limit else ""
    return ", ".join(words[:limit]) + rest
