"""The mean of each map over each region of an atlas."""

import numpy as np
import pandas as pd

from adwf.diffusion.atlas import Regions
from adwf.diffusion.warp import Warp, sample_maps

MIN_COVERAGE = 0.5


def region_means(
    maps: dict[str, np.ndarray], mask: np.ndarray, affine: np.ndarray, regions: Regions, warp: Warp | None
) -> pd.DataFrame:
    """A row a region: its covered share, and each map's mean at the region's voxels carried into the scan.

    A mean is NaN where less than half the region has a value. Without a warp the maps are in atlas space.
    """
    points = warp.to_scan(regions.points) if warp else regions.points
    values = sample_maps([mask, *maps.values()], mask, affine, points)
    return means_by_row(
        dict(zip(maps, values.T[1:], strict=True)), np.isfinite(values[:, 0]), regions.rows, regions.table
    )


def means_by_row(
    values: dict[str, np.ndarray], covered: np.ndarray, rows: np.ndarray, names: pd.DataFrame
) -> pd.DataFrame:
    """The table of `names`, with the coverage and the means of the points that belong to each of its rows."""
    sizes = np.maximum(np.bincount(rows, minlength=len(names)), 1)
    columns = {"coverage": (np.bincount(rows[covered], minlength=len(names)) / sizes).round(4)}
    for name, column in values.items():
        known = np.isfinite(column)
        counts = np.bincount(rows[known], minlength=len(names))
        means = np.bincount(rows[known], column[known], len(names)) / np.maximum(counts, 1)
        columns[name] = np.where(counts / sizes >= MIN_COVERAGE, means, np.nan)
    return names.assign(**columns)
