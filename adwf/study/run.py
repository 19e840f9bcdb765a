"""Running a study on a cohort, into a folder."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from adwf.cohort import Cohort, write_cohort
from adwf.derivatives.group import GroupFiles
from adwf.derivatives.locks import lock_for
from adwf.derivatives.records import RunRecord
from adwf.errors import InputError
from adwf.files import StrPath, read_tsv
from adwf.learn.parallel import Progress, run_tasks
from adwf.phrases import Say
from adwf.study.design import Design, design_study
from adwf.study.models import fitted_models
from adwf.study.permutations import digest
from adwf.study.record import describe
from adwf.study.schedule import Findings, Schedule
from adwf.study.settings import Study
from adwf.study.tables import study_tables


def run_study(
    cohort: Cohort,
    study: Study,
    out_dir: StrPath,
    nprocs: int = 1,
    *,
    estimator: Any = None,
    say: Say = str,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Write the cohort's tables and the study's files, and return results.tsv.

    A study that cannot be run raises InputError and leaves the folder as it was. One that the folder already
    holds is not run again. A scikit-learn `estimator` takes the place of the study's classifiers. `say` gets
    each note, and `progress` the share done and the seconds left.
    """
    files, design = GroupFiles(Path(out_dir)), design_study(cohort, study, estimator)
    for note in design.notes:
        say(note)
    fingerprint = {"Cohort": _cohort_digest(cohort), "Study": digest(design.study, design.learner)}
    with lock_for(files.path, "study"):
        if files.fingerprint() == fingerprint:
            say("The results are up to date.")
        else:
            schedule = Schedule(design, files)
            schedule.add_everything()  # it tries a fold of each set, so a learner that fails costs no result
            if schedule.resumed:
                say(f"{schedule.resumed:,} permutations are done already.")
            files.clear()
            write_cohort(cohort, out_dir)
            run_tasks(schedule.tasks, nprocs, progress)
            _write_results(files, design, schedule.findings)
            files.finish(describe(design, fingerprint), asdict(design.study))
        return read_tsv(files.table("results"))


def _write_results(files: GroupFiles, design: Design, findings: list[Findings]) -> None:
    files.write_tables(study_tables(design, findings))
    for comparison, found in zip(design.comparisons, findings, strict=True):
        for model in fitted_models(design, comparison, found):
            model.write(
                files.free_model(model.positive, model.reference, model.feature_set, model.classifier)
            )


def _cohort_digest(cohort: Cohort) -> str:
    tables = [table.to_csv(index=False) for table in (cohort.frame, cohort.excluded, cohort.quality)]
    return digest(*tables, cohort.notes, cohort.provenance, cohort.measures)


def holds_cohort(files: GroupFiles, cohort: Cohort) -> bool:
    """Whether the folder has the results of any study on this very cohort."""
    return files.fingerprint().get("Cohort") == _cohort_digest(cohort)


def record_stop(cohort: Cohort, study: Study, files: GroupFiles, obstacle: InputError) -> None:
    """Write the cohort's tables, and in place of results the reason why there are none."""
    files.clear()
    write_cohort(cohort, files.path)
    files.finish(RunRecord("stopped", str(obstacle)), asdict(study))


def run_permutation_task(
    cohort: Cohort,
    study: Study,
    out_dir: StrPath,
    task: tuple[int, int],
    nprocs: int = 1,
    *,
    estimator: Any = None,
    progress: Progress | None = None,
) -> None:
    """Compute share I of N of the permutations and nothing else. `run_study` then finds them in `out_dir`."""
    schedule = Schedule(design_study(cohort, study, estimator), GroupFiles(Path(out_dir)))
    schedule.add_permutations(*task)
    run_tasks(schedule.tasks, nprocs, progress)
