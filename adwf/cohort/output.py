"""The group level's tables that describe the cohort."""

from pathlib import Path

from adwf.cohort import statistics
from adwf.cohort.cohort import Cohort
from adwf.derivatives.group import GroupFiles, declarations
from adwf.derivatives.records import FeaturesRecord
from adwf.files import StrPath


def write_cohort(cohort: Cohort, folder: StrPath) -> Path:
    """Write features.tsv, whose path is returned, and those tables that go with it and have rows."""
    files = GroupFiles(Path(folder))
    tables = {
        "quality": cohort.quality,
        "demographics": statistics.demographics(cohort.frame),
        "score_tests": statistics.score_tests(cohort.frame),
        "confounds": statistics.confounds(cohort.frame, cohort.quality),
    }
    roles = cohort.roles
    families = {family: len(columns) for family, columns in roles.families.items()}
    measures = declarations(cohort.measures or roles.known)
    FeaturesRecord(cohort.notes, cohort.provenance, families, measures).write(files.features)
    for name in [name for name, table in tables.items() if table.empty]:
        files.table(name).unlink(missing_ok=True)  # an earlier cohort's
        del tables[name]
    files.write_tables(tables | {"excluded": cohort.excluded, "features": cohort.frame})
    return files.table("features")
