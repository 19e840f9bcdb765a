"""The driver of the group level: guard the inputs, take the lock, run the study and draw the report."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from adwf import report
from adwf.anatomy.discovery import find_subjects
from adwf.cohort import Cohort, collect_cohort, load_cohort
from adwf.cohort.collect import list_visits
from adwf.cohort.loading import check_tables
from adwf.derivatives.description import describe_derivatives, refuse_a_datasets_own_folder
from adwf.derivatives.group import GroupFiles, refuse_to_overwrite
from adwf.derivatives.locks import active_run, lock_for, scratch_folder
from adwf.errors import InputError
from adwf.files import StrPath
from adwf.learn.parallel import Progress
from adwf.phrases import Say
from adwf.run.audit import audit_derivatives
from adwf.run.belonging import require_same_dataset
from adwf.run.plan import Request
from adwf.study import NothingToClassify, Study, load_study, run_permutation_task, run_study
from adwf.study.aims import why_stopped
from adwf.study.design import require_conversions
from adwf.study.questions import ask_early
from adwf.study.run import record_stop
from adwf.study.succession import require_exclusions, require_same_study, would_replace


@dataclass(frozen=True)
class GroupLevel:
    """A study and how to run it. With a `permutation_task`, only that share of the permutations is run.

    Both ways in return results.tsv, or None if they make none.
    """

    study: Study
    study_file: StrPath | None = None
    exclude: Path | None = None
    nprocs: int = 1
    permutation_task: tuple[int, int] | None = None
    estimator: Any = None
    overwrite: bool = False
    say: Say = str
    progress: Progress | None = None

    def on_tables(self, tables: Sequence[StrPath], out_dir: Path) -> pd.DataFrame | None:
        if self.study.voxelwise and self.study_file and load_study(self.study_file).voxelwise:
            self.say(
                "The study's voxel-wise tests are skipped, because they need images and tables hold no maps."
            )
            return replace(self, study=replace(self.study, voxelwise=False)).on_tables(tables, out_dir)
        files = GroupFiles(out_dir)
        self._protect(tables, files)
        refuse_a_datasets_own_folder(out_dir)
        cohort = load_cohort(tables, exclude=self.exclude, **self.study.reading())
        with self._turn(files):
            return self._classify(cohort, files)

    def ask_ahead(self, request: Request, clinical: Sequence[Path]) -> None:
        """Before hours of scans, raise what only the user can settle. Other faults of the tables can wait."""
        files, selection = GroupFiles(request.out_dir / "group"), request.selection
        if not self.overwrite:
            if not selection.participants and not selection.sessions:
                require_same_study(files, self.study)
                self._keep_exclusions(files)
            files.require_free()
        visits = list_visits(request.out_dir, request.bids_dir)
        if request.anat and request.anat.existing_dir:  # some people may have nothing but a subject there
            subjects, people = (
                find_subjects(request.anat.existing_dir, dict.fromkeys(visits, ()))[0],
                dict(visits),
            )
            visits += [visit for visit in subjects if visit[0] not in people]
        cohort, problems = check_tables(request.bids_dir, visits, clinical=clinical, **self.study.reading())
        if not problems:
            ask_early(cohort, self.study)
            if self.study.outcome == "conversion":
                require_conversions(cohort, self.study)

    def on_dataset(
        self, request: Request, clinical: Sequence[Path], work_dir: Path | None = None
    ) -> pd.DataFrame | None:
        """A cohort that cannot be classified still gets its feature table, and a report that says why."""
        bids_dir, out_dir, selection = request.bids_dir, request.out_dir, request.selection
        files = GroupFiles(out_dir / "group")
        self._protect(clinical, files)
        with active_run(out_dir, scratch_folder(out_dir, work_dir)), self._turn(files):
            require_same_dataset(bids_dir, out_dir)
            for note in audit_derivatives(bids_dir, out_dir, selection, request.anat):
                self.say(note)
            describe_derivatives(bids_dir, out_dir)
            cohort = collect_cohort(
                out_dir,
                bids_dir,
                clinical=clinical,
                exclude=self.exclude,
                participants=selection.participants,
                sessions=selection.sessions,
                **self.study.reading(),
            )
            try:
                return self._classify(cohort, files, request)
            except InputError as obstacle:
                self._stop(cohort, files, obstacle)
                return None

    def _stop(self, cohort: Cohort, files: GroupFiles, obstacle: InputError) -> None:
        """A mistake is raised again, and never costs finished results. Too small a cohort is no mistake."""
        too_little = isinstance(obstacle, NothingToClassify)
        if files.finished() and not (too_little and self.overwrite):
            if too_little:
                raise would_replace(
                    files,
                    "this folder already holds results, and this run would give none, because "
                    f"{obstacle.cause}",
                )
            raise obstacle
        if not self.permutation_task:
            record_stop(cohort, self.study, files, obstacle, self.overwrite)
            self._report(files)
            self.say(f"The features are in {files.table('features')}")
        if not too_little:
            raise obstacle
        self.say(f"Nothing was classified: {why_stopped(obstacle)}")

    def _protect(self, tables: Sequence[StrPath], files: GroupFiles) -> None:
        refuse_to_overwrite(filter(None, [*tables, self.exclude]), files.tables())
        if self.study_file and Path(self.study_file).is_file():
            refuse_to_overwrite([self.study_file], [files.study])
        self._keep_exclusions(files)

    def _keep_exclusions(self, files: GroupFiles) -> None:
        if not self.exclude and not self.overwrite:
            require_exclusions(files)

    def _turn(self, files: GroupFiles) -> AbstractContextManager:
        """Permutation tasks write files of their own, and are meant to run at once."""
        return nullcontext() if self.permutation_task else lock_for(files.path, "study")

    def _classify(
        self, cohort: Cohort, files: GroupFiles, request: Request | None = None
    ) -> pd.DataFrame | None:
        for note in cohort.notes:
            self.say(note)
        how = {"nprocs": self.nprocs, "estimator": self.estimator, "progress": self.progress}
        if self.permutation_task:
            run_permutation_task(cohort, self.study, files.path, self.permutation_task, **how)
            return None
        if self.study.voxelwise and request:
            from adwf.run.maps import template_maps

            how["maps"] = template_maps(cohort, request)
        results = run_study(cohort, self.study, files.path, overwrite=self.overwrite, say=self.say, **how)
        self._report(files)
        return results

    def _report(self, files: GroupFiles) -> None:
        if not files.report.exists():
            report.write_group_report(files.path)
        self.say(f"Report: {files.report}")
