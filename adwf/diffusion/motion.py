"""Head motion and eddy currents: every volume of a group is registered to a prediction of its contrast.

At each point the series splits into its mean, its order-2 angular contrast and the rest. Misalignment shows
in both of the latter, but true anisotropy shows mostly in the contrast. Each part is therefore weighted by
the inverse of its local energy. That is a ridge-shrunk prediction with a ridge for every voxel: in white
matter it follows the tensor, and in grey matter and at the brain's edge, where it would absorb the motion,
it stays at the mean. All volumes take their Gauss-Newton steps together.
"""

from dataclasses import dataclass

import numpy as np

from adwf.diffusion.gradients import quadratic_terms
from adwf.diffusion.interpolation import (
    nearest_voxels,
    sample_spline,
    sample_spline_gradient,
    scaling,
    smooth,
    transform_points,
    voxel_points,
)
from adwf.diffusion.mask import grow
from adwf.diffusion.rigid import HEAD_RADIUS_MM, rigid_matrices

EDDY_RIDGE = 0.2  # against directions that cover only part of the sphere


@dataclass(frozen=True)
class Level:
    blur_mm: float
    spacing_mm: float
    iterations: int
    tolerance_mm: float


LEVELS = (Level(6.0, 12.0, 10, 0.2), Level(3.0, 7.0, 8, 0.08), Level(1.2, 4.5, 6, 0.04))


@dataclass(frozen=True)
class Head:
    """Where the brain is. Transforms are in mm along the array's axes, about the brain's centre."""

    mask: np.ndarray
    zooms: np.ndarray
    centre: np.ndarray

    @classmethod
    def around(cls, mask: np.ndarray, zooms: np.ndarray) -> Head:
        return cls(mask, zooms, np.argwhere(mask).mean(axis=0))

    @property
    def to_mm(self) -> np.ndarray:
        return scaling(self.zooms, -self.centre * self.zooms)

    def in_voxels(self, transforms: np.ndarray) -> np.ndarray:
        return np.linalg.inv(self.to_mm) @ transforms @ self.to_mm

    def lattice(self, spacing_mm: float, margin_mm: float) -> tuple[np.ndarray, np.ndarray]:
        """A regular grid over the brain and a margin: which nodes are used, and their positions in mm."""
        step = spacing_mm / self.zooms
        used = grow(smooth(self.mask, 0.5, step) > 0.5, margin_mm, np.full(3, spacing_mm))
        return used, self.nodes(used, spacing_mm)

    def nodes(self, used: np.ndarray, spacing_mm: float) -> np.ndarray:
        return transform_points(self.to_mm @ scaling(spacing_mm / self.zooms), voxel_points(used))

    def blurred(self, volume: np.ndarray, blur_mm: float) -> tuple[np.ndarray, np.ndarray]:
        """The volume smoothed, on a grid no finer than that needs, and the matrix from mm to that grid."""
        step = np.where(1.2 * self.zooms < max(blur_mm, 2.4), max(blur_mm, 2.4) / self.zooms, 1)
        return smooth(volume, blur_mm / self.zooms, step), np.linalg.inv(self.to_mm @ scaling(step))


@dataclass(frozen=True)
class Motion:
    """Per volume: the head's rigid movement, then the eddy currents' stretch and shear (n, 4, 4 each)."""

    rigid: np.ndarray
    eddy: np.ndarray

    @classmethod
    def none(cls, count: int) -> Motion:
        return cls(np.tile(np.eye(4), (count, 1, 1)), np.tile(np.eye(4), (count, 1, 1)))

    @property
    def transforms(self) -> np.ndarray:
        return self.eddy @ self.rigid


def contrast_basis(vectors: np.ndarray) -> np.ndarray:
    """An orthonormal basis (n, 5) of order-2 contrast about the mean; (n, 0) for b0s."""
    if not vectors.any():
        return np.zeros((len(vectors), 0))
    terms = quadratic_terms(vectors)
    return np.linalg.svd(terms - terms.mean(axis=0), full_matrices=False)[0][:, :5]


def _eddy_basis(vectors: np.ndarray, phase_axis: int | None) -> np.ndarray:
    """The 3x3 deformations that eddy currents can cause: along the phase axis, or any if it is unknown."""
    axes = np.eye(3)
    if not vectors.any():
        return np.zeros((0, 3, 3))
    if phase_axis is not None:
        return np.array([np.outer(axes[phase_axis], axis) for axis in axes])
    pairs = np.array([np.outer(axes[i], axes[j]) for i, j in zip(*np.triu_indices(3), strict=True)])
    return pairs + pairs.transpose(0, 2, 1)


def _weights(energy: np.ndarray, used: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The inverse of the energy around each point; no point may count for much more than a typical one."""
    grid = np.zeros(used.shape, np.float32)
    grid[used] = energy
    local = smooth(grid, 0.6)[used]
    return seen / (local + 0.5 * np.median(local[seen]) + 1e-12)


def _newton_step(
    design: np.ndarray, parts: list[tuple[np.ndarray, np.ndarray]], vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per volume, the misalignment in rigid motion and gain (n, 7) and in eddy terms (n, k).

    `parts` pairs each part of the residual (n, points) with its weights.
    """
    free = np.zeros((len(vectors), design.shape[1]))
    for residual, weights in parts:
        weighted = design * weights[:, None]
        hessian = (weighted.T @ design).astype(float)
        hessian += np.diag(1e-6 * np.diag(hessian) + 1e-12)
        free += np.linalg.solve(hessian, (residual @ weighted).T).T
    # Eddy terms are linear in the gradient; what the free ones hold beyond that goes back to the rigid terms.
    centred = vectors - vectors.mean(axis=0)
    slopes = np.linalg.solve(centred.T @ centred + EDDY_RIDGE * np.eye(3), centred.T @ free[:, 7:])
    surplus = free[:, 7:] - centred @ slopes
    return free[:, :7] + np.linalg.solve(hessian[:7, :7], hessian[:7, 7:] @ surplus.T).T, vectors @ slopes


def align_group(
    volumes: list[np.ndarray],
    vectors: np.ndarray,
    head: Head,
    phase_axis: int | None = None,
    start: Motion | None = None,
    levels: tuple[Level, ...] = LEVELS,
) -> tuple[Motion, np.ndarray]:
    """Align the b0s (zero `vectors`), or the volumes of one shell, to their own mean position.

    Returns the motion, and the aligned mean on the last level's lattice (NaN where it is not known).
    """
    motion = start or Motion.none(len(volumes))
    contrast = contrast_basis(vectors).astype(np.float32)
    deformations = _eddy_basis(vectors, phase_axis)
    gains = np.ones((len(volumes), 1), np.float32)
    for level in levels:
        used, points = head.lattice(level.spacing_mm, max(level.blur_mm * 2, 5.0))
        blurred, grids = zip(*(head.blurred(volume, level.blur_mm) for volume in volumes), strict=True)
        moved = np.inf
        for _ in range(level.iterations):
            to_grid = grids[0] @ motion.transforms
            if moved > level.spacing_mm / 8:  # the mean's gradient outlasts small steps
                values, design = _linearise(blurred, points, to_grid, deformations)
                seen = _seen_by_all(head, points, motion)
            else:
                values = np.array(
                    [sample_spline(v, points, t) for v, t in zip(blurred, to_grid, strict=True)]
                )
            values /= gains
            mean = design[:, 6] = values.mean(axis=0)
            values -= mean
            angular = contrast @ (contrast.T @ values)
            parts = [
                (part, _weights((part**2).mean(axis=0), used, seen)) for part in (angular, values - angular)
            ]
            step, eddy_step = _newton_step(design, parts, vectors)

            eddy = motion.eddy.copy()
            eddy[:, :3, :3] -= np.tensordot(eddy_step, deformations, 1)
            motion = Motion(motion.rigid @ rigid_matrices(-step[:, :6]), eddy)
            gains *= 1 + np.clip(step[:, 6:], -0.5, 0.5)
            moved = float(np.linalg.norm(step[:, :6] * np.repeat([1, HEAD_RADIUS_MM], 3), axis=1).max())
            if moved < level.tolerance_mm:
                break
    aligned = np.full(used.shape, np.nan, np.float32)
    aligned[used] = np.where(seen, mean, np.nan)
    return motion, aligned


def _seen_by_all(head: Head, points: np.ndarray, motion: Motion) -> np.ndarray:
    """Points within the field of view of every volume, bar the few that strayed farthest."""
    to_voxels = np.linalg.inv(head.to_mm) @ motion.transforms
    missing = np.array([nearest_voxels(head.mask.shape, points, each) < 0 for each in to_voxels])
    lost = missing.sum(axis=0)
    return lost <= np.percentile(lost, 40)


def _linearise(
    volumes: tuple[np.ndarray, ...], points: np.ndarray, to_grid: np.ndarray, deformations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each volume at the points, and how their mean changes with shift, turn, gain and eddy terms."""
    values = np.empty((len(volumes), len(points)), np.float32)
    slope = np.zeros(points.shape, np.float32)
    for index, (volume, transform) in enumerate(zip(volumes, to_grid, strict=True)):
        values[index], gradient = sample_spline_gradient(volume, points, transform)
        slope += gradient @ (transform[:3, :3] / len(volumes)).astype(np.float32)
    eddy = [((points @ each.T) * slope).sum(axis=1) for each in deformations.astype(np.float32)]
    return values, np.column_stack([slope, np.cross(points, slope), values.mean(axis=0), *eddy])
