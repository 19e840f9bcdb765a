"""The names of FreeSurfer's regions, and the one rule that merges subfield heads and bodies."""

import re
from collections.abc import Iterable
from functools import lru_cache

HEMISPHERES = ("lh", "rh")

DESIKAN = "Desikan-Killiany"
DKT = "DKT"

DESIKAN_REGIONS = (
    "bankssts", "caudalanteriorcingulate", "caudalmiddlefrontal", "cuneus", "entorhinal", "fusiform",
    "inferiorparietal", "inferiortemporal", "isthmuscingulate", "lateraloccipital", "lateralorbitofrontal",
    "lingual", "medialorbitofrontal", "middletemporal", "parahippocampal", "paracentral", "parsopercularis",
    "parsorbitalis", "parstriangularis", "pericalcarine", "postcentral", "posteriorcingulate", "precentral",
    "precuneus", "rostralanteriorcingulate", "rostralmiddlefrontal", "superiorfrontal", "superiorparietal",
    "superiortemporal", "supramarginal", "frontalpole", "temporalpole", "transversetemporal", "insula",
)  # fmt: skip
DKT_REGIONS = tuple(r for r in DESIKAN_REGIONS if r not in ("bankssts", "frontalpole", "temporalpole"))
CORTICAL_REGIONS = {DESIKAN: DESIKAN_REGIONS, DKT: DKT_REGIONS}

# FreeSurfer 7 and later split these into a head and a body.
SPLIT_SUBFIELDS = ("presubiculum", "subiculum", "CA1", "CA3", "CA4", "GC-ML-DG", "molecular_layer_HP")
FISSURE = "hippocampal-fissure"
SUBFIELDS = (*SPLIT_SUBFIELDS, "parasubiculum", "HATA", "fimbria", FISSURE, "Hippocampal_tail")
WHOLE_HIPPOCAMPUS = "Whole_hippocampus"
SUBFIELD_VOLUMES = (*SUBFIELDS, WHOLE_HIPPOCAMPUS)

_COLOUR_TABLE_SPELLINGS = {"gc_dg": "gc_ml_dg", "hp_tail": "hippocampal_tail"}


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    # R and some spreadsheets turn the hyphens of a header into dots or underscores.
    plain = re.sub(r"[-. ]", "_", name.lower())
    return _COLOUR_TABLE_SPELLINGS.get(plain, plain)


def subfield_parts(names: Iterable[str]) -> dict[str, list[str]]:
    """For each of `SUBFIELD_VOLUMES` that `names` can give, the names to add up."""
    written = {_plain(name): name for name in names}
    parts = {}
    for subfield in SUBFIELD_VOLUMES:
        whole = _plain(subfield)
        for needed in ([whole], [f"{whole}_head", f"{whole}_body"]):
            if all(name in written for name in needed):
                parts[subfield] = [written[name] for name in needed]
                break
    return parts


def subfield_atlas(names: Iterable[str]) -> str:
    """Which generation of the subfield atlas wrote these names."""
    return "FreeSurfer 7+" if "ca1_head" in map(_plain, names) else "FreeSurfer 6"
