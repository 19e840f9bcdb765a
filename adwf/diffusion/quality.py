"""Figures that say whether a scan's results can be trusted."""

from typing import Any

import numpy as np
import pandas as pd

from adwf.diffusion.gradients import Gradients
from adwf.diffusion.images import Volume
from adwf.diffusion.interpolation import smooth
from adwf.diffusion.registration import tissue_fa
from adwf.diffusion.tensor import residual_noise
from adwf.diffusion.warp import Warp, sample_maps

MIN_REGISTRATION_FIT = 0.7  # real scans reach 0.85; the same scans under a wrong orientation, 0.63 at most
MIN_BRAIN_SHARE = 0.1


def registration_fit(fa: Volume, mask: np.ndarray, warp: Warp, template: Volume) -> float:
    """The correlation of warped FA with the template, over the covered part of the template's interior."""
    interior = smooth(template.data > 0.05, 2.0) > 0.95
    warped = sample_maps([fa.data], mask, fa.affine, warp.points_on(template)[interior])[:, 0]
    covered = np.isfinite(warped)
    if covered.mean() < MIN_BRAIN_SHARE or not np.ptp(warped[covered]):
        return 0.0
    return float(np.corrcoef(warped[covered], template.data[interior][covered])[0, 1])


def judge_registration(fa: Volume, mask: np.ndarray, warp: Warp, template: Volume) -> dict[str, Any]:
    fit = registration_fit(tissue_fa(fa, mask), mask, warp, template)
    passed = fit >= MIN_REGISTRATION_FIT
    failure = (
        f"Registration failed (fit {fit:.2f}, under {MIN_REGISTRATION_FIT}), so no region has a value. "
        "Look at the mask and at FA, and check the b-vectors and the image's orientation."
    )
    return {
        "Quality": {"registration_fit": round(fit, 4), "registration_ok": passed},
        "Notes": [] if passed else [failure],
    }


def motion_figures(confounds: pd.DataFrame, slices: int | None) -> dict[str, float | None]:
    """The mean and the largest step between successive volumes, and the share of slices dropped."""
    figures = {
        "mean_motion_mm": confounds["framewise_displacement"].mean(),
        "max_motion_mm": confounds["framewise_displacement"].max(),
        "dropout_percent": 100 * confounds["dropout_slices"].mean() / (slices or np.nan),
    }
    return {name: None if np.isnan(value) else round(float(value), 3) for name, value in figures.items()}


def signal_to_noise(series: Volume, fa: np.ndarray, gradients: Gradients) -> float | None:
    """The median b0 of white matter over the noise that the tensor leaves there."""
    white = (fa > 0.25) & (fa < 0.8)
    signal = series.series_in(white, gradients.volumes)
    noise = residual_noise(signal, np.isfinite(signal), gradients.bvals, gradients.bvecs)
    return round(float(np.nanmedian(signal[:, ~gradients.weighted]) / noise), 1) if noise else None
