"""A study's models, fitted on everyone, to save."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from adwf import __version__
from adwf.cohort.matrix import feature_matrix
from adwf.derivatives.group import is_simulated
from adwf.derivatives.model import Model
from adwf.files import StrPath
from adwf.learn.calibration import Calibration
from adwf.learn.survival import Risk
from adwf.measures import FAMILIES
from adwf.study.covariates import FeatureSet
from adwf.study.design import Comparison, Design
from adwf.study.familiarity import person_digests, row_digests
from adwf.study.norms import Norms
from adwf.study.schedule import Findings


def load_model(path: StrPath) -> Model:
    """Load a model that a study saved. The file is JSON, and loading it runs no code.

    Parameters
    ----------
    path : str or path-like
        A file in the ``models`` folder of a study, from this release of adwf or an earlier one.

    Returns
    -------
    Model
        To pass to `predict`. Its ``features`` and ``covariates`` name the columns that it needs.

    Raises
    ------
    InputError
        If the file is not an adwf model, or is damaged.

    Examples
    --------
    >>> model = load_model("results/models/AD-vs-CN_combined_auto.json")  # doctest: +SKIP
    """
    return Model.read(path)


def fitted_models(
    design: Design, comparison: Comparison, found: Findings, norms: Norms | None
) -> Iterator[Model]:
    study, known = design.study, design.features.roles.known
    for name, subject in comparison.sets.items():
        if not found.final[name]:
            continue
        families = {column: design.features.family_of[column] for column in subject.columns}
        levels = _levels(comparison.visits[list(dict.fromkeys(subject.columns + subject.covariates))])
        rows = sorted(row_digests(subject.sample.features))
        people, ranges = person_digests(comparison.visits, rows), _ranges(subject, comparison.visits)
        for classifier, (preparation, fit) in found.final[name].items():
            calibration = comparison.outcome.calibration(fit.inner_scores, subject.sample.person)
            yield Model(
                adwf_version=__version__,
                positive=comparison.contrast.positive,
                reference=comparison.contrast.reference,
                feature_set=name,
                classifier=classifier,
                parameters=fit.trained.parameters,
                label=study.label,
                columns=study.reading()["columns"],
                visits=study.visits,
                features=families,
                levels=levels,
                measured_by=measurement_methods(design.provenance, families.values()),
                covariates=subject.covariates,
                batch=comparison.batch,
                preparation=preparation,
                selected=fit.trained.columns,
                decision=fit.trained.decision,
                training_digests=rows,
                training_people=people,
                order=subject.columns,
                ranges=ranges,
                categories=subject.categories,
                where=list(study.where),
                calibration=calibration if isinstance(calibration, Calibration) else None,
                outcome=study.outcome,
                risk=calibration if isinstance(calibration, Risk) else None,
                controls=norms.for_model(subject.columns) if norms else None,
                regions={c: known[c].region for c in subject.columns if c in known},
                simulated=is_simulated(design.provenance),
            )


def measurement_methods(provenance: dict[str, Any], families: Iterable[str]) -> dict[str, list[str]]:
    """How these families were measured, as far as is known. Different methods share their column names."""
    methods: dict[str, list[str]] = {}
    for family in filter(None, map(FAMILIES.get, dict.fromkeys(families))):
        if family.modality == "dwi":
            methods |= {f"diffusion {key}": [value] for key, value in provenance.get("Diffusion", {}).items()}
        for key in family.methods:
            if found := provenance.get(key):
                methods[key] = [found] if isinstance(found, str) else sorted(found)
    return methods


def _ranges(subject: FeatureSet, visits: pd.DataFrame) -> dict[str, tuple[float, float]]:
    numeric = [name for name in subject.covariates if name not in subject.categories]
    values = np.hstack([subject.sample.features, feature_matrix(visits, numeric)])
    bounds = zip(np.nanmin(values, axis=0).tolist(), np.nanmax(values, axis=0).tolist(), strict=True)
    return dict(zip(subject.columns + numeric, bounds, strict=True))


def _levels(table: pd.DataFrame) -> dict[str, list[str]]:
    """The two words that `feature_matrix` coded as 0 and 1, for each such column."""
    values = {
        column: table[column].dropna().unique() for column in table.select_dtypes(exclude=["number", "bool"])
    }
    return {
        column: sorted(levels)
        for column, levels in values.items()
        if len(levels) == 2 and pd.to_numeric(pd.Series(levels), errors="coerce").isna().all()
    }
