"""The three ways in: any tables, a dataset with its derivatives, and the check of a dataset's tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from adwf.cohort import bids_tables, methods
from adwf.cohort.assemble import Assembly, distinct_paths, visit_names
from adwf.cohort.cohort import Cohort
from adwf.cohort.collect import QUALITY_COLUMNS, Collected, list_visits
from adwf.cohort.exclusions import read_exclusions
from adwf.cohort.identifiers import exact_key, session_label
from adwf.cohort.outliers import flag_notes, with_outliers
from adwf.cohort.source import Source
from adwf.cohort.volumes import COPIED, COPY
from adwf.derivatives.participant import VisitName
from adwf.errors import InputError, gathered
from adwf.files import StrPath
from adwf.measures import QUALITY, Measure
from adwf.tables.cells import read_cells


def load_cohort(
    tables: StrPath | Sequence[StrPath],
    *,
    label: str = "diagnosis",
    columns: Mapping[str, str] | None = None,
    id_endings: str = "auto",
    visit_order: Sequence[str] = (),
    follow_up: bool = False,
    exclude: StrPath | None = None,
) -> Cohort:
    """Read any tables, and join them into one row for each person and visit.

    Parameters
    ----------
    tables : path or sequence of paths
        Text tables or workbooks, such as clinical data, ADNI's downloads or FreeSurfer's group tables.
    label : str, default="diagnosis"
        The column that holds the groups. It becomes the column ``diagnosis``.
    columns : mapping of str to str, optional
        From adwf's name for a column to its heading in the tables, such as ``{"age": "Alter"}``.
    id_endings : {"auto", "visit", "person"}, default="auto"
        Whether identifiers such as P01_1 and P01_2 are two visits of one person, or two people. With
        "auto", adwf decides where that is clear, and a study asks where it is not.
    visit_order : sequence of str, default=()
        The names of the visits, earliest first, where dates, ages and the names do not show the order.
    follow_up : bool, default=False
        If True, as a study of conversion needs, a diagnosis that is given once for a person holds only for
        their first visit.
    exclude : path, optional
        A file that lists the people or visits to leave out.

    Returns
    -------
    Cohort
        Its ``frame`` is the joined table, and its ``notes`` say what adwf assumed or left out.

    Raises
    ------
    InputError
        If a table cannot be read or joined. The message names up to ten problems at once.

    Examples
    --------
    >>> cohort = load_cohort(["data/simulated_participants.tsv", "data/simulated_biomarkers.csv"])
    >>> list(cohort.roles.families)
    ['csf', 'apoe']
    """
    assembly = Assembly(label, columns or {}, id_endings, visit_order, follow_up)
    for path in distinct_paths([tables] if isinstance(tables, str | PathLike) else tables):
        assembly.add(partial(read_cells, path))
    for source in assembly.sources:
        if not source.places and not source.failed:
            assembly.problems.append(
                InputError(source.name, "the table has no rows", "Add a row for each person")
            )
    assembly.raise_problems()
    frame = assembly.join()
    assembly.raise_problems()
    return assembly.finish(assembly.exclude(frame, read_exclusions(exclude)), pd.DataFrame(), {})


def collect_cohort(
    out_dir: StrPath,
    bids_dir: StrPath,
    *,
    clinical: Sequence[StrPath] = (),
    exclude: StrPath | None = None,
    label: str = "diagnosis",
    columns: Mapping[str, str] | None = None,
    id_endings: str = "auto",
    visit_order: Sequence[str] = (),
    follow_up: bool = False,
    participants: Sequence[str] | None = None,
    sessions: Sequence[str] | None = None,
) -> Cohort:
    """Gather the outputs of the participant level, and join the clinical tables to them.

    The dataset's participants.tsv, its sessions tables and everything in its phenotype folder are read.

    Parameters
    ----------
    out_dir : path
        The output folder of the participant level.
    bids_dir : path
        The BIDS dataset that it was run on.
    clinical : sequence of paths, default=()
        Further tables to join.
    exclude : path, optional
        A file that lists the people, visits or scans to leave out.
    label : str, default="diagnosis"
        The column that holds the groups. It becomes the column ``diagnosis``.
    columns : mapping of str to str, optional
        From adwf's name for a column to its heading in the tables, such as ``{"age": "Alter"}``.
    id_endings : {"auto", "visit", "person"}, default="auto"
        Whether identifiers such as P01_1 and P01_2 are two visits of one person, or two people. With
        "auto", adwf decides where that is clear, and a study asks where it is not.
    visit_order : sequence of str, default=()
        The names of the visits, earliest first, where dates, ages and the names do not show the order.
    follow_up : bool, default=False
        If True, as a study of conversion needs, visits that have a diagnosis but no scan are kept too.
    participants, sessions : sequence of str, optional
        Take only these labels, with or without "sub-" and "ses-". By default, all.

    Returns
    -------
    Cohort
        Its ``frame`` has a row for each visit with a processed scan or another measurement, and its
        ``quality`` has a row for each scan.

    Raises
    ------
    InputError
        If there are no participants, if a table cannot be read or joined, or if the scans were processed
        with different settings.

    Examples
    --------
    >>> cohort = collect_cohort("derivatives/adwf", "bids", clinical=["csf.csv"])  # doctest: +SKIP
    """
    out_dir, bids_dir = Path(out_dir), Path(bids_dir)
    visits = _selected(list_visits(out_dir, bids_dir), participants, sessions)
    if not visits:
        raise InputError(
            out_dir,
            "adwf found no participants in this folder or in the BIDS dataset",
            "Check both paths, and any --participant-label or --session-label",
        )
    exclusions = read_exclusions(exclude)
    found = Collected(out_dir, exclusions)
    for visit in visits:
        found.add(visit)
    methods.refuse_mixed_settings(str(out_dir), found.diffusion | found.unlisted)
    assembly = Assembly(
        label, columns or {}, id_endings, visit_order, follow_up, excluded=list(found.excluded)
    )
    assembly.add_dataset(bids_dir, dict.fromkeys(person for person, _ in visits), clinical)
    frame = assembly.join(_dataset_source(str(out_dir), bids_dir, visits, found.rows, found.measures))
    assembly.raise_problems()

    quality = pd.DataFrame(found.scans, columns=QUALITY_COLUMNS).astype(dict.fromkeys(QUALITY, float))
    quality = with_outliers(quality)
    assembly.notes += flag_notes(quality)
    label_of = dict(zip(visit_names(frame), frame.get("diagnosis", []), strict=False))
    quality.insert(3, "diagnosis", [label_of.get(visit) for visit in visit_names(quality)])
    frame = assembly.exclude(frame, exclusions)
    if found.rows:  # APOE alone is true of the person, and makes no visit
        measures = [c for c, each in assembly.measures_in(frame).items() if each.family.name != "apoe"]
        measures += ["diagnosis"] * (follow_up and "diagnosis" in frame)
        measured = zip(visit_names(frame), frame[measures].notna().any(axis=1), strict=True)
        reasons = [None if any_ else found.why_no_row(visit) for visit, any_ in measured]
        frame = assembly.drop(frame, reasons)
    settings = {setting: next(iter(values)) for setting, values in found.diffusion.items()}
    provenance = {"Diffusion": settings, "Simulated": found.simulated}
    cohort = assembly.finish(frame, quality, {key: value for key, value in provenance.items() if value})
    if "hippodeep_version" not in cohort.frame:
        idle = (quality["protocol"] == "hippodeep") & (quality["status"] == "used")
        quality = quality.astype({"reason": object})
        quality.loc[idle, ["status", "reason"]] = "unused", "this study uses FreeSurfer's volumes instead"
    return replace(cohort, quality=quality, collected=True)


def check_tables(
    bids_dir: StrPath,
    visits: Iterable[VisitName],
    *,
    clinical: Sequence[StrPath] = (),
    exclude: StrPath | None = None,
    label: str = "diagnosis",
    columns: Mapping[str, str] | None = None,
    id_endings: str = "auto",
    visit_order: Sequence[str] = (),
    follow_up: bool = False,
) -> tuple[Cohort, list[InputError]]:
    """What the tables alone say of a dataset's visits, and every problem of the tables."""
    bids_dir, visits = Path(bids_dir), list(dict.fromkeys(visits))
    assembly = Assembly(label, columns or {}, id_endings, visit_order, follow_up)
    assembly.add_dataset(bids_dir, dict.fromkeys(person for person, _ in visits), clinical)
    frame = assembly.join(_dataset_source(str(bids_dir), bids_dir, visits, {}, {}))
    with gathered(assembly.problems):
        assembly.exclude(frame, read_exclusions(exclude))
    return replace(assembly.finish(frame, pd.DataFrame(), {}), collected=True), assembly.problems


def _selected(
    visits: Iterable[VisitName], participants: Sequence[str] | None, sessions: Sequence[str] | None
) -> list[VisitName]:
    people, labels = set(map(exact_key, participants or ())), set(map(session_label, sessions or ()))
    return [
        (person, session)
        for person, session in dict.fromkeys(visits)
        if (not people or exact_key(person) in people)
        and (not labels or session_label(session or "") in labels)
    ]


def _dataset_source(
    name: str,
    bids_dir: Path,
    visits: Sequence[VisitName],
    rows: Mapping[VisitName, Mapping[str, Any]],
    measures: dict[str, Measure],
) -> Source:
    """The dataset's visits with their derivatives."""
    table = pd.DataFrame([rows.get(visit, {}) for visit in visits]).infer_objects()
    # A region that no scan covers keeps its column.
    table = table[[name for name in table if name in measures or table[name].notna().any()]]
    values = {
        column: cells.to_numpy(float)
        if pd.api.types.is_numeric_dtype(cells)
        else cells.to_numpy(object, na_value=None)
        for column, cells in table.items()
    }
    return Source(
        name,
        places=["/".join(filter(None, visit)) for visit in visits],
        identifiers={"participant_id": [person for person, _ in visits]},
        sessions=[session for _, session in visits],
        dates=[bids_tables.scan_date(bids_dir, visit) for visit in visits],
        values=values,
        measures=measures,
        withheld={name: COPY for name in COPIED if name in values},
    )
