"""Finding every problem of a dataset and its tables at once, without writing anything."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from adwf.anatomy.hippocampus import check_t1
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import read_subject
from adwf.cohort import Cohort, load_cohort
from adwf.cohort.assemble import visit_names
from adwf.cohort.families import by_family
from adwf.cohort.loading import check_tables
from adwf.cohort.methods import mixed_subject_notes
from adwf.dataset.check import ONLY_A_REVERSE, check_scan, distortion_of, is_only_a_reverse
from adwf.dataset.index import Selection
from adwf.errors import InputError, gathered
from adwf.measures import AnatomyFamily, families_of
from adwf.phrases import counted, listing
from adwf.run.plan import Plan, Request, plan_dataset
from adwf.run.resources import available_memory_gb
from adwf.run.tasks import AnatTask, HippodeepTask
from adwf.study.columns import describe_columns
from adwf.study.features import choose_features
from adwf.study.questions import ask_early
from adwf.study.settings import Study, split_condition

MODALITIES = ["dwi", "t1", "thickness", "subfields", "csf", "apoe"]


class DatasetCheck:
    """Checks the images when it is made. `join_tables` then adds `columns`, `problems` and `notes`."""

    def __init__(self, bids_dir: Path, dwi: bool, anat: AnatSettings | None, selection: Selection) -> None:
        with tempfile.TemporaryDirectory() as empty:  # as if nothing were done yet
            anat = anat and replace(anat, subjects_dir=Path(empty, "freesurfer"))
            plan = plan_dataset(Request(bids_dir, Path(empty), None, anat, selection), available_memory_gb())
        self.problems, self.notes = list[object](plan.dataset.problems), plan.notes
        self.columns = pd.DataFrame()
        self._bids_dir = bids_dir
        self._usable: dict[str, set[str]] = defaultdict(set)  # the modalities of each visit, by its stem
        if dwi:
            self._check_diffusion(plan)
        self._check_anatomy(plan)

    def _check_diffusion(self, plan: Plan) -> None:
        scans_by_note = defaultdict(list)
        distortion: Counter[str] = Counter()
        for visit in plan.dataset.visits:
            for scan in visit.scans:
                if is_only_a_reverse(scan, visit):
                    scans_by_note[ONLY_A_REVERSE].append(scan.stem)
                    continue
                with gathered(self.problems):
                    for note in check_scan(scan).notes:
                        scans_by_note[note].append(scan.stem)
                    self._usable[visit.stem].add("dwi")
                    distortion[distortion_of(scan)] += 1
        self.notes += [f"{listing(stems)}: {note}" for note, stems in scans_by_note.items()]
        self.notes += [
            f"Susceptibility distortion in {counted(n, 'scan')} {how}." for how, n in distortion.most_common()
        ]

    def _check_anatomy(self, plan: Plan) -> None:
        for visit in plan.dataset.visits:
            self._usable[visit.stem].update(["t1"] if visit.t1_files else [])
        for outputs, ending in plan.unusable.items():
            self._usable.setdefault(outputs.stem, set())
            self.problems += [ending] if ending.status == "refused" else []
        summaries = []
        for task in plan.tasks:
            usable = self._usable[task.outputs.stem]
            if isinstance(task, HippodeepTask):
                for path in task.t1_files:
                    with gathered(self.problems):
                        check_t1(path)
            elif isinstance(task, AnatTask) and task.job.action == "read" and task.job.source_dir:
                with gathered(self.problems):
                    subject = read_subject(task.job.source_dir)
                    usable.update(
                        each.table for each in families_of(AnatomyFamily) if each.name in subject.values
                    )
                    summaries.append(subject.summary)
        self.notes += mixed_subject_notes(summaries)

    def join_tables(self, clinical: Sequence[Path], exclude: Path | None, study: Study) -> pd.DataFrame:
        """Returns a row a visit, with its diagnosis and whether it has each of `MODALITIES`."""
        parts = (stem.partition("_") for stem in sorted(self._usable))
        keys = [(participant, session or None) for participant, _, session in parts]
        cohort, problems = check_tables(
            self._bids_dir, keys, clinical=clinical, exclude=exclude, **study.reading()
        )
        self.problems += problems
        self.notes += cohort.notes
        self.columns = preview_columns(cohort, study, self.problems)
        frame, families = cohort.frame, by_family(cohort.measures or {})
        usable = [self._usable.get("_".join(filter(None, visit)), ()) for visit in visit_names(frame)]
        has = {modality: [modality in found for found in usable] for modality in MODALITIES[:4]}
        has |= {name: frame[families.get(name, [])].notna().any(axis=1).tolist() for name in MODALITIES[4:]}
        return frame.reindex(columns=["participant_id", "session_id", "diagnosis"]).assign(**has)


class TablesCheck:
    """All that `adwf classify` does before it trains anything.

    Tables that cannot be read raise InputError.
    """

    def __init__(self, tables: Sequence[Path], exclude: Path | None, study: Study) -> None:
        from adwf.study.design import design_study  # it loads the learners, which a dataset's check can spare

        cohort = load_cohort(tables, exclude=exclude, **study.reading())
        self.people, self.visits = cohort.frame["participant_id"].nunique(), len(cohort.frame)
        self.problems: list[object] = []
        try:
            design = design_study(cohort, study)
            self.notes, self.columns = cohort.notes + design.notes, design.columns(cohort)
        except InputError as problem:
            self.problems.append(problem)
            self.notes, self.columns = cohort.notes, preview_columns(cohort, study, [])


def preview_columns(cohort: Cohort, study: Study, problems: list) -> pd.DataFrame:
    """How the columns would be used, short of a whole design. Adds any question to `problems`."""
    contrasts = []
    with gathered(problems):
        contrasts = ask_early(cohort, study)
    try:
        features = choose_features(cohort, study, [])
        roles, chosen, covariates = (
            features.roles,
            features.family_of,
            {*features.adjusted, *features.baseline},
        )
    except InputError:  # the study may name columns that the scans have yet to give
        roles, chosen, covariates = cohort.roles, {}, {*study.adjust}
    conditions = [
        c for each in study.where for c in cohort.spellings().get(split_condition(each)[0].casefold(), [])
    ]
    return describe_columns(cohort, roles, contrasts, chosen, {*covariates, study.batch}, conditions)
