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
    table = regions.table.copy()
    sizes = np.maximum(np.bincount(regions.rows, minlength=len(table)), 1)
    for name, column in zip(["coverage", *maps], values.T, strict=True):
        known = np.isfinite(column)
        counts = np.bincount(regions.rows[known], minlength=len(table))
        means = np.bincount(regions.rows[known], column[known], len(table)) / np.maximum(counts, 1)
        share = counts / sizes
        table[name] = share.round(4) if name == "coverage" else np.where(share >= MIN_COVERAGE, means, np.nan)
    return table
