"""DIPY's denoising and unringing. Both smooth, so their output never reaches LDH."""

import numpy as np

from adwf.diffusion.images import bounding_box
from adwf.diffusion.mask import grow

MOTION_MARGIN_MM = 8.0  # the head has not been held still yet


def denoise(series: np.ndarray, mask: np.ndarray, zooms: np.ndarray) -> np.ndarray:
    """Marchenko-Pastur PCA, with the smallest patch that holds more voxels than there are volumes."""
    from dipy.denoise.localpca import mppca

    radius = max(int(np.ceil(((series.shape[3] + 1) ** (1 / 3) - 1) / 2)), 1)
    mask = grow(mask, MOTION_MARGIN_MM, zooms)
    box = bounding_box(mask, 2 * radius + 1)
    result = np.array(series)
    with np.errstate(invalid="ignore"):  # DIPY divides by zero outside the mask
        cleaned = mppca(result[box], mask=mask[box], patch_radius=radius)
    # DIPY leaves zeros where no whole patch fits.
    result[box] = np.where(cleaned > 0, cleaned, result[box])
    return result


def unring(series: np.ndarray, slice_axis: int) -> np.ndarray:
    """Kellner's removal of Gibbs ringing, in the plane of the slices."""
    from dipy.denoise.gibbs import gibbs_removal

    return np.abs(gibbs_removal(np.array(series), slice_axis=slice_axis, num_processes=1))
