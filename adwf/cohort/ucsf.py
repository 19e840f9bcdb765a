"""The FreeSurfer tables that UCSF makes for ADNI, whose columns are codes such as `ST29SV`."""

import re
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from adwf.anatomy.regions import DESIKAN, DESIKAN_REGIONS
from adwf.cohort.source import Source
from adwf.measures import FAMILIES, Measure
from adwf.phrases import counted
from adwf.tables.headings import plain
from adwf.tables.reader import TypedTable

_CODE = re.compile(r"ST(\d+)(TA|TS|SA|CV|SV)", re.IGNORECASE)
_HEAD_SIZE = (10, "CV")
# The left side's numbers, for the regions in alphabetical order. The right side's are 59 higher.
_CORTEX_NUMBERS = [13, 14, 15, *range(23, 27), 31, 32, 34, 35, 36, 38, 39, 40, *range(43, 53)]
_CORTEX_NUMBERS += [*range(54, 61), 62]
_LEFT_CORTEX = dict(zip(_CORTEX_NUMBERS, sorted(set(DESIKAN_REGIONS) - {"insula"}), strict=True))
_TO_THE_RIGHT = 59
_CORTEX = {number: f"lh_{name}" for number, name in _LEFT_CORTEX.items()} | {
    129: "lh_insula",
    130: "rh_insula",
}
_CORTEX |= {number + _TO_THE_RIGHT: f"rh_{name}" for number, name in _LEFT_CORTEX.items()}
_PAIRED = {
    11: "Accumbens-area", 12: "Amygdala", 16: "Caudate", 17: "Cerebellum-Cortex",
    18: "Cerebellum-White-Matter", 21: "choroid-plexus", 29: "Hippocampus", 30: "Inf-Lat-Vent",
    37: "Lateral-Ventricle", 42: "Pallidum", 53: "Putamen", 61: "Thalamus", 65: "VentralDC", 66: "vessel",
}  # fmt: skip
_STRUCTURES = {
    1: "Brain-Stem", 2: "CC_Anterior", 3: "CC_Central", 4: "CC_Mid_Anterior", 5: "CC_Mid_Posterior",
    6: "CC_Posterior", 7: "CSF", 8: "5th-Ventricle", 9: "4th-Ventricle", 68: "non-WM-hypointensities",
    69: "Optic-Chiasm", 127: "3rd-Ventricle", 128: "WM-hypointensities", 147: "lhCortexVol",
    148: "rhCortexVol", 149: "CortexVol", 150: "lhCerebralWhiteMatterVol", 151: "rhCerebralWhiteMatterVol",
    152: "CerebralWhiteMatterVol", 153: "SubCortGrayVol", 154: "TotalGrayVol", 155: "SupraTentorialVol",
}  # fmt: skip
_STRUCTURES |= {number: f"Left-{name}" for number, name in _PAIRED.items()}
_STRUCTURES |= {number + _TO_THE_RIGHT: f"Right-{name}" for number, name in _PAIRED.items()}
_OTHER_CORTICAL = {"TS": "thicknessstd", "SA": "area", "CV": "volume"}  # as aparcstats2table names them
# What each regional rating vouches for, as parts of the columns' names. A failure costs the whole lobe.
_RATED = {
    "tempqc": ("temporal", "bankssts", "fusiform", "entorhinal", "parahippocampal"),
    "frontqc": ("frontal", "_pars", "precentral", "paracentral"),
    "parqc": ("parietal", "supramarginal", "postcentral", "precuneus", "paracentral"),
    "occqc": ("occipital", "lingual", "_cuneus", "pericalcarine"),
    "insulaqc": ("insula",),
    "bgqc": ("Caudate", "Putamen", "Pallidum", "Accumbens"),
    "cwmqc": ("CerebralWhiteMatter", "hypointensities"),
    "ventqc": ("Ventricle", "Inf-Lat-Vent"),
    "hippoqc": ("Hippocampus",),
    "lhipqc": ("Left-Hippocampus",),
    "rhipqc": ("Right-Hippocampus",),
}


def is_ucsf_table(table: TypedTable) -> bool:
    return any(map(_CODE.fullmatch, table.columns))


def read_measures(source: Source, table: TypedTable) -> None:
    """Add the columns whose code is known, under FreeSurfer's names. The others keep their codes."""
    if not source.from_adni:
        return
    for column in table.columns:
        code = _CODE.fullmatch(column)
        if code and column not in source.renamed and (what := _meaning(int(code[1]), code[2].upper())):
            source.add(what, [column], table.numbers(column))
    rows = len(source.places)
    if any(measure.family.name == "thickness" for measure in source.measures.values()):
        source.values.setdefault("cortical_atlas", np.full(rows, DESIKAN, dtype=object))
    if release := re.search(r"UCSFFS[XL]\d*", Path(source.name).name, re.IGNORECASE):
        source.values.setdefault("freesurfer_version", np.full(rows, release[0].upper(), dtype=object))


def _meaning(number: int, kind: str) -> Measure | str | None:
    if (number, kind) == _HEAD_SIZE:
        return "icv"
    if kind == "SV":
        return Measure(FAMILIES["volume"], _STRUCTURES[number]) if number in _STRUCTURES else None
    if number not in _CORTEX:
        return None
    region = _CORTEX[number]
    return Measure(FAMILIES["thickness"], region) if kind == "TA" else f"{region}_{_OTHER_CORTICAL[kind]}"


def drop_failed_scans(source: Source, table: TypedTable) -> None:
    """Follow UCSF's ratings of each scan and of its regions."""
    if not is_ucsf_table(table) or not source.identifiers:
        return
    written = {plain(name): cells for name, cells in table.columns.items()}
    unrated = [""] * len(source.places)
    ratings = {
        name: np.array(list(map(plain, written.get(name, unrated))), str) for name in (*_RATED, "overallqc")
    }
    overall = ratings.pop("overallqc")
    for column in (name for name in table.columns if plain(name) in (*_RATED, "overallqc")):
        source.remark(column, "the values that fail this rating are left out")
    coded = [names[0] for column, names in source.renamed.items() if _CODE.fullmatch(column)]
    coded = [name for name in coded if name != "icv" and source.values[name].dtype != object]
    failed, in_part = overall == "fail", np.zeros(len(overall), bool)
    for name in coded:
        unusable = (overall == "hippocampusonly") & ("Hippocampus" not in name)
        for rating, cells in ratings.items():
            unusable |= (cells == "fail") & any(part in name for part in _RATED[rating])
        source.values[name][unusable] = np.nan
        in_part |= unusable & ~failed
    if in_part.any():
        source.notes.append(
            f"{source.name}: in {counted(in_part.sum(), 'scan')}, some regions failed UCSF's quality check. "
            "The values of those regions are not used."
        )
    kept = ~failed
    if "imageuid" in written:
        filled = sum((np.isfinite(source.values[name]) for name in coded), np.zeros(len(kept)))
        _keep_one_scan(source, kept, written["imageuid"], filled + (overall == "pass") / 2)
    visits = list(zip(source.people, source.sessions, strict=True))
    lost = sorted(set(compress(visits, failed)) - set(compress(visits, kept)), key=str)
    source.failed = [(*visit, "its scan failed UCSF's quality check (OVERALLQC)") for visit in lost]
    source.keep_rows(kept)


def _keep_one_scan(source: Source, kept: np.ndarray, images: Sequence[str], merit: np.ndarray) -> None:
    """Of several scans of one day, as with and without acceleration, leave only the best among the `kept`."""
    best: dict[tuple, str] = {}
    rows = sorted(np.flatnonzero(kept).tolist(), key=lambda row: (-merit[row], images[row]))
    for row in rows:
        visit = source.people[row], source.sessions[row], source.dates[row]
        kept[row] = best.setdefault(visit, images[row]) == images[row]
    if spare := len(rows) - kept.sum():
        source.notes.append(
            f"{source.name}: where a person has several scans on one day, adwf uses only the best. That "
            f"leaves out {counted(spare, 'scan')}."
        )
