"""What is particular to ADNI's tables, and to Clinica's copies of them."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from adwf.cohort.identifiers import is_adni
from adwf.tables.cells import Cells
from adwf.tables.headings import CSF_COLUMNS, find_columns, identifier_columns, plain
from adwf.tables.reader import TypedTable

MISSING_CODES = ("-4", "-1", "-4.0", "-1.0")
ELECSYS, ALZBIO3 = "Elecsys", "AlzBio3"

_DIAGNOSIS_CODES = {"1": "CN", "2": "MCI", "3": "AD"}
_CHANGE_CODES = dict.fromkeys("179", "CN") | dict.fromkeys("248", "MCI") | dict.fromkeys("356", "AD")
_ALZBIO3_BATCH = re.compile(r"upennbiomk[2-8]?|median|.*(alzbio|luminex).*", re.IGNORECASE)
_ALZBIO3_FILE = re.compile(r"alzbio|upennbiomk(_master|[2-8](?!\d))", re.IGNORECASE)
_ALZBIO3_COLUMNS = {"abeta142", "ptau181p", "abetaraw"}


def is_adni_table(cells: Cells) -> bool:
    """Whether the table has ADNI's keys, or people named as ADNI names them."""
    for column in identifier_columns(cells.header):
        index = cells.header.index(column)
        if plain(column) == "rid" or any(is_adni(row[index]) for row in cells.rows[:5]):
            return True
    return False


def is_download(header: list[str]) -> bool:
    """Whether the table is keyed as ADNI delivers it, unlike Clinica's or a feature table."""
    names = set(map(plain, header))
    return bool(names & {"rid", "ptid"}) and "participantid" not in names


def is_merged_table(header: list[str]) -> bool:
    """ADNIMERGE, which repeats the age at baseline on every row and rounds the laboratories' results."""
    names = set(map(plain, header))
    return "AGE" in map(str.upper, header) and bool(names & {"dxbl", "yearsbl", "ptgender", "dx", "apoe4"})


def decode_diagnoses(column: str, cells: set[str]) -> dict[str, str]:
    """DXSUM's codes, and the `MCI to Dementia` of older ADNIMERGE files."""
    by_column = {"diagnosis": _DIAGNOSIS_CODES, "dxcurren": _DIAGNOSIS_CODES, "dxchange": _CHANGE_CODES}
    codes = by_column.get(plain(column), {})
    if "0" in cells:  # not ADNI's coding, but somebody's own
        codes = {}
    return {cell: codes.get(cell, cell.split(" to ")[-1]) for cell in cells}


def one_assay(cells: Cells, from_adni: bool) -> tuple[Cells, str | None, list[str]]:
    """The table with only those CSF results that share a scale, their assay, and notes on the others."""
    found = find_columns(cells.header)
    results = {cells.header.index(column) for name in CSF_COLUMNS for column in found.get(name, [])}
    names = [plain(name) for name in cells.header]
    batch = next(
        (i for i, name in enumerate(names) if name == "assay" or (from_adni and name == "batch")), None
    )
    if not results or (batch is None and not from_adni):
        return cells, None, []
    batches = [row[batch] if batch is not None else "" for row in cells.rows]
    older = [_ALZBIO3_BATCH.fullmatch(name) is not None for name in batches]
    if all(older) or _ALZBIO3_COLUMNS & set(names) or _ALZBIO3_FILE.search(Path(cells.source).name):
        # The master table gives each sample once a batch, and once more as the median over batches.
        medians = [name.casefold() == "median" for name in batches]
        kept = _without(cells, [any(medians) and not median for median in medians], results)
        return kept, ALZBIO3, []
    note = f"{cells.source}: results of the {ALZBIO3} assay ({sum(older)}) are on another scale and not used."
    return _without(cells, older, results), ELECSYS if from_adni else None, [note] * any(older)


def _without(cells: Cells, unwanted: list[bool], results: set[int]) -> Cells:
    """Blank the unwanted rows' results, and drop those rows where another is there for the visit."""
    found = find_columns(cells.header)
    key_names = [
        *identifier_columns(cells.header)[:1],
        *(found.get("session_id") or found.get("visit_date", []))[:1],
    ]
    keys = [
        tuple(row[cells.header.index(name)] for name in key_names) or i for i, row in enumerate(cells.rows)
    ]
    taken = {key for key, drop in zip(keys, unwanted, strict=True) if not drop}
    rows, places = [], []
    for row, place, key, drop in zip(cells.rows, cells.places, keys, unwanted, strict=True):
        if not drop or key not in taken:
            rows.append(["" if drop and index in results else cell for index, cell in enumerate(row)])
            places.append(place)
            taken.add(key)
    return replace(cells, rows=rows, places=places)


def years_since_baseline(table: TypedTable) -> np.ndarray | None:
    column = next((name for name in table.columns if plain(name) == "yearsbl"), None)
    return table.numbers(column) if column else None


def rosters(table: TypedTable) -> dict[str, str]:
    """The PTID of each RID, where the table gives both."""
    columns = {plain(name): name for name in table.columns}
    if not {"rid", "ptid"} <= columns.keys():
        return {}
    pairs = zip(table.text(columns["rid"]), table.text(columns["ptid"]), strict=True)
    return {number: name for number, name in pairs if number and name}
