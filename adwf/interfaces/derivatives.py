"""Interfaces that take a task's old outputs out of use, and store its new ones under their BIDS names."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from nipype.interfaces.base import (
    BaseInterfaceInputSpec,
    DynamicTraitedSpec,
    File,
    SimpleInterface,
    TraitedSpec,
    isdefined,
    traits,
)
from nipype.interfaces.io import add_traits

from adwf.dataset.description import describe_derivatives


class _WithdrawInputs(BaseInterfaceInputSpec):
    task = traits.Any(mandatory=True, nohash=True, desc="a task of adwf.dataset.plan.plan_dataset")
    bids_dir = traits.Str(mandatory=True, desc="the dataset that the task's inputs are in")


class _WithdrawOutputs(TraitedSpec):
    task = traits.Any(desc="the same task")


class WithdrawDerivatives(SimpleInterface):
    """Remove the sidecar of outputs that are about to be redone, so that a failure leaves none stale."""

    input_spec = _WithdrawInputs
    output_spec = _WithdrawOutputs
    _always_run = True

    def _run_interface(self, runtime: Any) -> Any:
        task = self._results["task"] = self.inputs.task
        describe_derivatives(Path(self.inputs.bids_dir), task.outputs.out_dir)
        task.outputs.withdraw()
        return runtime


class _SaveInputs(DynamicTraitedSpec, BaseInterfaceInputSpec):
    task = traits.Any(mandatory=True, nohash=True, desc="a task of adwf.dataset.plan.plan_dataset")
    fingerprint = traits.Dict(mandatory=True, desc="the task's, taken before its inputs were read")


class _SaveOutputs(TraitedSpec):
    sidecar_file = File(exists=True, desc="written last")


class SaveDerivatives(SimpleInterface):
    """Store a branch's results. `ports` names the fields of the branch's outputnode."""

    input_spec = _SaveInputs
    output_spec = _SaveOutputs
    _always_run = True

    def __init__(self, ports: list[str], **inputs: Any) -> None:
        super().__init__(**inputs)
        self._ports = ports
        add_traits(self.inputs, ports)

    def _run_interface(self, runtime: Any) -> Any:
        given = {port: getattr(self.inputs, port) for port in self._ports}
        results = {port: value for port, value in given.items() if isdefined(value)}
        self.inputs.task.publish(results, self.inputs.fingerprint)
        self._results["sidecar_file"] = str(self.inputs.task.outputs.sidecar)
        return runtime
