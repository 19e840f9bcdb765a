"""Two groups compared in many voxels, by nilearn's permutation test of a linear model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from adwf.learn.regression import varies

MIN_PRESENT = 0.9


class VoxelTest(NamedTuple):
    """`t` is NaN in the voxels that were not tested. `null` is each permutation's largest absolute t."""

    t: np.ndarray
    null: np.ndarray


def compare_voxels(
    values: np.ndarray, positive: np.ndarray, covariates: np.ndarray, permutations: int, seed: int
) -> VoxelTest:
    """`values` is (people, voxels). One seed gives the same permutations for any values.

    A voxel is tested if nine people in ten have it. The others get its mean, which hides a difference
    sooner than it makes one.
    """
    from nilearn.mass_univariate import permuted_ols

    t, tested = np.full(values.shape[1], np.nan), np.isfinite(values).mean(axis=0) >= MIN_PRESENT
    known = values[:, tested].astype(float)
    centred = np.nan_to_num(known - np.nanmean(known, axis=0), copy=False)
    tested[tested] = differing = varies(centred.std(axis=0), np.nan_to_num(known, copy=False))
    if not tested.any():
        return VoxelTest(t, np.zeros(permutations))
    covariates = covariates[:, np.ptp(covariates, axis=0) > 0]
    found = permuted_ols(
        positive.astype(float),
        centred[:, differing],
        (covariates - covariates.mean(axis=0)) / covariates.std(axis=0) if covariates.size else None,
        n_perm=permutations,
        random_state=seed % 2**32,
        output_type="dict",
    )
    t[tested] = found["t"][0]
    return VoxelTest(t, found["h0_max_t"][0])


def corrected_p(tests: Sequence[VoxelTest]) -> list[np.ndarray]:
    """Each voxel's p against the largest t in any voxel of any of these tests, which share their seed."""
    null = np.sort(np.max([test.null for test in tests], axis=0))
    reached = (len(null) - np.searchsorted(null, np.abs(test.t) * (1 - 1e-9)) for test in tests)
    return [
        np.where(np.isnan(test.t), np.nan, (1 + n) / (1 + len(null)))
        for test, n in zip(tests, reached, strict=True)
    ]
