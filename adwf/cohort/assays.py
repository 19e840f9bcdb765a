"""Keeping apart the results of different assays, which share a marker's name and not its scale."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from adwf.cohort.markers import OTHER_ASSAY, Marker, set_aside_name
from adwf.cohort.source import Source
from adwf.phrases import counted, joined, listing
from adwf.tables.cells import Cells
from adwf.tables.headings import find_columns, identifier_columns, plain

ELECSYS, ALZBIO3 = "Elecsys", "AlzBio3"

# As a file's name, an `assay` column or ADNI's BATCH gives them.
_ASSAYS = {
    ELECSYS: "elecsys|roche",
    ALZBIO3: r"alzbio|luminex|upennbiomk(_master|[2-8](?!\d)|$)|^median$",
    "mass spectrometry": "msms|2duplc|mass.?spec",
    "Innotest": "innotest",
    "Fujirebio": "fujirebio|lumipulse",
    "Quanterix": "quanterix|simoa",
    "Euroimmun": "euroimmun",
    "Meso Scale": "meso.?scale",
    "Saladax": "saladax",
}
_ALZBIO3_COLUMNS = {"abeta142", "ptau181p", "abetaraw"}
_NOT_ELECSYS_COLUMNS = {"abeta38", "abeta4240"}


def _assay_in(text: str) -> str:
    return next((name for name, pattern in _ASSAYS.items() if re.search(pattern, text, re.IGNORECASE)), "")


def table_name(source: str) -> str:
    """Without what ADNI's archive adds to the name of a download."""
    return re.sub(r"^All_Subjects_|_\d\d[A-Za-z]{3}\d{4}$", "", Path(source).stem)


def one_assay(
    cells: Cells, markers: Mapping[str, Marker], from_adni: bool
) -> tuple[Cells, dict[str, str], list[str]]:
    """The table with the results of one assay alone, its name for each fluid, and notes on the others."""
    if not markers:
        return cells, {}, []
    names = [plain(name) for name in cells.header]
    assay, notes = _assay_in(Path(cells.source).name), []
    if column := next((name for name in ("assay", *["batch"] * from_adni) if name in names), None):
        written = [row[names.index(column)] for row in cells.rows]
        known = {cell: _assay_in(cell) or (cell if column == "assay" else "") for cell in set(written)}
        counts = Counter(known[cell] for cell in written)
        kept = max(counts, key=lambda name: (name == ELECSYS, name != ALZBIO3, counts[name]), default="")
        # ADNI's master table gives each sample once a batch, and once more as the median over batches.
        medians = kept == ALZBIO3 and "median" in map(str.casefold, known)
        unwanted = [
            cell.casefold() != "median" if medians else known[cell] not in (kept, "") for cell in written
        ]
        cells, assay = (
            _without(cells, unwanted, {cells.header.index(name) for name in markers}),
            kept or assay,
        )
        notes = [
            f"{cells.source}: adwf ignored {counted(count, 'result')} of the {name} assay, because that "
            f"assay has a different scale from {kept}, which is used."
            for name, count in counts.items()
            if name not in (kept, "")
        ]
    if not from_adni:
        return cells, dict.fromkeys(("csf", "plasma"), assay), notes
    own = table_name(cells.source)
    usual = own if _NOT_ELECSYS_COLUMNS & set(names) else ELECSYS
    csf = ALZBIO3 if _ALZBIO3_COLUMNS & set(names) else assay or usual
    return cells, {"csf": csf, "plasma": assay or own}, notes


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


def keep_assays_apart(sources: Sequence[Source]) -> tuple[dict[str, str], list[str]]:
    """Give all but one assay columns of their own. Returns the provenance of those that stay, and notes.

    CSF markers all come from one assay, Elecsys if it is there. Each plasma marker comes from the assay that
    has most results. A table that names no assay goes with Elecsys, or with any assay of plasma.
    """
    offers: dict[str, list[tuple[Source, str]]] = {}
    for source in sources:
        for name in source.assays:
            offers.setdefault("csf" if name.startswith("csf_") else name, []).append((source, name))
    used: dict[str, list[str]] = {}
    moved: dict[tuple[str, str], list[str]] = {}
    for contest, offered in offers.items():
        results: Counter[str] = Counter()
        for source, name in offered:
            assay = source.assays[name] or ELECSYS * (contest == "csf")
            results[assay] += int(np.isfinite(source.values[name]).sum())
        kept = max(results, key=lambda a: (results[a] > 0, a == ELECSYS, a != "", results[a], a))
        for source, name in offered:
            assay = source.assays[name]
            if assay == kept:
                used.setdefault(f"{name.partition('_')[0]}_assay", []).append(assay)
            elif assay:
                source.rename(name, aside := set_aside_name(name, assay))
                del source.measures[name]
                source.withheld[aside] = OTHER_ASSAY
                moved.setdefault((source.name, assay), []).append(aside)
    notes = [
        f"{table}: its {assay} results are not pooled with those of the other tables, because the assays "
        f"have different scales. They are kept apart in {listing(columns)}."
        for (table, assay), columns in moved.items()
    ]
    return {key: joined(sorted(names)) for key, names in used.items() if all(names)}, notes
