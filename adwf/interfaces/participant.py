"""The participant level's driver as nodes: one for each task, and one for what needs no work."""

import warnings
from pathlib import Path
from typing import Any

from nipype.interfaces.base import BaseInterfaceInputSpec, File, TraitedSpec, traits

from adwf.derivatives.description import describe_derivatives
from adwf.derivatives.locks import active_run, scratch_folder
from adwf.interfaces.base import Computation
from adwf.run.execute import run_task
from adwf.run.participant import settle


class _Driver(Computation):
    class input_spec(BaseInterfaceInputSpec):
        request = traits.Any(mandatory=True, nohash=True, desc="the adwf.run.plan.Request")
        work = traits.Any(mandatory=True, nohash=True, desc="its plan, or one task with its runner")

    class output_spec(TraitedSpec):
        sidecar_files = traits.List(File(exists=True), desc="of the scans and visits that are done")

    always_run = True  # the output folder says what is done, and Nipype's cache cannot know


class SettlePlan(_Driver):
    """Record what is refused, and take the results of scans that are gone out of use."""

    def compute(self, folder: Path) -> dict[str, Any]:
        request, plan = self.inputs.request, self.inputs.work
        with active_run(request.out_dir, scratch_folder(request.out_dir, None)):
            settle(request, plan)
        return {"sidecar_files": [str(outputs.sidecar) for outputs in plan.done]}


class RunTask(_Driver):
    """Process a scan or a visit under its lock. Bad input is recorded and warned of, and stops no other."""

    def compute(self, folder: Path) -> dict[str, Any]:
        request, (task, runner) = self.inputs.request, self.inputs.work
        with active_run(request.out_dir, None):
            describe_derivatives(request.bids_dir, request.out_dir)
            ending = run_task(task, runner, folder, wait=True)
        if ending.status in ("refused", "unusable") or (ending.status == "done" and ending.reason):
            link = " has no usable results, because" if ending.status == "unusable" else ":"
            warnings.warn(f"{task.outputs.stem}{link} {ending.reason}", stacklevel=1)
        elif ending.status != "done":
            raise RuntimeError(f"{task.outputs.name}: {ending}")
        return {"sidecar_files": [str(task.outputs.sidecar)] * (ending.status != "refused")}
