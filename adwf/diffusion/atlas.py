"""The template and the labelled regions in its space. Both are read once per process."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from adwf.diffusion.images import Volume, load
from adwf.diffusion.interpolation import scaling, smooth, transform_points, voxel_points
from adwf.errors import InputError
from adwf.files import StrPath, file_stamp

GRID_MM = 2.0


@dataclass(frozen=True)
class Regions:
    """`rows` gives, for each labelled voxel at the world position `points`, its row in `table`."""

    table: pd.DataFrame
    image: Volume
    points: np.ndarray
    rows: np.ndarray


def template_grid(template_file: StrPath) -> Volume:
    """The template on a 2 mm grid that starts at its first stored voxel, scaled to a bright value of 1."""
    return _template_grid(file_stamp(template_file))


@lru_cache(maxsize=2)
def _template_grid(stamp: tuple[Path, int]) -> Volume:
    return template_at(stamp[0], GRID_MM)


def template_at(template_file: StrPath, grid_mm: float) -> Volume:
    """The same on a grid of any spacing."""
    template = load(template_file)
    if template.data.ndim != 3 or not (template.data > 0).any():
        raise InputError(
            template_file,
            "a template must be a single 3D volume of FA, with values above zero",
            "Give a 3D FA image",
        )
    affine = template.stored_affine
    stored = np.nan_to_num(template.stored(template.data)).clip(0)
    step = grid_mm / np.linalg.norm(affine[:3, :3], axis=0).round(4)
    shape = np.floor((np.array(stored.shape) - 1) / step + 1e-6).astype(int) + 1
    coarse = smooth(stored, np.where(step < 1, 0.6, 0.3 * step * (step > 1)), step)[
        : shape[0], : shape[1], : shape[2]
    ]
    return Volume.from_stored(coarse / np.percentile(coarse[coarse > 0], 99.5), affine @ scaling(step))


def load_regions(labels_file: StrPath, table: pd.DataFrame) -> Regions:
    """`table` has a row a region, with the columns `index` and `name`."""
    image, values, points = _labelled_voxels(file_stamp(labels_file))
    rows = pd.Index(table["index"]).get_indexer(values)
    if (rows < 0).any():
        cause = f"it contains the label {values[rows < 0][0]}, which is not in the table of region names"
        raise InputError(labels_file, cause, "Use the table of names that came with this image")
    return Regions(table, image, points, rows)


@lru_cache(maxsize=2)
def _labelled_voxels(stamp: tuple[Path, int]) -> tuple[Volume, np.ndarray, np.ndarray]:
    image = load(stamp[0])
    labelled = np.ascontiguousarray(image.data > 0)
    values = image.data[np.nonzero(labelled)]
    if image.data.ndim != 3 or not len(values) or (values != values.round()).any():
        raise InputError(
            stamp[0],
            "an atlas must be a single 3D volume of whole numbers",
            "Give an image in which each voxel holds the number of its region",
        )
    return image, values.astype(int), transform_points(image.affine, voxel_points(labelled))
