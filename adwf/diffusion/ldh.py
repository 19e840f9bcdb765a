"""Local diffusion homogeneity (Gong 2013): how alike neighbouring voxels rank the directions of one shell."""

from itertools import product

import numpy as np
from numba import njit

from adwf.compiling import compiled
from adwf.diffusion.tensor import MIN_SIGNAL, MIN_VALID_SHARE

_REACH = {7: 1, 19: 2, 27: 3}  # the largest squared distance to a neighbour


def local_homogeneity(
    signal: np.ndarray,
    bvals: np.ndarray,
    mask: np.ndarray,
    neighborhood: int = 7,
    valid: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """LDHs and LDHk maps from `signal` (mask voxels in C order, volumes) of b0s and one shell.

    Each voxel's series ln(S0 / S_i) / b_i is ranked. LDHs is the distance-weighted mean of its Spearman
    correlation with each neighbour; LDHk is Kendall's W over the neighbourhood, without tie correction. Only
    volumes that are `valid` in the whole neighbourhood are ranked. A voxel with a neighbour outside the mask,
    or with no signal, is NaN.
    """
    valid = np.isfinite(signal) if valid is None else valid & np.isfinite(signal)
    weighted = bvals > 0
    b0_valid = valid[:, ~weighted]
    s0 = np.where(b0_valid, signal[:, ~weighted], 0).sum(axis=1, dtype=float) / np.maximum(
        b0_valid.sum(axis=1), 1
    )
    ranks = _rank_series(
        np.ascontiguousarray(signal[:, weighted], np.float32),
        np.ascontiguousarray(valid[:, weighted]),
        s0,
        bvals[weighted],
    )

    rows = np.full(np.add(mask.shape, 2), -1, np.int32)
    rows[1:-1, 1:-1, 1:-1][mask] = np.arange(len(signal))
    steps = np.array(sorted(product((-1, 0, 1), repeat=3), key=lambda step: np.dot(step, step)))
    steps = steps[(steps**2).sum(axis=1) <= _REACH[neighborhood]]
    offsets = steps @ (np.array(rows.strides) // rows.itemsize)
    fewest = max(int(np.ceil(MIN_VALID_SHARE * weighted.sum())), 3)
    distances = np.linalg.norm(steps, axis=1)
    values = _homogeneity(ranks, rows.ravel(), np.flatnonzero(rows >= 0), offsets, distances, fewest)
    spearman, kendall = np.full((2, *mask.shape), np.nan, np.float32)
    spearman[mask], kendall[mask] = values
    return spearman, kendall


@njit(inline="always")
def _rank(series: np.ndarray, ranks: np.ndarray) -> None:
    """Mean ranks about their centre, by counting, which for short series beats sorting. NaN stays NaN."""
    for i in range(len(series)):
        balance, value = 0, series[i]
        for j in range(len(series)):
            balance += int(series[j] < value) - int(series[j] > value)
        ranks[i] = np.nan if np.isnan(value) else balance / 2


@compiled()
def _rank_series(signal: np.ndarray, valid: np.ndarray, s0: np.ndarray, bvals: np.ndarray) -> np.ndarray:
    ranks = np.empty(signal.shape, np.float32)
    series = np.empty(len(bvals))
    one_b = bvals.min() == bvals.max()  # then the logarithm changes no rank
    for voxel in range(len(signal)):
        for i in range(len(bvals)):
            value = max(np.float64(signal[voxel, i]), MIN_SIGNAL)
            if not (valid[voxel, i] and s0[voxel] > 0):
                series[i] = np.nan
            else:
                series[i] = -value if one_b else np.log(s0[voxel] / value) / bvals[i]
        _rank(series, ranks[voxel])
    return ranks


@compiled(fastmath={"reassoc", "contract"}, error_model="numpy")
def _homogeneity(
    ranks: np.ndarray,
    rows: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    distances: np.ndarray,
    fewest: int,
) -> np.ndarray:
    size, length = len(offsets), ranks.shape[1]
    result = np.full((2, len(centres)), np.nan, np.float32)
    block = np.empty((size, length), np.float32)
    sums, shared = np.empty(length, np.float32), np.empty(length, np.float32)
    for voxel in range(len(centres)):
        complete = True
        for k in range(size):
            complete &= rows[centres[voxel] + offsets[k]] >= 0
        if not complete:
            continue
        sums[:] = 0
        for k in range(size):
            row = ranks[rows[centres[voxel] + offsets[k]]]
            for i in range(length):
                block[k, i] = row[i]
                sums[i] += row[i]
        count = 0
        for i in range(length):
            count += not np.isnan(sums[i])
        if count < fewest:
            continue
        if count < length:  # rank again, over the volumes that every neighbour has
            for k in range(size):
                for i in range(length):
                    shared[i] = np.nan if np.isnan(sums[i]) else block[k, i]
                _rank(shared, block[k])
            for i in range(length):
                lacking, sums[i] = np.isnan(sums[i]), 0
                for k in range(size):
                    block[k, i] = 0 if lacking else block[k, i]
                    sums[i] += block[k, i]

        own = concordance = np.float32(0)
        for i in range(length):
            own += block[0, i] * block[0, i]
            concordance += sums[i] * sums[i]
        correlation = 0.0
        for k in range(1, size):
            both = other = np.float32(0)
            for i in range(length):
                both += block[0, i] * block[k, i]
                other += block[k, i] * block[k, i]
            correlation += distances[k] * both / np.sqrt(np.float64(own) * other)
        if not np.isnan(correlation):  # a constant series has no order to compare
            result[0, voxel] = correlation / distances.sum()
            result[1, voxel] = 12.0 * concordance / (size * size * (count**3 - count))
    return result
