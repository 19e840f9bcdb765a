"""Running a study on a cohort, into a folder."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from adwf.cohort import Cohort, write_cohort
from adwf.errors import InputError
from adwf.files import StrPath, read_tsv
from adwf.learn.parallel import Progress
from adwf.study import folder
from adwf.study.design import design_study
from adwf.study.permutations import digest
from adwf.study.schedule import Schedule
from adwf.study.settings import Study

Say = Callable[[str], object]


def run_study(
    cohort: Cohort,
    study: Study,
    out_dir: StrPath,
    nprocs: int = 1,
    *,
    say: Say = str,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Write the cohort's tables and the study's files, and return results.tsv.

    A study that cannot be run raises InputError and leaves the folder as it was. One that the folder already
    holds is not run again. `say` gets each note, and `progress` the share done and the seconds left.
    """
    out_dir, design = Path(out_dir), design_study(cohort, study)
    for note in design.notes:
        say(note)
    fingerprint = {"Cohort": _cohort_digest(cohort), "Study": digest(design.study.model_dump())}
    if folder.finished_run(out_dir) == fingerprint:
        say("The results are up to date.")
    else:
        folder.clear(out_dir)
        write_cohort(cohort, out_dir)
        schedule = Schedule(design, out_dir)
        schedule.add_validation()
        if study.audit_leakage:
            schedule.add_audit()
        schedule.add_permutations()
        if schedule.resumed:
            say(f"{schedule.resumed:,} permutations are done already.")
        schedule.run(nprocs, progress)
        folder.write_results(out_dir, design, schedule.findings, fingerprint)
    return read_tsv(out_dir / "results.tsv")


def _cohort_digest(cohort: Cohort) -> str:
    tables = [table.to_csv(index=False) for table in (cohort.frame, cohort.excluded, cohort.quality)]
    return digest(*tables, cohort.notes, cohort.provenance)


def holds_cohort(out_dir: StrPath, cohort: Cohort) -> bool:
    """Whether the folder has the results of any study on this very cohort."""
    return folder.finished_run(Path(out_dir)).get("Cohort") == _cohort_digest(cohort)


def record_stop(cohort: Cohort, study: Study, out_dir: StrPath, obstacle: InputError) -> None:
    """Write the cohort's tables, and in place of results the reason why there are none."""
    folder.clear(Path(out_dir))
    write_cohort(cohort, out_dir)
    folder.write_stopped(Path(out_dir), study, str(obstacle))


def run_permutation_task(
    cohort: Cohort,
    study: Study,
    out_dir: StrPath,
    task: tuple[int, int],
    nprocs: int = 1,
    *,
    progress: Progress | None = None,
) -> None:
    """Compute share I of N of the permutations and nothing else. `run_study` then finds them in `out_dir`."""
    schedule = Schedule(design_study(cohort, study), Path(out_dir))
    schedule.add_permutations(*task)
    schedule.run(nprocs, progress)
