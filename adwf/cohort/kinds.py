"""Telling measurements from bookkeeping, by a column's name and by its values."""

import re
from functools import lru_cache

import numpy as np

from adwf.tables import headings

IDENTIFIER = "an identifier"
DIAGNOSTIC = "a coding of the diagnosis"
TIME = "a date or a time"
FLAG, CODE = "a flag, with two values", "a code or a count, with few values"

# Matched against whole words, or runs of words, of a name: `ADAS13_bl` is "adas 13 bl".
_BY_NAME = {
    "a score that defines the diagnosis": (
        r"mmse\w*|mms(core)?|cdr\w*|cd ?(global|memory|orient|judge|commun|home|care)"
        r"|adas\w*|moca\w*|faq\w*|mini mental|worldscore|nacc(mmse|moca)"
        r"|ldel\w*|limm\w*|log ?i?(cal)? ?mem\w*|memunits|ravlt\w*|av(lt|tot|del)\w*|m?pacc\w*|ecog\w*"
        r"|totscore|total 13"
    ),
    DIAGNOSTIC: (
        r"dx\w*|diag\w*|group|grp|class|label|target|outcome|status|convert(ers?|ed)?|conversion|progress\w*"
        r"|dementia|demented|impaired|[el]?mci|is (ad|cn|patient|control|case)|onset|severity|stage"
        r"|ptaddx|pt(ad|cog)beg|naccudsd|normcog|^(ad|cn|y|case|control|patient)$"
    ),
    TIME: (
        r"(exam|scan|vis|visit|user|run|draw|acq|up|apt|test)?dates?|aptestdt|(time)?stamp"
        r"|(pt)?dob(yy|mm)?|birth\w*|(?<!per )(?<!pack )(years?|months?|weeks?|days?)|duration|delay|since"
        r"|interval|^age|^(m|time)$|time (to|in|from|on)|follow ?up\w*|fu|censor\w*|naccfdys"
    ),
    IDENTIFIER: (
        r"id|uid|rid|vid|ptid|\w*uid|siteid|viscode|unnamed|^(index|row|no|nr|x|visit|session|run|phase|fold)$"
        r"|colprot|origprot|batch|(bar|post|zip)?code|serial"
    ),
}
_PATTERNS = {why: re.compile(rf"\b(?:{pattern})\b") for why, pattern in _BY_NAME.items()}
_COUNTER = re.compile(r"\b(n|no|nr|num|number)\b")
_MOST_CODES, _LARGEST_COUNT = 12, 30
_TIES_EXPECTED = 6  # a measurement then has none in 1 of 400 columns at most


def words(column: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", column)).casefold()


@lru_cache(maxsize=4096)
def why_named_out(column: str) -> str | None:
    """What the column is, if its name says that it is no measurement."""
    if headings.identifier_columns([column]):
        return IDENTIFIER
    spellings = {words(column), " ".join(re.findall(r"[a-z]+|\d+", column.casefold()))}
    return next((why for why, pattern in _PATTERNS.items() if any(map(pattern.search, spellings))), None)


def flag_or_code(values: np.ndarray) -> str | None:
    """A measurement takes many values.

    A handful of rows cannot show that, and get the benefit of the doubt.
    """
    if values.dtype == object:
        return None
    known = values[np.isfinite(values)]
    distinct = np.unique(known)
    if len(known) < 5 or len(distinct) < 2:
        return None
    if len(distinct) == 2:
        return FLAG
    if (distinct % 0.5).any():
        return CODE if len(distinct) <= 5 and len(known) >= 10 * len(distinct) else None
    few = len(distinct) <= _MOST_CODES and (
        2 * len(distinct) <= len(known) or np.ptp(distinct) <= _MOST_CODES
    )
    return CODE if few or (0 <= distinct[0] <= 1 and distinct[-1] <= _LARGEST_COUNT) else None


def why_no_measurement(column: str, values: np.ndarray, person: np.ndarray, group: np.ndarray) -> str | None:
    """What the values show the column to be instead.

    `person` and `group` number the rows, with -1 for none.
    """
    known = np.isfinite(values)
    values, person, group = values[known], person[known], group[known]
    if len(values) >= 5 and not np.ptp(values):
        return "the same in every row"
    whole = not (values % 1).any()
    if _follows_diagnosis(values[group >= 0], group[group >= 0], whole):
        return DIAGNOSTIC
    if why := flag_or_code(values):
        return why
    if not whole:
        return None
    if _COUNTER.search(words(column)):
        return "a count or a number of the records"
    if any(low <= values.min() and values.max() <= high for low, high in ((1900, 2100), (1.9e7, 2.1e7))):
        return TIME
    per_person = np.unique(np.column_stack([person, values]), axis=0)[:, 1]
    return IDENTIFIER if _is_serial(per_person) else None


def _is_serial(numbers: np.ndarray) -> bool:
    """Whole numbers that rise down the table, or that never tie although a measurement so dense would."""
    steps = np.diff(numbers)
    if len(numbers) >= 10 and (steps >= 0).all() and (steps > 0).mean() > 0.2:
        return True
    ordered, reach = np.sort(numbers), 10
    close_pairs = (np.searchsorted(ordered, ordered + reach, "right") - np.arange(1, len(ordered) + 1)).sum()
    return bool(np.diff(ordered).all() and close_pairs / (2 * reach) >= _TIES_EXPECTED)


def _follows_diagnosis(values: np.ndarray, group: np.ndarray, whole: bool) -> bool:
    """Whether a group shares one value that most others lack, or has whole numbers that no other reaches."""
    for member in (group == number for number in np.unique(group)):
        own, others = np.sort(values[member]), values[~member]
        if min(len(own), len(others)) < 3:
            continue
        shared = (own == own[len(own) // 2]).mean() >= 0.9 and (others == own[len(own) // 2]).mean() <= 0.5
        if shared and (len(own) >= 8 or not np.ptp(others)):
            return True
        apart = own[0] > others.max() or own[-1] < others.min()
        if whole and apart and min(len(own), len(others)) >= 15:
            return True
    return False
