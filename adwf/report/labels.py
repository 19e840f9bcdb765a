"""The names of features and of groups, as the pages of a study and of a person give them."""

import re

from adwf.report import names


def feature_name(column: str, family_label: str, region: str) -> str:
    if not family_label:
        return names.region(column)
    words = names.region(region) if region not in ("", column) else ""
    return ": ".join(filter(None, (family_label, names.within_sentence(words))))


def group_name(label: str, column: str) -> str:
    """A bare number goes with the name of its column, as in CDR 0.5."""
    coded = re.fullmatch(r"[\d.+]+", label) and not column.startswith("diagnosis")
    return f"{names.VARIABLES.get(column.lower(), column)} {label}" if coded else label
