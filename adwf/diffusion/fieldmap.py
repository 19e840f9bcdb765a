"""Susceptibility distortion from a gradient-echo field map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from adwf.diffusion.encoding import positive_number
from adwf.diffusion.images import Volume, load
from adwf.diffusion.interpolation import sample_linear, sample_spline, smooth, voxel_points
from adwf.diffusion.mask import brain_mask
from adwf.diffusion.motion import Head
from adwf.diffusion.rigid import align_contrasts
from adwf.errors import InputError
from adwf.files import StrPath

_HZ_PER_UNIT = {"Hz": 1.0, "rad/s": 1 / (2 * np.pi), "T": 42.576e6}


def hz_per_unit(metadata: Sequence[Mapping[str, Any]]) -> tuple[float, bool] | None:
    """The factor to Hz, and whether the images are phases; None where the sidecars do not tell."""
    if len(metadata) == 2:
        first, second = (positive_number(each, "EchoTime") for each in metadata)
    elif (unit := str(metadata[0].get("Units"))) in _HZ_PER_UNIT:  # GE states the echo times too
        return _HZ_PER_UNIT[unit], False
    else:
        first, second = (positive_number(metadata[0], key) for key in ("EchoTime1", "EchoTime2"))
    if first and second and first != second:
        return 1 / (2 * np.pi * (second - first)), True
    return None


def _radians(phase: np.ndarray) -> np.ndarray:
    """Scanners store phase in units of their own; a wrapped image spans the whole circle."""
    span = np.ptp(phase)
    return phase if span < 2 * np.pi + 0.1 else (phase - phase.min()) * (2 * np.pi / span) - np.pi


def load_field(
    files: Sequence[StrPath], metadata: Sequence[Mapping[str, Any]], magnitude_file: StrPath
) -> tuple[Volume, Volume]:
    """The field in Hz, carried smoothly on beyond the brain, and the magnitude image on its grid."""
    units = hz_per_unit(metadata)
    if units is None:
        raise InputError(
            files[0],
            "its JSON sidecar gives neither echo times nor units",
            "Add the echo times (EchoTime1 and EchoTime2, or EchoTime for each phase image) or Units",
        )
    magnitude, maps = load(magnitude_file), [load(file) for file in files]
    if magnitude.data.ndim == 4:
        magnitude = magnitude.like(magnitude.data[..., 0])
    for file, image in zip(files, maps, strict=True):
        if image.data.ndim != 3 or not image.shares_grid(magnitude):
            raise InputError(
                file,
                "it is not on the same voxel grid as its magnitude image",
                "Convert both images from DICOM again",
            )
    brain = brain_mask(magnitude.data, magnitude.data, magnitude.zooms)
    if not brain.any():
        raise InputError(magnitude_file, "no brain was found in it", "Check the field map, or leave it out")

    field = maps[0].data
    if units[1]:
        from skimage.restoration import unwrap_phase

        phase = _radians(field) if len(maps) == 1 else _radians(maps[1].data) - _radians(field)
        wrapped = np.ma.masked_array((phase.astype(float) + np.pi) % (2 * np.pi) - np.pi, ~brain)
        field = unwrap_phase(wrapped).filled(0)
        field -= 2 * np.pi * np.round(np.median(field[brain]) / (2 * np.pi))  # the scanner tunes to the brain
    field = np.nan_to_num(field) * units[0]
    trust = np.maximum(magnitude.data, 0) * brain / magnitude.data[brain].mean()
    widths = ((1.0, 1.5), (1e-2, 5.0), (1e-4, 15.0))
    total, share = (
        sum(weight * smooth(part, width / magnitude.zooms) for weight, width in widths)
        for part in (field * trust, trust)
    )
    return magnitude.like(median_filter(total / (share + 1e-10), 3)), magnitude


def shift_from_field(
    scan: Volume, head: Head, axis: int, mm_per_hz: float, field: Volume, magnitude: Volume
) -> np.ndarray:
    """Per voxel, how many mm along `axis` its tissue was displaced, allowing for head movement.

    `scan` is the mean weighted volume, which looks like the magnitude image; a b0's bright fluid does not.
    """
    mm_to_field = np.linalg.inv(field.affine) @ scan.affine @ np.linalg.inv(head.to_mm)
    shift = np.ascontiguousarray(field.data[..., None] * mm_per_hz, np.float32)
    used, points = head.lattice(4.5, 6.0)
    blurred, mm_to_blurred = head.blurred(scan.data, 1.2)
    anatomy = smooth(magnitude.data, 1.2 / magnitude.zooms)
    movement = np.eye(4)
    for _ in range(2):
        displaced = points.copy()
        displaced[:, axis] += sample_linear(shift, points, mm_to_field @ movement)[:, 0]
        corrected = sample_spline(blurred, displaced, mm_to_blurred)
        movement = movement @ align_contrasts(used, points, corrected, anatomy, mm_to_field @ movement)[0]
    everywhere = voxel_points(np.ones(scan.shape, bool))
    return sample_linear(shift, everywhere, mm_to_field @ movement @ head.to_mm).reshape(scan.shape)
