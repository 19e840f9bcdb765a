"""The three ways in: any tables, a dataset with its derivatives, and the check of a dataset's tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adwf.cohort import bids_tables, methods, statistics
from adwf.cohort.cohort import EXCLUDED_COLUMNS, Cohort
from adwf.cohort.collect import QUALITY_COLUMNS, Collected, list_visits
from adwf.cohort.exclusions import Exclusions, read_exclusions
from adwf.cohort.identifiers import exact_key, session_label
from adwf.cohort.join import join_sources
from adwf.cohort.labelling import apply_label, unlabelled_notes
from adwf.cohort.roles import by_family
from adwf.cohort.source import Source, read_source
from adwf.derivatives.group import declared_measures, features_beside
from adwf.derivatives.participant import VisitName
from adwf.errors import InputError, gathered
from adwf.files import StrPath
from adwf.measures import QUALITY, Measure
from adwf.tables import headings
from adwf.tables.cells import Cells, read_cells

_KEYS = ["participant_id", "session_id"]
_TRAVELS = {"Diffusion", "Simulated", "csf_assay"}  # what features.json knows and the table does not


@dataclass
class _Assembly:
    """Tables on their way to a cohort. Problems are gathered, so that a check can name them all."""

    label: str
    mapping: Mapping[str, str]
    sources: list[Source] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    excluded: list[tuple] = field(default_factory=list)
    measures: dict[str, Measure] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)

    def add(self, read: Callable[[], Cells | None], dated: bool = True) -> None:
        with gathered(self.problems):
            if cells := read():
                record = features_beside(Path(cells.source))
                declared = declared_measures(record) if record else {}
                if record:
                    self.provenance |= {
                        key: record.provenance[key] for key in _TRAVELS & record.provenance.keys()
                    }
                self.sources.append(read_source(cells, self.label, self.mapping, declared, dated))
                self.problems += self.sources[-1].problems

    def add_dataset(self, bids_dir: Path, people: Iterable[str], clinical: Sequence[StrPath]) -> None:
        if (participants := bids_dir / "participants.tsv").exists():
            self.add(partial(read_cells, participants), dated=False)
        self.add(partial(bids_tables.read_sessions, bids_dir, people, self.problems))
        for path in _distinct([*bids_tables.phenotype_files(bids_dir), *clinical], but=participants):
            self.add(partial(read_cells, path))

    @property
    def renamed(self) -> dict[str, list[str]]:
        return {old: new for source in self.sources for old, new in source.renamed.items()}

    def join(self, dataset: Source | None = None) -> pd.DataFrame:
        self._check_keys(alone=dataset is None and len(self.sources) == 1)
        self.notes += [note for source in self.sources for note in source.notes]
        self.notes += methods.keep_assays_apart(self.sources)
        tables = [source for source in self.sources if source.identifiers]
        if not tables and dataset is None:
            self.raise_problems()
        sources = [dataset, *tables] if dataset else tables
        frame = join_sources(sources, dataset is not None, self.notes, self.problems)
        for source in sources:
            self.measures |= source.measures
        with gathered(self.problems):
            frame, notes = apply_label(frame, self.label, self.renamed, self.measures)
            self.notes += notes
        return frame

    def _check_keys(self, alone: bool) -> None:
        written = {name.casefold() for name in self.renamed}
        for canonical, column in self.mapping.items():
            if not {column.casefold(), canonical.casefold()} & written:
                cause = f"no table has the column {column!r}, which is given for {canonical}"
                self.problems.append(InputError("the study's columns", cause, "Correct the name"))
        for source in self.sources:
            # Without identifiers, one person's visits would land on both sides of a fold.
            if not source.identifiers and alone and len(set(source.sessions)) < 2:
                source.identifiers = {"row": [f"row-{n}" for n in range(1, len(source.places) + 1)]}
                self.notes.append(f"{source.name} has no identifier column: each row counts as one person.")
            elif not source.identifiers:
                remedy = "Head that column participant_id, or map participant_id to it in a study file"
                self.problems.append(InputError(source.name, "no column names the people", remedy))

    def raise_problems(self) -> None:
        if self.problems:
            first, *others = self.problems
            also = "".join(f".\n{str(problem).rstrip('.')}" for problem in others[:9])
            raise InputError(first.source, first.cause, first.remedy + also)

    def drop(self, frame: pd.DataFrame, reasons: Sequence[str | None]) -> pd.DataFrame:
        visits = zip(frame["participant_id"], frame["session_id"], reasons, strict=True)
        self.excluded += [(person, session, "all", why) for person, session, why in visits if why]
        return frame.loc[np.array([not why for why in reasons], dtype=bool)]

    def exclude(self, frame: pd.DataFrame, exclusions: Exclusions) -> pd.DataFrame:
        kept = self.drop(frame, [exclusions.reason(*visit) for visit in _visit_names(frame)])
        if len(kept) < len(frame):
            self.notes.append(f"Visits left out by {exclusions.source}: {len(frame) - len(kept)}.")
        self.notes += exclusions.notes()
        return kept

    def measures_in(self, frame: pd.DataFrame) -> dict[str, Measure]:
        return {column: self.measures[column] for column in frame if column in self.measures}

    def finish(self, frame: pd.DataFrame, quality: pd.DataFrame, provenance: dict[str, Any]) -> Cohort:
        cortical = [
            c for c, each in self.measures_in(frame).items() if "cortical_atlas" in each.family.methods
        ]
        frame, notes, excluded = methods.keep_one_cortical_atlas(frame.reset_index(drop=True), cortical)
        provenance = dict(sorted(self.provenance.items())) | provenance
        notes += methods.mixed_version_notes(frame) + unlabelled_notes(frame)
        notes += statistics.confound_notes(statistics.confounds(frame, quality))
        features = [column for columns in by_family(self.measures_in(frame)).values() for column in columns]
        leading = [column for column in headings.CLINICAL_COLUMNS if column in frame]
        provenance |= {"Label": self.label, "Tables": [source.name for source in self.sources]}
        provenance |= {c: frame[c].value_counts().to_dict() for c in headings.METHOD_COLUMNS if c in frame}
        if assays := {source.assay for source in self.sources if source.assay}:
            provenance["csf_assay"] = max(assays)
        left_out = pd.DataFrame(self.excluded + excluded, columns=EXCLUDED_COLUMNS)
        frame = frame[list(dict.fromkeys([*leading, *features, *frame]))]
        return Cohort(
            frame, self.notes + notes, left_out, quality, provenance, self.renamed, self.measures_in(frame)
        )


def load_cohort(
    tables: StrPath | Sequence[StrPath],
    *,
    label: str = "diagnosis",
    columns: Mapping[str, str] | None = None,
    exclude: StrPath | None = None,
) -> Cohort:
    """Join any tables on person and visit. `columns` maps adwf's names to the tables' own."""
    assembly = _Assembly(label, columns or {})
    for path in _distinct([tables] if isinstance(tables, str | PathLike) else tables):
        assembly.add(partial(read_cells, path))
    for source in assembly.sources:
        if not source.places:
            assembly.problems.append(InputError(source.name, "the table has no rows", "Give a row a person"))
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
    participants: Sequence[str] | None = None,
    sessions: Sequence[str] | None = None,
) -> Cohort:
    """Gather the participant level's outputs and join the dataset's tables and `clinical` to them."""
    out_dir, bids_dir = Path(out_dir), Path(bids_dir)
    visits = _selected(list_visits(out_dir, bids_dir), participants, sessions)
    if not visits:
        raise InputError(out_dir, "no participant is found here or in the dataset", "Check paths and labels")
    exclusions = read_exclusions(exclude)
    found = Collected(out_dir, exclusions)
    for visit in visits:
        found.add(visit)
    methods.refuse_mixed_settings(str(out_dir), found.diffusion | found.anatomy)
    assembly = _Assembly(label, columns or {}, excluded=list(found.excluded))
    assembly.add_dataset(bids_dir, dict.fromkeys(person for person, _ in visits), clinical)
    frame = assembly.join(_dataset_source(str(out_dir), bids_dir, visits, found.rows, found.measures))
    assembly.raise_problems()

    quality = pd.DataFrame(found.scans, columns=QUALITY_COLUMNS).astype(dict.fromkeys(QUALITY, float))
    label_of = dict(zip(_visit_names(frame), frame.get("diagnosis", []), strict=False))
    quality.insert(3, "diagnosis", [label_of.get(visit) for visit in _visit_names(quality)])
    frame = assembly.exclude(frame, exclusions)
    if found.rows:  # APOE alone is true of the person, and makes no visit
        measures = [c for c, each in assembly.measures_in(frame).items() if each.family.name != "apoe"]
        measured = zip(_visit_names(frame), frame[measures].notna().any(axis=1), strict=True)
        reasons = [
            None if any_ or visit in found.rows else "no scan is processed" for visit, any_ in measured
        ]
        frame = assembly.drop(frame, reasons)
    settings = {setting: next(iter(values)) for setting, values in found.diffusion.items()}
    provenance = {"Diffusion": settings, "Simulated": found.simulated}
    return assembly.finish(frame, quality, {key: value for key, value in provenance.items() if value})


def check_tables(
    bids_dir: StrPath,
    visits: Iterable[VisitName],
    *,
    clinical: Sequence[StrPath] = (),
    exclude: StrPath | None = None,
    label: str = "diagnosis",
    columns: Mapping[str, str] | None = None,
) -> tuple[pd.DataFrame, list[InputError], list[str]]:
    """Each visit's diagnosis and whether it has `csf` and `apoe`; every problem of the tables; and notes."""
    bids_dir, visits = Path(bids_dir), list(dict.fromkeys(visits))
    assembly = _Assembly(label, columns or {})
    assembly.add_dataset(bids_dir, dict.fromkeys(person for person, _ in visits), clinical)
    frame = assembly.join(_dataset_source(str(bids_dir), bids_dir, visits, {}, {}))
    with gathered(assembly.problems):
        assembly.exclude(frame, read_exclusions(exclude))
    families = by_family(assembly.measures_in(frame))
    has = {family: frame[families.get(family, [])].notna().any(axis=1) for family in ("csf", "apoe")}
    summary = frame.reindex(columns=[*_KEYS, "diagnosis"]).assign(**has)
    return summary, assembly.problems, assembly.notes + unlabelled_notes(frame)


def _distinct(paths: Iterable[StrPath], but: Path | None = None) -> list[Path]:
    by_target = {Path(path).resolve(): Path(path) for path in paths}
    return [path for target, path in by_target.items() if but is None or target != but.resolve()]


def _visit_names(frame: pd.DataFrame) -> list[VisitName]:
    pairs = zip(frame["participant_id"], frame["session_id"], strict=True)
    return [(person, session if isinstance(session, str) else None) for person, session in pairs]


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
    )
