"""The format version of each kind of stored file, and the migrations that bring older files up to date.

A file is migrated in memory whenever it is read, and never rewritten for that.
"""

import math
import re
from collections.abc import Callable
from typing import Any

from adwf.errors import InputError
from adwf.files import StrPath

Content = dict[str, Any]


class NewerFormat(InputError):
    """A later release wrote the file."""


def _engine_2(name: str) -> str:
    """Format 1 called adwf's own engine `dipy`."""
    return "adwf" if name == "dipy" else name


def _scan_2(scan: Content) -> None:
    """Also takes the name of FSL's program out of the note that alone held it."""
    scan["Settings"]["engine"] = _engine_2(scan["Settings"]["engine"])
    if program := re.search(r"corrected with (eddy\w*) \(FSL", " ".join(scan["Notes"])):
        scan["MotionCorrection"] = program[1]


def _scan_3(scan: Content) -> None:
    """Until then only the registration could fail, and free water was never fitted."""
    scan["Failure"] = "the registration to the template failed" * (
        scan["Quality"].get("registration_ok") is False
    )
    scan["Settings"]["free_water"] = False


def _anatomy_2(anatomy: Content) -> None:
    """Format 1 was FreeSurfer's alone, and kept only the hippocampus of its volumes."""
    anatomy["BeforeVolumes"] = True


def _features_2(features: Content) -> None:
    """Format 1 declared no measures, so its columns are guessed at like a foreign table's."""
    if diffusion := features["Provenance"].get("Diffusion"):
        diffusion["engine"] = _engine_2(diffusion["engine"])
    features["Measures"] = {}


def _model_2(model: Content) -> None:
    if engines := model["measured_by"].get("diffusion engine"):
        engines[:] = map(_engine_2, engines)


def _model_3(model: Content) -> None:
    """Earlier models relied on the order of a JSON object's keys, and stored no ranges.

    A feature's range is taken as four standard deviations about its mean, and that of age or head size as
    half of its mean.
    """
    if list(model) == sorted(model) and len(model["features"]) > 1:
        raise ValueError("another program saved it with sorted keys, which lost the order of its features")
    preparation, ranges = model["preparation"], {}
    for (column, family), mean, gain in zip(
        model["features"].items(), preparation["fill"], preparation["gain"], strict=True
    ):
        deviation = 1 / gain if gain else 0
        positive = family not in ("apoe", "other") and mean > 1.5 * deviation
        ranges[column] = [
            max(mean - 4 * deviation, mean / 5 if positive else -math.inf),
            mean + 4 * deviation,
        ]
    for column, mean in zip(model["covariates"], preparation["covariate_means"], strict=True):
        if column in ("age", "icv") and mean > 5:  # not if it was centred
            ranges[column] = [mean / 2, 1.5 * mean]
    model.update(
        order=list(model["features"]),
        ranges=ranges,
        training_people=[],
        categories={},
        where=[],
        calibration=None,
    )


def _model_4(model: Content) -> None:
    """Until then every model told groups apart, and none held a norm."""
    model.update(outcome="groups", risk=None, controls=None, regions={}, simulated=False)


def _study_2(study: Content) -> None:
    """Format 1 had other defaults: the SVM, and the families of its day without other measurements."""
    study.setdefault("classifiers", ["svm"])
    study.setdefault(
        "used_features", ["fa", "md", "ad", "rd", "ldhs", "ldhk", "thickness", "subfield", "csf", "apoe"]
    )


# The first migration leads from format 1 to format 2, and so on.
_MIGRATIONS: dict[str, list[Callable[[Content], None]]] = {
    "dataset": [],
    "scan": [_scan_2, _scan_3],
    "anatomy": [_anatomy_2],
    "status": [],
    "subject": [],
    "features": [_features_2],
    "study": [_study_2],
    "run": [],
    "permutations": [],
    "model": [_model_2, _model_3, _model_4],
}


def format_version(kind: str) -> int:
    return 1 + len(_MIGRATIONS[kind])


def migrate(kind: str, version: object, content: Content, source: StrPath) -> Content:
    """`content`, which has the format `version`, in today's format."""
    if not isinstance(version, int) or version < 1:
        raise InputError(
            source,
            f"its format version is {version!r}, which is not valid",
            "Restore the file as adwf wrote it",
        )
    if version > format_version(kind):
        cause = f"a newer adwf wrote it, in format version {version}, which this release cannot read"
        raise NewerFormat(source, cause, "Upgrade adwf")
    for step in _MIGRATIONS[kind][version - 1 :]:
        step(content)
    return content
