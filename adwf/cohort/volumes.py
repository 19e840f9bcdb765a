"""Volumes of brain structures in tables: FreeSurfer's names for them, and keeping two programs' apart."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from adwf.anatomy import regions
from adwf.cohort.source import Source
from adwf.measures import FAMILIES, Measure
from adwf.phrases import counted, listing
from adwf.tables.headings import HIPPODEEP_HEAD, is_group_table, plain
from adwf.tables.reader import TypedTable

COPY = "a second name for a column of the volume family"
# features.tsv has these under their bare names too, as it did before there was a family.
COPIED = ("Left-Hippocampus", "Right-Hippocampus")

_HOLES = re.compile(r"([lr]h)?SurfaceHoles")
_LEAST_MM3 = 100  # for the median structure: ratios, litres and intensities are no volumes in mm³


def read_volumes(source: Source, table: TypedTable, but: Collection[str]) -> None:
    """Add the columns that have the names of aseg.stats, as `asegstats2table` writes them."""
    source.withheld |= dict.fromkeys(
        filter(_HOLES.fullmatch, table.columns), "a figure of the scan's quality"
    )
    corner = table.cells.header[0]
    is_aseg = plain(corner) == "measurevolume"
    if is_group_table(corner) and not is_aseg:
        return
    free = (c for c in table.columns if c not in source.renamed and c not in but)
    # In any other table, a name such as left_hippocampus may be of any program.
    named = {n: c for n, c in regions.volume_names(free, any_case=is_aseg).items() if table.mostly_numbers(c)}
    if not any(name.startswith(("Left-", "Right-")) for name in named):
        return
    if not pd.Series(np.concatenate([table.parsed(c)[0] for c in named.values()])).median() > _LEAST_MM3:
        return
    for name, column in named.items():
        measure = Measure(FAMILIES["volume"], name)
        if measure.column in table.columns:
            source.withheld[column] = COPY
        elif measure.column not in source.values:
            source.add(measure, [column], table.numbers(column))


def freesurfer_spellings(measures: Mapping[str, Measure]) -> list[tuple[str, list[str]]]:
    """Each volume's names in FreeSurfer's own files, by which studies and models may call it."""
    volumes = ((column, each.region) for column, each in measures.items() if each.family.name == "volume")
    return [(name, [column]) for column, region in volumes for name in regions.volume_spellings(region)]


def keep_one_program(
    frame: pd.DataFrame, measures: Mapping[str, Measure]
) -> tuple[pd.DataFrame, list[str], list[tuple]]:
    """Volumes and head size come from hippodeep or from FreeSurfer, whichever measured more visits.

    Returns the frame, notes, and the rows for excluded.tsv.
    """
    sized = {c: each.family for c, each in measures.items() if each.family.grows_with_head and c in frame}
    own = [column for column, family in sized.items() if family.name == "hippodeep"]
    if not own:
        return frame, [], []
    others = [column for column, family in sized.items() if "freesurfer_version" in family.methods]
    by_hippodeep, by_freesurfer = (frame[columns].notna().any(axis=1) for columns in (own, others))
    heads = frame.reindex(columns=["icv", HIPPODEEP_HEAD])
    hippodeep_head = heads[HIPPODEEP_HEAD if HIPPODEEP_HEAD in frame else "icv"].where(by_hippodeep)
    notes = []
    if by_hippodeep.sum() > by_freesurfer.sum():
        kept, lost, visits = "hippodeep", "FreeSurfer", by_freesurfer
        dropped, head = [*others, *COPIED, "subfield_atlas"], hippodeep_head
        if emptied := (heads["icv"].notna() & head.isna() & ~visits).sum():
            notes.append(
                "This study takes head size from hippodeep, so the head size that another program measured "
                f"is left out for {counted(emptied, 'visit')}."
            )
    else:
        kept, lost, visits = "FreeSurfer", "hippodeep", by_hippodeep
        dropped = [*own, HIPPODEEP_HEAD, "hippodeep_version"]
        head = heads["icv"].mask(heads["icv"] == hippodeep_head)
    frame = frame.drop(columns=["icv", *dropped], errors="ignore")
    frame = frame.join(head.rename("icv")) if head.notna().any() else frame
    names = frame.loc[visits, ["participant_id", "session_id"]].to_numpy()
    if len(names):
        notes.append(
            "The volumes of hippodeep and FreeSurfer are never pooled. This study takes volumes and head "
            f"size from {kept}, so those from {lost} are left out for {counted(len(names), 'visit')}: "
            f"{listing(dict.fromkeys(names[:, 0]))}. To use every visit, process everyone with one program."
        )
    reason = f"its volumes come from {lost}, but this study uses those from {kept}"
    return frame, notes, [(*name, "anat", reason) for name in names]
