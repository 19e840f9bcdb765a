"""The feature table and what was learned while making it."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from adwf.errors import InputError
from adwf.files import StrPath

FORMAT_VERSION = 1
EXCLUDED_COLUMNS = ["participant_id", "session_id", "modality", "reason"]


@dataclass(frozen=True)
class Cohort:
    """A row a visit in `frame`, by person and then in order of time. The label is always `diagnosis`.

    `excluded` says which visits (modality `all`) or which of their modalities were left out, and why.
    `quality` has a row a diffusion scan. `renamed` leads from each column as written to its columns here.
    """

    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    excluded: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=EXCLUDED_COLUMNS))
    quality: pd.DataFrame = field(default_factory=pd.DataFrame)
    provenance: dict[str, Any] = field(default_factory=dict)
    renamed: dict[str, list[str]] = field(default_factory=dict)


def refuse_newer_format(sidecar: StrPath, content: Any) -> None:
    version = content.get("FormatVersion") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        cause = f"it has format version {version}, and this adwf reads up to {FORMAT_VERSION}"
        raise InputError(sidecar, cause, "Upgrade adwf")
