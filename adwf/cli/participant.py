"""The participant level: plan, share the work out, and say how it went."""

from __future__ import annotations

import time
from argparse import Namespace
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from adwf.cli.console import counted, duration, say
from adwf.cli.execute import Execution, Outcome, run_task, write_report
from adwf.cli.jobs import Job, fits, queue_jobs
from adwf.cli.progress import Progress
from adwf.cli.resources import available_memory_gb
from adwf.cli.workers import Lost, Workers
from adwf.dataset.check import ONLY_A_REVERSE
from adwf.dataset.derivatives import report_file
from adwf.dataset.description import describe_derivatives
from adwf.dataset.locks import active_run, lock_for, scratch_folder
from adwf.dataset.plan import Plan, Request, plan_dataset
from adwf.dataset.tasks import DwiTask
from adwf.diffusion.settings import Atlas
from adwf.phrases import listing


def run_participants(request: Request, args: Namespace) -> Counter[str]:
    """Returns how many scans and visits are `done` (now or earlier), `refused`, `failed` and `skipped`."""
    started = time.monotonic()
    mem_gb = min(args.mem_gb or float("inf"), available_memory_gb())
    plan = plan_dataset(request, mem_gb)
    check_tools(request, plan, args.nipype_plugin)
    _announce(request, plan, args.nprocs)
    tally = Counter(item.status for item in plan.unusable)
    tally.update(done=len(plan.done), refused=len(plan.dataset.problems))
    scratch = scratch_folder(request.out_dir, args.work_dir)
    execution = Execution(request.bids_dir, scratch, args.nipype_plugin, args.nipype_plugin_args)
    with active_run(request.out_dir, scratch):
        describe_derivatives(request.bids_dir, request.out_dir)
        for outputs in plan.orphans:
            outputs.forget()
        for item in plan.unusable:
            item.outputs.record(item.status, item.reason)
        tally += _work(plan, request.out_dir, execution, args.nprocs, mem_gb)
    summary = ", ".join(
        f"{tally[status]} {status}" for status in ("done", "refused", "failed", "skipped") if tally[status]
    )
    say(f"Participant level: {summary or 'nothing to process'} ({duration(time.monotonic() - started)}).")
    return tally


def check_tools(request: Request, plan: Plan, plugin: str) -> None:
    """What would fail every scan alike is an error before any work."""
    if plugin != "Linear":
        from adwf.cli.nipype_run import check_plugin

        check_plugin(plugin)
    if not request.dwi or not any(isinstance(task, DwiTask) for task in plan.tasks):
        return
    if request.dwi.engine == "fsl":
        from adwf.interfaces.fsl import require_fsl

        require_fsl()
    if (atlas := request.dwi.atlas) != Atlas():
        from adwf.dataset.region_names import read_region_names
        from adwf.diffusion.atlas import load_regions, template_grid

        load_regions(atlas.labels_file, read_region_names(atlas.names_file))
        template_grid(atlas.template_file)


def _absent_branches(request: Request, plan: Plan) -> Iterator[str]:
    outputs = (*plan.done, *(task.outputs for task in plan.tasks), *(item.outputs for item in plan.unusable))
    present = {each.modality for each in outputs}
    if request.dwi and "dwi" not in present:
        yield "Diffusion is skipped: there is no sub-*/[ses-*/]dwi/*_dwi.nii[.gz]."
    if request.anat and "anat" not in present and not request.anat.existing_dir:
        yield "Anatomy is skipped: there are no T1 images. --fs-subjects-dir reads FreeSurfer's outputs."


def _announce(request: Request, plan: Plan, nprocs: int) -> None:
    scans = sum(isinstance(task, DwiTask) for task in plan.tasks)
    say(
        f"{counted(len(plan.dataset.visits), 'visit')} in {plan.dataset.root}. "
        f"To do on {counted(nprocs, 'core')}: {counted(scans, 'diffusion scan')} and the anatomy of "
        f"{counted(len(plan.tasks) - scans, 'visit')}. Done earlier: {len(plan.done)}."
    )
    for note in (*_absent_branches(request, plan), *plan.notes):
        say(note)
    if reverses := [item.outputs.stem for item in plan.unusable if item.reason == ONLY_A_REVERSE]:
        say(f"Used only to correct the distortion of other scans: {listing(reverses)}.")
    if withdrawn := [outputs.stem for outputs in plan.orphans if outputs.sidecar.exists()]:
        say(f"No longer in the dataset, so their results are taken out of use: {listing(withdrawn)}.")
    for reason in (
        *plan.dataset.problems,
        *(item.reason for item in plan.unusable if item.status == "refused"),
    ):
        say(f"Refused: {reason}")


def _work(plan: Plan, out_dir: Path, execution: Execution, nprocs: int, mem_gb: float) -> Counter[str]:
    """Run the tasks, and each participant's report once their tasks have ended."""
    queue = deque(queue_jobs(plan.tasks, nprocs, mem_gb))
    unfinished = Counter(job.participant for job in queue)
    settled = {
        outputs.participant
        for outputs in (*plan.done, *plan.orphans, *(item.outputs for item in plan.unusable))
    }
    unreported = (
        name for name in sorted(settled - set(unfinished)) if not report_file(out_dir, name).exists()
    )
    queue.extendleft(Job("report", name) for name in unreported)
    tally: Counter[str] = Counter()
    kinds = [job.kind for job in queue] + ["report"] * len(unfinished)
    with Workers[Job]() as workers, Progress(kinds, nprocs) as progress:
        while queue or workers.running:
            while queue and fits(queue[0], workers.running, nprocs, mem_gb):
                progress.start(job := queue.popleft())
                if job.task:
                    workers.start(job, partial(run_task, job.task, execution, job.waits))
                else:
                    workers.start(job, partial(write_report, out_dir, job.participant))
            job, result = workers.finish()
            outcome = _record_loss(job, result) if isinstance(result, Lost) else result
            if outcome.status == "full":
                raise OSError(f"no space is left, on the disk or in the quota, for {outcome.reason}")
            if outcome.status == "busy":
                if not any(queued.waits for queued in queue):
                    progress.say(f"{job}: another run has it. This run will wait for it at the end.")
                queue.append(replace(job, waits=True))
                continue
            if outcome.status != "done":
                progress.say(f"{outcome.status.capitalize()}: {job}: {outcome.reason}")
            if job.task or outcome.status != "done":
                tally[outcome.status] += 1
            progress.finish(job, outcome.status == "done")
            if job.task:
                unfinished[job.participant] -= 1
                if not unfinished[job.participant]:
                    queue.appendleft(Job("report", job.participant))
    return tally


def _record_loss(job: Job, loss: Lost) -> Outcome:
    if job.task:
        with lock_for(job.task.outputs.out_dir, job.task.outputs.name):
            if job.task.outputs.read_sidecar() and job.task.is_done():  # it died only afterwards
                return Outcome("done")
            job.task.outputs.record("failed", str(loss))
    return Outcome("failed", str(loss))
