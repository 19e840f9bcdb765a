"""Keeping apart, or at least pointing out, values that were measured in different ways."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from adwf.anatomy.regions import DESIKAN
from adwf.derivatives.records import AnatomyRecord
from adwf.errors import InputError
from adwf.phrases import counted, listing


def keep_one_cortical_atlas(
    frame: pd.DataFrame, columns: list[str]
) -> tuple[pd.DataFrame, list[str], list[tuple]]:
    """Regions of two atlases share names but not borders: only the commoner atlas gives these `columns`."""
    if "cortical_atlas" not in frame or frame["cortical_atlas"].nunique() < 2:
        return frame, [], []
    atlas = frame["cortical_atlas"]
    counts = atlas.value_counts()
    kept = max(counts.index, key=lambda name: (counts[name], name == DESIKAN))
    others = atlas.notna() & (atlas != kept)
    frame = frame.copy()
    frame.loc[others, [*columns, "cortical_atlas"]] = np.nan
    frame = frame.drop(columns=[column for column in columns if frame[column].isna().all()])
    visits = frame.loc[others, ["participant_id", "session_id"]].assign(atlas=atlas[others]).to_numpy()
    excluded = [
        (p, s, "anat", f"thickness was measured with the {a} atlas, but this study uses the {kept} atlas")
        for p, s, a in visits
    ]
    note = (
        f"The cohort mixes cortical atlases ({_counted(counts)}). Their regions have different borders, so "
        f"adwf uses only {kept}, and leaves out the thickness values of "
        f"{listing(dict.fromkeys(visits[:, 0]))}."
    )
    return frame, [note], excluded


def describe_methods(record: AnatomyRecord) -> dict[str, str | None]:
    if record.hippodeep_version:
        return {"hippodeep_version": record.hippodeep_version}
    stream = "" if record.stream == "classic" else f" {record.stream}"
    return {
        "freesurfer_version": record.freesurfer_version + stream,
        "cortical_atlas": record.atlas,
        "subfield_atlas": record.subfield_atlas,
    }


def mixed_subject_notes(summaries: Iterable[Mapping[str, Any]]) -> list[str]:
    """For a check ahead of the run: what the summaries of `read_subject` mix."""
    return mixed_version_notes(
        pd.DataFrame([describe_methods(AnatomyRecord.of(summary)) for summary in summaries])
    )


def mixed_version_notes(frame: pd.DataFrame) -> list[str]:
    titles = {"freesurfer_version": "FreeSurfer versions", "subfield_atlas": "subfield atlases"}
    titles |= {"cortical_atlas": "cortical atlases", "hippodeep_version": "copies of hippodeep"}
    return [
        f"The cohort mixes {title} ({_counted(frame[column].value_counts())}), whose values differ "
        f"systematically. The {column} column says who has which."
        for column, title in titles.items()
        if column in frame and frame[column].nunique() > 1
    ]


def refuse_mixed_settings(out_dir: str, methods: Mapping[str, Mapping[str, list[str]]]) -> None:
    """Results of different settings or algorithms are not comparable, and cheap to redo."""
    for setting, scans in methods.items():
        if len(scans) > 1:
            ways = "; ".join(f"{value} for {listing(found, 3)}" for value, found in scans.items())
            remedy = "Run the participant level again on everyone with the same options"
            raise InputError(out_dir, f"the scans differ in their {setting} ({ways})", remedy)


def _counted(counts: pd.Series) -> str:
    return ", ".join(f"{counted(count, 'visit')} with {name}" for name, count in counts.items())
