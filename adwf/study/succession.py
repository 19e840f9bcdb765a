"""Whether a run may take the place of the results in a folder: only the same study of the same people may."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from adwf.cohort import Cohort
from adwf.cohort.exclusions import NAMED_IN
from adwf.cohort.roles import numbers_in
from adwf.derivatives.group import GroupFiles
from adwf.errors import InputError
from adwf.phrases import listing
from adwf.study.design import Design
from adwf.study.settings import Study, study_of

_NO_BEARING = {"name", "description", "used_features"}
_MAY_GROW = ("permutations", "voxelwise")
_COMPARED_COLUMNS = 20
_KEYS = ["participant_id", "session_id", "diagnosis"]


class WouldReplace(InputError):
    """The folder holds finished results that this run would not supersede."""


def would_replace(files: GroupFiles, cause: str) -> WouldReplace:
    return WouldReplace(
        files.path,
        cause,
        "Those results were not changed. Write to another folder, or add --overwrite to replace them",
    )


def require_same_study(files: GroupFiles, study: Study) -> Study | None:
    """Returns the study whose results the folder holds, if any. Testing more makes no other study."""
    if not (run := files.finished()):
        return None
    earlier = study_of(run.study, files.run)
    old, new = asdict(earlier), asdict(study.resolved(len(run.contrasts)))
    keys = (key for key in new if key not in _NO_BEARING)
    if changed := [
        key for key in keys if (new[key] < old[key] if key in _MAY_GROW else new[key] != old[key])
    ]:
        raise would_replace(
            files, f"this folder holds the results of another study, which differs in {listing(changed)}"
        )
    return earlier


def require_exclusions(files: GroupFiles) -> None:
    """For a run without `--exclude`: forgetting it must not bring rejected scans back unnoticed."""
    rows = files.rows("excluded") if files.run.exists() else []  # without a run, the file is the user's
    if people := [row.get("participant_id") for row in rows if NAMED_IN in row.get("reason", "")]:
        raise WouldReplace(
            files.path,
            f"the results in this folder were made with --exclude, which left out data of "
            f"{listing(dict.fromkeys(people), 5)}, but this run has no --exclude",
            "Those results were not changed. Give --exclude again, or add --overwrite to use everyone",
        )


def require_successor(files: GroupFiles, cohort: Cohort, design: Design, estimator: str | None) -> None:
    if not (earlier := require_same_study(files, design.study)):
        return
    run = files.finished()
    if run and run.fingerprint.get("Estimator") != estimator:
        raise would_replace(files, "this folder holds the results of another estimator")
    old = pd.DataFrame(files.rows("features", [*_KEYS, *earlier.used_features]))
    if old.empty:
        return
    new = cohort.frame.fillna({"session_id": ""})
    known = {
        (person, session) for table in (new, cohort.excluded.fillna("")) for person, session in _visits(table)
    }
    known |= {(person, "") for person, _ in known}
    if lost := [" ".join(visit).strip() for visit in _visits(old) if visit not in known]:
        raise would_replace(
            files, f"the results in this folder include visits that this run lacks ({listing(lost, 5)})"
        )
    used, spellings = design.features.family_of.keys(), cohort.spellings()
    features = old.columns.difference(_KEYS, sort=False)
    if lost := [column for column in features if not used & spellings.get(column.casefold(), ())]:
        raise would_replace(
            files, f"the results in this folder include features that this run lacks ({listing(lost, 5)})"
        )
    # A dataset is recognised by its output folder, and its values change when its scans are processed again.
    if not cohort.collected and not _same_people(files, new, list(design.features.family_of)):
        raise would_replace(
            files,
            "this folder holds the results of other tables, in which the same identifiers have different "
            "diagnoses or values",
        )


def _visits(table: pd.DataFrame) -> list[tuple[str, str]]:
    return list(zip(table["participant_id"], table["session_id"], strict=True))


def _same_people(files: GroupFiles, new: pd.DataFrame, features: list[str]) -> bool:
    """Whether most labels and values are as they were. Corrections change a few."""
    rows = {visit: row for row, visit in enumerate(_visits(new))}
    sampled = features[:: len(features) // _COMPARED_COLUMNS + 1]
    stored = pd.DataFrame(files.rows("features", [*_KEYS, *sampled]))
    stored = stored[[visit in rows for visit in _visits(stored)]].replace("", None)
    if stored.empty:
        return True
    now = new.iloc[[rows[visit] for visit in _visits(stored.fillna({"session_id": ""}))]]
    labels = [
        a == b
        for a, b in zip(stored.get("diagnosis", ()), now.get("diagnosis", ()), strict=False)
        if isinstance(a, str)
    ]
    agree = [np.zeros(0, bool)]
    for column in stored.columns.difference(_KEYS):
        before, after = numbers_in(stored[column]), numbers_in(now[column])
        if before is not None and after is not None:
            agree.append(np.isclose(before, after, rtol=1e-3, atol=0)[np.isfinite(before + after)])
    return all(2 * sum(found) >= len(found) for found in (labels, np.concatenate(agree)))
