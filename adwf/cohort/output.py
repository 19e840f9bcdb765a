"""The group level's tables that describe the cohort."""

from pathlib import Path

from adwf.cohort import statistics
from adwf.cohort.cohort import FORMAT_VERSION, Cohort
from adwf.cohort.roles import column_roles
from adwf.files import StrPath, write_json, write_tsv


def write_cohort(cohort: Cohort, folder: StrPath) -> Path:
    """Write features.tsv, whose path is returned, and the tables that go with it."""
    folder = Path(folder)
    tables = {
        "quality": cohort.quality,
        "demographics": statistics.demographics(cohort.frame),
        "score_tests": statistics.score_tests(cohort.frame),
        "confounds": statistics.confounds(cohort.frame, cohort.quality),
    }
    for name, table in tables.items():
        if table.empty:
            (folder / f"{name}.tsv").unlink(missing_ok=True)  # an earlier run's would pass for this one's
        else:
            write_tsv(folder / f"{name}.tsv", table)
    write_tsv(folder / "excluded.tsv", cohort.excluded)
    families = {family: len(columns) for family, columns in column_roles(cohort.frame).families.items()}
    sidecar = {"FormatVersion": FORMAT_VERSION, "Notes": cohort.notes, "Provenance": cohort.provenance}
    write_json(folder / "features.json", sidecar | {"Families": families})
    return write_tsv(folder / "features.tsv", cohort.frame)
