"""Running a study on a cohort, into a folder."""

from __future__ import annotations  # so that inspect.signature works without the deferred imports

from contextlib import suppress
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from adwf.cohort import Cohort
from adwf.cohort.output import cohort_texts
from adwf.derivatives.fingerprint import digest as content_digest
from adwf.derivatives.group import GroupFiles, result_names
from adwf.derivatives.locks import lock_for
from adwf.derivatives.run import RunRecord
from adwf.errors import InputError
from adwf.files import StrPath, read_tsv
from adwf.learn.parallel import Progress, run_tasks
from adwf.phrases import Say, counted
from adwf.study.aims import NothingToClassify, why_stopped
from adwf.study.columns import describe_columns
from adwf.study.descriptions import Descriptions, plan_descriptions
from adwf.study.design import Design, design_study
from adwf.study.features import choose_features
from adwf.study.models import fitted_models
from adwf.study.permutations import digest
from adwf.study.record import describe
from adwf.study.schedule import Schedule
from adwf.study.settings import Study
from adwf.study.succession import require_successor
from adwf.study.tables import study_tables

if TYPE_CHECKING:  # it loads the imaging code, which a study of tables can spare
    from adwf.study.voxelwise import TemplateMaps, Voxelwise


def run_study(
    cohort: Cohort,
    study: Study,
    out_dir: StrPath,
    nprocs: int = 1,
    *,
    estimator: Any = None,
    maps: TemplateMaps | None = None,
    overwrite: bool = False,
    say: Say = str,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Run a study on a cohort, and write its tables and models to a folder.

    If the folder already holds this very study of this cohort, its results are returned without a new run.
    `adwf.report.write_group_report` draws the report from the folder.

    Parameters
    ----------
    cohort : Cohort
        The people, their visits and their features.
    study : Study
        What to predict and how to validate it, from `load_study`.
    out_dir : path
        The folder to write to.
    nprocs : int, default=1
        How many processes to use. The results do not depend on it.
    estimator : scikit-learn classifier, optional
        Takes the place of the study's classifiers. Each fold fits a fresh copy, and no models are saved.
    maps : TemplateMaps, optional
        Each visit's maps in the template's space. Only a voxel-wise study needs them.
    overwrite : bool, default=False
        Whether to replace another study's results, or files that adwf did not write.
    say : callable, optional
        Called with the text of each note. Pass ``print`` to see them.
    progress : callable, optional
        Called with the share done, from 0 to 1, and the seconds left.

    Returns
    -------
    DataFrame
        The content of results.tsv: one row for each contrast, feature set and classifier.

    Raises
    ------
    NothingToClassify
        If the cohort has too few diagnoses, people or features.
    InputError
        If the study cannot be run for another reason, or would replace results or files without
        `overwrite`. The folder is left as it was.

    Examples
    --------
    >>> from adwf.cohort import Cohort
    >>> from adwf.simulate.tables import simulate_table
    >>> from adwf.study import load_study
    >>> cohort = Cohort(simulate_table({"CN": 20, "AD": 20}, {"fa": 10}))
    >>> results = run_study(cohort, load_study(permutations=0), "results")  # doctest: +SKIP
    """
    cohort, files = cohort.screened(), GroupFiles(Path(out_dir))
    design = design_study(cohort, study, estimator)
    described = plan_descriptions(cohort, design.study, design.features, design, design.notes)
    voxelwise = _voxelwise(design, maps) if study.voxelwise else None
    for note in design.notes:
        say(note)
    fingerprint = {"Cohort": _cohort_digest(cohort), "Study": digest(design.study, design.learner)}
    if estimator is not None:
        fingerprint["Estimator"] = content_digest(repr(design.learner))
    with lock_for(files.path, "study"):
        if files.fingerprint() == fingerprint:
            say("The results are up to date.")
            return read_tsv(files.table("results"))
        names = _model_names(design)
        if not overwrite:
            require_successor(files, cohort, design, fingerprint.get("Estimator"))
            files.require_free([*names.values(), *(voxelwise.names.values() if voxelwise else ())])
        schedule = Schedule(design, files)
        schedule.add_everything()
        if schedule.resumed:
            say(f"{counted(schedule.resumed, 'permutation is', 'permutations are')} done already.")
        if advice := schedule.advice(nprocs):
            say(advice)
        run_tasks(schedule.tasks + described.tasks(), nprocs, progress)
        texts: dict[str, str | bytes] = {}
        texts |= cohort_texts(cohort, design.features.roles, files, design.described_visits(cohort))
        texts |= files.table_texts(
            {"columns": design.columns(cohort)}
            | study_tables(cohort, design, schedule.findings)
            | described.tables()
        )
        for comparison, found in zip(design.comparisons, schedule.findings, strict=True):
            for model in fitted_models(design, comparison, found, described.norms):
                texts[names[model.positive, model.reference, model.feature_set, model.classifier]] = (
                    model.text()
                )
        if voxelwise:
            say("Comparing the groups voxel by voxel.")
            table, images = voxelwise.run(nprocs, progress)
            texts |= files.table_texts({"voxelwise": table}) | images
        files.finish(texts, describe(design, described, fingerprint), asdict(design.study), overwrite)
        return read_tsv(files.table("results"))


def _voxelwise(design: Design, maps: TemplateMaps | None) -> Voxelwise:
    from adwf.study.voxelwise import Voxelwise

    if maps is None:
        raise InputError(
            "--voxelwise",
            "voxel-wise tests need images, and tables hold no maps",
            "Use it with `adwf BIDS_DIR OUT_DIR group`",
        )
    return Voxelwise(design, maps)


def _model_names(design: Design) -> dict[tuple[str, str, str, str], str]:
    keys = (
        (each.contrast.positive, each.contrast.reference, feature_set, classifier)
        for each in design.comparisons
        for feature_set, classifier in product(each.sets, design.learner.names)
    )
    return result_names("models", ".json", keys)


def _cohort_digest(cohort: Cohort) -> str:
    tables = cohort.frame, cohort.excluded, cohort.quality
    cells = (pd.util.hash_pandas_object(table, index=False).to_numpy() for table in tables if not table.empty)
    return digest(
        *cells, *map(list, tables), cohort.notes, cohort.provenance, cohort.measures, cohort.origins
    )


def record_stop(
    cohort: Cohort, study: Study, files: GroupFiles, obstacle: InputError, overwrite: bool
) -> None:
    """Write the cohort's tables, and in place of results the reason why there are none.

    A cohort that is merely too small or of one group still gets its yearly change and z-scores.
    """
    roles, notes, described = cohort.roles, list[str](), Descriptions()
    if isinstance(obstacle, NothingToClassify):
        with suppress(InputError):
            described = plan_descriptions(cohort, study, choose_features(cohort, study, []), None, notes)
    run_tasks(described.tasks(), 1)
    texts = cohort_texts(cohort, roles, files)
    texts |= files.table_texts({"columns": describe_columns(cohort, roles, [], (), ())} | described.tables())
    run = RunRecord("stopped", why_stopped(obstacle), notes=notes, methods=" ".join(described.methods()))
    run.controls = described.controls
    files.finish(texts, run, asdict(study), overwrite)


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
    """Compute one share of a study's permutations, so that several machines can divide the work.

    It computes nothing else. A later `run_study` with the same arguments finds the shares in `out_dir`, and
    computes any that are missing.

    Parameters
    ----------
    cohort : Cohort
        The same in every task.
    study : Study
        The same in every task.
    out_dir : path
        The study's folder, which all tasks must be able to write to.
    task : tuple of (int, int)
        ``(i, n)`` for share i of n, counting from 1.
    nprocs : int, default=1
        How many processes this task uses.
    estimator : scikit-learn classifier, optional
        As in `run_study`.
    progress : callable, optional
        Called with the share done, from 0 to 1, and the seconds left.

    Examples
    --------
    >>> run_permutation_task(cohort, study, "results", (3, 20))  # doctest: +SKIP
    """
    schedule = Schedule(design_study(cohort.screened(), study, estimator), GroupFiles(Path(out_dir)))
    schedule.add_permutations(*task)
    run_tasks(schedule.tasks, nprocs, progress)
