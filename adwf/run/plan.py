"""Deciding what a run has to do, by comparing the dataset with the output folder."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from adwf.anatomy.plan import AnatJob, plan_anatomy
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import subject_sources
from adwf.dataset.check import ONLY_A_REVERSE, is_only_a_reverse
from adwf.dataset.index import Dataset, Selection, Visit, index_dataset, is_selected, refuse_dicom_only
from adwf.derivatives.description import check_output_folder
from adwf.derivatives.formats import NewerFormat
from adwf.derivatives.participant import AnatFiles, DwiFiles, Outputs
from adwf.derivatives.records import AnatomyRecord, ScanRecord
from adwf.diffusion.settings import DwiSettings
from adwf.errors import InputError
from adwf.phrases import counted, listing
from adwf.run.belonging import require_same_dataset
from adwf.run.execute import Ending
from adwf.run.sources import changed_anatomy, find_orphans, stored_outputs
from adwf.run.tasks import AnatTask, DwiTask, HippodeepTask, Task


@dataclass(frozen=True)
class Request:
    """What to process and where. A branch whose settings are None is left out. A bad `out_dir` is refused."""

    bids_dir: Path
    out_dir: Path
    dwi: DwiSettings | None
    anat: AnatSettings | None
    selection: Selection = field(default_factory=Selection)

    def __post_init__(self) -> None:
        check_output_folder(self.bids_dir, self.out_dir, self.anat.existing_dir if self.anat else None)


@dataclass
class Plan:
    """The `unusable` are refused or skipped before any work. The scans of `orphans` left the dataset.

    `failures` are those of the `done` whose results are of no use, each with the reason, and `flagged` are
    those that need a look. `kept` is the anatomy of visits for which this run was given no FreeSurfer
    subject, each with any task that is to take its place should the subject have been removed.
    """

    dataset: Dataset
    notes: list[str]
    tasks: list[Task] = field(default_factory=list)
    done: list[Outputs] = field(default_factory=list)
    unusable: dict[Outputs, Ending] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    flagged: list[str] = field(default_factory=list)
    kept: dict[AnatFiles, Task | None] = field(default_factory=dict)
    orphans: list[Outputs] = field(default_factory=list)


def plan_dataset(request: Request, mem_gb: float | None = None) -> Plan:
    """Sort every scan and visit into done, to do and unusable. Changes no output."""
    require_same_dataset(request.bids_dir, request.out_dir)
    dataset = index_dataset(request.bids_dir, request.selection)
    plan = Plan(dataset, list(dataset.notes))
    if request.dwi:
        for visit in dataset.visits:
            for scan in visit.scans:
                settings = replace(request.dwi, preprocessed=True) if scan.preprocessed else request.dwi
                outputs = DwiFiles.of(request.out_dir, visit.name, scan.stem)
                _add_scan(plan, DwiTask(outputs, scan, settings, dataset.root), visit)
        plan.orphans += find_orphans(request.out_dir, dataset, request.selection)
    anat_visits = _add_anatomy(plan, request, request.anat, mem_gb) if request.anat else []
    if request.anat:
        _add_changed_anatomy(plan, request, request.anat)
    if not plan.tasks and not plan.done and not anat_visits:
        refuse_dicom_only(dataset, request.selection)
    plan.notes += _engine_notes(plan)
    _check_selection(request.selection, dataset, [*dataset.visits, *anat_visits])
    return plan


def _add_scan(plan: Plan, task: DwiTask, visit: Visit) -> None:
    if not task.scan.path.exists() and task.outputs.finished():  # as after `datalad drop`
        plan.notes.append(
            f"{task.scan.path} is a link to a file that is missing. The scan's earlier results are kept."
        )
        plan.done.append(task.outputs)
    elif task.scan.problem:
        plan.unusable[task.outputs] = Ending("refused", str(task.scan.problem))
    elif not task.outputs.sidecar.exists() and is_only_a_reverse(task.scan, visit):
        plan.unusable[task.outputs] = Ending("skipped", ONLY_A_REVERSE)
    else:
        _add_task(plan, task)


def _add_task(plan: Plan, task: Task) -> None:
    try:
        if record := task.result():
            _add_done(plan, task.outputs, record)
        else:
            plan.tasks.append(task)
    except NewerFormat:  # it stops the run, where a bad input only refuses its scan
        raise
    except InputError as problem:
        plan.unusable[task.outputs] = Ending("refused", str(problem))


def _add_done(plan: Plan, outputs: Outputs, record: ScanRecord | AnatomyRecord) -> None:
    plan.done.append(outputs)
    name = outputs.stem if isinstance(outputs, DwiFiles) else f"{outputs.stem} (anatomy)"
    plan.failures |= {name: record.failure} if record.failure else {}
    plan.flagged += [name] if record.flags and not record.failure else []


def _add_anatomy(plan: Plan, request: Request, settings: AnatSettings, mem_gb: float | None) -> list[Visit]:
    """Returns the visits that have anatomy, which may be in FreeSurfer's folder alone."""
    dataset, selection = plan.dataset, request.selection
    has_t1 = any(visit.t1_files for visit in dataset.visits)
    if not (has_t1 or settings.existing_dir or settings.subjects_dir.exists()):
        return []
    # Which visit a folder belongs to must not depend on what this run selects.
    whole = index_dataset(dataset.root, replace(selection, sessions=())) if selection.sessions else dataset
    own = {visit.participant for visit in whole.visits}
    others = set(dataset.participants) - own
    t1_files = {visit.name: visit.t1_files for visit in whole.visits}
    t1_files |= {(participant, None): () for participant in others}
    # The first batch also takes those who are in FreeSurfer's folder alone.
    wanted = selection.participants if selection.batch[0] == 1 else sorted(own)
    if not wanted and selection.batch[0] > 1:
        return []
    jobs, notes = plan_anatomy(t1_files, settings, mem_gb, wanted, selection.sessions)
    plan.notes += notes
    visits = []
    for job in (job for job in jobs if job.participant_id not in others):
        visits.append(visit := Visit(job.participant_id, job.session_id))
        outputs = AnatFiles.of(request.out_dir, visit.name, visit.stem)
        if job.action in ("read", "run"):
            _add_task(plan, AnatTask(outputs, job, settings, dataset.root))
        elif job.hippodeep:
            _add_segmentation(plan, HippodeepTask(outputs, job.t1_files, job.hippodeep, dataset.root), job)
        elif job.action == "skip" and outputs.finished():
            plan.kept[outputs] = None
        else:
            plan.unusable[outputs] = Ending("skipped" if job.action == "skip" else "refused", job.reason)
    return visits


def _add_segmentation(plan: Plan, task: HippodeepTask, job: AnatJob) -> None:
    """FreeSurfer's results hold more and may be past making again, so sound ones are never replaced."""
    record = task.outputs.finished()
    if record and not record.hippodeep_version and not job.reason:
        plan.kept[task.outputs] = task
    elif record and record.hippodeep_version and not all(path.exists() for path in task.t1_files):
        plan.kept[task.outputs] = task  # as after `datalad drop`
    else:
        _add_task(plan, task)


def _add_changed_anatomy(plan: Plan, request: Request, settings: AnatSettings) -> None:
    """Of the anatomy that this run was not given, redo what was edited and withdraw what was removed."""
    dataset, selection = plan.dataset, request.selection
    people = {visit.participant for visit in dataset.visits}
    if selection.batch[0] == 1:
        stored = (folder.name for folder in request.out_dir.glob("sub-*/"))
        people |= {name for name in stored if is_selected(name, selection.participants)} - set(
            dataset.participants
        )
    planned = {*plan.done, *plan.unusable, *(task.outputs for task in plan.tasks)}
    others = (
        e for e in stored_outputs(AnatFiles, request.out_dir, people, selection.sessions) if e not in planned
    )
    changed = dict(changed_anatomy(others, dataset, settings, outdated_too=True))
    for outputs, folder in changed.items():
        if folder:
            session = outputs.stem.partition("_")[2] or None
            job = AnatJob(
                outputs.participant, session, "read", "", folder, sources=tuple(subject_sources(folder))
            )
            plan.tasks.append(AnatTask(outputs, job, settings, dataset.root))
        elif successor := plan.kept.get(outputs):
            _add_task(plan, successor)
        else:
            plan.orphans.append(outputs)
    if kept := [outputs for outputs in plan.kept if outputs not in changed]:
        for outputs in kept:
            _add_done(plan, outputs, AnatomyRecord.read(outputs.sidecar))
        plan.notes.append(
            f"The anatomy results of an earlier run are kept for {listing(e.stem for e in kept)}."
        )


def _engine_notes(plan: Plan) -> list[str]:
    segmented = [task.outputs.stem for task in plan.tasks if isinstance(task, HippodeepTask)]
    notes = []
    if segmented:
        notes.append(
            f"hippodeep will measure the hippocampus and head size of {counted(len(segmented), 'visit')}. "
            "Thickness, subfields and other volumes need FreeSurfer."
        )
    declined = {outputs for outputs, task in plan.kept.items() if task}.intersection(plan.done)
    beside = segmented and any(isinstance(task, AnatTask) for task in plan.tasks)
    if beside or any(not AnatomyRecord.read(outputs.sidecar).hippodeep_version for outputs in declined):
        notes.append(
            "Visits that already have FreeSurfer results keep them, but a study cannot mix volumes from "
            "FreeSurfer and hippodeep. To measure everyone with hippodeep, use a new output folder and "
            "leave out --fs-subjects-dir."
        )
    return notes


def _check_selection(selection: Selection, dataset: Dataset, visits: list[Visit]) -> None:
    participants = {*dataset.participants, *(visit.participant for visit in visits)}
    if not participants:
        raise InputError(
            dataset.root,
            "it has no sub-<label> folder",
            "Give the top folder of a BIDS dataset, the one that holds the participants' folders",
        )
    if selection.batch[1] > 1:  # one batch sees only a part
        return
    for option, prefix, labels, present in (
        ("--participant-label", "sub-", selection.participants, participants),
        ("--session-label", "ses-", selection.sessions, {visit.session for visit in visits}),
    ):
        if absent := [prefix + label for label in labels if prefix + label not in present]:
            cause = f"{listing(absent)} {'is' if len(absent) == 1 else 'are'} not in {dataset.root}"
            raise InputError(option, cause, f"Spell each label as it is in the name of its {prefix} folder")
