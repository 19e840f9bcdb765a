"""When two spellings name the same person, or the same visit."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

ROW_PREFIX = "row-"  # of the names that adwf gives the people of a table without identifiers

_ADNI = re.compile(r"(?:sub-)?(?:adni_?)?(\d{3})_?s_?(\d{4,5})", re.IGNORECASE)
_WITH_SESSION = re.compile(r"(.+?)[_/](ses-[a-z0-9]+)(?:_.*)?|(\d{3}_S_\d{4,5})_(bl|sc|m\d+)", re.IGNORECASE)

# Two of these in one table are one visit; the first has the last word.
_BASELINE_CODES = ("bl", "baseline", "scmri", "sc", "screening")
# Tables of ADNI use these for contacts outside the schedule, often twice for a person.
_UNSCHEDULED = re.compile(r"f|nv|uns\d*")


def split_identifier(cell: str) -> tuple[str, str | None]:
    """The person and session in a cell such as `sub-01`, `sub-01_ses-2.long.sub-01` or `/data/fs/sub-01/`."""
    name = cell.split(".long.")[0].rstrip("/")
    if "/" in name and (name.startswith(("/", ".")) or "/sub-" in name):
        name = "/".join(name.split("/")[-2 if "/ses-" in name else -1 :])
    if match := _WITH_SESSION.fullmatch(name):
        return match[1] or match[3], match[2] or match[4]
    return re.sub(r"^(\d+)[.,]0+$", r"\1", name), None


def is_adni(identifier: str) -> bool:
    return _ADNI.fullmatch(identifier) is not None


def exact_key(identifier: str) -> str:
    """An identifier without `sub-`; ADNI's `002_S_0000` as Clinica spells it."""
    if match := _ADNI.fullmatch(identifier):
        return f"ADNI{match[1]}S{match[2]}"
    return re.sub(r"^sub-", "", identifier, flags=re.IGNORECASE)


@lru_cache(maxsize=65536)
def loose_key(identifier: str) -> str:
    """Also without letter case, punctuation and the leading zeros that spreadsheets drop."""
    runs = re.findall(r"\d+|[^\W\d_]+", exact_key(identifier).casefold())
    return " ".join(run.lstrip("0") or "0" for run in runs) or identifier


def roster_number(identifier: str) -> str | None:
    """ADNI's RID, which ends its PTID."""
    match = _ADNI.fullmatch(identifier)
    return str(int(match[2])) if match else None


def person_keys(tables: Sequence[Iterable[str]], rosters: Mapping[str, str]) -> dict[str, str]:
    """One key for all spellings of a person. `rosters` holds the PTID of each RID that a table pairs.

    Spellings that one table holds side by side, like `01` and `001`, are different people everywhere.
    """
    spellings: dict[str, str] = {}
    crowded = set()
    for identifiers in tables:
        seen: dict[str, str] = {}
        for identifier in set(identifiers):
            key = spellings.get(identifier) or spellings.setdefault(identifier, loose_key(identifier))
            exact = exact_key(identifier).casefold()
            if seen.setdefault(key, exact) != exact:
                crowded.add(key)
    keys = {s: f"={exact_key(s).casefold()}" if key in crowded else key for s, key in spellings.items()}
    owners: dict[str, set[str]] = {}
    for spelling, key in keys.items():
        if number := roster_number(spelling):
            owners.setdefault(number, set()).add(key)
    by_number = {number: found.pop() for number, found in owners.items() if len(found) == 1}
    by_number |= {loose_key(number): keys.get(ptid, loose_key(ptid)) for number, ptid in rosters.items()}
    return {spelling: by_number.get(key, key) for spelling, key in keys.items()}


def session_label(session: str) -> str:
    return re.sub(r"^ses-|\.$", "", unicodedata.normalize("NFKC", session).casefold())


def visit_key(session: str | None) -> str | None:
    """One key for `bl`, `sc`, `ses-M00` and `ses-M000`, and for `ses-01` and `1`."""
    if session is None or _UNSCHEDULED.fullmatch(label := session_label(session)):
        return None
    return "m 0" if label in _BASELINE_CODES else loose_key(re.sub(r"^(\d+)[.,]0+$", r"\1", label))


def visit_month(key: str | None) -> int | None:
    match = re.fullmatch(r"(?:m|month) (\d+)", key or "")
    return int(match[1]) if match else None


def baseline_rank(session: str | None) -> int:
    """Above 0 for the screening codes, whose rows only fill the gaps of the baseline's."""
    label = session_label(session or "")
    return max(_BASELINE_CODES.index(label) - 1, 0) if label in _BASELINE_CODES else 0


def natural_order(key: str | None) -> tuple[tuple[int, int, str], ...]:
    """Sorts names where nothing better is known: baseline and `pre` first, 2 before 10."""
    if key in (None, "m 0", "pre", "init", "test"):
        return ()
    return tuple((0, int(run), "") if run.isdecimal() else (1, 0, run) for run in str(key).split())
