"""The names of features and of groups, as the pages of a study and of a person give them."""

from adwf import phrases
from adwf.report import names


def feature_name(column: str, family_label: str, region: str) -> str:
    if not family_label:
        return names.region(column)
    words = names.region(region) if region not in ("", column) else ""
    return ": ".join(filter(None, (family_label, names.within_sentence(words))))


def group_name(label: str, column: str) -> str:
    """As in messages, but with the column's name as reports spell it."""
    if column.startswith("diagnosis"):
        return label
    return phrases.group_name(label, names.VARIABLES.get(column.lower(), column))
