"""From a BIDS dataset to its derivatives."""

import re
import warnings
from pathlib import Path

from nipype import IdentityInterface, Merge, Node, Workflow

from adwf.anatomy.settings import AnatSettings
from adwf.dataset.index import Selection
from adwf.diffusion.settings import DwiSettings
from adwf.files import StrPath
from adwf.interfaces.participant import RunTask, SettlePlan
from adwf.run.jobs import queue_jobs
from adwf.run.participant import plan_level
from adwf.run.plan import Request
from adwf.workflows.runner import GraphRunner


def init_dataset_wf(
    bids_dir: StrPath,
    out_dir: StrPath,
    *,
    dwi: DwiSettings | None = DwiSettings(),
    anat: AnatSettings | None = None,
    selection: Selection = Selection(),
    name: str = "dataset_wf",
) -> Workflow:
    """Build the participant level as one workflow, with a node for each scan or visit that is not done yet.

    It writes the same derivatives as the ``adwf`` command, except for the reports, and runs under any Nipype
    plugin. Unlike the other builders, it reads the dataset while it builds.

    Parameters
    ----------
    bids_dir : str or path-like
        The top folder of the BIDS dataset.
    out_dir : str or path-like
        The folder for the derivatives.
    dwi : adwf.diffusion.settings.DwiSettings or None, default=DwiSettings()
        The settings of the diffusion branch. None leaves that branch out.
    anat : adwf.anatomy.settings.AnatSettings or None, default=None
        The settings of the anatomy branch. None leaves that branch out.
    selection : adwf.dataset.index.Selection, optional
        The participants and sessions to process; all by default. For a large cohort, build one workflow for
        each ``selection.batch``.
    name : str, default="dataset_wf"
        The name of the workflow.

    Returns
    -------
    nipype.Workflow
        It has no inputs to set. Its ``outputnode`` has ``sidecar_files``: one JSON file for each scan or
        visit that is done, whether by this run or by an earlier one.

    Raises
    ------
    adwf.errors.InputError
        For a problem that would stop every scan, such as an output folder inside a participant's folder.

    Warns
    -----
    UserWarning
        For each scan or visit that has to be left out.
    """
    request = Request(Path(bids_dir).absolute(), Path(out_dir).absolute(), dwi, anat, selection)
    plan = plan_level(request, runner := GraphRunner())
    failures = (f"{stem} has no usable results, because {reason}." for stem, reason in plan.failures.items())
    for left_out in (*plan.notes, *failures, *plan.dataset.problems, *plan.unusable.values()):
        warnings.warn(str(left_out), stacklevel=2)

    nodes = [Node(SettlePlan(request=request, work=plan), "settle", run_without_submitting=True)]
    for number, job in enumerate(queue_jobs(plan.tasks, anat.threads if anat else 1, 0)):
        title = re.sub(r"\W", "_", f"{job}_{number}")
        interface = RunTask(request=request, work=(job.task, runner))
        nodes.append(Node(interface, title, n_procs=job.cores, mem_gb=job.mem_gb))
    gather = Node(Merge(len(nodes), ravel_inputs=True), "gather", run_without_submitting=True)
    inputnode = Node(IdentityInterface(["bids_dir"], bids_dir=str(request.bids_dir)), "inputnode")
    workflow = Workflow(name)
    workflow.add_nodes([inputnode])
    workflow.connect([(node, gather, [("sidecar_files", f"in{i}")]) for i, node in enumerate(nodes, 1)])
    workflow.connect(gather, "out", Node(IdentityInterface(["sidecar_files"]), "outputnode"), "sidecar_files")
    return workflow
