"""Tables on their way to a cohort."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from adwf.cohort import bids_tables, methods, screening, statistics, volumes
from adwf.cohort.assays import keep_assays_apart
from adwf.cohort.clocks import name_visits_by_time
from adwf.cohort.cohort import EXCLUDED_COLUMNS, Cohort, Origin
from adwf.cohort.endings import split_visits
from adwf.cohort.exclusions import Exclusions
from adwf.cohort.families import by_family
from adwf.cohort.identifiers import ROW_PREFIX
from adwf.cohort.join import Joined, Unordered, join_sources
from adwf.cohort.labelling import apply_label, label_column, unlabelled_notes
from adwf.cohort.linking import choose_identifiers
from adwf.cohort.recognition import read_source
from adwf.cohort.repeats import settle_repeats
from adwf.cohort.source import RejectedCell, Source
from adwf.derivatives.group import declared_measures, features_beside
from adwf.derivatives.participant import VisitName
from adwf.errors import InputError, gathered
from adwf.files import StrPath
from adwf.measures import Measure
from adwf.phrases import counted, listing
from adwf.tables import headings
from adwf.tables.cells import Cells, read_cells

# What features.json knows and the table does not.
_TRAVELS = {"Diffusion", "Simulated", "csf_assay", "plasma_assay"}


@dataclass
class Assembly:
    """Problems are gathered, so that a check can name them all. The first five fields come from a study."""

    label: str
    mapping: Mapping[str, str]
    id_endings: str
    visit_order: Sequence[str]
    follow_up: bool = False
    sources: list[Source] = field(default_factory=list)
    problems: list[InputError] = field(default_factory=list)
    questions: list[InputError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    excluded: list[tuple] = field(default_factory=list)
    measures: dict[str, Measure] = field(default_factory=dict)
    provenance: dict[str, Any] = field(default_factory=dict)
    rejected: list[RejectedCell] = field(default_factory=list)
    unordered: list[Unordered] = field(default_factory=list)

    def add(self, read: Callable[[], Cells | None], dated: bool = True) -> None:
        with gathered(self.problems):
            if cells := read():
                record = features_beside(Path(cells.source))
                declared = declared_measures(record) if record else {}
                source = read_source(cells, self.label, self.mapping, declared, dated)
                if record:
                    self.provenance |= {k: v for k, v in record.provenance.items() if k in _TRAVELS}
                    source.withheld |= record.withheld
                    source.assays = {
                        name: record.provenance.get(f"{measure.family.name}_assay", "")
                        for name, measure in source.measures.items()
                        if measure.family.name in ("csf", "plasma")
                    }
                name_visits_by_time(source)
                self.sources.append(source)
                self.problems += source.problems

    def add_dataset(self, bids_dir: Path, people: Iterable[str], clinical: Sequence[StrPath]) -> None:
        if (participants := bids_dir / "participants.tsv").exists():
            self.add(partial(read_cells, participants), dated=False)
        self.add(partial(bids_tables.read_sessions, bids_dir, people, self.problems))
        for path in distinct_paths([*bids_tables.phenotype_files(bids_dir), *clinical], but=participants):
            self.add(partial(read_cells, path))

    def join(self, dataset: Source | None = None) -> pd.DataFrame:
        closed = dataset is not None
        self._check_keys(alone=not closed and len(self.sources) == 1)
        tables = [source for source in self.sources if source.identifiers]
        if not tables and not closed:
            self.raise_problems()
        sources = [dataset, *tables] if dataset else tables
        self.questions += choose_identifiers(sources, self.problems)
        self.questions += split_visits(sources, closed, self.id_endings)
        unclear = {name: source for source in tables if source.from_adni for name in settle_repeats(source)}
        assays, notes = keep_assays_apart(self.sources)
        self.provenance |= assays
        self.notes += [note for source in self.sources for note in source.notes] + notes
        joined = join_sources(sources, closed, self.follow_up, self.visit_order, self.notes, self.problems)
        self.unordered = joined.unordered
        for source in sources:
            self.measures |= source.measures
        frame, corrupt = screening.reject_corrupt(self._leave_out(joined, unclear), self.measures)
        self.rejected += corrupt
        with gathered(self.problems):
            frame = self._labelled(frame)
        return frame

    def _leave_out(self, joined: Joined, unclear: Mapping[str, Source]) -> pd.DataFrame:
        """Carry the tables' own rejections over to the people's final names."""
        names = joined.names
        for source in self.sources:
            self.rejected += [
                cell._replace(participant_id=names.get(cell.participant_id, cell.participant_id))
                for cell in source.rejected
                if cell.participant_id in names or not source.from_adni
            ]
            if failed := [
                (names[who], session, "anat", why) for who, session, why in source.failed if who in names
            ]:
                self.excluded += failed
                visits = listing(" ".join(filter(None, visit[:2])) for visit in failed)
                self.notes.append(
                    f"{source.name}: adwf left out {counted(len(failed), 'scan')} that failed this table's "
                    f"quality check: {visits}."
                )
        reasons = {
            names[who]: f"{Path(source.name).name} has two conflicting rows for the same visit"
            for who, source in unclear.items()
            if who in names
        }
        for reason in dict.fromkeys(reasons.values()):
            people = [person for person in reasons if reasons[person] == reason]
            self.notes.append(
                f"{counted(len(people), 'person was', 'people were')} left out because {reason}: "
                f"{listing(people)}."
            )
        return self.drop(joined.frame, [reasons.get(person) for person in joined.frame["participant_id"]])

    def _labelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        renamed = {old: new for source in self.sources for old, new in source.renamed.items()}
        column = label_column(frame, self.label, renamed)
        frame, notes = apply_label(frame, column, self.measures, self.rejected)
        self.notes += notes
        if column != "diagnosis" and "diagnosis" in frame:
            for source in self.sources:
                if not column.startswith("diagnosis") or "diagnosis_baseline" in source.values:
                    source.rename("diagnosis", "diagnosis_recorded")
                source.rename(column, "diagnosis")
        return frame

    def _check_keys(self, alone: bool) -> None:
        written = {name.casefold() for source in self.sources for name in source.header}
        for canonical, column in self.mapping.items():
            if not {column.casefold(), canonical.casefold()} & written:
                cause = f"no table has the column {column!r}, which you asked adwf to read as {canonical}"
                self.problems.append(
                    InputError(
                        "the study's columns",
                        cause,
                        "Check its spelling in the study file or on the command line",
                    )
                )
        for source in self.sources:
            # Without identifiers, one person's visits would land on both sides of a fold.
            if not source.identifiers and alone and len(set(source.sessions)) < 2:
                source.identifiers = {"row": [f"{ROW_PREFIX}{n}" for n in range(1, len(source.places) + 1)]}
                self.notes.append(f"{source.name} has no identifier column: each row counts as one person.")
            elif not source.identifiers:
                remedy = "Rename the column of identifiers to participant_id, or name it with --id-column"
                self.problems.append(InputError(source.name, "no column names the people", remedy))

    def raise_problems(self) -> None:
        if self.problems:
            first, *others = self.problems
            also = "".join(f".\n{str(problem).rstrip('.')}" for problem in others[:9])
            raise InputError(first.source, first.cause, first.remedy + also)

    def drop(self, frame: pd.DataFrame, reasons: Sequence[str | None]) -> pd.DataFrame:
        visits = zip(frame["participant_id"], frame["session_id"], reasons, strict=True)
        self.excluded += [(person, session, "all", why) for person, session, why in visits if why]
        return frame.loc[np.array([not why for why in reasons], dtype=bool)] if any(reasons) else frame

    def exclude(self, frame: pd.DataFrame, exclusions: Exclusions) -> pd.DataFrame:
        kept = self.drop(frame, [exclusions.reason(*visit) for visit in visit_names(frame)])
        if len(kept) < len(frame):
            visits = counted(len(frame) - len(kept), "visit was", "visits were")
            self.notes.append(f"{visits} left out, as {exclusions.source} asks.")
        self.notes += exclusions.notes()
        return kept

    def measures_in(self, frame: pd.DataFrame) -> dict[str, Measure]:
        return {column: self.measures[column] for column in frame if column in self.measures}

    def finish(self, frame: pd.DataFrame, quality: pd.DataFrame, provenance: dict[str, Any]) -> Cohort:
        cortical = [
            c for c, each in self.measures_in(frame).items() if "cortical_atlas" in each.family.methods
        ]
        frame, notes, excluded = methods.keep_one_cortical_atlas(frame.reset_index(drop=True), cortical)
        frame, mixed, apart = volumes.keep_one_program(frame, self.measures)
        notes, excluded = notes + mixed, excluded + apart
        provenance = dict(sorted(self.provenance.items())) | provenance
        notes += screening.rejection_notes(self.rejected)
        notes += methods.mixed_version_notes(frame) + unlabelled_notes(frame)
        notes += statistics.confound_notes(statistics.confounds(frame, quality))
        features = [column for columns in by_family(self.measures_in(frame)).values() for column in columns]
        leading = [column for column in headings.CLINICAL_COLUMNS if column in frame]
        provenance |= {"Label": self.label, "Tables": [source.name for source in self.sources]}
        provenance |= {c: frame[c].value_counts().to_dict() for c in headings.METHOD_COLUMNS if c in frame}
        frame = frame[list(dict.fromkeys([*leading, *features, *frame]))]
        return Cohort(
            frame,
            self.notes + notes,
            pd.DataFrame(self.excluded + excluded, columns=EXCLUDED_COLUMNS),
            quality,
            provenance,
            origins=[
                Origin(source.name, column, source.renamed.get(column, []), source.remarks.get(column, []))
                for source in self.sources
                for column in source.header
            ],
            measures=self.measures_in(frame),
            aside={
                name: why for source in self.sources for name, why in source.withheld.items() if name in frame
            },
            rejected=self.rejected,
            questions=self.questions,
            unordered=self.unordered,
        )


def distinct_paths(paths: Iterable[StrPath], but: Path | None = None) -> list[Path]:
    by_target = {Path(path).resolve(): Path(path) for path in paths}
    return [path for target, path in by_target.items() if but is None or target != but.resolve()]


def visit_names(frame: pd.DataFrame) -> list[VisitName]:
    pairs = zip(frame["participant_id"], frame["session_id"], strict=True)
    return [(person, session if isinstance(session, str) else None) for person, session in pairs]
