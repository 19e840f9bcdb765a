"""What each column of a feature table is for, and which columns may be features."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from adwf.cohort import names, values
from adwf.cohort.cohort import Cohort
from adwf.errors import InputError
from adwf.phrases import listing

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
    r"|.*hypointensities|.*vol(ume)?(notvent\w*)?|hippocampus|ventricles|wholebrain|subfield_.+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Roles:
    """`families` and `measures` (the other numeric columns) may be features.

    `withheld` columns, each with its reason, are features only when named one by one. `volumes` are the
    columns that grow with head size.
    """

    families: dict[str, list[str]]
    measures: list[str]
    covariates: list[str]
    withheld: dict[str, str]
    volumes: list[str]


def _words(column: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", column)).casefold()


def _why_withheld(column: str) -> str | None:
    if names.identifier_columns([column]):
        return "an identifier"
    spellings = (_words(column), " ".join(re.findall(r"[a-z]+|\d+", column.casefold())))
    return next((why for why, found in _WITHHELD_PATTERNS.items() if any(map(found.search, spellings))), None)


def family_columns(columns: Iterable[str]) -> dict[str, list[str]]:
    """The columns of each family, by name. `AD_status` and `CSF_date` belong to none."""
    families: dict[str, list[str]] = {family: [] for family in names.FAMILIES}
    for column in columns:
        if split := names.split_family(column):
            family, region = split
            unlike = {"ad": _NOT_A_TRACT, "csf": _NOT_A_MARKER}.get(family)
            # Atlases number their regions, as in `fa_label_12`, which names no label.
            numbered = re.fullmatch(r"(label|class|group|id)?_?\d+|\w", region)
            if numbered or not (_why_withheld(region) or (unlike and unlike.search(_words(region)))):
                families[family].append(column)
    return {family: found for family, found in families.items() if found}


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


def column_roles(frame: pd.DataFrame) -> Roles:
    """Sort the columns of a `Cohort.frame`."""
    numeric = [column for column in frame if _holds_numbers(frame[column])]
    families = family_columns(numeric)
    in_family = {column for columns in families.values() for column in columns}
    covariates = [column for column in _COVARIATES if column in frame and frame[column].notna().any()]
    withheld = {"participant_id": "an identifier", "session_id": "an identifier"}
    withheld |= dict.fromkeys(names.METHOD_COLUMNS, "a record of the method")
    for column in frame:
        if column in in_family or column in covariates or column in withheld:
            continue
        if why := _why_withheld(column):
            withheld[column] = why
        elif _numbers_rows(frame[column]):
            withheld[column] = "an identifier"
        elif "diagnosis" in frame and _codes_diagnosis(frame[column], frame["diagnosis"]):
            withheld[column] = "a coding of the diagnosis"
    taken = {*in_family, *covariates, *withheld}
    measures = [column for column in numeric if column not in taken]
    volumes = [c for c in numeric if (c in in_family or c not in taken) and _VOLUME.fullmatch(c)]
    return Roles(
        families, measures, covariates, {c: why for c, why in withheld.items() if c in frame}, volumes
    )


def match_features(cohort: Cohort, patterns: Sequence[str]) -> list[str]:
    """The columns that `--features` names, in the table's order.

    A pattern is a family, a column (by its name here or in the user's table), or a glob, in any letter case.
    A glob takes no withheld column.
    """
    frame, roles = cohort.frame, column_roles(cohort.frame)
    spellings: dict[str, list[str]] = {}
    for written, columns in [*((column, [column]) for column in frame), *cohort.renamed.items()]:
        spellings.setdefault(written.casefold(), []).extend(c for c in columns if c in frame)
    open_to_globs = {*roles.measures, *(c for columns in roles.families.values() for c in columns)}
    open_to_globs |= {"age", "education", "icv"} & set(roles.covariates)
    if "sex" in roles.covariates and frame["sex"].nunique() == 2:
        open_to_globs.add("sex")
    chosen: set[str] = set()
    for pattern in patterns:
        key = pattern.casefold()
        globbed = [c for name, cs in spellings.items() if fnmatchcase(name, key) for c in cs]
        found = [pattern] if pattern in frame else roles.families.get(key) or spellings.get(key)
        found = found or [column for column in globbed if column in open_to_globs]
        if not found:
            remedy = f"Name these one by one: {listing(dict.fromkeys(globbed))}"
            remedy = remedy if globbed else f"The table has {listing(frame.columns[2:], 20)}"
            raise InputError("--features", f"no feature matches {pattern!r}", remedy)
        chosen.update(found)
    if "diagnosis" in chosen:
        raise InputError("--features", "the label cannot be a feature", "Leave it out")
    return [column for column in frame if column in chosen]


def feature_matrix(frame: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Rows by columns as floats, NaN where missing. Text with two levels, such as sex, becomes 0 and 1."""
    if absent := [column for column in columns if column not in frame]:
        raise InputError("the tables", f"these columns are missing: {listing(absent)}", "Add them")
    matrix = np.empty((len(frame), len(columns)))
    for index, name in enumerate(columns):
        column = frame[name]
        matrix[:, index] = column if pd.api.types.is_numeric_dtype(column) else _coded(frame, name)
        if (infinite := np.flatnonzero(np.isinf(matrix[:, index]))).size:
            raise _bad_cell(frame, name, infinite[0], "is infinite")
    return matrix


def _coded(frame: pd.DataFrame, name: str) -> list[float]:
    cells = [None if pd.isna(cell) else str(cell) for cell in frame[name]]
    levels = sorted({cell for cell in cells if cell is not None})
    mark = "," if values.decimal_marks(levels) == {","} else "."
    codes = {level: values.parse_number(level, mark) for level in levels}
    if set(levels) <= {"F", "M"}:  # the same coding when a table to predict holds only one of them
        codes = {"F": 0.0, "M": 1.0}
    elif len(levels) == 2 and set(codes.values()) == {None}:
        codes = {levels[0]: 0.0, levels[1]: 1.0}
    numbers = [np.nan if cell is None else codes[cell] for cell in cells]
    if None in numbers:
        raise _bad_cell(frame, name, numbers.index(None), "is text, not a number")
    return [number for number in numbers if number is not None]


def _bad_cell(frame: pd.DataFrame, name: str, row: int, cause: str) -> InputError:
    cell, person = frame[name].iloc[row], frame["participant_id"].iloc[row]
    remedy = "Correct it, write n/a, or leave the column out of --features"
    return InputError(f"column {name!r}", f"'{cell}' for {person} {cause}", remedy)
