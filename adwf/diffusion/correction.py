"""Motion, eddy currents, dropout and susceptibility: estimated in turn, then undone in one resampling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from adwf.diffusion.alignment import Aligned, align_series
from adwf.diffusion.distortion import MIN_JACOBIAN
from adwf.diffusion.encoding import phase_axis
from adwf.diffusion.flips import flipped_axis
from adwf.diffusion.gradients import cluster_shells, low_shell
from adwf.diffusion.images import Volume, bounding_box
from adwf.diffusion.interpolation import nearest_voxels, sample_fourier, scaling, voxel_points
from adwf.diffusion.mask import brain_mask, grow, mean_volume
from adwf.diffusion.motion import Head, Motion
from adwf.diffusion.series import slice_axis
from adwf.diffusion.susceptibility import ShiftEstimator

CROP_MARGIN_MM = 14.0
KEPT_MARGIN_MM = 5.0


@dataclass(frozen=True)
class Corrected:
    """The series in the frame of its first b0, zero from a few mm outside the brain.

    `valid` is false for samples that were dropped, not positive or outside the field of view. `vectors` turn
    with the head. `motion` is in mm about the brain's centre; `dropped` is (volumes, slices with brain).
    """

    data: np.ndarray
    valid: np.ndarray
    mask: np.ndarray
    vectors: np.ndarray
    motion: Motion
    dropped: np.ndarray
    notes: tuple[str, ...]


def correct_series(
    image: Volume,
    bvals: np.ndarray,
    vectors: np.ndarray,
    mask: np.ndarray,
    metadata: Mapping[str, Any],
    estimate_shift: ShiftEstimator | None = None,
) -> Corrected:
    """Correct the b0s and the shells, given a rough mask. Vectors are in the array's axes."""
    margin = CROP_MARGIN_MM * (2 if estimate_shift else 1)
    box = bounding_box(mask, np.ceil(margin / image.zooms).astype(int))
    head, b0s, shells = Head.around(mask[box], image.zooms), np.flatnonzero(bvals == 0), cluster_shells(bvals)
    low = low_shell(bvals, shells)
    stored_phase, slices = phase_axis(metadata), slice_axis(image, metadata)
    phase = None if stored_phase is None else image.array_axis(stored_phase)
    raw = [np.ascontiguousarray(image.data[box][..., index]) for index in range(len(vectors))]
    aligned = align_series(raw, vectors, [b0s, *shells], head, phase, slices)

    # Only the brain is worth resampling well. To find it, and around it, the nearest raw voxel will do.
    shape, typical = head.mask.shape, head.in_voxels(aligned.motion.transforms[low].mean(axis=0))
    raw_mean = mean_volume([aligned.volumes[index] for index in low])
    points, pile_up = voxel_points(np.ones(shape, bool)), np.ones(shape, np.float32)
    if estimate_shift:
        corner = scaling(1.0, np.array([part.start for part in box]))
        b0 = Volume(aligned.volumes[b0s[0]], image.affine @ corner)
        shift = estimate_shift(b0, raw_mean.take(nearest_voxels(shape, points, typical)).reshape(shape), head)
        points[:, phase] += shift.ravel() / head.zooms[phase]
        pile_up[:] = np.maximum(1 + np.gradient(shift, head.zooms[phase], axis=phase), MIN_JACOBIAN)
    sources = nearest_voxels(shape, points, typical).reshape(shape)
    region = grow(head.mask.take(sources) & (sources >= 0), KEPT_MARGIN_MM, head.zooms)
    samples, usable = _resample(aligned, head, points[region.ravel()], slices)

    mean_b0, mean_weighted = np.zeros(shape, np.float32), raw_mean.take(sources)
    mean_b0[region], mean_weighted[region] = samples[b0s].mean(axis=0), samples[low].mean(axis=0)
    brain = np.zeros(image.shape, bool)
    brain[box] = brain_mask(mean_b0, mean_weighted, head.zooms) & region
    samples *= pile_up[region]
    data, valid = (_scatter(part, region, box, image.shape) for part in (samples, usable))

    notes = []
    flip = flipped_axis(image.like(data), low, vectors[low], brain)
    if flip is not None:
        vectors = vectors * np.where(np.arange(3) == flip, -1, 1)
        notes.append(
            f"The b-vectors were mirrored along the {'xyz'[flip]} axis, as the course of the white-matter "
            "tracts showed. adwf flipped them back."
        )
    turned = np.einsum("nji,nj->ni", aligned.motion.rigid[:, :3, :3], vectors)
    with_brain = np.moveaxis(head.mask, slices, 0).any(axis=(1, 2))
    return Corrected(data, valid, brain, turned, aligned.motion, aligned.dropped[:, with_brain], tuple(notes))


def _resample(aligned: Aligned, head: Head, points: np.ndarray, slices: int) -> tuple[np.ndarray, np.ndarray]:
    """Every volume at these voxel positions of the first b0, and which samples were really measured."""
    samples = np.empty((len(aligned.volumes), len(points)), np.float32)
    usable = np.empty(samples.shape, bool)
    on_grid = (points == points.round()).all()
    for index, transform in enumerate(head.in_voxels(aligned.motion.transforms)):
        volume = aligned.volumes[index]
        sources = nearest_voxels(volume.shape, points, transform)
        still = on_grid and np.allclose(transform, np.eye(4))
        values = volume.take(sources) if still else sample_fourier(volume, points, transform)
        # Ringing can dip below zero where the signal is noise; a magnitude cannot.
        samples[index] = np.abs(values) * np.float32(np.linalg.det(transform))
        measured = volume > 0
        measured.swapaxes(0, slices)[aligned.dropped[index]] = False
        usable[index] = measured.take(sources) & (sources >= 0)
    return samples, usable


def _scatter(
    samples: np.ndarray, region: np.ndarray, box: tuple[slice, ...], shape: tuple[int, ...]
) -> np.ndarray:
    """From (volumes, points of a cropped region) to a 4D array laid out as NIfTI stores it."""
    indices = tuple(axis + part.start for axis, part in zip(np.nonzero(region), box, strict=True))
    positions = np.ravel_multi_index(indices, shape, order="F")
    whole = np.zeros((len(samples), np.prod(shape)), samples.dtype)
    for volume, values in zip(whole, samples, strict=True):
        volume[positions] = values
    return whole.T.reshape((*shape, len(samples)), order="F")
