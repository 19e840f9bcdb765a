"""The group level's tables that describe the cohort."""

from pathlib import Path

import pandas as pd

from adwf.cohort import statistics
from adwf.cohort.cohort import Cohort
from adwf.cohort.roles import Roles
from adwf.derivatives.group import GroupFiles, declarations
from adwf.derivatives.records import FeaturesRecord
from adwf.errors import InputError
from adwf.files import StrPath

_MOST_MARKERS = 20


def cohort_texts(
    cohort: Cohort, roles: Roles, files: GroupFiles, described: pd.DataFrame | None = None
) -> dict[str, str]:
    """features.tsv, and the files that go with it.

    The statistics are of the `described` visits, or of all.
    """
    visits = cohort.frame if described is None else described
    markers = [c for name in ("csf", "plasma") for c in roles.families.get(name, [])][:_MOST_MARKERS]
    tables = {
        "quality": cohort.quality,
        "demographics": statistics.demographics(visits, markers),
        "clinical_scores": statistics.clinical_scores(visits),
        "score_tests": statistics.score_tests(visits),
        "confounds": statistics.confounds(visits, cohort.quality),
        "rejected_cells": pd.DataFrame(cohort.rejected),
    }
    tables = {name: table for name, table in tables.items() if not table.empty}
    families = {family: len(columns) for family, columns in roles.families.items()}
    measures = declarations(cohort.measures or roles.known)
    record = FeaturesRecord(cohort.notes, cohort.provenance, families, measures, cohort.aside)
    return files.cohort_texts(record, tables | {"excluded": cohort.excluded, "features": cohort.frame})


def write_cohort(cohort: Cohort, folder: StrPath, overwrite: bool = False) -> Path:
    """Write features.tsv, and the files that describe the cohort, without running a study.

    Parameters
    ----------
    cohort : Cohort
        From `load_cohort` or `collect_cohort`.
    folder : path
        Where to write. Beside features.tsv come features.json, excluded.tsv and, where they have rows,
        tables such as demographics.tsv and quality.tsv.
    overwrite : bool, default=False
        Whether to replace a study's results, or files of these names that adwf did not write.

    Returns
    -------
    Path
        The path of features.tsv.

    Raises
    ------
    InputError
        If the folder holds such results or files, and `overwrite` is False.

    Examples
    --------
    >>> write_cohort(load_cohort("data/simulated_adnimerge.csv"), "cohort")  # doctest: +SKIP
    """
    files = GroupFiles(Path(folder))
    if files.finished() and not overwrite:
        raise InputError(
            folder,
            "this folder already holds a study's results",
            "Choose another folder, or pass overwrite=True",
        )
    files.replace(cohort_texts(cohort, cohort.roles, files), overwrite)
    return files.table("features")
