"""Motion, eddy currents, dropout and susceptibility: estimated in turn, then undone in one resampling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from adwf.diffusion.confounds import rms_displacement
from adwf.diffusion.distortion import MIN_JACOBIAN
from adwf.diffusion.dropout import fill_dropout, find_dropout
from adwf.diffusion.encoding import named_axis, phase_axis
from adwf.diffusion.flips import flipped_axis
from adwf.diffusion.images import Volume, bounding_box
from adwf.diffusion.interpolation import (
    nearest_voxels,
    sample_fourier,
    sample_spline,
    scaling,
    smooth,
    voxel_points,
)
from adwf.diffusion.mask import brain_mask, grow, local_brightness
from adwf.diffusion.motion import LEVELS, Head, Motion, align_group
from adwf.diffusion.rigid import align_contrasts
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
    shift_mm: np.ndarray
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Group:
    """The b0s, or the shell, aligned among themselves, with their mean on a lattice."""

    volumes: list[np.ndarray]
    motion: Motion
    dropped: np.ndarray
    mean: np.ndarray


def slice_axis(image: Volume, metadata: Mapping[str, Any]) -> int:
    """By the sidecar; else the axis unlike the other two; else the file's third."""
    stored = named_axis(metadata, "SliceEncodingDirection")
    if stored is None:
        for sizes in (image.zooms.round(2), np.array(image.shape)):
            if len(set(sizes)) == 2:
                return next(axis for axis in range(3) if (sizes == sizes[axis]).sum() == 1)
    return int(image.orientation[2 if stored is None else stored, 0])


def _align(
    volumes: list[np.ndarray], vectors: np.ndarray, head: Head, phase: int | None, axis: int
) -> _Group:
    if len(volumes) == 1:
        none = np.zeros((1, head.mask.shape[axis]), bool)
        return _Group(volumes, Motion.none(1), none, np.empty(0))
    motion, mean = align_group(volumes, vectors, head, phase)
    dropped = find_dropout(volumes, vectors, motion.transforms, head, axis)
    if dropped.any():  # the lost slices pulled on the first estimate
        volumes = fill_dropout(volumes, vectors, head.in_voxels(motion.transforms), dropped, axis)
        motion, mean = align_group(volumes, vectors, head, phase, start=motion, levels=LEVELS[1:])
    return _Group(volumes, motion, dropped, mean)


def _shell_to_b0(shell: _Group, b0: np.ndarray, head: Head) -> np.ndarray:
    """Match the fluid inside the brain, bright in the b0 and dark in the shell.

    Outlines only give one of the starting points: fluid makes the brain larger in the b0, so matching them
    pulls the two apart by millimetres. The others suppose that the head was still.
    """
    spacing, first = LEVELS[-1].spacing_mm, shell.motion.rigid[0]
    inner = np.isfinite(shell.mean) & (smooth(head.mask, 4.0 / head.zooms, spacing / head.zooms) > 0.85)
    if not inner.any():
        return first
    outlines = [
        np.minimum(v / local_brightness(v, head.mask, head.zooms), 0.6) for v in (shell.volumes[0], b0)
    ]
    pair = align_group(outlines, np.zeros((2, 3)), head, levels=LEVELS[:2])[0].rigid
    points, (moving, mm_to_moving) = head.nodes(inner, spacing), head.blurred(b0, LEVELS[-1].blur_mm)
    best, best_fit = first, -1.0
    for start in (first, np.eye(4), pair[1] @ np.linalg.inv(pair[0]) @ first):
        if best_fit < 0 or rms_displacement(start - best) > 2.0:
            change, fit = align_contrasts(
                inner, points, shell.mean[inner], moving, mm_to_moving @ start, opposed=True
            )
            if fit > best_fit:
                best, best_fit = start @ change, fit
    # Once near, borders of grey and white matter can count too, whatever their sign.
    return best @ align_contrasts(inner, points, shell.mean[inner], moving, mm_to_moving @ best)[0]


def correct_series(
    image: Volume,
    vectors: np.ndarray,
    mask: np.ndarray,
    metadata: Mapping[str, Any],
    estimate_shift: ShiftEstimator | None = None,
) -> Corrected:
    """Correct the b0s (zero `vectors`) and one shell, given a rough mask. Vectors are in the array's axes."""
    margin = CROP_MARGIN_MM * (2 if estimate_shift else 1)
    box = bounding_box(mask, np.ceil(margin / image.zooms).astype(int))
    head = Head.around(mask[box], image.zooms)
    raw = [np.ascontiguousarray(image.data[(*box, index)]) for index in range(len(vectors))]
    weighted = vectors.any(axis=1)
    stored_phase, slices = phase_axis(metadata), slice_axis(image, metadata)
    phase = None if stored_phase is None else int(image.orientation[stored_phase, 0])

    members = np.flatnonzero(~weighted), np.flatnonzero(weighted)
    b0s, shell = (_align([raw[i] for i in group], vectors[group], head, phase, slices) for group in members)
    reference = b0s.volumes[0]
    b0_motion = b0s.motion.seen_from(np.linalg.inv(b0s.motion.rigid[0]))
    shell_motion = shell.motion.seen_from(np.linalg.inv(_shell_to_b0(shell, reference, head)))
    order = np.argsort(np.concatenate(members))
    motion = Motion(
        *(
            np.concatenate([getattr(m, part) for m in (b0_motion, shell_motion)])[order]
            for part in ("rigid", "eddy")
        )
    )
    dropped = np.concatenate([b0s.dropped, shell.dropped])[order]
    volumes = [(b0s.volumes + shell.volumes)[index] for index in order]

    shift = np.zeros(reference.shape, np.float32)
    if estimate_shift:
        corner = scaling(1.0, np.array([part.start for part in box]))
        everywhere, to_shell = (
            voxel_points(np.ones(reference.shape, bool)),
            head.in_voxels(shell_motion.transforms),
        )
        some = np.mean(
            [sample_spline(v, everywhere, t) for v, t in zip(shell.volumes[:8], to_shell, strict=False)],
            axis=0,
        )
        shift = estimate_shift(Volume(reference, image.affine @ corner), some.reshape(reference.shape), head)
    data, valid, brain = _resample(volumes, weighted, motion, dropped, slices, head, shift, phase or 0)

    notes = []
    flip = flipped_axis(data[weighted], vectors[weighted], brain, image.zooms)
    if flip is not None:
        vectors = vectors * np.where(np.arange(3) == flip, -1, 1)
        notes.append(
            f"The tracts show that the b-vectors were mirrored along {'xyz'[flip]}; that was undone."
        )
    return Corrected(
        data=_uncrop(np.moveaxis(data, 0, 3), box, image.shape),
        valid=_uncrop(np.moveaxis(valid, 0, 3), box, image.shape),
        mask=_uncrop(brain, box, image.shape),
        vectors=np.einsum("nji,nj->ni", motion.rigid[:, :3, :3], vectors),
        motion=motion,
        dropped=dropped[:, np.moveaxis(head.mask, slices, 0).any(axis=(1, 2))],
        shift_mm=_uncrop(shift, box, image.shape),
        notes=tuple(notes),
    )


def _resample(
    volumes: list[np.ndarray],
    weighted: np.ndarray,
    motion: Motion,
    dropped: np.ndarray,
    slices: int,
    head: Head,
    shift: np.ndarray,
    phase: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The corrected volumes (n, x, y, z), which of their samples are valid, and the brain mask among them."""
    shape, transforms = head.mask.shape, head.in_voxels(motion.transforms)
    points = voxel_points(np.ones(shape, bool))
    points[:, phase] += shift.ravel() / head.zooms[phase]

    # Only the brain is worth resampling well. Around it the mask makes do with the nearest raw voxel.
    typical = nearest_voxels(shape, points, transforms[weighted].mean(axis=0)).reshape(shape)
    region = grow(head.mask.ravel()[typical] & (typical >= 0), KEPT_MARGIN_MM, head.zooms)
    surroundings = (
        sum(v for v, keep in zip(volumes, weighted, strict=True) if keep) / weighted.sum()
    ).ravel()
    points = points[region.ravel()]
    pile_up = np.maximum(1 + np.gradient(shift, head.zooms[phase], axis=phase)[region], MIN_JACOBIAN)
    pile_up = pile_up.astype(np.float32)

    samples = np.empty((len(volumes), len(points)), np.float32)
    usable = np.empty(samples.shape, bool)
    for index, (volume, transform) in enumerate(zip(volumes, transforms, strict=True)):
        still = not shift.any() and np.allclose(transform, np.eye(4))
        values = volume[region] if still else sample_fourier(volume, points, transform)
        # Ringing can dip below zero where the signal is noise; a magnitude cannot.
        samples[index] = np.abs(values) * np.float32(np.linalg.det(transform))
        measured = volume > 0
        measured.swapaxes(0, slices)[dropped[index]] = False
        source = nearest_voxels(shape, points, transform)
        usable[index] = measured.ravel()[source] & (source >= 0)

    mean_b0, mean_weighted = np.zeros(shape, np.float32), surroundings[typical]
    mean_b0[region], mean_weighted[region] = samples[~weighted].mean(axis=0), samples[weighted].mean(axis=0)
    data, valid = (
        np.zeros((len(volumes), region.size), np.float32),
        np.zeros((len(volumes), region.size), bool),
    )
    inside = np.flatnonzero(region)
    for index in range(len(volumes)):
        data[index][inside], valid[index][inside] = samples[index] * pile_up, usable[index]
    brain = brain_mask(mean_b0, mean_weighted, head.zooms) & region
    return data.reshape(-1, *shape), valid.reshape(-1, *shape), brain


def _uncrop(part: np.ndarray, box: tuple[slice, ...], shape: tuple[int, ...]) -> np.ndarray:
    whole = np.zeros((*shape, *part.shape[3:]), part.dtype, order="F")
    whole[box] = part
    return whole
