"""What is particular to ADNI's tables, and to Clinica's copies of them."""

import re
from dataclasses import replace

import numpy as np

from adwf.cohort.cells import Cells
from adwf.cohort.identifiers import is_adni
from adwf.cohort.names import identifier_columns, plain
from adwf.cohort.reader import Table

MISSING_CODES = ("-4", "-1", "-4.0", "-1.0")
ELECSYS, ALZBIO3 = "Elecsys", "AlzBio3"

_DIAGNOSIS_CODES = {"1": "CN", "2": "MCI", "3": "AD"}
_CHANGE_CODES = dict.fromkeys("179", "CN") | dict.fromkeys("248", "MCI") | dict.fromkeys("356", "AD")
_ALZBIO3_BATCH = re.compile(r"upennbiomk[2-8]?|median|.*(alzbio|luminex).*", re.IGNORECASE)
_ALZBIO3_COLUMNS = {"abeta142", "ptau181p", "abetaraw"}


def is_adni_table(cells: Cells) -> bool:
    """Whether the table has ADNI's keys, or people named as ADNI names them."""
    for column in identifier_columns(cells.header):
        index = cells.header.index(column)
        if plain(column) == "rid" or any(is_adni(row[index]) for row in cells.rows[:5]):
            return True
    return False


def is_merged_table(header: list[str]) -> bool:
    """ADNIMERGE, which repeats the age at baseline on every row and rounds the laboratories' results."""
    names = set(map(plain, header))
    return "AGE" in map(str.upper, header) and bool(names & {"dxbl", "yearsbl", "ptgender", "dx", "apoe4"})


def decode_diagnosis(column: str, cell: str) -> str:
    """DXSUM's codes, and the `MCI to Dementia` of older ADNIMERGE files."""
    codes = {"diagnosis": _DIAGNOSIS_CODES, "dxcurren": _DIAGNOSIS_CODES, "dxchange": _CHANGE_CODES}
    return codes.get(plain(column), {}).get(cell, cell.split(" to ")[-1])


def one_assay(cells: Cells) -> tuple[Cells, str, list[str]]:
    """The rows of a CSF table that share a scale, their assay, and notes on the rows left out."""
    names = [plain(name) for name in cells.header]
    batch = next((i for i, name in enumerate(names) if name in ("assay", "batch")), None)
    if batch is None:
        return cells, ALZBIO3 if _ALZBIO3_COLUMNS & set(names) else ELECSYS, []
    batches = [row[batch] for row in cells.rows]
    older = np.array([_ALZBIO3_BATCH.fullmatch(name) is not None for name in batches], dtype=bool)
    medians = np.array([name.casefold() == "median" for name in batches], dtype=bool)
    if older.all() or _ALZBIO3_COLUMNS & set(names):
        # The master table gives each sample once a batch, and once more as the median over batches.
        kept, assay, why = medians if medians.any() else older | True, ALZBIO3, "repeat a MEDIAN row"
    else:
        kept, assay, why = ~older, ELECSYS, f"are of the {ALZBIO3} assay, which is on another scale"
    rows = np.flatnonzero(kept)
    notes = [] if kept.all() else [f"{cells.source}: {(~kept).sum()} rows {why} and were not used."]
    chosen = replace(cells, rows=[cells.rows[i] for i in rows], places=[cells.places[i] for i in rows])
    return chosen, assay, notes


def years_since_baseline(table: Table) -> np.ndarray | None:
    column = next((name for name in table.columns if plain(name) == "yearsbl"), None)
    return table.numbers(column) if column else None


def rosters(table: Table) -> dict[str, str]:
    """The PTID of each RID, where the table gives both."""
    columns = {plain(name): name for name in table.columns}
    if not {"rid", "ptid"} <= columns.keys():
        return {}
    pairs = zip(table.text(columns["rid"]), table.text(columns["ptid"]), strict=True)
    return {number: name for number, name in pairs if number and name}
