"""Numbers, dates and missing values as people write them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import date, timedelta

import numpy as np
from dateutil import parser as date_parser

MISSING = frozenset(
    {"", "n/a", "na", "nan", "null", "#n/a", "<na>", "n.a.", ".", "-", "--", "?", "\u2013", "\u2014"}
)
# In a column of text these may be meant as they stand.
_NO_NUMBER = MISSING | {"none", "#div/0!", "#value!", "#num!", "#null!"}

_NOT_KNOWN = re.compile(
    r"unk(nown)?|missing( data)?|n/?\.?d\.?|tbd|pending|refused|un(determined|available|specified|classified)"
    r"|no (data|answer)|not (known|done|available|assessed|recorded|determined|applicable)",
    re.IGNORECASE,
)
_BAND = re.compile(r"(\d+)\s*(?:-|\u2013|to)\s*(\d+)")
_LIMIT = re.compile(r"(?:[<>]=?|[≤≥])\s*(.+)|(\d+)\+")
_GAPS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\{other}\d{{3}})+)(?:\{mark}\d*)?|\{mark}\d+)(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_NUMERIC_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
_ISO_DATE = re.compile(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)(?!\d)")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def says_unknown(cell: str) -> bool:
    """Whether a cell says in words that its value is not known."""
    return _NOT_KNOWN.fullmatch(cell.replace("_", " ")) is not None


def band_middle(cell: str) -> float | None:
    """72.5 for `70-75`."""
    band = _BAND.fullmatch(cell)
    return (int(band[1]) + int(band[2])) / 2 if band and int(band[1]) < int(band[2]) else None


def birth_year(cell: str) -> float | None:
    """From a year or any date. The middle of a year is a whole number, and only ISO dates add their month."""
    if not (year := re.search(r"(?<!\d)(1[89]|20)\d\d(?!\d)", cell)):
        return None
    month = re.fullmatch(r"\d{4}-(?!01-01)(\d\d)(?:-\d\d.*)?|(\d\d?)/\d{4}", cell)
    return int(year[0]) + ((int(month[1] or month[2]) - 6.5) / 12 if month else 0)


def _bare(cell: str) -> str:
    cell = unicodedata.normalize("NFKC", cell)
    limit = _LIMIT.fullmatch(cell)
    return _GAPS.sub("", (limit[1] or limit[2]) if limit else cell).replace("\u2212", "-")


def is_limit(cell: str) -> bool:
    """Whether a result is given as out of range, like `>1700`."""
    return _LIMIT.fullmatch(cell) is not None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove. `1,5` proves a comma; `1,500` proves nothing."""
    marks: set[str] = set()
    for cell in cells:
        if "," in cell or ("." in cell and "." not in marks):
            readings = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(_bare(cell))]
            marks.update(readings if len(readings) == 1 else ())
    return marks


def reads_two_ways(cell: str) -> bool:
    return _EITHER.fullmatch(_bare(cell)) is not None


def parse_number(cell: str, mark: str = ".") -> float | None:
    """A cell's number (its limit, if out of range), NaN if it is missing, or None if it is text."""
    if cell.lower() in _NO_NUMBER or (cell[0].isalpha() and says_unknown(cell)):
        return np.nan
    bare = _bare(cell)
    if _NUMBER[mark].fullmatch(bare):
        return float(bare.replace("," if mark == "." else ".", "").replace(",", "."))
    return float(bare) if bare.lower().lstrip("+-") in ("inf", "infinity") else None


def parse_plain_numbers(cells: Sequence[str]) -> np.ndarray | None:
    """The quick way for a column as programs write it; None if it needs `parse_number`."""
    if "_" in "".join(cells):  # Python would read 1_2 as twelve
        return None
    try:
        return np.array([np.nan if cell in ("", "n/a", "NA") else float(cell) for cell in cells])
    except ValueError:
        return None


def parse_dates(cells: Sequence[str]) -> list[date | None]:
    """Dates in one column. Raises ValueError for text that is no date, or if day and month may be swapped."""
    distinct = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    numeric = [match for cell in distinct if (match := _NUMERIC_DATE.match(cell))]
    day_first = any(int(match[1]) > 12 or match[2] == "." for match in numeric)
    month_first = any(int(match[3]) > 12 for match in numeric)
    if day_first and month_first:
        raise ValueError("some dates have the day first and others have the month first")
    doubtful = [match[0] for match in numeric if int(match[1]) != int(match[3])]
    if doubtful and not (day_first or month_first):
        raise ValueError(f"{doubtful[0]!r} may have the day or the month first")
    dates = {cell: _parse_date(cell, day_first) for cell in distinct}
    return [dates.get(cell) for cell in cells]


def _parse_date(cell: str, day_first: bool) -> date:
    try:
        if iso := _ISO_DATE.match(cell):
            return date(*map(int, iso.groups()))
        if re.fullmatch(r"[2-6]\d{4}(\.\d+)?", cell):  # a spreadsheet's count of days
            return date(1899, 12, 30) + timedelta(int(float(cell)))
        if len(re.findall(r"\d+|[A-Za-z]{3,}", cell)) < 3:
            raise ValueError("too few parts")
        return date_parser.parse(cell, dayfirst=day_first and not cell[:4].isdigit(), ignoretz=True).date()
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{cell!r} is not a date") from error
