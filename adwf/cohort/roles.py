"""What each column of a feature table is for, and which columns may be features."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from adwf.measures import FAMILIES, Measure
from adwf.tables import headings, values

_COVARIATES = ("age", "sex", "education", "site", "scanner", "protocol", "icv")

# Matched against whole words, or runs of words, of a name: `ADAS13_bl` is "adas 13 bl".
_WITHHELD = {
    "a score that defines the diagnosis": (
        r"mmse\w*|mms(core)?|cdr\w*|cd ?(global|memory|orient|judge|commun|home|care)"
        r"|adas\w*|moca\w*|faq\w*|mini mental"
        r"|ldel\w*|limm\w*|ravlt\w*|avlt|m?pacc\w*|ecog\w*|totscore|total 13"
    ),
    "a coding of the diagnosis": (
        r"dx\w*|diag\w*|group|grp|class|label|target|outcome|status|convert(ers?|ed)?|conversion|progress\w*"
        r"|dementia|demented|impaired|[el]?mci|is (ad|cn|patient|control|case)"
        r"|^(ad|cn|y|case|control|patient)$"
    ),
    "a date or a time": (
        r"(exam|scan|vis|visit|user|run|draw|acq|up|apt|test)?dates?|aptestdt|(time)?stamp"
        r"|(pt)?dob(yy|mm)?|birth\w*|(years?|months?|days?) bl|^(m|month|year|days?|time)$"
    ),
    "an identifier": (
        r"id|uid|rid|ptid|\w*uid|siteid|viscode|unnamed|^(index|row|no|nr|x|visit|session|run|phase|fold)$"
        r"|colprot|origprot|batch"
    ),
}
_WITHHELD_PATTERNS = {why: re.compile(rf"\b(?:{pattern})\b") for why, pattern in _WITHHELD.items()}
_NOT_A_TRACT = re.compile(r"\b(onset|age|risk|prs|score|history|stage|prob\w*|duration|years|vs)\b")
_NOT_A_MARKER = re.compile(r"\b(vol|volume|mm 3|fraction)\b")
_VOLUME = re.compile(
    r"(left|right)[-_.](?!.*thickness).+|[345]\w\w.ventricle|brain.stem|csf|cc_.+|optic.chiasm"
    r"|.*hypointensities|.*vol(ume)?(notvent\w*)?|hippocampus|ventricles|wholebrain",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Roles:
    """`known` columns, which make up `families`, and `measures` (other numeric ones) may be features.

    `withheld` columns, each with its reason, are features only when named one by one. `volumes` are the
    columns that grow with head size.
    """

    known: dict[str, Measure]
    families: dict[str, list[str]]
    measures: list[str]
    covariates: list[str]
    withheld: dict[str, str]
    volumes: list[str]


def _words(column: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", column)).casefold()


def _why_withheld(column: str) -> str | None:
    if headings.identifier_columns([column]):
        return "an identifier"
    spellings = (_words(column), " ".join(re.findall(r"[a-z]+|\d+", column.casefold())))
    return next((why for why, found in _WITHHELD_PATTERNS.items() if any(map(found.search, spellings))), None)


def guess_measures(columns: Iterable[str]) -> dict[str, Measure]:
    """What the names of a foreign table's columns suggest. `AD_status` and `CSF_date` are no measures."""
    measures = {}
    for column in columns:
        prefix, _, region = column.partition("_")
        if not (family := FAMILIES.get(prefix.lower())) or column in headings.METHOD_COLUMNS:
            continue
        unlike = {"ad": _NOT_A_TRACT, "csf": _NOT_A_MARKER}.get(family.name)
        # Atlases number their regions, as in `fa_label_12`, which names no label.
        numbered = re.fullmatch(r"(label|class|group|id)?_?\d+|\w", region)
        if numbered or (region and not (_why_withheld(region) or (unlike and unlike.search(_words(region))))):
            measures[column] = Measure(family, region)
    return measures


def by_family(measures: Mapping[str, Measure]) -> dict[str, list[str]]:
    """The columns of each family, with the families in the order of their declaration."""
    families: dict[str, list[str]] = {name: [] for name in FAMILIES}
    for column, measure in measures.items():
        families.setdefault(measure.family.name, []).append(column)
    return {name: columns for name, columns in families.items() if columns}


def _holds_numbers(column: pd.Series) -> bool:
    """True also where a few cells are text: `feature_matrix` then names them."""
    if pd.api.types.is_numeric_dtype(column):
        return bool(column.notna().any())
    cells = column.dropna().head(200)
    numbers = sum(values.parse_number(str(cell).replace(",", ".")) is not None for cell in cells)
    return len(cells) / 2 < numbers


def _numbers_rows(column: pd.Series) -> bool:
    """A running number tells the groups apart in any table that is sorted by diagnosis."""
    if len(column) < 10 or column.dtype != float:
        return False
    steps = np.diff(column.to_numpy())
    return bool((steps >= 0).all() and (steps % 1 == 0).all() and (steps > 0).mean() > 0.2)


def _codes_diagnosis(column: pd.Series, diagnosis: pd.Series) -> bool:
    """Whether a column takes one value in each group, and not the same in all."""
    if not 1 < column.nunique() <= diagnosis.nunique():
        return False
    pairs = pd.DataFrame({"value": column, "group": diagnosis}).dropna()
    groups = pairs["group"].nunique()
    return (
        len(pairs) >= 3 * groups and pairs["value"].nunique() > 1 and len(pairs.drop_duplicates()) == groups
    )


def column_roles(frame: pd.DataFrame, declared: Mapping[str, Measure] | None = None) -> Roles:
    """Sort the columns of a `Cohort.frame`. Without `declared` measures, their names are guessed at."""
    numeric = [column for column in frame if _holds_numbers(frame[column])]
    declared = guess_measures(numeric) if declared is None else declared
    known = {column: declared[column] for column in numeric if column in declared}
    covariates = [column for column in _COVARIATES if column in frame and frame[column].notna().any()]
    withheld = {"participant_id": "an identifier", "session_id": "an identifier"}
    withheld |= dict.fromkeys(headings.METHOD_COLUMNS, "a record of the method")
    for column in frame:
        if column in known or column in covariates or column in withheld:
            continue
        if why := _why_withheld(column):
            withheld[column] = why
        elif _numbers_rows(frame[column]):
            withheld[column] = "an identifier"
        elif "diagnosis" in frame and _codes_diagnosis(frame[column], frame["diagnosis"]):
            withheld[column] = "a coding of the diagnosis"
    taken = {*known, *covariates, *withheld}
    measures = [column for column in numeric if column not in taken]
    volumes = [column for column, measure in known.items() if measure.family.grows_with_head]
    volumes += filter(_VOLUME.fullmatch, measures)
    withheld = {column: why for column, why in withheld.items() if column in frame}
    return Roles(known, by_family(known), measures, covariates, withheld, volumes)
