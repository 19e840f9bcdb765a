"""Running one task's branch as a graph of its own. Nipype is imported only by the process that runs it."""

import getpass
import logging
import os
import signal
import threading
import time
from concurrent.futures import BrokenExecutor, Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adwf import workflows
from adwf.diffusion.fsl_install import find_fsl
from adwf.errors import InputError
from adwf.run.tasks import DwiTask, HippodeepTask, Task

# Without the bookkeeping that only a kept work folder needs.
_QUIET_AND_LEAN = {
    "check_version": False,
    "create_report": False,
    "crashfile_format": "txt",
    "remove_unnecessary_outputs": False,
    "stop_on_first_crash": True,
}


@dataclass(frozen=True)
class GraphRunner:
    plugin: str = "Linear"
    plugin_args: dict[str, Any] = field(default_factory=dict)

    def check(self, tasks: list[Task]) -> None:
        if self.plugin != "Linear":
            _check_plugin(self.plugin)
        if any(map(_needs_fsl, tasks)):
            find_fsl().eddy()  # a trial that it starts

    def __call__(self, task: Task, scratch: Path) -> dict[str, Any]:
        from nipype import Function, Node, Workflow

        if isinstance(task, DwiTask):
            branch = workflows.init_dwi_wf(task.settings)
        elif isinstance(task, HippodeepTask):
            branch = workflows.init_hippodeep_wf(task.program.home)
        else:
            branch = workflows.init_anat_wf(task.settings, mem_gb=task.job.mem_gb)
        branch.get_node("inputnode").inputs.trait_set(**task.inputs())
        ports = branch.get_node("outputnode").outputs.copyable_trait_names()
        gather = Node(Function(ports, function=_gather), "gather", run_without_submitting=True)
        workflow = Workflow("task", base_dir=str(scratch))
        workflow.connect([(branch, gather, [(f"outputnode.{port}", port) for port in ports])])
        results = next(node for node in self.run(workflow) if node.name == gather.name).result.outputs.out
        return dict(results, versions={"fsl": find_fsl().version} if _needs_fsl(task) else {})

    def run(self, workflow: Any) -> Any:
        """Run it quietly, and return the graph of its finished nodes."""
        polling = 0.1 if self.plugin == "MultiProc" else 2  # the others ask a scheduler each time
        execution = {"crashdump_dir": workflow.base_dir, "poll_sleep_duration": polling}
        workflow.config["execution"].update(_QUIET_AND_LEAN | execution)
        loggers = [logging.getLogger(f"nipype.{name}") for name in ("workflow", "interface", "utils")]
        levels = {logger: logger.level for logger in loggers}
        try:
            for logger in loggers:
                logger.setLevel(logging.CRITICAL)
            if self.plugin == "MultiProc":
                return _run_multiproc(workflow, self.plugin_args)
            if self.plugin != "Linear":
                os.environ.setdefault("LOGNAME", getpass.getuser())  # the batch plugins need it
            return workflow.run(self.plugin, self.plugin_args)
        finally:
            for logger, level in levels.items():
                logger.setLevel(level)


def _needs_fsl(task: Task) -> bool:
    return isinstance(task, DwiTask) and task.settings.engine == "fsl"


def _gather(**ports: object) -> dict:
    return ports


def _check_plugin(name: str) -> None:
    from nipype.pipeline import plugins

    names = [each.removesuffix("Plugin") for each in dir(plugins) if each.endswith("Plugin")]
    # The others return at submission, run nothing, or hang on a lost worker.
    usable = [n for n in names if not n.endswith(("Graph", "DAGMan", "Debug", "Flow", "LegacyMultiProc"))]
    if name not in usable:
        remedy = f"Choose from {', '.join(usable)}, or use --slurm"
        raise InputError(
            "--nipype-plugin",
            f"{name} is not a Nipype plugin that runs a workflow and waits for it to finish",
            remedy,
        )


def _run_multiproc(workflow: Any, plugin_args: dict[str, Any]) -> Any:
    from nipype.pipeline.plugins import MultiProcPlugin

    # The run's cores are shared out between scans already.
    plugin = MultiProcPlugin({"n_procs": 1, "raise_insufficient": False, "mp_context": "spawn"} | plugin_args)
    threading.Thread(target=_end_with, args=(plugin.pool,), daemon=True).start()
    with plugin.pool:
        return workflow.run(plugin)


def _end_with(pool: Executor) -> None:
    """MultiProc waits for ever on a killed process. This worker follows it, so the run records the loss."""
    try:
        while True:
            pool.submit(time.sleep, 0).result()
            time.sleep(1)
    except BrokenExecutor:
        signal.raise_signal(signal.SIGKILL)
    except RuntimeError:  # the pool was shut down
        return
