"""APOE in its three forms, as the number of e4 alleles and carrier or not."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from adwf.tables import faulty, values
from adwf.tables.reader import TypedTable

APOE_INPUTS = ("apoe_allele1", "apoe_allele2", "apoe", "apoe_e4_count", "apoe_e4_carrier")

_ALLELE = r"(?:apoe)?\W*[eε]?([234])"
_CARRIER = dict.fromkeys(["1", "yes", "y", "true", "carrier", "positive", "pos", "+", "e4+"], 1.0)
_CARRIER |= dict.fromkeys(
    ["0", "no", "n", "false", "non-carrier", "noncarrier", "negative", "neg", "e4-"], 0.0
)
_MONTHS = {"feb": "2", "mar": "3", "apr": "4"}


def _is_unknown(cell: str) -> bool:
    number = values.parse_number(cell)
    return number is not None and (number != number or faulty.is_code(number))


def _allele(cell: str) -> float | None:
    match = re.fullmatch(_ALLELE, cell)
    return float(match[1] == "4") if match else None


def _genotype(cell: str) -> float | None:
    # A spreadsheet turns 3/4 into a date. Either order of day and month gives the same two alleles.
    cell = re.sub("|".join(_MONTHS), lambda month: _MONTHS[month[0]], cell)
    dated = r"(?:\d{4}-)?0?([234])[-/. ]+0?([234])(?:[-/.]\d{2,4})?(?: 00:00:00)?"
    match = re.fullmatch(rf"{_ALLELE}[\W_]*{_ALLELE}", cell) or re.fullmatch(dated, cell)
    return float(match.groups().count("4")) if match else None


def _count(cell: str) -> float | None:
    return float(cell) if cell in ("0", "1", "2") else None


_FORMS: dict[str, Callable[[str], float | None]] = {
    "allele": _allele,
    "genotype": _genotype,
    "count": _count,
    "carrier": _CARRIER.get,
}
_FORM_NAMES = {"count": "count of e4 alleles (0, 1 or 2)", "carrier": "carrier status, such as yes or no"}
_FORMS_OF = {
    "apoe_allele1": ["allele"],
    "apoe_allele2": ["allele"],
    "apoe": ["genotype", "count", "carrier"],
    "apoe_e4_count": ["count", "genotype", "carrier"],
    "apoe_e4_carrier": ["carrier", "count", "genotype"],
}


def _read(table: TypedTable, column: str, forms: list[str]) -> tuple[str, np.ndarray]:
    """The form that fits most cells, which then must fit all."""
    cells = [re.sub(r"^(\d+)[.,]0+$", r"\1", (cell or "").casefold()) for cell in table.text(column)]
    distinct = {cell for cell in set(cells) if not _is_unknown(cell)}
    readings = {form: {cell: _FORMS[form](cell) for cell in distinct} for form in forms}
    form = min(forms, key=lambda form: list(readings[form].values()).count(None))
    for row, cell in enumerate(cells):
        if readings[form].get(cell, np.nan) is None:
            remedy = "Give APOE as two allele columns, as a genotype such as 3/4, or as a count of e4 alleles"
            table.problems.append(
                table.error(column, row, f"is not an APOE {_FORM_NAMES.get(form, form)}", remedy)
            )
            break
    return form, np.array([readings[form].get(cell, np.nan) for cell in cells], dtype=float)


def looks_like_genotypes(table: TypedTable, column: str) -> bool:
    cells = [cell.casefold() for cell in table.text(column) if cell and not _is_unknown(cell)]
    return sum(_genotype(cell) is not None for cell in cells) > len(cells) / 2


def read_apoe(table: TypedTable, columns: Mapping[str, str]) -> dict[str, np.ndarray]:
    """The APOE features from `columns`, keyed by `APOE_INPUTS`. Forms given together must agree."""
    read = {name: _read(table, column, _FORMS_OF[name]) for name, column in columns.items()}
    counts = {columns[name]: found for name, (form, found) in read.items() if form in ("genotype", "count")}
    if "apoe_allele1" in read and "apoe_allele2" in read:
        counts[columns["apoe_allele1"]] = read["apoe_allele1"][1] + read["apoe_allele2"][1]
    carriers = {column: np.minimum(count, 1) for column, count in counts.items()}
    carriers |= {columns[name]: found for name, (form, found) in read.items() if form == "carrier"}
    # A column of zeros and ones beside a genotype may be a count or a carrier flag.
    flags = {column for column, count in counts.items() if not (count > 1).any()}
    counts = {column: count for column, count in counts.items() if column not in flags} or counts
    features = {"apoe_e4_count": counts, "apoe_e4_carrier": carriers}
    return {name: _agreed(table, forms) for name, forms in features.items() if forms}


def _agreed(table: TypedTable, forms: Mapping[str, np.ndarray]) -> np.ndarray:
    first, *others = forms
    agreed = forms[first]
    for column in others:
        if (clash := np.flatnonzero(np.abs(agreed - forms[column]) > 0)).size:
            cause = f"contradicts column {first!r}"
            table.problems.append(table.error(column, clash[0], cause, "Correct one of the two"))
        agreed = np.where(np.isnan(agreed), forms[column], agreed)
    return agreed
