"""One table under adwf's own column names, ready to be joined."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

import numpy as np

from adwf.cohort import adni, apoe
from adwf.cohort.group_tables import read_group_table
from adwf.cohort.identifiers import split_identifier, visit_key, visit_month
from adwf.cohort.labels import canonical_label
from adwf.cohort.roles import guess_measures
from adwf.errors import InputError
from adwf.measures import FAMILIES, Measure
from adwf.tables import headings, values
from adwf.tables.cells import Cells
from adwf.tables.reader import TypedTable

_SEXES = dict.fromkeys(["m", "male", "man"], "M") | dict.fromkeys(["f", "female", "woman", "w"], "F")
_YES = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass
class Source:
    """Rows with their people, visits and values.

    `identifiers` holds each column that may name the person, best first, and is empty if there is none.
    `values` are arrays of floats, or of strings and None. Columns in `fallback` yield to other tables.
    A `per_person` table, such as ADNI's APOERES, files lasting facts under visits that mean nothing.
    """

    name: str
    places: list[str]
    identifiers: dict[str, list[str]]
    sessions: list[str | None]
    dates: list[date | None]
    values: dict[str, np.ndarray]
    measures: dict[str, Measure] = field(default_factory=dict)
    renamed: dict[str, list[str]] = field(default_factory=dict)
    fallback: set[str] = field(default_factory=set)
    per_person: bool = False
    rosters: dict[str, str] = field(default_factory=dict)
    assay: str | None = None
    notes: list[str] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)

    @property
    def people(self) -> list[str]:
        return next(iter(self.identifiers.values()))


def read_source(
    cells: Cells, label: str, mapping: Mapping[str, str], declared: Mapping[str, Measure], dated: bool = True
) -> Source:
    """Recognise a table's columns. `mapping` is the user's own, canonical name to column, and comes first.

    `declared` are the measures that came with the table. This is the one place where others are guessed.
    """
    from_adni = adni.is_adni_table(cells)
    cells, assay, notes = adni.one_assay(cells, from_adni)
    table = TypedTable(cells, adni.MISSING_CODES if from_adni else ())
    found = _find(table, mapping, from_adni)
    if not dated:
        found.pop("visit_date", None)
    source = Source(
        cells.source, cells.places, {}, [], [], {}, assay=assay, notes=notes, problems=table.problems
    )
    _read_keys(source, table, found)
    _read_known(source, table, found, from_adni)
    _read_others(source, table, label, declared)
    for column, count in table.censored.items():
        notes.append(f"{cells.source}: out-of-range values of {column} ({count}) are taken at their limit.")
    return source


def _find(table: TypedTable, mapping: Mapping[str, str], from_adni: bool) -> dict[str, list[str]]:
    written = {name.casefold(): name for name in table.columns}
    mapped = {new: [written[old.casefold()]] for new, old in mapping.items() if old.casefold() in written}
    free = [name for name in table.columns if [name] not in mapped.values()]
    found = headings.find_columns(free)
    if "apoe" in found:  # `Genotype` may be of another gene, and `APOE` the protein's concentration
        found["apoe"] = [name for name in found["apoe"] if _holds_apoe(table, name)]
    if not {"apoe_allele1", "apoe_allele2"} <= found.keys() | mapped.keys():
        found["apoe_allele1"] = found["apoe_allele2"] = []
    if from_adni:  # SITEID is a key of ADNI's database, not the site's number
        found["site"] = [name for name in found.get("site", []) if headings.plain(name) != "siteid"]
    people = [name for name in headings.identifier_columns(free) if not _is_flag(table, name)]
    found["participant_id"] = people or _unnamed_identifier(table, found)
    return {name: columns for name, columns in (found | mapped).items() if columns}


def _is_flag(table: TypedTable, column: str) -> bool:
    """A column `case` or `patient` of yes and no is a label, not an identifier."""
    cells = table.columns[column]
    return len(cells) > 2 and {cell.casefold() for cell in cells} <= {
        *_YES,
        *values.MISSING,
        "case",
        "patient",
        "control",
    }


def _holds_apoe(table: TypedTable, column: str) -> bool:
    few_values = len(set(table.columns[column])) <= 12
    return apoe.looks_like_genotypes(table, column) or (few_values and "apoe" in headings.plain(column))


def _unnamed_identifier(table: TypedTable, found: Mapping[str, list[str]]) -> list[str]:
    """A first column of codes, most of them different, names the people whatever its heading."""
    first = table.cells.header[0]
    cells = table.columns[first]
    if any(first in columns for columns in found.values()) or len(set(cells)) < max(2, len(cells) / 8):
        return []
    codes = all(re.search(r"\d", cell) and values.parse_number(cell) is None for cell in cells)
    return [first] if codes and not values.decimal_marks(cells) else []


def _read_keys(source: Source, table: TypedTable, found: dict[str, list[str]]) -> None:
    count = len(source.places)
    source.sessions, source.dates = [None] * count, [None] * count
    candidates = found.pop("participant_id", [])
    for column in candidates:
        # ABIDE writes no_filename for the people who have no scan.
        cells = [None if cell == "no_filename" else cell for cell in table.text(column)]
        if None not in cells:
            split = [split_identifier(str(cell)) for cell in cells]
            if not source.identifiers:
                source.sessions = [session for _, session in split]
                source.renamed[column] = ["participant_id"]
            source.identifiers[column] = [person for person, _ in split]
    if candidates and not source.identifiers:
        row = next(i for i, cell in enumerate(table.text(candidates[0])) if cell in (None, "no_filename"))
        raise table.error(candidates[0], row, "names nobody", "Fill in the identifier, or delete the row")
    if columns := found.pop("session_id", None):
        codes = zip(*map(table.text, columns), source.sessions, strict=True)
        source.sessions = [own or _scheduled(others) or named for own, *others, named in codes]
        source.renamed[columns[0]] = ["session_id"]
    if columns := found.pop("visit_date", None):
        try:
            source.dates = values.parse_dates([cell or "" for cell in table.text(columns[0])])
            source.renamed[columns[0]] = ["visit_date"]
        except ValueError as error:
            cause, remedy = f"in column {columns[0]!r}, {error}", "Write dates as 2024-03-31"
            if not any(source.sessions) and source.identifiers and len(set(source.people)) < count:
                raise InputError(source.name, cause, remedy) from error
            source.notes.append(f"{source.name}: {cause}, so its dates are not used. {remedy}.")


def _scheduled(codes: list[str | None]) -> str | None:
    """Where VISCODE2 is empty, VISCODE serves if it counts in months too."""
    return next((code for code in codes if visit_month(visit_key(code)) is not None), None)


def _read_known(source: Source, table: TypedTable, found: dict[str, list[str]], from_adni: bool) -> None:
    markers = {f.column(name): Measure(f, name) for f in FAMILIES.values() for name in f.members}
    markers |= guess_measures(found)  # the user's mapping may name any region

    def keep(what: Measure | str, columns: list[str], read: np.ndarray) -> None:
        name = what if isinstance(what, str) else what.column
        source.values[name] = read
        if measure := markers.get(what) if isinstance(what, str) else what:
            source.measures[name] = measure
        for column in columns:
            source.renamed.setdefault(column, []).append(name)

    for what, (columns, read) in read_group_table(table).items():
        keep(what, columns, read)
    forms = {name: found.pop(name)[0] for name in apoe.APOE_INPUTS if name in found}
    for name, read in apoe.read_apoe(table, forms).items():
        keep(name, list(forms.values()), read)
    for name, columns in found.items():
        if name.startswith("diagnosis"):
            # ADNI's phases each fill a column of their own.
            columns = columns if from_adni else columns[:1]
            keep(name, columns, _diagnoses(table, columns, from_adni))
        elif name == "sex":
            keep(name, columns[:1], _sexes(table, columns[0]))
        elif name in headings.TEXT_COLUMNS + headings.METHOD_COLUMNS:
            keep(name, columns[:1], _categories(table, columns[0], name in headings.METHOD_COLUMNS))
        elif name in ("age", "education", "birth_year") and not _mostly_numbers(table, columns[0]):
            source.notes.append(f"{source.name}: {columns[0]} is not in numbers, and is not used as {name}.")
        elif name in headings.NUMBER_COLUMNS or name in markers:
            keep(name, columns[:1], table.numbers(columns[0]))
        else:
            keep(name, columns[:1], table.guess(columns[0]))
    if from_adni:
        _read_adni(source, table)


def _read_adni(source: Source, table: TypedTable) -> None:
    source.rosters = adni.rosters(table)
    if not adni.is_download(table.cells.header):
        return
    known = {name for name in source.values if name in headings.SPELLINGS}
    source.per_person = bool(known) and known <= set(headings.CONSTANT_COLUMNS)
    source.per_person &= all(each.family.name == "apoe" for each in guess_measures(table.columns).values())
    if "age" not in source.values or not adni.is_merged_table(table.cells.header):
        return
    source.fallback = {"age", *headings.CSF_COLUMNS}
    ages = {pair for pair in zip(source.people, source.values["age"], strict=True) if not np.isnan(pair[1])}
    if len(ages) == len(dict(ages)):  # one age a person: nobody has worked out the age at each visit
        source.values["age_baseline"] = source.values.pop("age")
        if (years := adni.years_since_baseline(table)) is not None:
            source.values["age"] = source.values["age_baseline"] + years


def _read_others(source: Source, table: TypedTable, label: str, declared: Mapping[str, Measure]) -> None:
    others = [column for column in table.columns if column not in source.renamed]
    measures = guess_measures(column for column in others if column not in declared) | dict(declared)
    for column in others:
        measure = None
        if column.casefold() == label.casefold() or column in source.identifiers:
            name, read = column, table.text(column)
        elif column in measures and _mostly_numbers(table, column):
            measure = measures[column]
            name, read = measure.column, table.numbers(column)
        else:
            name, read = column, table.guess(column)
        if name in source.values or name in headings.SPELLINGS or name == "participant_id":
            name = f"{name}_other"
        elif measure:
            source.measures[name] = measure
        source.values[name] = read
        source.renamed[column] = [name]


def _mostly_numbers(table: TypedTable, column: str) -> bool:
    read = table.guess(column)
    if read.dtype != object:
        return True
    cells = [cell for cell in read if cell is not None]
    return sum(values.parse_number(cell.replace(",", ".")) is not None for cell in cells) >= len(cells) / 2


def _diagnoses(table: TypedTable, columns: list[str], from_adni: bool) -> np.ndarray:
    labels = np.full(len(table.cells.rows), None, dtype=object)
    for column in reversed(columns):
        cells = table.text(column)
        written = {cell: canonical_label(cell) for cell in set(cells) - {None}}
        decoded = adni.decode_diagnoses(column, set(written.values())) if from_adni else {}
        for cell, label in written.items():
            labels[cells == cell] = canonical_label(decoded.get(label, label))
    return labels


def _categories(table: TypedTable, column: str, verbatim: bool) -> np.ndarray:
    """Text in which 002, 2 and 2.0 are one site."""
    cells = table.text(column)
    tidy = {cell: re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", cell) for cell in set(cells) - {None}}
    return cells if verbatim else np.array([tidy.get(cell) for cell in cells], dtype=object)


def _sexes(table: TypedTable, column: str) -> np.ndarray:
    """F and M where the table says which is which; other codes stay as they are."""
    codes, name = dict(_SEXES), headings.plain(column)
    if name in ("male", "female"):
        codes |= {code: "M" if yes == (name == "male") else "F" for code, yes in _YES.items()}
    elif name == "ptgender":
        codes |= {"1": "M", "2": "F"}
    cells = _categories(table, column, verbatim=False)
    return np.array([cell and codes.get(headings.plain(cell), cell) for cell in cells], dtype=object)
