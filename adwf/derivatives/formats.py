"""The format version of each kind of stored file, and the migrations that bring older files up to date.

A file is migrated in memory whenever it is read, and never rewritten for that.
"""

import re
from collections.abc import Callable
from typing import Any

from adwf.errors import InputError
from adwf.files import StrPath

Content = dict[str, Any]

# Format 1 called adwf's own engine `dipy`. Its fingerprints keep that word, so that no scan is redone for it.
FINGERPRINTED_ENGINES = {"adwf": "dipy", "dipy": "dipy itself", "fsl": "fsl"}


class NewerFormat(InputError):
    """A later release wrote the file."""


def _engine_2(name: str) -> str:
    return "adwf" if name == "dipy" else name


def _scan_2(scan: Content) -> None:
    """Also takes the name of FSL's program out of the note that alone held it."""
    scan["Settings"]["engine"] = _engine_2(scan["Settings"]["engine"])
    if program := re.search(r"corrected with (eddy\w*) \(FSL", " ".join(scan["Notes"])):
        scan["MotionCorrection"] = program[1]


def _features_2(features: Content) -> None:
    """Format 1 declared no measures, so its columns are guessed at like a foreign table's."""
    if diffusion := features["Provenance"].get("Diffusion"):
        diffusion["engine"] = _engine_2(diffusion["engine"])
    features["Measures"] = {}


def _model_2(model: Content) -> None:
    if engines := model["measured_by"].get("diffusion engine"):
        engines[:] = map(_engine_2, engines)


# The first migration leads from format 1 to format 2, and so on.
_MIGRATIONS: dict[str, list[Callable[[Content], None]]] = {
    "dataset": [],
    "scan": [_scan_2],
    "anatomy": [],
    "status": [],
    "subject": [],
    "features": [_features_2],
    "study": [],
    "run": [],
    "permutations": [],
    "model": [_model_2],
}


def format_version(kind: str) -> int:
    return 1 + len(_MIGRATIONS[kind])


def migrate(kind: str, version: object, content: Content, source: StrPath) -> Content:
    """`content`, which has the format `version`, in today's format."""
    if not isinstance(version, int) or version < 1:
        raise InputError(source, f"its format version is {version!r}", "Restore the file as adwf wrote it")
    if version > format_version(kind):
        cause = f"a newer adwf wrote it, in format version {version}"
        raise NewerFormat(source, cause, "Upgrade adwf")
    for step in _MIGRATIONS[kind][version - 1 :]:
        step(content)
    return content
