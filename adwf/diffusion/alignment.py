"""Where the head was in every volume: the b0s and each shell are aligned, then each shell to the b0s."""

from dataclasses import dataclass

import numpy as np

from adwf.diffusion.confounds import rms_displacement
from adwf.diffusion.dropout import fill_dropout, find_dropout
from adwf.diffusion.interpolation import smooth
from adwf.diffusion.mask import local_brightness
from adwf.diffusion.motion import LEVELS, Head, Motion, align_group
from adwf.diffusion.rigid import align_contrasts


@dataclass(frozen=True)
class Aligned:
    """The volumes with their dropped slices filled, their motion, and `dropped` as (volumes, slices)."""

    volumes: list[np.ndarray]
    motion: Motion
    dropped: np.ndarray


def align_series(
    volumes: list[np.ndarray],
    vectors: np.ndarray,
    members: list[np.ndarray],
    head: Head,
    phase_axis: int | None,
    slice_axis: int,
) -> Aligned:
    """Align all volumes to the first b0. `members` has the indices of the b0s, then those of each shell."""
    (b0s, _), *shells = (
        _align_within([volumes[index] for index in group], vectors[group], head, phase_axis, slice_axis)
        for group in members
    )
    groups = [b0s, *(shell for shell, _ in shells)]
    to_first_b0 = [b0s.motion.rigid[0], *(_shell_to_b0(*shell, b0s.volumes[0], head) for shell in shells)]
    rigid = [
        group.motion.rigid @ np.linalg.inv(to_b0) for group, to_b0 in zip(groups, to_first_b0, strict=True)
    ]
    filled, order = (
        [volume for group in groups for volume in group.volumes],
        np.argsort(np.concatenate(members)),
    )
    return Aligned(
        volumes=[filled[index] for index in order],
        motion=Motion(np.concatenate(rigid)[order], np.concatenate([g.motion.eddy for g in groups])[order]),
        dropped=np.concatenate([group.dropped for group in groups])[order],
    )


def _align_within(
    volumes: list[np.ndarray], vectors: np.ndarray, head: Head, phase_axis: int | None, slice_axis: int
) -> tuple[Aligned, np.ndarray]:
    """Also returns the aligned mean, as `align_group` does."""
    motion, mean = (
        align_group(volumes, vectors, head, phase_axis) if len(volumes) > 1 else (Motion.none(1), np.empty(0))
    )
    dropped = find_dropout(volumes, vectors, motion.transforms, head, slice_axis)
    if dropped.any():  # the lost slices pulled on the first estimate
        volumes = fill_dropout(volumes, vectors, head.in_voxels(motion.transforms), dropped, slice_axis)
        motion, mean = align_group(volumes, vectors, head, phase_axis, start=motion, levels=LEVELS[-1:])
    return Aligned(volumes, motion, dropped), mean


def _shell_to_b0(shell: Aligned, shell_mean: np.ndarray, b0: np.ndarray, head: Head) -> np.ndarray:
    """Match the fluid inside the brain, bright in the b0 and dark in the shell.

    Outlines only give one of the starting points: fluid makes the brain larger in the b0, so matching them
    pulls the two apart by millimetres. The others suppose that the head was still.
    """
    spacing, first = LEVELS[-1].spacing_mm, shell.motion.rigid[0]
    inner = np.isfinite(shell_mean) & (smooth(head.mask, 4.0 / head.zooms, spacing / head.zooms) > 0.85)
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
                inner, points, shell_mean[inner], moving, mm_to_moving @ start, opposed=True
            )
            if fit > best_fit:
                best, best_fit = start @ change, fit
    # Once near, borders of grey and white matter can count too, whatever their sign.
    return best @ align_contrasts(inner, points, shell_mean[inner], moving, mm_to_moving @ best)[0]
