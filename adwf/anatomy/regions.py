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

# Of aseg.stats, as FreeSurfer 7 spells them. The rest is tiny, or means something else in FreeSurfer 8:
# CSF, BrainSegVol and SupraTentorialVol take in the fluid around the brain, and the choroid plexus is 0.
_PAIRED_STRUCTURES = (
    "Hippocampus", "Amygdala", "Lateral-Ventricle", "Inf-Lat-Vent", "Thalamus", "Caudate", "Putamen",
    "Pallidum", "Accumbens-area", "VentralDC", "Cerebellum-Cortex", "Cerebellum-White-Matter",
)  # fmt: skip
VOLUMES = (
    *(f"{side}-{name}" for name in _PAIRED_STRUCTURES for side in ("Left", "Right")),
    "3rd-Ventricle", "4th-Ventricle", "Brain-Stem", "WM-hypointensities",
    "CC_Anterior", "CC_Mid_Anterior", "CC_Central", "CC_Mid_Posterior", "CC_Posterior",
    "lhCortexVol", "rhCortexVol", "CortexVol",
    "lhCerebralWhiteMatterVol", "rhCerebralWhiteMatterVol", "CerebralWhiteMatterVol",
    "SubCortGrayVol", "TotalGrayVol", "BrainSegVolNotVent",
)  # fmt: skip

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


def volume_spellings(name: str) -> list[str]:
    """Today's name, then any that FreeSurfer 5 or 6 had for it."""
    earlier = name.replace("Thalamus", "Thalamus-Proper").replace("CerebralWhite", "CorticalWhite")
    return list(dict.fromkeys([name, earlier]))


def volume_names(names: Iterable[str], any_case: bool = False) -> dict[str, str]:
    """For each of `VOLUMES` that is among `names`, how it is written there."""

    def key(name: str) -> str:
        bare = re.sub(r"^X(?=\d)|[-._ ]", "", name)  # R puts an X before a leading digit
        return bare.lower() if any_case else bare

    written = {key(name): name for name in names}
    spellings = ((name, key(each)) for name in VOLUMES for each in volume_spellings(name))
    return {name: written[spelling] for name, spelling in spellings if spelling in written}
