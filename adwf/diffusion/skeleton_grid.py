"""Skeleton values on the template's 2 mm grid, where groups are compared voxel by voxel."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from adwf.diffusion.atlas import template_grid
from adwf.diffusion.images import Volume, load
from adwf.diffusion.interpolation import nearest_voxels, smooth
from adwf.diffusion.projection import project
from adwf.diffusion.skeleton import skeleton_of
from adwf.files import file_stamp

FWHM_MM = 5.0


@lru_cache(maxsize=2)
def _cells(stamp: tuple[Path, int]) -> np.ndarray:
    """The voxel of the template's 2 mm grid that each point of its skeleton lies in."""
    grid = template_grid(stamp[0])
    return nearest_voxels(grid.shape, skeleton_of(stamp[0]).points, np.linalg.inv(grid.affine))


@dataclass(frozen=True)
class SkeletonGrid:
    """The `voxels` of a template's 2 mm grid that its skeleton passes through."""

    template_file: Path

    @property
    def template(self) -> Volume:
        return template_grid(self.template_file)

    @property
    def voxels(self) -> np.ndarray:
        return self._binned(1) > 0

    def _binned(self, values: np.ndarray | int) -> np.ndarray:
        """The sum, in each voxel of the grid, of values on the 1 mm skeleton."""
        grid, cells = self.template, _cells(file_stamp(self.template_file))
        weights = np.broadcast_to(values, len(cells))[cells >= 0]
        return np.bincount(cells[cells >= 0], weights, grid.data.size).reshape(grid.shape)

    def values(self, files: Mapping[str, Path]) -> np.ndarray:
        """A row for each of a scan's maps in the template's space, `fa` among them, and a column a voxel.

        Each is projected onto the skeleton, then smoothed along it alone, so no other tissue comes in. A
        voxel that the scan does not cover is NaN.
        """
        images, voxels = {name: load(file) for name, file in files.items()}, self.voxels
        maps, fa = {name: image.data for name, image in images.items()}, images["fa"]
        sigma, rows = FWHM_MM / 2.355 / self.template.zooms, []
        for values in project(maps, fa.data != 0, fa.affine, skeleton_of(self.template_file), None).values():
            sums, counts = self._binned(np.nan_to_num(values)), self._binned(np.isfinite(values))
            sums, weights = (smooth(each, sigma)[voxels] for each in (sums, counts))
            rows.append(sums / np.where(counts[voxels] > 0, weights, np.nan))
        return np.array(rows)
