"""Markers in CSF and blood: which substance a column holds, from which fluid, and in which unit."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adwf.cohort.source import Source
from adwf.measures import FAMILIES, Measure
from adwf.tables.headings import plain
from adwf.tables.reader import TypedTable
from adwf.tables.units import split_unit

OTHER_ASSAY = "another assay of a marker that is used already"

_AMYLOID = "(?:abeta|ab|amyloidbeta)1?"
_SUBSTANCES = {
    "abeta42": f"{_AMYLOID}42|abeta",
    "abeta40": f"{_AMYLOID}40",
    "abeta42_40": f"{_AMYLOID}42(?:{_AMYLOID})?40(?:ratio)?",
    "tau": "(?:t|total)?tau",
    "ptau": "p(?:hospho)?tau|ptau181p",
    "ptau181": "p(?:hospho)?t(?:au)?181",
    "ptau217": "p(?:hospho)?t(?:au)?217",
    "ptau231": "p(?:hospho)?t(?:au)?231",
    "ptau217_abeta42": f"pt(?:au)?217{_AMYLOID}42(?:ratio)?",
    "nfl": "nfl|neurofilamentlight",
    "gfap": "gfap",
}
_FLUID = "csf|plasma|serum|blood"
_NAME = re.compile(
    f"(?:adni)?(?P<before>{_FLUID})?(?:{'|'.join(f'(?P<{n}>{p})' for n, p in _SUBSTANCES.items())})"
    f"(?P<after>{_FLUID})?(?:pgml)?"
)
# ADNI ends the names of its plasma markers with the maker of the assay.
_MAKERS = {"f": "Fujirebio", "q": "Quanterix", "c2n": "C2N"}
_FLUID_COLUMNS = ("fluid", "matrix", "sampletype", "specimen", "specimentype", "biofluid")


class Marker(NamedTuple):
    """What a column's name says. `fluid` and `assay` may be empty."""

    substance: str
    fluid: str
    assay: str


def find_markers(header: Iterable[str]) -> dict[str, Marker]:
    found = {}
    for column in header:
        name, unit = split_unit(column)
        stem, _, ending = name.rpartition("_")
        maker = _MAKERS.get(ending.casefold(), "")
        match = _NAME.fullmatch(plain(stem if maker else name))
        if match and (unit is None or unit.quantity == "concentration"):
            substance = next(filter(match.group, _SUBSTANCES))
            found[column] = Marker(
                substance, match["before"] or match["after"] or "plasma" * bool(maker), maker
            )
    return found


def unstated_fluids(source: str, found: Mapping[str, Marker], from_adni: bool) -> dict[str, str]:
    """The fluid of each column whose name gives none, as far as the table shows it; else an empty text.

    The file's name may say. Failing that, amyloid and tau under their classic names are CSF. p-tau181 is
    measured in blood as often, so it needs total tau beside it, and so does amyloid beside p-tau181 or 217.
    """
    unstated = {column: marker.substance for column, marker in found.items() if not marker.fluid}
    in_name = set(re.findall(_FLUID, Path(source).name.casefold()))
    if len(in_name) == 1 and not in_name & {marker.fluid for marker in found.values()}:
        return dict.fromkeys(unstated, in_name.pop())
    if from_adni and unstated and {plain(column) for column in unstated} <= {"ab40", "ab42"}:
        return dict.fromkeys(unstated, "plasma")  # its CSF tables write ABETA
    classic = {"abeta42", "abeta40", "tau", "ptau"}
    if any(marker.substance == "tau" and marker.fluid in ("", "csf") for marker in found.values()):
        classic.add("ptau181")
    elif {"ptau181", "ptau217", "ptau231"} & set(unstated.values()) and "ptau" not in unstated.values():
        classic.clear()
    return {column: "csf" * (substance in classic) for column, substance in unstated.items()}


def read_markers(
    source: Source, table: TypedTable, found: Mapping[str, Marker], assays: Mapping[str, str]
) -> None:
    """Add the markers whose fluid is known, in pg/mL. `assays` has the table's assay for each fluid."""
    by_row = _fluid_of_rows(table)
    guessed = unstated_fluids(source.name, found, source.from_adni)
    # Of two columns for one marker, one that states its fluid comes first, then the fuller.
    for column in sorted(found, key=lambda c: (not found[c].fluid, -np.isfinite(table.parsed(c)[0]).sum())):
        substance, stated, assay = found[column]
        fluids = by_row if by_row and not stated else {stated or guessed[column]: np.array(True)}
        for fluid, rows in fluids.items():
            if not fluid:
                source.remark(
                    column,
                    "adwf cannot tell whether it was measured in CSF or in blood, so rename it to "
                    f"csf_{substance} or plasma_{substance}",
                )
                continue
            region = "ptau" if (fluid, substance) == ("csf", "ptau181") else substance
            name = f"{fluid}_{region}"
            if name in source.values and not assay:
                continue
            what = Measure(FAMILIES[fluid], region) if fluid in FAMILIES else name
            if name in source.values:
                what = name = set_aside_name(name, assay)
                source.withheld[name] = OTHER_ASSAY
            remark = (
                "" if stated or by_row else f"assumed to be measured in {'CSF' if fluid == 'csf' else fluid}"
            )
            source.add(what, [column], np.where(rows, table.numbers(column), np.nan), remark)
            source.convert(name, unit.factor if (unit := table.unit(column)) else 1.0, "pg/mL")
            if name in source.measures:
                source.assays[name] = assay or assays.get(fluid, "")
    order = {names[0]: table.cells.header.index(column) for column, names in source.renamed.items()}
    for name in sorted(source.assays, key=lambda name: order.get(name, 0)):
        source.values[name] = source.values.pop(name)  # back in the table's order


def set_aside_name(column: str, assay: str) -> str:
    return f"{plain(assay)}_{column.removeprefix('csf_')}"


def _fluid_of_rows(table: TypedTable) -> dict[str, np.ndarray]:
    """The rows of each fluid, in a table with a column that names it."""
    column = next((name for name in table.columns if plain(name) in _FLUID_COLUMNS), None)
    cells = np.array([cell.casefold() for cell in table.columns[column]] if column else [], str)
    rows = {fluid: np.char.find(cells, fluid) >= 0 for fluid in _FLUID.split("|")}
    return {fluid: found for fluid, found in rows.items() if found.any()}
