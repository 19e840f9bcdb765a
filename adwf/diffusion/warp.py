"""The mapping from template space to a scan, stored as an ITK displacement field."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from adwf.compiling import compiled
from adwf.diffusion.images import Volume, bounding_box, load, write_image
from adwf.diffusion.interpolation import (
    nearest_voxels,
    sample_linear,
    scaling,
    transform_points,
    voxel_points,
)
from adwf.errors import InputError
from adwf.files import StrPath, file_stamp

_RAS_TO_LPS = np.array([-1, -1, 1], np.float32)


def grid_points(shape: tuple[int, ...], affine: np.ndarray) -> np.ndarray:
    """The world position of every voxel, (x, y, z, 3)."""
    x, y, z = (
        np.outer(np.arange(size), affine[:3, axis]).astype(np.float32) for axis, size in enumerate(shape)
    )
    # Whole rows are added at once: NumPy is slow along an axis of three.
    planes = np.tile((x[:, None] + y).reshape(-1, 3), shape[2])
    planes += (z + affine[:3, 3].astype(np.float32)).ravel()
    return planes.reshape(*shape, 3)


@dataclass(frozen=True)
class Warp:
    """`points` (x, y, z, 3) holds the scan's world position for each voxel of the template grid `affine`."""

    points: np.ndarray
    affine: np.ndarray

    def save(self, path: StrPath) -> str:
        displacement = (self.points - grid_points(self.points.shape[:3], self.affine)) * _RAS_TO_LPS
        return write_image(path, displacement[:, :, :, None].astype(np.float32), self.affine, "vector")

    @staticmethod
    def load(path: StrPath) -> Warp:
        return _read_warp(file_stamp(path))

    def to_scan(self, template_points: np.ndarray) -> np.ndarray:
        return sample_linear(self.points, template_points, np.linalg.inv(self.affine))

    def points_on(self, grid: Volume) -> np.ndarray:
        """`points` for another grid in template space."""
        if grid.shares_grid(Volume(self.points, self.affine)):
            return self.points
        return self.to_scan(grid_points(grid.shape, grid.affine).reshape(-1, 3)).reshape(*grid.shape, 3)

    def to_template(self, scan_points: np.ndarray, tolerance_mm: float = 0.1) -> np.ndarray:
        """The inverse, by damped fixed-point steps about the best affine fit."""
        sparse = np.s_[::4, ::4, ::4]
        template = grid_points(self.points.shape[:3], self.affine)[sparse].reshape(-1, 3)
        scan = np.column_stack([self.points[sparse].reshape(-1, 3), np.ones(len(template))])
        back = np.linalg.lstsq(scan, template, rcond=None)[0].astype(np.float32)
        guess, active = scan_points @ back[:3] + back[3], np.arange(len(scan_points))
        for iteration in range(30):
            error = scan_points[active] - self.to_scan(guess[active])
            guess[active] += error @ (back[:3] * np.float32(0.9 if iteration < 3 else 0.5))
            active = active[np.einsum("ij,ij->i", error, error) > tolerance_mm**2]
        return guess


@lru_cache(maxsize=1)  # three nodes in a row need it
def _read_warp(stamp: tuple[Path, int]) -> Warp:
    field = load(stamp[0])
    if field.data.shape[3:] != (3,):
        raise InputError(
            stamp[0], "it is not a displacement field", "Give the transform_file that RegisterToTemplate made"
        )
    points = grid_points(field.shape, field.affine) + field.data * _RAS_TO_LPS
    return Warp(np.ascontiguousarray(points), field.affine)


@compiled()
def _sharpen(channels: np.ndarray) -> np.ndarray:
    """Take away the blur that trilinear sampling is about to add: a twelfth of the Laplacian.

    Without it, thin tracts lose about 2% of their FA to their neighbours.
    """
    result = channels.copy()
    nx, ny, nz, count = channels.shape
    for x in range(nx):
        for y in range(ny):
            for z in range(nz):
                for c in range(count):
                    value = channels[x, y, z, c]
                    if np.isnan(value):
                        continue
                    for neighbour in (
                        channels[max(x - 1, 0), y, z, c],
                        channels[min(x + 1, nx - 1), y, z, c],
                        channels[x, max(y - 1, 0), z, c],
                        channels[x, min(y + 1, ny - 1), z, c],
                        channels[x, y, max(z - 1, 0), c],
                        channels[x, y, min(z + 1, nz - 1), c],
                    ):
                        if not np.isnan(neighbour):
                            result[x, y, z, c] += (value - neighbour) / 12
    return result


def sample_maps(
    maps: list[np.ndarray], mask: np.ndarray, affine: np.ndarray, points: np.ndarray
) -> np.ndarray:
    """Values (points, maps) at world positions. Outside the mask or the field of view they are NaN, and
    voxels without a value never dilute their neighbours."""
    to_voxels = np.linalg.inv(affine)
    voxels = nearest_voxels(mask.shape, points, to_voxels)
    covered = mask.ravel()[voxels] & (voxels >= 0)
    box = bounding_box(mask, 1)
    mask, to_voxels = mask[box], scaling(1.0, -np.array([part.start for part in box])) @ to_voxels
    channels = np.full((*mask.shape, len(maps)), np.nan, np.float32)
    inside = np.column_stack([each[box][mask] for each in maps]).astype(np.float32)
    inside[np.isinf(inside)] = np.nan
    channels[mask] = inside
    values = np.full((len(points), len(maps)), np.nan, np.float32)
    values[covered] = sample_linear(_sharpen(channels), points[covered], to_voxels).clip(
        np.fmin.reduce(inside), np.fmax.reduce(inside)
    )
    return values


def labels_at(labels: Volume, points: np.ndarray) -> np.ndarray:
    """The label at each world position; 0 outside the image."""
    voxels = nearest_voxels(labels.shape, points, np.linalg.inv(labels.affine))
    return np.where(voxels >= 0, labels.data[np.unravel_index(np.maximum(voxels, 0), labels.shape)], 0)


def labels_on_scan(labels: Volume, warp: Warp | None, mask: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """The label under each voxel of a scan's mask. Without a warp the scan is in the labels' space."""
    points = transform_points(affine, voxel_points(mask))
    found = labels_at(labels, warp.to_template(points) if warp else points)
    result = np.zeros(mask.shape, np.int16 if found.max() < 2**15 else np.int32)
    result[mask] = found
    return result
