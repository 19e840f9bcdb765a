"""What readers see in place of column names."""

from collections.abc import Iterable

from adwf.report.rows import joined

CLASSIFIERS = {
    "svm": "Linear SVM",
    "lr": "Logistic regression",
    "rbf": "RBF SVM",
    "knn": "k-nearest neighbours",
    "nb": "Naive Bayes",
}
FEATURE_SETS = {
    "fa": "FA",
    "md": "MD",
    "ad": "AxD",  # beside a diagnosis of AD, the usual short form would mislead
    "rd": "RD",
    "ldhs": "LDHs",
    "ldhk": "LDHk",
    "thickness": "Thickness",
    "subfield": "Subfields",
    "csf": "CSF",
    "apoe": "APOE",
    "csf_apoe": "CSF and APOE",
    "combined": "Combined",
    "baseline": "Baseline",
}
QUALITY = {
    "mean_motion_mm": "Motion between volumes, mean (mm)",
    "max_motion_mm": "Motion between volumes, largest (mm)",
    "dropout_percent": "Dropout (% of slices)",
    "snr": "Signal to noise",
    "registration_fit": "Registration fit (r)",
    "coverage": "Atlas covered (share)",
}
VARIABLES = QUALITY | {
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
    return FEATURE_SETS.get(name, name)


def classifiers(keys: Iterable[str]) -> str:
    return joined(CLASSIFIERS[key] for key in keys)


def variable(name: str) -> str:
    return VARIABLES.get(name) or name.replace("_", " ").capitalize()


def region(name: str) -> str:
    side, _, rest = name.partition("_")
    return (f"{SIDES[side]} {rest}" if side in SIDES else name).replace("_", " ")
