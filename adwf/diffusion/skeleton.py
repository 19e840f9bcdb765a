"""The template's white-matter skeleton, and the lines across it along which a scan is searched.

It follows tract-based spatial statistics (Smith et al. 2006). Finding it takes seconds, so the built-in
template's is shipped.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from adwf.diffusion.atlas import template_at
from adwf.diffusion.images import Volume, bounding_box
from adwf.diffusion.interpolation import scaling, transform_points
from adwf.diffusion.settings import Atlas
from adwf.files import StrPath, atomic_path, file_stamp

SHIPPED = Atlas.template_file.with_name("hcp1065_skeleton.npz")
# As shares of the template's bright value. In the built-in template they are an FA of about 0.2 and 0.3.
MIN_LEVEL, CORE_LEVEL = 0.28, 0.42
MAX_SEARCH_MM = 14.0
DIRECTIONS = np.array([step for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)])


@dataclass(frozen=True)
class Skeleton:
    """A row for each of its `voxels`, on the 1 mm grid `affine`.

    `across` is the row of DIRECTIONS that crosses the tract, and `reach` the steps back and forth along it
    that are nearer to this part of the skeleton than to any other. The `core` is its part with higher FA.
    """

    affine: np.ndarray
    voxels: np.ndarray
    across: np.ndarray
    reach: np.ndarray
    core: np.ndarray

    @property
    def points(self) -> np.ndarray:
        """In the template's world."""
        return transform_points(self.affine, self.voxels.astype(np.float32))

    def save(self, path: StrPath) -> None:
        with atomic_path(path) as partial:
            np.savez_compressed(partial, **vars(self))


def skeleton_of(template_file: StrPath) -> Skeleton:
    return _skeleton_of(file_stamp(template_file))


@lru_cache(maxsize=2)
def _skeleton_of(stamp: tuple[Path, int]) -> Skeleton:
    if stamp == file_stamp(Atlas.template_file):
        with np.load(SHIPPED) as arrays:
            return Skeleton(**arrays)
    return find_skeleton(template_at(stamp[0], 1.0))


def _across(fa: np.ndarray) -> np.ndarray:
    """For each voxel, the row of DIRECTIONS that crosses its tract, by a vote of its neighbours.

    On a tract's flank, that is the way to the local centre of gravity. In its middle, it is the way in which
    FA bends most sharply.
    """
    inside = fa > 0
    cube = sliding_window_view(np.pad(fa, 1), (3, 3, 3))[inside].reshape(-1, 27)
    offsets = np.array(list(product((-1, 0, 1), repeat=3)), np.float32)  # DIRECTIONS are the last 13
    centre = cube @ offsets / cube.sum(axis=1, keepdims=True)
    off = np.linalg.norm(centre, axis=1)
    towards = np.abs((centre / np.maximum(off, 1e-9)[:, None]).round() @ [9, 3, 1]) - 1
    bends = (2 * cube[:, [13]] - cube[:, 14:] - cube[:, 12::-1]) / np.linalg.norm(DIRECTIONS, axis=1) ** 1.4
    own = np.full(fa.shape, -1, np.int8)
    own[inside] = np.where(off > 0.1, towards, bends.argmax(axis=1))
    votes = [
        ndimage.uniform_filter((own == row) * np.float32(27), 3).round().astype(np.uint8) for row in range(13)
    ]
    return np.argmax(votes, axis=0)


def find_skeleton(template: Volume) -> Skeleton:
    """The voxels that are brighter than their neighbours across the tract, in a template on a 1 mm grid."""
    margin = int(MAX_SEARCH_MM) + 2
    box = bounding_box(template.data > 0.05)
    fa = np.pad(template.data[box], margin)
    voxels = np.argwhere(fa > MIN_LEVEL)

    def beside(volume: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return volume[tuple((voxels + steps).T)]

    across = _across(fa)[tuple(voxels.T)]
    steps = DIRECTIONS[across]
    own = beside(fa, 0 * steps)
    ridge = np.all([(own >= beside(fa, k * steps)) & (own > beside(fa, -k * steps)) for k in (1, 2)], axis=0)
    voxels, across, steps, own = voxels[ridge], across[ridge], steps[ridge], own[ridge]

    free = fa > 0.05
    free[tuple(voxels.T)] = False
    distance, reach = ndimage.distance_transform_edt(free), np.zeros((len(voxels), 2), np.uint8)
    for side, sign in enumerate((-1, 1)):
        receding = np.ones(len(voxels), bool)
        for k in range(1, int(MAX_SEARCH_MM) + 1):
            receding &= beside(distance, sign * k * steps) >= beside(distance, sign * (k - 1) * steps)
            reach[:, side] += receding & (k * np.linalg.norm(steps, axis=1) <= MAX_SEARCH_MM)
    affine = template.affine @ scaling(1.0, np.array([part.start - margin for part in box]))
    return Skeleton(affine, voxels.astype(np.int16), across.astype(np.uint8), reach, own > CORE_LEVEL)
