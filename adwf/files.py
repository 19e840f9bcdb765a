"""Writing outputs whole or not at all, and reading adwf's own tables back."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | PathLike[str]

PARTIAL_PREFIX = ".partial-"
MISSING = "n/a"

_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")


@contextmanager
def atomic_path(target: StrPath) -> Iterator[Path]:
    """Yield a hidden path with the target's ending; it becomes the target when the block succeeds."""
    target = Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{PARTIAL_PREFIX}{uuid.uuid4().hex[:12]}{''.join(target.suffixes[-2:])}")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_text(target: StrPath, text: str) -> Path:
    with atomic_path(target) as partial:
        partial.write_text(text, encoding="utf-8")
    return Path(target)


def write_json(target: StrPath, content: Any) -> Path:
    return write_text(target, json.dumps(content, indent=2, allow_nan=False) + "\n")


def read_json(source: StrPath) -> Any:
    return json.loads(Path(source).read_bytes())


def guard_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell


def unguard_text(cell: Any) -> Any:
    """Undo `guard_text`."""
    guarded = isinstance(cell, str) and cell.startswith("'") and _FORMULA_START.match(cell)
    return cell[1:] if guarded else cell


def _map_text(table: pd.DataFrame, change: Any) -> pd.DataFrame:
    table = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool", "datetime"]):
        table[column] = table[column].map(change)
    return table.rename(columns=change)


def write_tsv(target: StrPath, table: pd.DataFrame, float_format: str = "%.10g") -> Path:
    """Write a BIDS-style table in which text stays text."""
    text = _map_text(table, guard_text).to_csv(
        sep="\t", index=False, na_rep=MISSING, float_format=float_format, lineterminator="\n"
    )
    return write_text(target, text)


def read_tsv(source: StrPath) -> pd.DataFrame:
    """Read a table that `write_tsv` wrote. Users' tables go through `adwf.cohort.read_table`."""
    import pandas as pd

    identifiers = {"participant_id": str, "session_id": str}
    table = pd.read_csv(source, sep="\t", na_values=[MISSING], keep_default_na=False, dtype=identifiers)
    return _map_text(table, unguard_text)
