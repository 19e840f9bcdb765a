"""A raw diffusion series: checked from its headers, then loaded on the grid it was acquired on."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
from nibabel.arrayproxy import ArrayProxy
from nibabel.orientations import aff2axcodes

from adwf.diffusion import zero_fill
from adwf.diffusion.encoding import named_axis, phase_axis, readout_time
from adwf.diffusion.gradients import (
    Gradients,
    choose_volumes,
    cluster_shells,
    read_bvals,
    read_gradient_table,
    swap_fsl_convention,
    tensor_volumes,
)
from adwf.diffusion.images import Volume, open_image, read_volumes
from adwf.errors import InputError
from adwf.files import StrPath
from adwf.phrases import joined

MIN_SLICES = 5
VOXEL_RANGE_MM = (0.3, 10.0)
_INT16_RANGE = 2**16


class Part(NamedTuple):
    """One of the runs into which a scanner split an acquisition."""

    dwi_file: StrPath
    bval_file: StrPath
    bvec_file: StrPath


@dataclass(frozen=True)
class AcquiredSeries:
    """`metadata` describes the image as it now is; `notes` say what was changed."""

    image: Volume
    metadata: dict[str, Any]
    notes: tuple[str, ...]


def count_volumes(dwi_file: StrPath) -> int:
    shape = open_image(dwi_file).shape
    if len(shape) < 4 or shape[3] == 1 or np.prod(shape[4:]) > 1:
        cause = f"it is not a 4D diffusion series: its shape is {shape}"
        raise InputError(dwi_file, cause, "Give the series itself, not a map derived from it")
    return shape[3]


def volumes_in(path: StrPath) -> int:
    """Of any image, even a 3D one."""
    return int(np.prod(open_image(path).shape[3:]))


def _is_cut_off(path: Path, expected: int) -> bool:
    if path.suffix != ".gz":
        return path.stat().st_size < expected
    with path.open("rb") as file:  # gzip ends in the length of its content
        file.seek(-4, os.SEEK_END)
        if int.from_bytes(file.read(), "little") == expected % 2**32:
            return False
    try:  # another length is legal, as when the file was compressed in blocks
        list(read_volumes(path, [volumes_in(path) - 1]))
    except InputError:
        return True
    return False


def check_series(
    dwi_file: StrPath,
    bval_file: StrPath,
    bvec_file: StrPath,
    later_parts: Sequence[Part] = (),
    free_water: bool = False,
) -> Gradients:
    """Raise InputError for whatever the headers and tables show to be unusable.

    The volumes of the `later_parts` are numbered on from those of the first.
    """
    parts = [Part(dwi_file, bval_file, bvec_file), *later_parts]
    count = volumes_in if later_parts else count_volumes
    tables = [read_gradient_table(part.bval_file, part.bvec_file, count(part.dwi_file)) for part in parts]
    bvals, bvecs = np.concatenate([t.bvals for t in tables]), np.concatenate([t.bvecs for t in tables])
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    if later_parts:
        names = joined(Path(part.dwi_file).name for part in parts)
        notes.append(
            f"The runs {names} were joined into one scan, because their sidecars have the same MultipartID."
        )
    whole = Gradients(np.arange(len(bvals)), bvals, bvecs, tuple(notes))
    gradients = choose_volumes(whole, bval_file, bvec_file, free_water)
    for part in parts:
        _check_image(part.dwi_file)
    for part in later_parts:
        if _grid(part.dwi_file) != _grid(dwi_file):
            cause = (
                f"its MultipartID marks it as part of the same scan as {Path(dwi_file).name}, but it has "
                "another voxel grid"
            )
            raise InputError(
                part.dwi_file,
                cause,
                "To process it as a separate scan, remove MultipartID from its JSON sidecar",
            )
    return gradients


def _grid(path: StrPath) -> tuple[Any, ...]:
    """Without its position: a small change of that is corrected as head motion is."""
    image = open_image(path)
    return image.shape[:3], aff2axcodes(image.affine), *np.linalg.norm(image.affine[:3, :3], axis=0).round(2)


def _check_image(dwi_file: StrPath) -> None:
    image = open_image(dwi_file)
    zooms = np.linalg.norm(image.affine[:3, :3], axis=0)
    if min(image.shape[:3]) < MIN_SLICES:
        cause = f"it is only {min(image.shape[:3])} voxels thick; at least {MIN_SLICES} are needed"
        raise InputError(dwi_file, cause, "Give a scan that covers more of the brain")
    if zooms.min() < VOXEL_RANGE_MM[0] or zooms.max() > VOXEL_RANGE_MM[1]:
        cause = (
            f"its voxel size is {zooms.round(3).tolist()} mm, but each side must be between "
            f"{VOXEL_RANGE_MM[0]:g} and {VOXEL_RANGE_MM[1]:g} mm"
        )
        raise InputError(dwi_file, cause, "Check that the header gives the sizes in mm")
    stored = cast(ArrayProxy, image.dataobj)
    if _is_cut_off(Path(dwi_file), stored.offset + int(np.prod(image.shape)) * stored.dtype.itemsize):
        raise InputError(
            dwi_file,
            "the file is cut off: it is shorter than its header says",
            "Copy or download the file again, or convert it from DICOM again",
        )


def part_of(volumes: np.ndarray, files: Sequence[StrPath]) -> np.ndarray:
    """Which of the files holds each of these volumes of the joined series."""
    return np.searchsorted(np.cumsum([volumes_in(file) for file in files]), volumes, side="right")


def _magnitudes(files: Sequence[StrPath], volumes: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
    """These volumes of the joined files, in rising order, and whether each had overflowed its 16 bits."""
    parts, start = part_of(volumes, files), 0
    for part, file in enumerate(files):
        span = _INT16_RANGE * cast(ArrayProxy, open_image(file).dataobj).slope
        for volume in read_volumes(file, volumes[parts == part] - start):
            if not np.isfinite(volume.sum()):
                volume = np.nan_to_num(volume, posinf=0, neginf=0)
            # A magnitude is never negative, and interpolation dips only a little below zero.
            wrapped = -span / 2 <= volume.min() < -span / 4 and volume.max() < span / 2
            yield np.where(volume < 0, volume + np.float32(span), volume) if wrapped else volume, wrapped
        start += volumes_in(file)


def load_acquired(
    path: StrPath,
    volumes: np.ndarray,
    metadata: Mapping[str, Any],
    probes: np.ndarray | None = None,
    resampled: bool = False,
    later_files: Sequence[StrPath] = (),
) -> AcquiredSeries:
    """Load these volumes and undo zero-filling. `probes` are two weighted volumes, for the spectrum.

    A series that another pipeline `resampled` stays on its grid: the acquired one is gone.
    """
    image, files = open_image(path), [path, *later_files]
    stored, affine = image.shape[:3], image.affine
    zooms = np.linalg.norm(affine[:3, :3], axis=0)
    shape = stored if resampled else zero_fill.shape_by_sidecar(stored, zooms, metadata)
    if shape is None and probes is not None:
        shape = zero_fill.shape_by_spectrum(*(volume for volume, _ in _magnitudes(files, probes)))
    shape = shape or stored

    data, overflowed = np.empty((*shape, len(volumes)), np.float32, order="F"), False
    for index, (volume, wrapped) in enumerate(_magnitudes(files, volumes)):
        data[..., index] = zero_fill.to_acquired_grid(volume, shape)
        overflowed |= bool(wrapped)
    metadata = dict(metadata)
    notes = [
        "The brightest voxels had overflowed the file's 16-bit range and were stored as negative numbers. "
        "adwf restored their values."
    ] * overflowed
    if shape != stored:
        affine = affine @ np.diag([*np.divide(stored, shape), 1])
        axis, readout = phase_axis(metadata), readout_time(metadata, stored)
        if axis is not None and readout:  # BIDS states it for the stored matrix
            metadata["TotalReadoutTime"] = readout * shape[axis] / stored[axis]
        sizes = ["x".join(map(str, each)) for each in (stored, shape)]
        notes.append(
            f"The scanner had enlarged the images to {sizes[0]} voxels by interpolation (zero-filling). "
            f"adwf processed them at the acquired size, {sizes[1]}."
        )
    return AcquiredSeries(Volume.from_stored(data, affine), metadata, tuple(notes))


def load_b0s(path: StrPath, bval_file: StrPath | None, metadata: Mapping[str, Any]) -> AcquiredSeries:
    """The b0s of a series; without a table, as for a field map's EPI, all its volumes."""
    bvals = read_bvals(bval_file, volumes_in(path)) if bval_file else np.zeros(volumes_in(path))
    return load_acquired(path, np.flatnonzero(bvals == 0), metadata)


def slice_axis(image: Volume, metadata: Mapping[str, Any]) -> int:
    """By the sidecar; else the axis unlike the other two; else the file's third."""
    stored = named_axis(metadata, "SliceEncodingDirection")
    if stored is None:
        for sizes in (image.zooms.round(2), np.array(image.shape)):
            if len(set(sizes)) == 2:
                return next(axis for axis in range(3) if (sizes == sizes[axis]).sum() == 1)
    return image.array_axis(2 if stored is None else stored)


def vectors_to_array_axes(bvecs: np.ndarray, image: Volume) -> np.ndarray:
    """From FSL's convention for the file to the axes of `image.data`."""
    return swap_fsl_convention(bvecs, image.stored_affine) @ image.stored_axes


def vectors_to_fsl(vectors: np.ndarray, image: Volume) -> np.ndarray:
    return swap_fsl_convention(vectors @ image.stored_axes.T, image.stored_affine)


def describe_protocol(series: AcquiredSeries, gradients: Gradients) -> dict[str, Any]:
    """What the group level compares between diagnoses."""
    gradients = gradients.take(tensor_volumes(gradients.bvals, cluster_shells(gradients.bvals)))
    return {
        "Manufacturer": series.metadata.get("Manufacturer"),
        "Model": series.metadata.get("ManufacturersModelName"),
        "Shell": int(round(gradients.bvals[gradients.weighted].mean(), -1)),
        "Directions": int(gradients.weighted.sum()),
        "VoxelSize": sorted(series.image.zooms.round(2).tolist()),
    }
