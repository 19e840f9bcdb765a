"""One task or one report, under its lock. Whatever goes wrong is recorded and returned, never raised."""

import errno
import re
import shutil
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from filelock import Timeout

from adwf import report
from adwf.anatomy.subject import extract_subject
from adwf.derivatives.locks import lock_for
from adwf.derivatives.participant import report_file
from adwf.derivatives.records import AnatomyRecord, ScanRecord
from adwf.files import write_text
from adwf.run.tasks import AnatTask, Task

# Nipype passes on a node's exception as text alone.
_INPUT_ERROR = re.compile(r"^\s*adwf\.errors\.InputError: (.+)", re.MULTILINE)
_LAST_ERROR = re.compile(r"^\s*([\w.]*(?:Error|Exception|Pool): .+)", re.MULTILINE)
_NO_SPACE = re.compile(rf"\[Errno ({errno.ENOSPC}|{errno.EDQUOT})\]|No space left on device")
_NEARLY_FULL_BYTES = 2**20


class Runner(Protocol):
    """Computes a task's branch. It is handed in, because the nodes of a user's graph call this package."""

    def check(self, tasks: list[Task]) -> None:
        """Raise InputError for what would fail every one of the tasks."""

    def __call__(self, task: Task, scratch: Path) -> dict[str, Any]:
        """The outputs of the branch, by port."""


@dataclass(frozen=True)
class Ending:
    """`status` is done, skipped, refused, failed, full (the disk is) or busy (another run has the task).

    A scan is `unusable` if it failed but has maps to look at. It counts as failed, and is not tried again.
    One that is done has a `reason` if it was flagged.
    """

    status: str
    reason: str = ""

    def __str__(self) -> str:
        if self.status == "full":
            return (
                f"the disk is full or your quota is used up, so nothing more can be written to {self.reason}"
            )
        return self.reason


def ending_of(record: ScanRecord | AnatomyRecord) -> Ending:
    if record.failure:
        return Ending("unusable", f"{record.failure}.")
    return Ending("done", " ".join(record.flags.values()))


def run_task(task: Task, runner: Runner, work_dir: Path, wait: bool) -> Ending:
    try:
        with lock_for(task.outputs.out_dir, task.outputs.name).acquire(blocking=wait):
            return _run_locked(task, runner, work_dir)
    except Timeout:
        return Ending("busy")
    except OSError:
        return _diagnose(traceback.format_exc(), task.outputs.out_dir)


def write_report(out_dir: Path, participant: str) -> Ending:
    log = out_dir / "logs" / f"{participant}_report.txt"
    try:
        with lock_for(out_dir, participant):
            if not report_file(out_dir, participant).exists():
                report.write_participant_report(out_dir, participant)
    except Exception:
        details = traceback.format_exc()
        return _logged(_diagnose(details, out_dir), details, log)
    log.unlink(missing_ok=True)
    return Ending("done")


def _run_locked(task: Task, runner: Runner, work_dir: Path) -> Ending:
    outputs, scratch = task.outputs, work_dir / task.outputs.name
    shutil.rmtree(scratch, ignore_errors=True)  # a killed run's
    try:
        if not (record := task.result()):
            outputs.withdraw()
            scratch.mkdir(parents=True)
            fingerprint = task.fingerprint()  # before the inputs are read, in case they change meanwhile
            task.publish(_compute(task, runner, scratch), fingerprint)
            record = outputs.finished()
        return ending_of(record) if record else Ending("done")
    except Exception:
        details = traceback.format_exc()
        ending = _diagnose(details, outputs.out_dir, work_dir)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    ending = _logged(ending, details, outputs.log)
    if ending.status != "full":
        outputs.record(ending.status, ending.reason)
    return ending


def _compute(task: Task, runner: Runner, scratch: Path) -> dict[str, Any]:
    if isinstance(task, AnatTask) and task.job.action == "read" and task.job.source_dir:
        return extract_subject(task.job.source_dir, scratch)  # milliseconds of work: a graph would cost more
    return runner(task, scratch)


def _logged(ending: Ending, details: str, log: Path) -> Ending:
    if ending.status == "failed":
        with suppress(OSError):
            write_text(log, details)
            return Ending(
                "failed", f"{ending.reason} (the full error is in logs/{log.name} in the output folder)"
            )
    return ending


def _diagnose(details: str, *folders: Path) -> Ending:
    for folder in folders:
        with suppress(OSError):  # not every library says why its write failed
            usage = shutil.disk_usage(folder)
            if usage.total and usage.free < _NEARLY_FULL_BYTES:
                return Ending("full", str(folder))
    if _NO_SPACE.search(details):
        separate = (folder for folder in folders if folders[0] not in folder.parents)
        return Ending("full", " or ".join(map(str, separate)))
    if refusals := _INPUT_ERROR.findall(details):
        return Ending("refused", refusals[-1])
    return Ending("failed", (_LAST_ERROR.findall(details) or details.strip().splitlines())[-1])
