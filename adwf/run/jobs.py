"""What each piece of the participant level needs, and the order in which the pieces start."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from adwf.run.tasks import AnatTask, DwiTask, HippodeepTask, Task

_PROCESS_GB = 0.8
_BYTES_PER_SAMPLE = 10
_PYTORCH_GB = 0.4
_HIPPODEEP_BYTES_PER_VOXEL = 45


@dataclass(frozen=True)
class Job:
    """`kind` is diffusion, anatomy (reading stats files), FreeSurfer (running it), hippodeep or report.

    `waits` is set on a job that another run was found to have, when it goes to the back of the queue.
    """

    kind: str
    participant: str
    task: Task | None = None
    cores: int = 1
    mem_gb: float = _PROCESS_GB
    waits: bool = False

    def __str__(self) -> str:
        return f"{self.task.outputs.stem if self.task else self.participant} {self.kind}"

    @property
    def description(self) -> str:
        """What a message calls it."""
        if not self.task:
            return f"the report of {self.participant}"
        return (
            f"the {'diffusion scan' if self.kind == 'diffusion' else 'anatomy of'} {self.task.outputs.stem}"
        )


def queue_jobs(tasks: list[Task], nprocs: int, mem_gb: float) -> list[Job]:
    """Participant by participant, so that reports come as the run goes; FreeSurfer's hours come last."""
    long = [task for task in tasks if isinstance(task, AnatTask) and task.job.action == "run"]
    at_once = max(1, min(len(long), int(mem_gb // max((task.job.mem_gb for task in long), default=1))))
    several = nprocs > 1 and len(tasks) > 1
    jobs = [_job(task, max(1, nprocs // at_once), several) for task in tasks]
    return sorted(jobs, key=lambda job: (job.kind == "FreeSurfer", job.participant))


def fits(job: Job, running: list[Job], nprocs: int, mem_gb: float) -> bool:
    """A job that is too large for the limits still runs, but alone."""
    together = [job, *running]
    cores, memory = sum(each.cores for each in together), sum(each.mem_gb for each in together)
    return not running or (cores <= nprocs and memory <= mem_gb)


def _job(task: Task, freesurfer_cores: int, shares_memory: bool) -> Job:
    participant = task.outputs.participant
    if isinstance(task, DwiTask):
        series_gb = _image_gb(task.scan.path, _BYTES_PER_SAMPLE) if shares_memory else 0
        return Job("diffusion", participant, task, mem_gb=_PROCESS_GB + series_gb)
    if isinstance(task, HippodeepTask):
        image_gb = max(_image_gb(path, _HIPPODEEP_BYTES_PER_VOXEL) for path in task.t1_files)
        return Job("hippodeep", participant, task, mem_gb=_PROCESS_GB + _PYTORCH_GB + image_gb)
    if task.job.action == "read":
        return Job("anatomy", participant, task)
    task = replace(task, settings=replace(task.settings, threads=freesurfer_cores))
    return Job("FreeSurfer", participant, task, freesurfer_cores, task.job.mem_gb)


def _image_gb(path: Path, bytes_per_value: int) -> float:
    import nibabel as nib

    try:
        return math.prod(nib.nifti1.load(path).shape) * bytes_per_value / 2**30
    except Exception:  # the worker will say what is wrong with it
        return 0
