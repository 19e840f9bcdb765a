"""Diagnoses: their synonyms, and which of two is the patients."""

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
# The field's other labels stay groups of their own. Each has a place on the same scale.
_SEVERITY = {
    "cn cu cognitivelyunimpaired unimpaired nondemented nodementia normalcognition nci ctl ctrl con hv hs": 0,
    "smc scd sci scc subjectivecognitivedecline": 1,
    "emci smci mcis stablemci mcistable mcinc ncmci stable": 2,
    "mci amci namci cind": 3,
    "lmci pmci mcip progressivemci mcic cmci converter converters converted progressor progressive": 4,
    "ad dat demented probablead mildad": 5,
}
_SEVERITY_OF = {spelling: rank for spellings, rank in _SEVERITY.items() for spelling in spellings.split()}
_OPPOSITES = {"no": "yes", "false": "true", "absent": "present"}


def canonical_label(label: str) -> str:
    """CN for HC, NC or control; AD for Dementia; a label that adwf does not know, as it stands."""
    label = " ".join(label.split())
    if re.fullmatch(r"-?\d+[.,]0+", label):  # a code that a spreadsheet gave decimals
        return label[: len(label.rstrip("0")) - 1]
    if re.search(r"[+?]|[-\u2212\u2013]$", label):  # MCI+ and MCI- are two groups
        return label
    return _LABEL_OF.get(plain(label), label)


def label_members(name: str, present: Iterable[str]) -> list[str]:
    """The labels among `present` that one side of a contrast takes in. MCI takes in EMCI and LMCI."""
    label = canonical_label(name)
    wanted = {member.casefold() for member in _MEMBERS.get(label, (label,))}
    return order_labels(other for other in present if canonical_label(other).casefold() in wanted)


def severity(label: str) -> int | None:
    """From 0 for controls to 5 for dementia, or None for a label that adwf does not know."""
    return _SEVERITY_OF.get(plain(_LABEL_OF.get(plain(label), label)))


def _signs(label: str) -> tuple[str, list[bool]]:
    """The label without its signs, and which of them are positive: `A+T-` gives `at`, True and False."""
    text = re.sub(
        r"(?<![a-z]{3})(?:(pos)(itive)?|neg(ative)?)\b", lambda m: "+" if m[1] else "-", label.casefold()
    )
    text = re.sub(r"(positive)|negative", lambda m: "+" if m[1] else "-", text)
    signs = re.findall(r"\+|[-\u2212\u2013](?![a-z]{2}|[-+\u2212\u2013])", text)
    return plain(text), [sign == "+" for sign in signs]


def is_sicker(label: str, other: str) -> bool:
    """Whether the labels themselves show that the first is the patients."""
    (stem, signs), (other_stem, other_signs) = _signs(label), _signs(other)
    if stem == other_stem and len(signs) == len(other_signs):
        return signs != other_signs and all(a >= b for a, b in zip(signs, other_signs, strict=True))
    if _OPPOSITES.get(other_stem) == stem:
        return True
    rank, other_rank = severity(label), severity(other)
    if rank is not None and other_rank is not None:
        return rank > other_rank
    negated = other_stem in (f"no{stem}", f"non{stem}", f"not{stem}") and rank != 0
    return negated or (other_rank == 0 and not label.isdecimal())


def order_labels(labels: Iterable[str]) -> list[str]:
    """Distinct labels, healthiest first as far as that is known, and else by name."""
    distinct = sorted({label for label in labels if isinstance(label, str)})
    if len(distinct) > 50:  # these are no groups
        return distinct

    def place(label: str) -> tuple[int, int]:
        rank = severity(label)
        return sum(is_sicker(label, other) for other in distinct), len(_SEVERITY) if rank is None else rank

    return sorted(distinct, key=place)
