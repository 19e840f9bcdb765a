"""What a worker process does: one task or one report, ending in an outcome and never in an exception."""

from __future__ import annotations

import errno
import re
import shutil
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import Timeout

from adwf.anatomy import extract_subject
from adwf.dataset.derivatives import report_file
from adwf.dataset.locks import lock_for
from adwf.dataset.tasks import AnatTask, Task
from adwf.files import write_text

# Nipype passes on a node's exception as text alone.
_INPUT_ERROR = re.compile(r"^\s*adwf\.errors\.InputError: (.+)", re.MULTILINE)
_LAST_ERROR = re.compile(r"^\s*([\w.]*(?:Error|Exception|Pool): .+)", re.MULTILINE)
_NO_SPACE = re.compile(rf"\[Errno ({errno.ENOSPC}|{errno.EDQUOT})\]|No space left on device")
_NEARLY_FULL_BYTES = 2**20


@dataclass(frozen=True)
class Execution:
    """How tasks are run."""

    bids_dir: Path
    scratch: Path
    plugin: str = "Linear"
    plugin_args: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """`status` is done, refused, failed, full (the disk is) or busy (another run has the task)."""

    status: str
    reason: str = ""


def run_task(task: Task, execution: Execution, wait: bool) -> Outcome:
    try:
        with lock_for(task.outputs.out_dir, task.outputs.name).acquire(blocking=wait):
            return _run_locked(task, execution)
    except Timeout:
        return Outcome("busy")
    except OSError:
        return _diagnose(traceback.format_exc(), task.outputs.out_dir)


def write_report(out_dir: Path, participant: str) -> Outcome:
    log = out_dir / "logs" / f"{participant}_report.txt"
    try:
        from adwf.report import write_participant_report

        with lock_for(out_dir, participant):
            if not report_file(out_dir, participant).exists():
                write_participant_report(out_dir, participant)
    except Exception:
        details = traceback.format_exc()
        return _logged(_diagnose(details, out_dir), details, log)
    log.unlink(missing_ok=True)
    return Outcome("done")


def _run_locked(task: Task, execution: Execution) -> Outcome:
    outputs, scratch = task.outputs, execution.scratch / task.outputs.name
    shutil.rmtree(scratch, ignore_errors=True)  # a killed run's
    try:
        if not task.is_done():
            outputs.withdraw()
            scratch.mkdir(parents=True)
            _process(task, execution, scratch)
        return Outcome("done")
    except Exception:
        details = traceback.format_exc()
        outcome = _diagnose(details, outputs.out_dir, execution.scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    outcome = _logged(outcome, details, outputs.log)
    if outcome.status != "full":
        outputs.record(outcome.status, outcome.reason)
    return outcome


def _process(task: Task, execution: Execution, scratch: Path) -> None:
    if (
        isinstance(task, AnatTask) and task.job.action == "read"
    ):  # milliseconds of work: a graph would cost more
        assert task.job.source_dir
        fingerprint = task.fingerprint()
        task.publish(vars(extract_subject(task.job.source_dir, scratch)), fingerprint)
    else:
        from adwf.cli.nipype_run import run_workflow
        from adwf.workflows.dataset import init_task_wf

        run_workflow(init_task_wf(task, execution.bids_dir), scratch, execution.plugin, execution.plugin_args)


def _logged(outcome: Outcome, details: str, log: Path) -> Outcome:
    if outcome.status == "failed":
        with suppress(OSError):
            write_text(log, details)
            return Outcome("failed", f"{outcome.reason} (details in logs/{log.name})")
    return outcome


def _diagnose(details: str, *folders: Path) -> Outcome:
    for folder in folders:
        with suppress(OSError):  # not every library says why its write failed
            usage = shutil.disk_usage(folder)
            if usage.total and usage.free < _NEARLY_FULL_BYTES:
                return Outcome("full", str(folder))
    if _NO_SPACE.search(details):
        separate = (folder for folder in folders if folders[0] not in folder.parents)
        return Outcome("full", " or ".join(map(str, separate)))
    if refusals := _INPUT_ERROR.findall(details):
        return Outcome("refused", refusals[-1])
    return Outcome("failed", (_LAST_ERROR.findall(details) or details.strip().splitlines())[-1])
