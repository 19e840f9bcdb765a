"""What a study.toml of format 1 left to defaults that have changed since, recovered from its own results."""

from pathlib import Path
from typing import Any

from adwf.cohort.identifiers import natural_order, visit_key
from adwf.cohort.labels import is_sicker
from adwf.derivatives.group import GroupFiles
from adwf.derivatives.run import RunRecord

_NEVER_BY_DEFAULT = {
    "participant_id",
    "session_id",
    "diagnosis",
    "age",
    "sex",
    "education",
    "site",
    "scanner",
}
_NEVER_BY_DEFAULT |= {"protocol", "icv"}


def choices_made(path: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """The keys that make the study in `path` choose as it did. None unless its results lie beside it."""
    files = GroupFiles(path.parent)
    run = files.finished() if path == files.study else None
    if not run or {key: value for key, value in run.study.items() if value is not None} != settings:
        return {}
    rows, unused = files.rows("features"), {*run.unused_columns, *_NEVER_BY_DEFAULT, settings["batch"]}
    used = [column for row in rows[:1] for column in row if column not in unused]
    sessions = {row["session_id"] for row in rows} - {""}
    made: dict[str, Any] = {
        "pool_versions": True,
        "visit_order": sorted(sessions, key=lambda name: natural_order(visit_key(name))),
    }
    if settings["features"]:  # its globs took in flags and codes too
        made["features"] = [*settings["features"], *used]
    elif not settings["feature_sets"]:
        made["used_features"] = used
    if not settings["contrasts"] and not _were_known(run):
        made["contrasts"] = [contrast.name for contrast in run.contrasts]
    return made


def _were_known(run: RunRecord) -> bool:
    return all(is_sicker(contrast.positive, contrast.reference) for contrast in run.contrasts)
