"""Slices that lost signal because the head moved while they were encoded."""

import numpy as np

from adwf.diffusion.interpolation import gaussian_operator, nearest_voxels, sample_spline, voxel_points
from adwf.diffusion.motion import Head, contrast_basis

MIN_LOSS = 0.1  # in log signal
MIN_DEVIATIONS = 4.5
MIN_AREA_MM2 = 800.0
MAX_POINTS = 60_000


def _prediction_weights(vectors: np.ndarray, target: int, sources: np.ndarray) -> np.ndarray:
    """Weights over `sources` that predict one volume: their mean and a ridge-shrunk order-2 contrast."""
    basis = contrast_basis(vectors)
    centre = basis[sources].mean(axis=0)
    known = basis[sources] - centre
    gram = known.T @ known + 0.1 * np.eye(basis.shape[1])
    return 1 / len(sources) + known @ np.linalg.solve(gram, basis[target] - centre)


def _slice_ratios(volumes: list[np.ndarray], transforms: np.ndarray, head: Head, axis: int) -> np.ndarray:
    """Per volume and acquired slice, its log signal relative to the typical volume; NaN with little brain."""
    points = voxel_points(head.mask)
    thinning = -(-len(points) // MAX_POINTS)
    points = points[points.sum(axis=1) % thinning == 0]  # a checkerboard meets every slice
    shape = head.mask.shape
    voxels = np.array([nearest_voxels(shape, points, each) for each in head.in_voxels(transforms)])
    values = np.array([volume.ravel()[each] for volume, each in zip(volumes, voxels, strict=True)])
    typical = np.sort(np.ascontiguousarray(values.T), axis=1)[:, len(volumes) // 2]
    tissue = typical > 0.5 * np.median(typical)
    enough = MIN_AREA_MM2 / np.delete(head.zooms, axis).prod() / thinning

    ratios = np.full((len(volumes), shape[axis]), np.nan)
    for ratio, flat, signal in zip(ratios, voxels, values, strict=True):
        keep = tissue & (flat >= 0)
        slices = flat[keep] // int(np.prod(shape[axis + 1 :])) % shape[axis]
        count, found, expected = (
            np.bincount(slices, w, shape[axis]) for w in (None, signal[keep], typical[keep])
        )
        full = count >= enough
        ratio[full] = np.log(np.maximum(found[full] / expected[full], 1e-2))
    return ratios


def find_dropout(
    volumes: list[np.ndarray], vectors: np.ndarray, transforms: np.ndarray, head: Head, axis: int
) -> np.ndarray:
    """Booleans (volumes, slices) for the b0s or for one shell. It takes three volumes to tell."""
    count = len(volumes)
    dropped = np.zeros((count, head.mask.shape[axis]), bool)
    if count < 3:
        return dropped
    ratios = _slice_ratios(volumes, transforms, head, axis)
    known = np.isfinite(ratios)
    ratios[~known.any(axis=1)] = 0
    ratios -= np.clip(np.nanmedian(ratios, axis=1, keepdims=True), -MIN_LOSS, MIN_LOSS)  # drift in gain
    ratios[~known] = 0

    predictor = np.zeros((count, count))
    for target in range(count):
        others = np.delete(np.arange(count), target)
        predictor[target, others] = _prediction_weights(vectors, target, others)
    nearby = gaussian_operator(ratios.shape[1], 1.0)
    trusted = np.where(ratios < -2 * MIN_LOSS, 0, ratios)
    for _ in range(4):
        expected = predictor @ trusted
        residual = ratios - expected
        spread = nearby @ (1.4826 * np.median(np.abs(residual), axis=0))
        dropped = known & (residual < -np.maximum(MIN_DEVIATIONS * spread, MIN_LOSS)) & (ratios < -MIN_LOSS)
        trusted = np.where(dropped, expected, ratios)
    return dropped


def fill_dropout(
    volumes: list[np.ndarray], vectors: np.ndarray, transforms: np.ndarray, dropped: np.ndarray, axis: int
) -> list[np.ndarray]:
    """Put a prediction in each dropped slice, so that resampling cannot spread the loss to its neighbours.

    `transforms` are in voxels. The predictions themselves enter no fit.
    """
    filled = [volume.copy() if lost.any() else volume for volume, lost in zip(volumes, dropped, strict=True)]
    for target, index in np.argwhere(dropped):
        nearby_losses = dropped[:, max(index - 1, 0) : index + 2].sum(axis=1)
        sources = np.flatnonzero(nearby_losses == nearby_losses.min())
        plane = np.zeros(volumes[0].shape, bool)
        plane.swapaxes(0, axis)[index] = True
        points, back = voxel_points(plane), np.linalg.inv(transforms[target])
        samples = [sample_spline(volumes[source], points, transforms[source] @ back) for source in sources]
        filled[target][plane] = np.maximum(_prediction_weights(vectors, target, sources) @ samples, 0)
    return filled
