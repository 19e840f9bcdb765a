"""Writing outputs whole or not at all, and reading adwf's own tables back."""

from __future__ import annotations  # so that inspect.signature works without the deferred imports

import csv
import io
import json
import math
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from adwf.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | os.PathLike[str]
Row = dict[str, str]

PARTIAL_PREFIX = ".partial-"
MISSING = "n/a"
_TRUTH = {"true": True, "True": True, "false": False, "False": False}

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


def json_text(content: Any) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def write_json(target: StrPath, content: Any) -> Path:
    return write_text(target, json_text(content))


def read_json(source: StrPath) -> Any:
    return json.loads(Path(source).read_bytes())


def require_content(path: Path) -> None:
    """Refuse a file that is listed but cannot be read."""
    if not path.exists():
        raise InputError(
            path,
            "it is a link to a file that does not exist",
            "Download the file, for example with `datalad get`",
        )
    if not path.is_file() or not os.access(path, os.R_OK):
        raise InputError(path, "it is not a file that you can read", "Check its permissions")


def file_stamp(path: StrPath) -> tuple[Path, int]:
    """A cache key that changes with the file."""
    return Path(path).resolve(), Path(path).stat().st_mtime_ns


def guard_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_START.match(cell) else cell


def unguard_text(cell: Any) -> Any:
    """Undo `guard_text`."""
    guarded = isinstance(cell, str) and cell.startswith("'") and _FORMULA_START.match(cell)
    return cell[1:] if guarded else cell


def write_tsv(target: StrPath, table: pd.DataFrame, float_format: str = "%.10g") -> Path:
    """Write a table as a BIDS-style TSV file, which appears whole or not at all.

    Missing values become ``n/a``. Text that a spreadsheet would run as a formula gets a leading apostrophe,
    which `read_tsv` removes again.

    Parameters
    ----------
    target : str or path-like
        The file to write. Missing folders are created.
    table : pandas.DataFrame
        The table. Its index is not written.
    float_format : str, default="%.10g"
        How floating-point numbers are written.

    Returns
    -------
    pathlib.Path
        The file that was written.
    """
    return write_text(target, tsv_text(table, float_format))


def tsv_text(table: pd.DataFrame, float_format: str = "%.10g") -> str:
    """A BIDS-style table in which text stays text."""
    # The csv module, because pandas spends most of a large table's time on a call for each number.
    text, columns = io.StringIO(), (_texts(cells, float_format) for _, cells in table.items())
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([map(guard_text, table.columns), *zip(*columns, strict=True)])
    return text.getvalue()


def _texts(cells: pd.Series, float_format: str) -> list[Any]:
    if cells.dtype.kind == "f":
        return [
            float_format % value if value == value else MISSING for value in cells.to_numpy(float).tolist()
        ]
    return list(map(guard_text, cells.astype(object).where(cells.notna(), MISSING)))


def _read_cells(source: StrPath) -> list[list[str]]:
    # The csv module, because pandas would spend ten times as long on each of thousands of small files.
    with Path(source).open(encoding="utf-8", newline="") as lines:
        return [
            ["" if cell == MISSING else unguard_text(cell) if "'" in cell else cell for cell in cells]
            for cells in csv.reader(lines, delimiter="\t")
        ]


def read_rows(source: StrPath, only: Iterable[str] | None = None) -> list[Row]:
    """A table that `write_tsv` wrote, as text, so that the label 01 stays. A missing value is empty."""
    header, *rows = _read_cells(source)
    kept = {name: header.index(name) for name in only or header if name in header}
    return [{name: cells[index] for name, index in kept.items()} for cells in rows]


def number(cell: str | float | None) -> float:
    return math.nan if cell is None or cell == "" else float(cell)


def read_tsv(source: StrPath) -> pd.DataFrame:
    """Read a table that adwf wrote. For any other table, use `adwf.cohort.read_table`.

    Parameters
    ----------
    source : str or path-like
        A file written by `write_tsv`.

    Returns
    -------
    pandas.DataFrame
        Columns of numbers or truth values are converted, and ``n/a`` becomes a missing value.
        ``participant_id`` and ``session_id`` always stay text.
    """
    import pandas as pd

    header, *rows = _read_cells(source)
    table = pd.DataFrame([[cell or None for cell in cells] for cells in rows], columns=header)
    for name in table.columns.difference(["participant_id", "session_id"]):
        with suppress(ValueError):
            table[name] = pd.to_numeric(table[name])
        if (cells := set(table[name].dropna())) and cells <= _TRUTH.keys():
            table[name] = table[name].map(_TRUTH)
    return table
