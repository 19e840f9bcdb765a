"""A scan's maps on the skeleton, and their means by region."""

import numpy as np
import pandas as pd

from adwf.diffusion.atlas import Regions
from adwf.diffusion.interpolation import transform_points
from adwf.diffusion.regions import means_by_row
from adwf.diffusion.skeleton import DIRECTIONS, Skeleton
from adwf.diffusion.warp import Warp, labels_at, sample_maps

SEARCH_SIGMA_MM = 10.0  # as in TBSS, a farther voxel must be a little brighter to be taken
MIN_WHOLE_COVERAGE = 0.75


def project(
    maps: dict[str, np.ndarray], mask: np.ndarray, affine: np.ndarray, skeleton: Skeleton, warp: Warp | None
) -> dict[str, np.ndarray]:
    """For each skeleton voxel, every map's value where FA is highest on the line across it.

    That is the middle of the scan's own tract, even where the registration missed it by a little, and so
    far from fluid as the tract allows. A voxel outside the mask is NaN. Without a warp the maps are in the
    template's space.
    """
    back, forth = skeleton.reach.astype(int).T
    lengths = back + 1 + forth
    starts = lengths.cumsum() - lengths
    steps = (np.arange(lengths.sum()) - np.repeat(starts + back, lengths)).astype(np.float32)
    lines = DIRECTIONS.astype(np.float32)[skeleton.across]
    voxels = np.repeat(skeleton.voxels, lengths, axis=0) + np.repeat(lines, lengths, axis=0) * steps[:, None]
    points = transform_points(skeleton.affine, voxels)
    points = warp.to_scan(points) if warp else points
    fa = sample_maps([maps["fa"]], mask, affine, points)[:, 0]
    squares = steps**2 * np.repeat((lines**2).sum(axis=1), lengths)
    merit = np.nan_to_num(fa * np.exp(squares * np.float32(-0.5 / SEARCH_SIGMA_MM**2)), nan=-1)
    winners = np.flatnonzero(merit == np.repeat(np.maximum.reduceat(merit, starts), lengths))
    values = sample_maps(list(maps.values()), mask, affine, points[winners[np.searchsorted(winners, starts)]])
    values[np.isnan(fa[starts + back])] = np.nan
    return dict(zip(maps, values.T, strict=True))


def skeleton_means(projected: dict[str, np.ndarray], skeleton: Skeleton, regions: Regions) -> pd.DataFrame:
    """A row a region: its skeleton `voxels`, the share of them that is covered, and each map's mean."""
    rows = pd.Index(regions.table["index"]).get_indexer(labels_at(regions.image, skeleton.points))
    labelled = {name: values[rows >= 0] for name, values in projected.items()}
    table = means_by_row(labelled, np.isfinite(labelled["fa"]), rows[rows >= 0], regions.table)
    table.insert(2, "voxels", np.bincount(rows[rows >= 0], minlength=len(table)))
    return table


def whole_skeleton_values(projected: dict[str, np.ndarray], skeleton: Skeleton) -> dict[str, float | None]:
    """Each map's mean and, given MD, its peak width (PSMD): its 95th less its 5th percentile in the core."""
    found = {name: values[np.isfinite(values)] for name, values in projected.items()}
    whole = len(found["fa"]) >= MIN_WHOLE_COVERAGE * len(skeleton.voxels)
    summary = {
        f"skeleton_mean_{name}": values.mean(dtype=float) for name, values in found.items() if len(values)
    }
    if "md" in projected and whole:
        summary["psmd"] = np.ptp(np.nanpercentile(projected["md"][skeleton.core], [5, 95]))
    names = [*(f"skeleton_mean_{name}" for name in projected), *["psmd"] * ("md" in projected)]
    return {name: float(f"{summary[name]:.7g}") if whole and name in summary else None for name in names}
