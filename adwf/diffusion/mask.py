"""The brain mask, from the mean weighted image, in which fluid, eyes and most of the scalp are dark."""

from functools import reduce

import numpy as np
from scipy import ndimage

from adwf.diffusion.interpolation import enlarge, smooth

WORKING_MM = 2.5
CORE_DEPTH_MM = 7.0  # thinner links (scalp, nerves, the spinal cord) are cut
TISSUE_SHARE = 0.5  # of the brightness of nearby brain
MIN_BRAIN_MM3 = 30_000


def _largest_part(mask: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(mask)
    return labels == 1 + np.argmax(np.bincount(labels.ravel())[1:]) if count else mask


def grow(mask: np.ndarray, distance: float, zooms: np.ndarray) -> np.ndarray:
    """Dilation by a ball, as a threshold on a Gaussian: many times faster than a distance transform."""
    return smooth(mask, distance / 1.5 / zooms) > 0.04


def _shrink(mask: np.ndarray, distance: float, zooms: np.ndarray) -> np.ndarray:
    return ~grow(~mask, distance, zooms)


def _fill_holes(mask: np.ndarray) -> np.ndarray:
    """Slice by slice along the head, so that ventricles cut open by the field of view fill too."""
    in_plane = np.zeros((3, 3, 3), bool)
    in_plane[..., 1] = ndimage.generate_binary_structure(2, 1)
    labels, count = ndimage.label(~mask, in_plane)
    open_air = np.zeros(count + 1, bool)
    open_air[labels[[0, -1]]] = open_air[labels[:, [0, -1]]] = True
    return mask | ~open_air[labels]


def local_brightness(
    image: np.ndarray, tissue: np.ndarray, zooms: np.ndarray, width: float = 12.0
) -> np.ndarray:
    """The mean of nearby tissue at every voxel, which follows the coil's bias."""
    total, share = (
        smooth(part, width / zooms) + 0.02 * smooth(part, 4 * width / zooms)
        for part in (image * tissue, tissue)
    )
    return (total + 1e-8 * image[tissue].mean()) / (share + 1e-8)


def _bridge_blank_slices(image: np.ndarray) -> np.ndarray:
    """A slice that is blank in every volume would cut the brain in two."""
    image = np.maximum(image, 0)
    for axis in range(3):
        planes = image.swapaxes(0, axis)
        sums = planes.sum(axis=(1, 2))
        for index in 1 + np.flatnonzero(sums[1:-1] < 0.5 * np.minimum(sums[:-2], sums[2:])):
            planes[index] = (planes[index - 1] + planes[index + 1]) / 2
    return image


def brain_mask(b0: np.ndarray, weighted: np.ndarray, zooms: np.ndarray) -> np.ndarray:
    """Brain and ventricles, given the mean b0 and the mean weighted volume. Empty if there is no brain."""
    step = np.maximum(WORKING_MM / zooms, 1)
    coarse_zooms = zooms * step
    image, fluid = (smooth(_bridge_blank_slices(each), 0.5 * step, step) for each in (weighted, b0))

    # Roots keep a bright rim under the coil from setting the first threshold.
    roots = np.sqrt(image)
    level = roots.mean()
    if not level < roots.max():
        return np.zeros(b0.shape, bool)
    for _ in range(8):
        level = (roots[roots > level].mean() + roots[roots <= level].mean()) / 2
    tissue = roots > level
    floor = min(np.median(image[~tissue]), 0.5 * level**2)

    for _ in range(3):
        core = _largest_part(_shrink(tissue, CORE_DEPTH_MM / 2, coarse_zooms))
        if not core.any():
            return np.zeros(b0.shape, bool)
        brightness = local_brightness(image, core, coarse_zooms)
        tissue = image - floor > TISSUE_SHARE * (brightness - floor)

    # Fluid joins the brain only where tissue all but surrounds it, so that the eyes stay out.
    wet = fluid > 0.9 * local_brightness(fluid, core, coarse_zooms)
    core = _largest_part(_shrink(tissue, CORE_DEPTH_MM / 2, coarse_zooms))
    solid = _fill_holes(tissue | (wet & grow(core, CORE_DEPTH_MM, coarse_zooms)))
    core = _largest_part(
        _shrink(solid, CORE_DEPTH_MM, coarse_zooms) | core & _shrink(solid, 5.0, coarse_zooms)
    )
    brain = _largest_part(tissue & grow(core, CORE_DEPTH_MM + 2, coarse_zooms))
    closed = _fill_holes(_shrink(grow(brain, 6.0, coarse_zooms), 6.0, coarse_zooms) | brain)
    return enlarge(smooth(closed, 0.6), b0.shape, step) > 0.45


def mean_volume(volumes: list[np.ndarray]) -> np.ndarray:
    """Without stacking them, which would copy the whole series."""
    return reduce(np.add, volumes) / np.float32(len(volumes))


def series_mask(series: np.ndarray, weighted: np.ndarray, zooms: np.ndarray) -> np.ndarray:
    """`brain_mask` of a 4D series; empty too if what it finds is far too small for a brain."""
    b0, shell = (
        mean_volume([series[..., index] for index in np.flatnonzero(group)])
        for group in (~weighted, weighted)
    )
    mask = brain_mask(np.nan_to_num(b0), np.nan_to_num(shell), zooms)
    return mask & (mask.sum() * zooms.prod() >= MIN_BRAIN_MM3)
