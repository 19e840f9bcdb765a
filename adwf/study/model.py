"""A classifier fitted on everyone, saved as JSON: loading one runs no code."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, TypeAdapter

from adwf.cohort import MODALITY_OF
from adwf.errors import InputError
from adwf.files import StrPath, read_json, write_text
from adwf.learn.arrays import Indices
from adwf.learn.decisions import Decision
from adwf.learn.preparation import Preparation
from adwf.study.settings import refuse_newer

_METHOD_KEYS = {
    "thickness": ("freesurfer_version", "cortical_atlas"),
    "subfield": ("freesurfer_version", "subfield_atlas"),
    "csf": ("csf_assay",),
}


@dataclass(frozen=True)
class Model:
    """`preparation` takes all of `features`; `decision` takes the `selected` ones of what it returns."""

    format_version: Literal[1]
    adwf_version: str
    positive: str
    reference: str
    feature_set: str
    classifier: str
    parameters: dict[str, float]
    label: str
    columns: dict[str, str]
    visits: Literal["first", "all"]
    features: dict[str, str]  # each column, in order, and its family
    levels: dict[str, list[str]]  # of the text columns, whose codes are their places here
    measured_by: dict[str, list[str]]
    covariates: list[str]
    batch: str | None
    preparation: Preparation
    selected: Indices
    decision: Annotated[Decision, Field(discriminator="kind")]
    training_digests: list[str]

    def score(
        self, features: np.ndarray, covariates: np.ndarray, batch: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A score per row, and which rows were harmonised."""
        prepared, harmonised = self.preparation.apply(features, covariates, batch)
        return self.decision.score(prepared[:, self.selected]), harmonised


_FORMAT = TypeAdapter(Model)


def row_digests(features: np.ndarray) -> list[str]:
    """Short marks by which training rows can be recognised in a table that is said to be new."""
    rows = np.nan_to_num(features).astype("<f4")
    return [hashlib.sha256(row.tobytes()).hexdigest()[:10] for row in rows]


def measurement_methods(provenance: dict[str, Any], families: Iterable[str]) -> dict[str, list[str]]:
    """How these families were measured, as far as is known. Different methods share their column names."""
    methods: dict[str, list[str]] = {}
    for family in dict.fromkeys(families):
        if MODALITY_OF.get(family) == "dwi":
            methods |= {f"diffusion {key}": [value] for key, value in provenance.get("Diffusion", {}).items()}
        for key in _METHOD_KEYS.get(family, ()):
            if found := provenance.get(key):
                methods[key] = [found] if isinstance(found, str) else sorted(found)
    return methods


def save_model(model: Model, path: StrPath) -> Path:
    return write_text(path, _FORMAT.dump_json(model).decode() + "\n")


def load_model(path: StrPath) -> Model:
    try:
        content = read_json(path)
        refuse_newer(path, content["format_version"])
        model = _FORMAT.validate_python(content)
        # Scoring one row proves that the arrays fit together.
        batch = model.preparation.batch_effects
        row = np.zeros((1, len(model.features))), np.zeros((1, len(model.covariates)))
        model.score(*row, None if batch is None else batch.batches[-1:])
    except InputError:
        raise
    except (ValueError, TypeError, LookupError):
        remedy = "Give a file from the models folder of a group run, unchanged"
        raise InputError(path, "it is not an adwf model, or it is damaged", remedy) from None
    return model
