"""The driver of the group level: guard the inputs, take the lock, run the study and draw the report."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from adwf import report
from adwf.cohort import Cohort, collect_cohort, load_cohort
from adwf.derivatives.description import describe_derivatives
from adwf.derivatives.group import GroupFiles, refuse_to_overwrite
from adwf.derivatives.locks import active_run, lock_for, scratch_folder
from adwf.errors import InputError
from adwf.files import StrPath
from adwf.learn.parallel import Progress
from adwf.phrases import Say
from adwf.run.audit import audit_derivatives
from adwf.run.plan import Request
from adwf.study import NothingToClassify, Study, run_permutation_task, run_study
from adwf.study.run import holds_cohort, record_stop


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
    say: Say = str
    progress: Progress | None = None

    def on_tables(self, tables: Sequence[StrPath], out_dir: Path) -> pd.DataFrame | None:
        files = GroupFiles(out_dir)
        self._protect(tables, files)
        cohort = load_cohort(tables, label=self.study.label, columns=self.study.columns, exclude=self.exclude)
        with self._turn(files):
            return self._classify(cohort, files)

    def on_dataset(
        self, request: Request, clinical: Sequence[Path], work_dir: Path | None = None
    ) -> pd.DataFrame | None:
        """A cohort that cannot be classified still gets its feature table, and a report that says why."""
        bids_dir, out_dir, selection = request.bids_dir, request.out_dir, request.selection
        files = GroupFiles(out_dir / "group")
        self._protect(clinical, files)
        with active_run(out_dir, scratch_folder(out_dir, work_dir)), self._turn(files):
            for note in audit_derivatives(bids_dir, out_dir, selection):
                self.say(note)
            describe_derivatives(bids_dir, out_dir)
            cohort = collect_cohort(
                out_dir,
                bids_dir,
                clinical=clinical,
                exclude=self.exclude,
                label=self.study.label,
                columns=self.study.columns,
                participants=selection.participants,
                sessions=selection.sessions,
            )
            try:
                return self._classify(cohort, files)
            except InputError as obstacle:
                too_little = isinstance(obstacle, NothingToClassify)
                # A mistyped option must not cost the results of an earlier run on the same cohort.
                if not self.permutation_task and (too_little or not holds_cohort(files, cohort)):
                    record_stop(cohort, self.study, files, obstacle)
                    self._report(files)
                    self.say(f"The features are in {files.table('features')}")
                if not too_little:
                    raise
                self.say(f"No classification. {obstacle}")
                return None

    def _protect(self, tables: Sequence[StrPath], files: GroupFiles) -> None:
        refuse_to_overwrite(filter(None, [*tables, self.exclude]), files.tables())
        if self.study_file and Path(self.study_file).is_file():
            refuse_to_overwrite([self.study_file], [files.study])

    def _turn(self, files: GroupFiles) -> AbstractContextManager:
        """Permutation tasks write files of their own, and are meant to run at once."""
        return nullcontext() if self.permutation_task else lock_for(files.path, "study")

    def _classify(self, cohort: Cohort, files: GroupFiles) -> pd.DataFrame | None:
        for note in cohort.notes:
            self.say(note)
        how = {"nprocs": self.nprocs, "estimator": self.estimator, "progress": self.progress}
        if self.permutation_task:
            run_permutation_task(cohort, self.study, files.path, self.permutation_task, **how)
            return None
        results = run_study(cohort, self.study, files.path, say=self.say, **how)
        self._report(files)
        return results

    def _report(self, files: GroupFiles) -> None:
        if not files.report.exists():
            report.write_group_report(files.path)
        self.say(f"Report: {files.report}")
