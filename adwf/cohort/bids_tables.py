"""The clinical tables that a BIDS dataset carries."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from pathlib import Path

from adwf.derivatives.participant import VisitName
from adwf.errors import InputError, gathered
from adwf.tables import values
from adwf.tables.cells import Cells, read_cells, stack_cells
from adwf.tables.headings import identifier_columns


def phenotype_files(bids_dir: Path) -> list[Path]:
    found = sorted((bids_dir / "phenotype").glob("[!.~]*"))
    return [path for path in found if path.suffix.lower() in (".tsv", ".csv", ".xlsx")]


def read_sessions(bids_dir: Path, people: Iterable[str], problems: list[InputError]) -> Cells | None:
    """Everyone's sessions.tsv as one table."""
    tables = []
    for person in people:
        for name in (f"{person}_sessions.tsv", "sessions.tsv"):
            if (path := bids_dir / person / name).exists():
                with gathered(problems):
                    tables.append(_with_person(read_cells(path), person))
    return stack_cells(str(bids_dir / "sub-*" / "sub-*_sessions.tsv"), tables) if tables else None


def _with_person(table: Cells, person: str) -> Cells:
    """The folder names the person, whatever the file says."""
    kept = [i for i, name in enumerate(table.header) if not identifier_columns([name])]
    header = ["participant_id", *(table.header[i] for i in kept)]
    return replace(table, header=header, rows=[[person, *(row[i] for i in kept)] for row in table.rows])


def scan_date(bids_dir: Path, visit: VisitName) -> date | None:
    """The day of a visit's first scan, if its scans.tsv gives one."""
    names = [name for name in visit if name]
    path = bids_dir.joinpath(*names, "_".join([*names, "scans.tsv"]))
    if not path.exists():
        return None
    try:
        table = read_cells(path)
        times = [row[table.header.index("acq_time")] for row in table.rows]
        # BIDS asks that dates shifted for anonymity lie before 1925. Those match no clinical table.
        return min(day for day in values.parse_dates(times) if day and day.year > 1925)
    except ValueError:
        return None
