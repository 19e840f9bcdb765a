"""Recognising the columns of one table. This is the one place where a column's meaning is guessed."""

import re
from collections.abc import Mapping

import numpy as np

from adwf.cohort import adni, apoe, assays, clinical, markers, screening, ucsf, volumes
from adwf.cohort.families import guess_measures
from adwf.cohort.group_tables import read_group_table, thickness_by_region
from adwf.cohort.identifiers import split_identifier, visit_key, visit_month
from adwf.cohort.kinds import flag_or_code
from adwf.cohort.source import Source
from adwf.errors import InputError
from adwf.measures import FAMILIES, Measure
from adwf.phrases import counted
from adwf.tables import headings, values
from adwf.tables.cells import Cells
from adwf.tables.reader import TypedTable


def read_source(
    cells: Cells, label: str, mapping: Mapping[str, str], declared: Mapping[str, Measure], dated: bool = True
) -> Source:
    """`mapping` is the user's own, canonical name to column, and comes first.

    `declared` are the measures that came with the table.
    """
    from_adni = adni.is_adni_table(cells)
    named = markers.find_markers(name for name in cells.header if name not in declared)
    cells, assay, notes = assays.one_assay(cells, named, from_adni)
    table = TypedTable(cells, adni.MISSING_CODES if from_adni else ())
    found = _find(table, mapping, from_adni)
    if not dated:
        found.pop("visit_date", None)
    source = Source(
        cells.source,
        cells.places,
        header=cells.header,
        from_adni=from_adni,
        notes=notes,
        problems=table.problems,
    )
    _read_keys(source, table, found)
    _read_known(source, table, found)
    markers.read_markers(source, table, {c: m for c, m in named.items() if c not in source.renamed}, assay)
    ucsf.read_measures(source, table)
    volumes.read_volumes(source, table, but={label, *declared})
    _read_others(source, table, label, declared)
    screening.reject_missing_codes(source)
    if from_adni:
        adni.complete(source, table)
    for column, count in table.censored.items():
        notes.append(
            f"{cells.source}: the column {column!r} gives a limit instead of an exact value in "
            f"{counted(count, 'cell')}. adwf uses the limit itself, so that '>100' would count as 100."
        )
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
    people = [name for name in headings.identifier_columns(free) if not _is_flag(table, name)]
    if from_adni:  # SITEID and ID are keys of ADNI's database
        found["site"] = [name for name in found.get("site", []) if headings.plain(name) != "siteid"]
        people = [name for name in people if headings.plain(name) != "id"] or people
    found["participant_id"] = people or _unnamed_identifier(table, found)
    return {name: columns for name, columns in (found | mapped).items() if columns}


def _is_flag(table: TypedTable, column: str) -> bool:
    """A column `case` or `patient` of yes and no is a label, not an identifier."""
    cells, answers = table.columns[column], {*clinical.YES, *values.MISSING, "case", "patient", "control"}
    return len(cells) > 2 and {cell.casefold() for cell in cells} <= answers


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
        raise table.error(
            candidates[0], row, "does not identify a person", "Fill in the identifier, or delete the row"
        )
    if columns := found.pop("session_id", None):
        codes = zip(*map(table.text, columns), source.sessions, strict=True)
        source.sessions = [own or _scheduled(others) or named for own, *others, named in codes]
        source.renamed[columns[0]] = ["session_id"]
    if columns := found.pop("visit_date", None):
        try:
            source.dates = values.parse_dates([cell or "" for cell in table.text(columns[0])])
            source.renamed[columns[0]] = ["visit_date"]
        except ValueError as error:
            cause, remedy = (
                f"in column {columns[0]!r}, {error}",
                "Write dates with the year first, as in 2024-03-31",
            )
            if not any(source.sessions) and source.identifiers and len(set(source.people)) < count:
                raise InputError(source.name, cause, remedy) from error
            source.notes.append(f"{source.name}: {cause}, so its dates are not used. {remedy}.")


def _scheduled(codes: list[str | None]) -> str | None:
    """Where VISCODE2 is empty, VISCODE serves if it counts in months too."""
    return next((code for code in codes if visit_month(visit_key(code)) is not None), None)


def _read_known(source: Source, table: TypedTable, found: dict[str, list[str]]) -> None:
    for what, (columns, read) in read_group_table(table).items():
        source.add(what, columns, read)
    forms = {name: found.pop(name)[0] for name in apoe.APOE_INPUTS if name in found}
    for name, read in apoe.read_apoe(table, forms).items():
        source.add(Measure(FAMILIES["apoe"], name.removeprefix("apoe_")), forms.values(), read)
    for name, columns in found.items():
        prefix, _, region = name.partition("_")
        if name in headings.SPELLINGS:
            clinical.read_column(source, table, name, columns)
        elif region and prefix in FAMILIES:  # the user's mapping may name any region
            source.add(Measure(FAMILIES[prefix], region), columns, table.numbers(columns[0]))
        else:
            source.add(name, columns, table.guess(columns[0]))


def _read_others(source: Source, table: TypedTable, label: str, declared: Mapping[str, Measure]) -> None:
    others = [column for column in table.columns if column not in source.renamed]
    texts = {c for c in others if c.casefold() == label.casefold() or c in source.identifiers}
    read = {column: table.text(column) if column in texts else table.guess(column) for column in others}
    numeric = [
        column
        for column in others
        if column not in texts and table.mostly_numbers(column) and not flag_or_code(read[column])
    ]
    measures = guess_measures([column for column in numeric if column not in declared], source.measures)
    as_written = thickness_by_region({column: read[column] for column in numeric})
    as_written |= {column: declared[column] for column in numeric if column in declared}
    for column in others:
        measure = as_written.get(column) or measures.get(column)
        name = measure.column if measure and column not in as_written else column
        if name in source.values or name in headings.SPELLINGS or name == "participant_id":
            name, measure = f"{name}_other", None
        numbers: np.ndarray = table.numbers(column) if measure else read[column]
        source.add(name, [column], numbers)
        if measure:
            source.measures[name] = measure
        if unit := table.unit(column):
            source.units[name] = unit.factor
