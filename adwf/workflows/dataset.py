"""From a BIDS dataset to its derivatives."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from nipype.interfaces.utility import IdentityInterface, Merge
from nipype.pipeline.engine import Node, Workflow

from adwf import workflows
from adwf.anatomy.settings import AnatSettings
from adwf.dataset.description import check_output_folder
from adwf.dataset.fingerprint import digest
from adwf.dataset.index import Selection
from adwf.dataset.plan import Request, plan_dataset
from adwf.dataset.tasks import DwiTask, Task
from adwf.diffusion.settings import DwiSettings
from adwf.errors import InputError
from adwf.files import StrPath
from adwf.interfaces.derivatives import SaveDerivatives, WithdrawDerivatives


def init_dataset_wf(
    bids_dir: StrPath,
    out_dir: StrPath,
    *,
    dwi: DwiSettings | None = DwiSettings(),  # noqa: B008 (frozen)
    anat: AnatSettings | None = None,
    selection: Selection = Selection(),  # noqa: B008 (frozen)
    name: str = "dataset_wf",
) -> Workflow:
    """The participant level as one graph, for any plugin. Scans that are done do not enter it.

    A branch runs when its settings are given. Unlike other builders, this one reads the dataset, and it warns
    of each scan or visit that it must leave out. For a large cohort, build one graph per `selection.batch`.

    Outputs: `sidecar_files`, one per scan or visit, whether done earlier or now.
    """
    request = Request(Path(bids_dir).absolute(), Path(out_dir).absolute(), dwi, anat, selection)
    check_output_folder(request)
    plan = plan_dataset(request)
    for left_out in (*plan.notes, *plan.dataset.problems, *(item.reason for item in plan.unusable)):
        warnings.warn(str(left_out), stacklevel=2)

    workflow = Workflow(name=name)
    inputnode = Node(IdentityInterface(fields=["bids_dir"]), name="inputnode")
    inputnode.inputs.bids_dir = str(request.bids_dir)
    gather = Node(Merge(len(plan.tasks) + 1, ravel_inputs=True), name="gather", run_without_submitting=True)
    gather.inputs.in1 = [str(outputs.sidecar) for outputs in plan.done]
    outputnode = Node(IdentityInterface(fields=["sidecar_files"]), name="outputnode")
    workflow.add_nodes([inputnode])
    workflow.connect(gather, "out", outputnode, "sidecar_files")
    for port, task in enumerate(plan.tasks, start=2):
        try:
            workflow.connect(init_task_wf(task, request.bids_dir), "save.sidecar_file", gather, f"in{port}")
        except InputError as problem:
            warnings.warn(str(problem), stacklevel=2)
    return workflow


def init_task_wf(task: Task, bids_dir: Path) -> Workflow:
    """One scan, or one visit's anatomy, from its input files to its stored derivatives."""
    fingerprint = task.fingerprint()
    if isinstance(task, DwiTask):
        branch = workflows.init_dwi_wf(task.settings)
        if task.settings.engine == "fsl":
            from adwf.interfaces.fsl.install import find_fsl

            task = replace(task, program_versions=(("fsl", find_fsl().version),))
    else:
        branch = workflows.init_anat_wf(task.settings, mem_gb=task.job.mem_gb)
    branch.get_node("inputnode").inputs.trait_set(
        **{port: _plain(value) for port, value in task.inputs().items()}
    )
    ports = list(branch.get_node("outputnode").outputs.copyable_trait_names())

    withdraw = Node(
        WithdrawDerivatives(task=task, bids_dir=str(bids_dir)), name="withdraw", run_without_submitting=True
    )
    save = Node(SaveDerivatives(ports, fingerprint=fingerprint), name="save", run_without_submitting=True)
    # Nipype's hashes cover neither adwf's algorithms nor files' content, so the fingerprint names the folder.
    workflow = Workflow(
        name=re.sub(r"\W", "_", f"{task.outputs.name}_{digest([task.outputs.name, fingerprint])[:8]}")
    )
    workflow.connect([
        (withdraw, save, [("task", "task")]),
        (branch, save, [(f"outputnode.{port}", port) for port in ports]),
    ])  # fmt: skip
    return workflow


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value
