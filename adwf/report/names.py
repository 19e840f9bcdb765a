"""What readers see in place of column names."""

import re

from adwf.anatomy.regions import DESIKAN_REGIONS
from adwf.learn.recipe import CLASSIFIERS
from adwf.measures import FAMILIES, QUALITY
from adwf.phrases import joined

_SETS = {"csf_apoe": "CSF and APOE", "combined": "Combined", "baseline": "Baseline"}
VARIABLES = {name: figure.label for name, figure in QUALITY.items()} | {
    "n": "People",
    "age": "Age",
    "sex": "Sex",
    "education": "Education",
    "mmse": "MMSE",
    "cdr": "CDR",
    "cdr_sb": "CDR sum of boxes",
    "apoe_e4_carrier": "APOE ε4 carrier",
    "apoe_e4_count": "APOE ε4 alleles",
    "freesurfer_version": "FreeSurfer version",
}
MAP_KEY = (
    "FA is fractional anisotropy. MD, AxD and RD are the mean, axial and radial diffusivity. LDHs and LDHk "
    "are local diffusion homogeneity, which says how alike neighbouring voxels are, by Spearman's and by "
    "Kendall's measure."
)
DISTORTION = {"reverse": "reversed phase encoding", "fieldmap": "field map", "none": "none"}
SIDES = {"lh": "left", "rh": "right"}
SEXES = {"F": "Women", "M": "Men"}

_SIDED = re.compile(r"(?P<before>[lr]h|[Ll]eft|[Rr]ight)[-_.](?P<rest>.+)|(?P<start>.+)_(?P<after>[LR])")
_CORTEX_WORDS = re.compile(
    "(caudal|rostral|anterior|posterior|middle|inferior|superior|lateral|medial|isthmus|transverse|pars|pole)"
)
_ASIDE = re.compile(r"_\((\w+_){2}[^)]*\)")  # the JHU atlas's remarks, of three words or more
_PLAIN_WORDS = {
    "bankssts": "superior temporal sulcus",
    "molecular_layer_HP": "molecular layer",
    "GC-ML-DG": "dentate gyrus",
    "hippocampal-fissure": "hippocampal fissure",
    "Inf-Lat-Vent": "inferior lateral ventricle",
    "WM-hypointensities": "white-matter hypointensities",
    "Lateral-Ventricle": "lateral ventricle",
    "Accumbens-area": "nucleus accumbens",
    "VentralDC": "ventral diencephalon",
    "Cerebellum-Cortex": "cerebellar cortex",
    "Cerebellum-White-Matter": "cerebellar white matter",
    "3rd-Ventricle": "third ventricle",
    "4th-Ventricle": "fourth ventricle",
    "Brain-Stem": "brain stem",
    "CC_Anterior": "corpus callosum, anterior",
    "CC_Mid_Anterior": "corpus callosum, middle anterior",
    "CC_Central": "corpus callosum, central",
    "CC_Mid_Posterior": "corpus callosum, middle posterior",
    "CC_Posterior": "corpus callosum, posterior",
    "lhCortexVol": "left cortex",
    "rhCortexVol": "right cortex",
    "CortexVol": "whole cortex",
    "lhCerebralWhiteMatterVol": "left cerebral white matter",
    "rhCerebralWhiteMatterVol": "right cerebral white matter",
    "CerebralWhiteMatterVol": "all cerebral white matter",
    "SubCortGrayVol": "subcortical grey matter",
    "TotalGrayVol": "all grey matter",
    "BrainSegVolNotVent": "brain without ventricles",
    "nWBV": "Normalised whole-brain volume",
    "ASF": "Atlas scaling factor",
}
_MARKERS = {
    "abeta42": "Aβ42",
    "abeta40": "Aβ40",
    "abeta42_40": "Aβ42/40",
    "tau": "total tau",
    "ptau": "p-tau",
    "ptau181": "p-tau181",
    "ptau217": "p-tau217",
    "ptau231": "p-tau231",
    "ptau217_abeta42": "p-tau217/Aβ42",
    "nfl": "NfL",
    "gfap": "GFAP",
    "e4_count": "ε4 alleles",
    "e4_carrier": "ε4 carrier",
}


def feature_set(name: str) -> str:
    return FAMILIES[name].label if name in FAMILIES else _SETS.get(name, name)


def classifier(*keys: str) -> str:
    """A user's own estimator goes by its class."""
    return joined(CLASSIFIERS[key].label if key in CLASSIFIERS else key for key in keys)


def classifier_phrase(key: str) -> str:
    return CLASSIFIERS[key].phrase if key in CLASSIFIERS else key


def variable(name: str) -> str:
    family, _, rest = name.partition("_")
    if family in ("csf", "plasma"):
        return f"{FAMILIES[family].label} {region(rest)}"
    return VARIABLES.get(name) or name.replace("_", " ").capitalize()


def within_sentence(label: str) -> str:
    """An abbreviation, such as MMSE or NfL, keeps its capitals."""
    return label[0].lower() + label[1:] if re.match(r"[A-Z][a-z]{2}", label) else label


def covariate(name: str) -> str:
    return "head size (volumes only)" if name == "icv" else within_sentence(variable(name))


def region(name: str) -> str:
    """In words: `lh_rostralmiddlefrontal` is the left rostral middle frontal."""
    if name in _MARKERS or name in FAMILIES:
        return _MARKERS.get(name) or FAMILIES[name].label
    match = _SIDED.fullmatch(name)
    side = match and (match["before"] or match["after"])
    bare = match["rest"] or match["start"] if match else name
    if bare in DESIKAN_REGIONS:
        bare = _PLAIN_WORDS.get(bare) or " ".join(filter(None, _CORTEX_WORDS.split(bare)))
    words = _PLAIN_WORDS.get(bare) or re.sub(r"_|(?<=[a-z])\.(?=[a-z])", " ", _ASIDE.sub("", bare))
    if not side:
        return words
    return f"{'left' if side[0] in 'lL' else 'right'} {within_sentence(words)}"
