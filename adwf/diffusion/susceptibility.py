"""Deciding from the metadata whether, and from what, a scan's susceptibility distortion can be corrected."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adwf.diffusion.distortion import shift_from_reverse
from adwf.diffusion.encoding import PhaseEncoding, phase_encoding
from adwf.diffusion.fieldmap import hz_per_unit, load_field, shift_from_field
from adwf.diffusion.images import Volume
from adwf.diffusion.motion import Head
from adwf.diffusion.series import load_b0s
from adwf.errors import InputError

Ports = Mapping[str, Any]
ShiftEstimator = Callable[[Volume, np.ndarray, Head], np.ndarray]


@dataclass(frozen=True)
class Susceptibility:
    """`estimate(b0, mean weighted volume, head)` gives the shift in mm along the phase axis.

    `reverse` holds the reverse scan's b0s, and how many times as far the field shifts them.
    """

    method: str
    notes: tuple[str, ...] = ()
    estimate: ShiftEstimator | None = None
    reverse: tuple[Volume, float] | None = None


def _world_shift(image: Volume, encoding: PhaseEncoding) -> np.ndarray:
    """The world displacement in mm that 1 Hz causes."""
    return image.stored_affine[:3, encoding.axis] * encoding.sign * encoding.readout


def plan_susceptibility(image: Volume, metadata: Mapping[str, Any], sources: Ports) -> Susceptibility:
    """Prefer the reverse scan, which was shimmed as the scan itself; else take the field map.

    `sources` holds the files and sidecars that there are, by the names of their ports in `CorrectSeries`.
    """
    try:
        return _plan(image, metadata, sources)
    except InputError as error:  # a bad companion must not cost the good scan
        return _not_corrected(f"{Path(error.source).name} is unusable ({error.cause})")


def _plan(image: Volume, metadata: Mapping[str, Any], sources: Ports) -> Susceptibility:
    encoding = phase_encoding(metadata, image.stored_shape)
    if encoding is None:
        return _not_corrected("the JSON sidecar lacks PhaseEncodingDirection or TotalReadoutTime")
    axis = image.array_axis(encoding.axis)
    own = _world_shift(image, encoding)
    reason = "there is no scan of opposite phase encoding and no field map"

    if file := sources.get("reverse_file"):
        reverse = load_b0s(file, sources.get("reverse_bval_file"), sources.get("reverse_metadata", {}))
        reverse_encoding = phase_encoding(reverse.metadata, reverse.image.stored_shape)
        other = _world_shift(reverse.image, reverse_encoding) if reverse_encoding else np.zeros(3)
        if own @ other < -0.98 * np.linalg.norm(own) * np.linalg.norm(other):
            ratio = float(np.linalg.norm(other) / np.linalg.norm(own))

            def from_reverse(b0: Volume, _: np.ndarray, head: Head) -> np.ndarray:
                to_reverse = np.linalg.solve(reverse.image.affine, b0.affine)
                # The first alone: the others may have moved, and one b0 has signal enough.
                return shift_from_reverse(b0.data, head, axis, reverse.image.data[..., 0], to_reverse, ratio)

            return Susceptibility("reverse", estimate=from_reverse, reverse=(reverse.image, ratio))
        reason = "the sidecar of the reverse scan does not show the opposite phase encoding"

    if (files := sources.get("fieldmap_files")) and "magnitude_file" in sources:
        if (sidecars := sources.get("fieldmap_metadata")) and hz_per_unit(sidecars):
            maps = load_field(files, sidecars, sources["magnitude_file"])
            mm_per_hz = float(own @ image.affine[:3, axis] / image.zooms[axis])
            return Susceptibility(
                "fieldmap",
                estimate=lambda b0, mean, head: shift_from_field(b0.like(mean), head, axis, mm_per_hz, *maps),
            )
        reason = "the field map's sidecar gives neither echo times nor units"
    elif files:
        reason = "the field map has no magnitude image"
    return _not_corrected(reason)


def _not_corrected(reason: str) -> Susceptibility:
    return Susceptibility("none", (f"Susceptibility distortion was not corrected, because {reason}.",))
