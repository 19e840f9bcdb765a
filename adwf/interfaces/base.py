"""What the interfaces share. They import numerics only when run, so that graphs build quickly."""

from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import BaseInterfaceInputSpec, File, SimpleInterface, TraitedSpec, isdefined

from adwf.diffusion.gradients import Gradients, read_gradients
from adwf.diffusion.images import Volume, load
from adwf.diffusion.series import count_volumes
from adwf.errors import InputError
from adwf.measures import map_ports
from adwf.threads import one_thread

# Descriptions of the ports that several interfaces have.
MASK = "a 3D brain mask, on any voxel grid"
SIDECAR = "the scan's BIDS sidecar, as a dictionary"
VALID = "an image of the same shape as the series; wherever it is zero, that sample is left out"


class DwiInputSpec(BaseInterfaceInputSpec):
    dwi_file = File(
        exists=True, mandatory=True, desc="the diffusion series: a NIfTI image of shape (x, y, z, volumes)"
    )


class SeriesInputSpec(DwiInputSpec):
    bval_file = File(
        exists=True, mandatory=True, desc="the b-value of each volume in s/mm², in FSL's text format"
    )


class GradientSeriesInputSpec(SeriesInputSpec):
    bvec_file = File(
        exists=True,
        mandatory=True,
        desc="the gradient directions, of shape (3, volumes), in FSL's text format and convention",
    )


def spec_of(ports: dict[str, Any], base: type) -> Any:
    """A specification to inherit from, whose ports are declared elsewhere."""
    return type(base)("DeclaredSpec", (base,), ports)


def maps_spec(model: str | None, base: type = TraitedSpec) -> Any:
    """With a file for each declared map of one model, or of all."""
    described = {
        port: f"a 3D map of {each.description}{f', in {each.unit}' if each.unit else ' (no unit)'}"
        for port, each in map_ports(model).items()
    }
    return spec_of({port: File(exists=True, desc=text) for port, text in described.items()}, base)


def load_valid(path: str | None, image: Volume, mask: np.ndarray, volumes: np.ndarray) -> np.ndarray | None:
    """Which samples of `image.series_in(mask, volumes)` count, if a `valid_file` was given."""
    if path is None:
        return None
    valid = load(path, np.uint8)
    if valid.data.shape != image.data.shape or not valid.shares_grid(image):
        raise InputError(
            path,
            "its shape or voxel grid does not match the diffusion series",
            "Give the valid_file made with this series",
        )
    return valid.series_in(mask, volumes) > 0


class Computation(SimpleInterface):
    """Runs `compute` on one thread: that is what the node is booked for, and it makes results repeat."""

    def compute(self, folder: Path) -> dict[str, Any]:
        """Write files in the node's `folder`, and return the outputs by name."""
        raise NotImplementedError

    def optional(self, name: str, default: Any = None) -> Any:
        value = getattr(self.inputs, name)
        return value if isdefined(value) else default

    def gradients(self, free_water: bool = False) -> Gradients:
        """Of the b0s and the low shell or, for `free_water`, of every shell that it could use."""
        inputs = self.inputs
        return read_gradients(inputs.bval_file, inputs.bvec_file, count_volumes(inputs.dwi_file), free_water)

    def _run_interface(self, runtime: Any) -> Any:
        with one_thread():
            self._results.update(self.compute(Path(runtime.cwd)))
        return runtime
