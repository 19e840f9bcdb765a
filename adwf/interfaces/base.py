"""What the diffusion interfaces share. They import numerics only when run, so that graphs build quickly."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from nipype.interfaces.base import BaseInterfaceInputSpec, File, SimpleInterface, isdefined
from threadpoolctl import threadpool_limits


class SeriesInputSpec(BaseInterfaceInputSpec):
    dwi_file = File(exists=True, mandatory=True, desc="4D diffusion series")
    bval_file = File(exists=True, mandatory=True, desc="b-values in FSL's format")


class GradientSeriesInputSpec(SeriesInputSpec):
    bvec_file = File(exists=True, mandatory=True, desc="b-vectors in FSL's format and convention")


class ArrayInterface(SimpleInterface):
    """Runs `compute` on one thread: that is what the node is booked for, and it makes results repeat."""

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        """Return the outputs by name. `output(name)` is a path in the node's folder."""
        raise NotImplementedError

    def optional(self, name: str, default: Any = None) -> Any:
        value = getattr(self.inputs, name)
        return value if isdefined(value) else default

    def _run_interface(self, runtime: Any) -> Any:
        with threadpool_limits(1):
            self._results.update(self.compute(Path(runtime.cwd).joinpath))
        return runtime
