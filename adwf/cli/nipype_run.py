"""Running one scan's workflow quietly, and without the bookkeeping that only a kept work folder needs."""

from __future__ import annotations

import getpass
import logging
import os
import traceback
from pathlib import Path
from typing import Any

from nipype.pipeline import plugins
from nipype.pipeline.engine import Workflow

from adwf.errors import InputError

_QUIET_AND_LEAN = {
    "check_version": False,
    "create_report": False,
    "crashfile_format": "txt",
    "poll_sleep_duration": 0.1,
    "remove_unnecessary_outputs": False,
    "stop_on_first_crash": True,
}


class _WatchfulMultiProc(plugins.MultiProcPlugin):
    """Nipype's own waits for ever on a worker that was killed."""

    def _get_result(self, taskid: int) -> Any:
        future = self._task_obj[taskid]
        if not future.done():
            return None
        if error := future.exception():
            return {"result": None, "traceback": traceback.format_exception(error), "taskid": taskid}
        return future.result()

    def _async_callback(self, future: Any) -> None:
        """`_get_result` asks the future itself."""


def check_plugin(name: str) -> None:
    names = [each.removesuffix("Plugin") for each in dir(plugins) if each.endswith("Plugin")]
    # The others return at submission, run nothing, or hang on a lost worker.
    usable = [
        each for each in names if not each.endswith(("Graph", "DAGMan", "Debug", "Flow", "LegacyMultiProc"))
    ]
    if name not in usable:
        remedy = f"Choose from {', '.join(usable)}, or use --slurm"
        raise InputError("--nipype-plugin", f"{name} is not a plugin that runs a workflow to its end", remedy)


def run_workflow(workflow: Workflow, scratch: Path, plugin: str, plugin_args: dict[str, Any]) -> None:
    for name in ("workflow", "interface", "utils"):
        logging.getLogger(f"nipype.{name}").setLevel(logging.CRITICAL)
    workflow.base_dir = str(scratch)
    workflow.config["execution"].update(_QUIET_AND_LEAN, crashdump_dir=str(scratch))
    if plugin == "MultiProc":
        # The run's cores are shared out between scans already.
        defaults = {"n_procs": 1, "raise_insufficient": False, "mp_context": "spawn"}
        workflow.run(_WatchfulMultiProc(plugin_args=defaults | plugin_args))
        return
    if plugin != "Linear":
        os.environ.setdefault("LOGNAME", getpass.getuser())  # the batch plugins need it
        workflow.config["execution"]["poll_sleep_duration"] = 2  # each poll asks the scheduler
    workflow.run(plugin, plugin_args)
