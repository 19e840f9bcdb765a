"""The driver of the participant level: plan, settle what needs no work, and share the rest out."""

import time
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from adwf.dataset.check import ONLY_A_REVERSE, has_one_shell
from adwf.derivatives.description import describe_derivatives
from adwf.derivatives.locks import active_run, lock_for, scratch_folder
from adwf.derivatives.participant import report_file
from adwf.diffusion.settings import ONE_SHELL, Atlas
from adwf.phrases import counted, duration, joined, listing
from adwf.run.execute import Ending, Runner, run_task, write_report
from adwf.run.jobs import Job, fits, queue_jobs
from adwf.run.plan import Plan, Request, plan_dataset
from adwf.run.resources import available_memory_gb
from adwf.run.tasks import DwiTask
from adwf.run.workers import Lost, Workers

# By the status of an ending that has a reason.
_VERDICTS = {
    "done": "Flagged: {job} has results, but check its report. {reason}",
    "refused": "Refused: {job} cannot be processed. {reason}",
    "unusable": "Failed: {job} has no usable results, because {reason}",
    "failed": "Failed: {job} could not be finished. {reason}",
}


class Observer(Protocol):
    def say(self, message: str) -> None: ...
    def expect(self, kinds: list[str]) -> None: ...
    def start(self, job: Job) -> None: ...
    def finish(self, job: Job, succeeded: bool) -> None: ...


def plan_level(request: Request, runner: Runner, mem_gb: float | None = None) -> Plan:
    """What would fail every scan alike is an error here, before any work."""
    plan = plan_dataset(request, mem_gb)
    runner.check(plan.tasks)
    has_scans = any(isinstance(task, DwiTask) for task in plan.tasks)
    if request.dwi and has_scans and (atlas := request.dwi.atlas) != Atlas():
        from adwf.diffusion.atlas import load_regions, template_grid
        from adwf.tables.region_names import read_region_names

        load_regions(atlas.labels_file, read_region_names(atlas.names_file))
        template_grid(atlas.template_file)
    return plan


def settle(request: Request, plan: Plan) -> None:
    """Take the results of scans that are gone or refused out of use, and record why."""
    describe_derivatives(request.bids_dir, request.out_dir)
    for outputs in plan.orphans:
        outputs.forget()
    for outputs, ending in plan.unusable.items():
        outputs.record(ending.status, ending.reason)


def run_participant_level(
    request: Request,
    runner: Runner,
    observer: Observer,
    nprocs: int,
    mem_gb: float | None,
    work_dir: Path | None,
) -> Counter[str]:
    """Returns how many scans and visits are `done` (now or earlier), `refused`, `failed` and `skipped`.

    The `unusable` are those of the failed that have maps to look at, and the `flagged` are among the done.
    """
    started, mem_gb = time.monotonic(), min(mem_gb or float("inf"), available_memory_gb())
    plan = plan_level(request, runner, mem_gb)
    for message in _announcements(request, plan, nprocs):
        observer.say(message)
    tally = Counter(ending.status for ending in plan.unusable.values())
    tally.update(
        done=len(plan.done) - len(plan.failures),
        unusable=len(plan.failures),
        flagged=len(plan.flagged),
        refused=len(plan.dataset.problems),
    )
    with active_run(request.out_dir, scratch := scratch_folder(request.out_dir, work_dir)):
        settle(request, plan)
        tally += _work(plan, request.out_dir, runner, scratch, observer, nprocs, mem_gb)
    tally["failed"] += tally["unusable"]
    observer.say(_closing(tally, time.monotonic() - started, request.out_dir))
    return tally


def _closing(tally: Counter[str], seconds: float, out_dir: Path) -> str:
    counts = [f"{tally[key]} {key}" for key in ("done", "refused", "failed", "skipped") if tally[key]]
    if not counts:
        return "The participant level found nothing to process."
    summary = f"The participant level took {duration(seconds)}. Scans and visits: {', '.join(counts)}."
    if flagged := tally["flagged"]:
        summary += f" Of those done, {flagged} {'is' if flagged == 1 else 'are'} flagged for you to check."
    return f"{summary}\nEach participant's report is {report_file(out_dir, 'sub-<label>')}."


def _opening(plan: Plan, nprocs: int) -> str:
    scans = sum(isinstance(task, DwiTask) for task in plan.tasks)
    opening = f"Found {counted(len(plan.dataset.visits), 'visit')} in {plan.dataset.root}."
    if plan.done:
        earlier = sum(outputs.modality == "dwi" for outputs in plan.done)
        opening += f" An earlier run already processed {_amount(earlier, len(plan.done) - earlier)}."
    if not plan.tasks:
        return f"{opening} There is nothing {'new ' * bool(plan.done)}to process."
    return f"{opening} Processing {_amount(scans, len(plan.tasks) - scans)} on {counted(nprocs, 'core')}."


def _amount(scans: int, visits: int) -> str:
    parts = (
        (scans, counted(scans, "diffusion scan")),
        (visits, f"the anatomy of {counted(visits, 'visit')}"),
    )
    return joined(words for count, words in parts if count)


def _announcements(request: Request, plan: Plan, nprocs: int) -> Iterator[str]:
    yield _opening(plan, nprocs)
    outputs = (*plan.done, *(task.outputs for task in plan.tasks), *plan.unusable)
    present = {each.modality for each in outputs}
    if request.dwi and "dwi" not in present:
        yield "Diffusion is skipped, because no file is named like sub-*/[ses-*/]dwi/*_dwi.nii[.gz]."
    if request.anat and "anat" not in present and not request.anat.existing_dir:
        yield (
            "Anatomy is skipped, because there are no T1 images. If you have FreeSurfer's outputs, give "
            "their folder with --fs-subjects-dir."
        )
    yield from plan.notes
    asked = (task for task in plan.tasks if isinstance(task, DwiTask) and task.settings.free_water)
    if single := [task.outputs.stem for task in asked if has_one_shell(task.scan)]:
        yield f"{listing(single)}: {ONE_SHELL}"
    if reverses := [each.stem for each, why in plan.unusable.items() if why.reason == ONLY_A_REVERSE]:
        yield (
            "Scans with too few directions for maps are used only to correct the distortion of other "
            f"scans: {listing(reverses)}."
        )
    if withdrawn := [outputs.stem for outputs in plan.orphans if outputs.sidecar.exists()]:
        yield (
            f"The results of {listing(withdrawn)} will no longer be used, because their input files are gone."
        )
    yield from (
        f"Failed in an earlier run: {stem} has no usable results, because {reason}."
        for stem, reason in plan.failures.items()
    )
    if plan.flagged:
        yield (
            f"Flagged in an earlier run: {listing(plan.flagged)}. The participants' reports say what to "
            "check."
        )
    refusals = (ending for ending in plan.unusable.values() if ending.status == "refused")
    yield from (f"Refused: {reason}" for reason in (*plan.dataset.problems, *refusals))


def _work(
    plan: Plan, out_dir: Path, runner: Runner, scratch: Path, observer: Observer, nprocs: int, mem_gb: float
) -> Counter[str]:
    """Run the tasks, and each participant's report once their tasks have ended."""
    queue = deque(queue_jobs(plan.tasks, nprocs, mem_gb))
    unfinished = Counter(job.participant for job in queue)
    settled = {outputs.participant for outputs in (*plan.done, *plan.orphans, *plan.unusable)}
    unreported = (
        name for name in sorted(settled - set(unfinished)) if not report_file(out_dir, name).exists()
    )
    queue.extendleft(Job("report", name) for name in unreported)
    tally: Counter[str] = Counter()
    observer.expect([job.kind for job in queue] + ["report"] * len(unfinished))
    with Workers[Job]() as workers:
        while queue or workers.running:
            while queue and fits(queue[0], workers.running, nprocs, mem_gb):
                observer.start(job := queue.popleft())
                if job.task:
                    workers.start(job, partial(run_task, job.task, runner, scratch, job.waits))
                else:
                    workers.start(job, partial(write_report, out_dir, job.participant))
            job, result = workers.finish()
            ending = _record_loss(job, result) if isinstance(result, Lost) else result
            if ending.status == "full":
                raise OSError(str(ending))
            if ending.status == "busy":
                if not any(queued.waits for queued in queue):
                    observer.say(
                        f"Another run of adwf is working on {job.description}. This run will wait for it at "
                        "the end."
                    )
                queue.append(replace(job, waits=True))
                continue
            observer.finish(job, ending.status == "done")
            if ending.reason:
                observer.say(_VERDICTS[ending.status].format(job=job.description, reason=ending.reason))
                tally["flagged"] += ending.status == "done"
            if job.task or ending.status != "done":
                tally[ending.status] += 1
            if job.task:
                unfinished[job.participant] -= 1
                if not unfinished[job.participant]:
                    queue.appendleft(Job("report", job.participant))
    return tally


def _record_loss(job: Job, loss: Lost) -> Ending:
    if job.task:
        with lock_for(job.task.outputs.out_dir, job.task.outputs.name):
            if job.task.result():  # it died only afterwards
                return Ending("done")
            job.task.outputs.record("failed", str(loss))
    return Ending("failed", str(loss))
