"""What readers see in place of column names."""

from adwf.learn.recipe import CLASSIFIERS
from adwf.measures import FAMILIES, QUALITY
from adwf.phrases import joined

_SETS = {"csf_apoe": "CSF and APOE", "combined": "Combined", "baseline": "Baseline"}
METRICS = {"balanced_accuracy": "Balanced accuracy", "auc": "AUC"}
VARIABLES = {name: figure.label for name, figure in QUALITY.items()} | {
    "n": "People",
    "age": "Age",
    "sex": "Sex",
    "education": "Education",
    "mmse": "MMSE",
    "cdr": "CDR",
    "cdr_sb": "CDR sum of boxes",
    "apoe_e4_carrier": "APOE ε4 carrier",
    "freesurfer_version": "FreeSurfer version",
}
DISTORTION = {"reverse": "reversed phase encoding", "fieldmap": "field map", "none": "none"}
SIDES = {"lh": "left", "rh": "right"}


def feature_set(name: str) -> str:
    return FAMILIES[name].label if name in FAMILIES else _SETS.get(name, name)


def classifier(*keys: str) -> str:
    """A user's own estimator goes by its class."""
    return joined(CLASSIFIERS[key].label if key in CLASSIFIERS else key for key in keys)


def variable(name: str) -> str:
    return VARIABLES.get(name) or name.replace("_", " ").capitalize()


def region(name: str) -> str:
    side, _, rest = name.partition("_")
    return (f"{SIDES[side]} {rest}" if side in SIDES else name).replace("_", " ")
