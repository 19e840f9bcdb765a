"""Diagnoses and their synonyms."""

import re
from collections.abc import Iterable

from adwf.tables.headings import plain

# Healthiest first.
_SYNONYMS = {
    "CN": "cn hc nc nl control controls healthy healthycontrol healthycontrols normal normalcontrol "
    "cognitivelynormal",
    "SMC": "smc",
    "EMCI": "emci earlymci",
    "MCI": "mci mildcognitiveimpairment",
    "LMCI": "lmci latemci",
    "AD": "ad dementia alzheimer alzheimers alzheimersdisease alzheimerdisease addementia",
}
_LABEL_OF = {spelling: label for label, spellings in _SYNONYMS.items() for spelling in spellings.split()}
_MEMBERS = {"MCI": ("EMCI", "MCI", "LMCI")}


def canonical_label(label: str) -> str:
    """CN for HC, NC or control; AD for Dementia; a label that adwf does not know, as it stands."""
    label = " ".join(label.split())
    if re.fullmatch(r"-?\d+[.,]0+", label):  # a code that a spreadsheet gave decimals
        return label[: len(label.rstrip("0")) - 1]
    if re.search(r"[+?]|-$", label):  # MCI+ and MCI- are two groups
        return label
    return _LABEL_OF.get(plain(label), label)


def label_members(name: str, present: Iterable[str]) -> list[str]:
    """The labels among `present` that one side of a contrast takes in. MCI takes in EMCI and LMCI."""
    label = canonical_label(name)
    wanted = {member.casefold() for member in _MEMBERS.get(label, (label,))}
    return order_labels(other for other in present if canonical_label(other).casefold() in wanted)


def order_labels(labels: Iterable[str]) -> list[str]:
    """Distinct labels, healthiest first; unknown ones follow by name."""
    rank = {label: index for index, label in enumerate(_SYNONYMS)}
    distinct = {label for label in labels if isinstance(label, str)}
    return sorted(distinct, key=lambda label: (rank.get(label, len(rank)), label))
