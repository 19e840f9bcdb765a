"""What is particular to ADNI's tables, and to Clinica's copies of them."""

import numpy as np

from adwf.cohort import ucsf
from adwf.cohort.identifiers import is_adni
from adwf.cohort.source import Source
from adwf.tables import headings
from adwf.tables.cells import Cells
from adwf.tables.headings import identifier_columns, plain
from adwf.tables.reader import TypedTable

MISSING_CODES = ("-4", "-1", "-4.0", "-1.0")

_DIAGNOSIS_CODES = {"1": "CN", "2": "MCI", "3": "AD"}
_CHANGE_CODES = dict.fromkeys("179", "CN") | dict.fromkeys("248", "MCI") | dict.fromkeys("356", "AD")
# Any study may call its identifier `rid`. Beside it, one of these marks a table as ADNI's.
_OWN_COLUMNS = {"viscode", "viscode2", "colprot", "origprot", "updatestamp", "dxchange", "dxcurren", "dxbl"}
_OWN_COLUMNS |= {"ptgender", "ptdobyy", "pteducat", "apgen1", "mmscore", "cdglobal", "overallqc"}


def is_adni_table(cells: Cells) -> bool:
    """Whether the table has ADNI's keys, or people named as ADNI names them."""
    own_columns = not _OWN_COLUMNS.isdisjoint(map(plain, cells.header))
    for column in identifier_columns(cells.header):
        index = cells.header.index(column)
        if (plain(column) == "rid" and own_columns) or any(is_adni(row[index]) for row in cells.rows[:5]):
            return True
    return False


def decode_diagnoses(table: TypedTable, column: str, cells: set[str]) -> dict[str, str | None]:
    """DXSUM's codes, of which others than its groups' are None, and the `MCI to Dementia` of ADNIMERGE."""
    by_column = {"diagnosis": _DIAGNOSIS_CODES, "dxcurren": _DIAGNOSIS_CODES, "dxchange": _CHANGE_CODES}
    codes = by_column.get(plain(column))
    if "0" in cells or "participant_id" in table.columns:  # not ADNI's coding, but somebody's own
        codes = None
    return {cell: codes.get(cell) if codes and cell.isdecimal() else cell.split(" to ")[-1] for cell in cells}


def complete(source: Source, table: TypedTable) -> None:
    """Apply what is known of ADNI's tables to a source whose columns are read."""
    columns = {plain(name): name for name in table.columns}
    if {"rid", "ptid"} <= columns.keys():
        pairs = zip(table.text(columns["rid"]), table.text(columns["ptid"]), strict=True)
        source.rosters = {number: name for number, name in pairs if number and name}
    # Clinica copies ADNIMERGE, which rounds the laboratories' results and stops at their limits.
    copied = (names for column, names in source.renamed.items() if column.casefold().startswith("adni_"))
    source.fallback = {name for names in copied for name in names}
    if columns.keys() & {"rid", "ptid"} and "participantid" not in columns:
        _complete_download(source, table, columns)
    ucsf.drop_failed_scans(source, table)


def _complete_download(source: Source, table: TypedTable, columns: dict[str, str]) -> None:
    known = {name for name in source.values if name in headings.SPELLINGS or name in source.measures}
    source.per_person = bool(known) and known <= set(headings.CONSTANT_COLUMNS)
    others = [name for name in source.values if name not in known and name not in source.withheld]
    if "age" in source.values and columns.keys() & {"dxbl", "yearsbl", "ptgender", "dx", "apoe4"}:
        _complete_merged_table(source, table, columns)
        repeats = [name for name in others if name.endswith(("_bl", ".bl")) and name[:-3] in table.columns]
        source.withheld |= dict.fromkeys(repeats, "a copy of another column's value at baseline")
    elif known and "updatestamp" in columns and not ucsf.is_ucsf_table(table):
        source.withheld |= dict.fromkeys(
            others, "a further item of one of ADNI's forms, which adwf does not know"
        )


def _complete_merged_table(source: Source, table: TypedTable, columns: dict[str, str]) -> None:
    """ADNIMERGE repeats the age at baseline on every row, and rounds the laboratories' results."""
    source.fallback |= {"age", "icv", *source.assays}
    ages = {pair for pair in zip(source.people, source.values["age"], strict=True) if not np.isnan(pair[1])}
    if len(ages) == len(dict(ages)):  # one age a person: nobody has worked out the age at each visit
        source.values["age_baseline"] = source.values.pop("age")
        if "yearsbl" in columns:
            source.values["age"] = source.values["age_baseline"] + table.numbers(columns["yearsbl"])
