"""Measures of artefacts in a b0 that cannot be undone."""

import numpy as np


def ghost_share(b0: np.ndarray, mask: np.ndarray, slice_axis: int) -> float:
    """The brightness of a copy of the head that lies half a field of view away, over the head's own.

    Half an image away from the middle of the brain is air. Noise fills it along both axes of a slice, and a
    ghost along one.
    """
    bright = mask & (b0 > max(np.median(b0[mask]), 0))
    if not bright.any():
        return 0.0
    shares = [
        np.percentile(np.roll(b0, b0.shape[axis] // 2, axis)[bright] / b0[bright], 5)
        for axis in range(3)
        if axis != slice_axis
    ]
    return float(np.ptp(shares))


def saturated_share(b0: np.ndarray, brain_share: float) -> float:
    """The voxels that have the very largest value, as a share of the brain's."""
    return float(np.mean(b0 == b0.max()) / brain_share)
