"""A raw diffusion series: checked from its headers, then loaded on the grid it was acquired on."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from nibabel.arrayproxy import ArrayProxy

from adwf.diffusion import zero_fill
from adwf.diffusion.encoding import phase_axis, readout_time
from adwf.diffusion.gradients import Gradients, read_bvals, read_gradients, swap_fsl_convention
from adwf.diffusion.images import Volume, open_image, read_volumes
from adwf.errors import InputError
from adwf.files import StrPath

MIN_SLICES = 5
VOXEL_RANGE_MM = (0.3, 10.0)


@dataclass(frozen=True)
class AcquiredSeries:
    """`metadata` describes the image as it now is; `notes` say what was changed."""

    image: Volume
    metadata: dict[str, Any]
    notes: tuple[str, ...]


def count_volumes(dwi_file: StrPath) -> int:
    shape = open_image(dwi_file).shape
    if len(shape) < 4 or shape[3] == 1 or np.prod(shape[4:]) > 1:
        cause = f"its shape is {shape}, not a 4D diffusion series"
        raise InputError(dwi_file, cause, "Give the series itself, not a map derived from it")
    return shape[3]


def _is_cut_off(path: Path, expected: int) -> bool:
    if path.suffix != ".gz":
        return path.stat().st_size < expected
    with path.open("rb") as file:  # gzip ends in the length of its content
        file.seek(-4, os.SEEK_END)
        if int.from_bytes(file.read(), "little") == expected % 2**32:
            return False
    try:  # another length is legal, as when the file was compressed in blocks
        list(read_volumes(path, [count_volumes(path) - 1]))
    except InputError:
        return True
    return False


def check_series(dwi_file: StrPath, bval_file: StrPath, bvec_file: StrPath) -> Gradients:
    """Raise InputError for whatever the headers and tables show to be unusable."""
    image = open_image(dwi_file)
    gradients = read_gradients(bval_file, bvec_file, count_volumes(dwi_file))
    zooms = np.linalg.norm(image.affine[:3, :3], axis=0)
    if min(image.shape[:3]) < MIN_SLICES:
        cause = f"it is only {min(image.shape[:3])} voxels thick; at least {MIN_SLICES} are needed"
        raise InputError(dwi_file, cause, "Give a scan of the brain's volume")
    if zooms.min() < VOXEL_RANGE_MM[0] or zooms.max() > VOXEL_RANGE_MM[1]:
        cause = f"its voxel size {zooms.round(3).tolist()} is outside {VOXEL_RANGE_MM} mm"
        raise InputError(dwi_file, cause, "Check the header's units")
    stored = cast(ArrayProxy, image.dataobj)
    if _is_cut_off(Path(dwi_file), stored.offset + int(np.prod(image.shape)) * stored.dtype.itemsize):
        raise InputError(dwi_file, "the file is cut off", "Copy, fetch or convert it again")
    return gradients


def load_acquired(
    path: StrPath,
    volumes: np.ndarray,
    metadata: Mapping[str, Any],
    probes: np.ndarray | None = None,
    resampled: bool = False,
) -> AcquiredSeries:
    """Load these volumes and undo zero-filling. `probes` are two weighted volumes, for the spectrum.

    A series that another pipeline `resampled` stays on its grid: the acquired one is gone.
    """
    image = open_image(path)
    stored, affine = image.shape[:3], image.affine
    zooms = np.linalg.norm(affine[:3, :3], axis=0)
    shape = stored if resampled else zero_fill.shape_by_sidecar(stored, zooms, metadata)
    if shape is None and probes is not None:
        shape = zero_fill.shape_by_spectrum(*map(_finite, read_volumes(path, probes)))
    shape = shape or stored

    data = np.empty((*shape, len(volumes)), np.float32, order="F")
    for index, volume in enumerate(read_volumes(path, volumes)):
        data[..., index] = zero_fill.to_acquired_grid(_finite(volume), shape)
    metadata, notes = dict(metadata), []
    if shape != stored:
        affine = affine @ np.diag([*np.divide(stored, shape), 1])
        axis, readout = phase_axis(metadata), readout_time(metadata)
        if axis is not None and readout:  # BIDS states it for the stored matrix
            metadata["TotalReadoutTime"] = readout * shape[axis] / stored[axis]
        sizes = ["x".join(map(str, each)) for each in (stored, shape)]
        notes.append(f"The scan was zero-filled to {sizes[0]} and is processed as acquired, at {sizes[1]}.")
    return AcquiredSeries(Volume.from_stored(data, affine), metadata, tuple(notes))


def _finite(volume: np.ndarray) -> np.ndarray:
    return volume if np.isfinite(volume.sum()) else np.nan_to_num(volume, posinf=0, neginf=0)


def load_b0s(path: StrPath, bval_file: StrPath | None, metadata: Mapping[str, Any]) -> AcquiredSeries:
    """The b0s of a series; without a table, as for a field map's EPI, all its volumes."""
    count = int(np.prod(open_image(path).shape[3:]))
    bvals = read_bvals(bval_file, count) if bval_file else np.zeros(count)
    return load_acquired(path, np.flatnonzero(bvals == 0), metadata)


def vectors_to_array_axes(bvecs: np.ndarray, image: Volume) -> np.ndarray:
    """From FSL's convention for the file to the axes of `image.data`."""
    return swap_fsl_convention(bvecs, image.stored_affine) @ image.stored_axes


def vectors_to_fsl(vectors: np.ndarray, image: Volume) -> np.ndarray:
    return swap_fsl_convention(vectors @ image.stored_axes.T, image.stored_affine)


def describe_protocol(series: AcquiredSeries, gradients: Gradients) -> dict[str, Any]:
    """What the group level compares between diagnoses."""
    return {
        "Manufacturer": series.metadata.get("Manufacturer"),
        "Model": series.metadata.get("ManufacturersModelName"),
        "Shell": int(round(gradients.bvals[gradients.weighted].mean(), -1)),
        "Directions": int(gradients.weighted.sum()),
        "VoxelSize": sorted(series.image.zooms.round(2).tolist()),
    }
