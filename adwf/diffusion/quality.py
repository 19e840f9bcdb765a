"""Figures that say whether a scan's results can be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from adwf.diffusion.gradients import Gradients
from adwf.diffusion.images import Volume
from adwf.diffusion.interpolation import smooth, transform_points
from adwf.diffusion.registration import tissue_fa
from adwf.diffusion.remarks import Remarks
from adwf.diffusion.tensor import residual_noise
from adwf.diffusion.warp import Warp, grid_points, sample_maps
from adwf.measures import QUALITY

MIN_REGISTRATION_FIT = 0.7  # real scans reach 0.85; the same scans under a wrong orientation, 0.63 at most
MIN_BRAIN_SHARE = 0.1
_SAME_VIEW_MM = 8.0  # the versions of MNI space differ by less

# Each flag's figure, the limit past which it is raised, and its sentence.
_LIMITS = (
    ("motion", "max_displacement_mm", 5.0, "The head moved by up to {:.1f} mm."),
    ("motion", "mean_motion_mm", 2.5, "The head moved by {:.1f} mm between volumes, on average."),
    ("dropout", "dropout_percent", 5.0, "{:.0f}% of the slices lost signal and were left out."),
    (
        "noise",
        "snr",
        8.0,
        "The scan is noisy: its signal is only {:.0f} times its noise. Noise makes FA too high.",
    ),
    (
        "registration",
        "registration_fit",
        0.77,
        "After registration, the FA map matches the template poorly (correlation {:.2f}).",
    ),
    ("coverage", "coverage", 0.75, "On average, the scan covers only {:.0%} of each region."),
)


def registration_fit(fa: Volume, mask: np.ndarray, warp: Warp, template: Volume) -> float:
    """The correlation of warped FA with the template, over the covered part of the template's interior."""
    interior = smooth(template.data > 0.05, 2.0) > 0.95
    warped = sample_maps([fa.data], mask, fa.affine, warp.points_on(template)[interior])[:, 0]
    covered = np.isfinite(warped)
    if covered.mean() < MIN_BRAIN_SHARE or not np.ptp(warped[covered]):
        return 0.0
    return float(np.corrcoef(warped[covered], template.data[interior][covered])[0, 1])


def judge_registration(fa: Volume, mask: np.ndarray, warp: Warp, template: Volume) -> Remarks:
    fit = registration_fit(tissue_fa(fa, mask), mask, warp, template)
    remarks = Remarks(
        quality={"registration_fit": round(fit, 4), "registration_ok": fit >= MIN_REGISTRATION_FIT}
    )
    if fit < MIN_REGISTRATION_FIT:
        remarks.failures.append(
            "the registration to the template failed: the FA map's correlation with the template is "
            f"{fit:.2f}, and at least {MIN_REGISTRATION_FIT} is needed. Look at the brain mask and the FA "
            "map in the participant's report, and check the image's orientation"
        )
    return remarks


def is_in_atlas_space(fa: np.ndarray | None, mask: Volume, labels: Volume, template: Volume) -> bool:
    """Whether maps have the labels' field of view or, on any other grid, an FA that fits the template."""

    def extent(image: Volume) -> np.ndarray:
        return transform_points(image.affine, np.array([(0, 0, 0), image.shape]) - 0.5)

    if np.abs(extent(mask) - extent(labels)).max() < _SAME_VIEW_MM:
        return True
    identity = Warp(grid_points(template.shape, template.affine), template.affine)
    return fa is not None and not judge_registration(mask.like(fa), mask.data, identity, template).failures


def flags_of(quality: Mapping[str, Any]) -> dict[str, str]:
    """For the figures that are past their limits. After a failed registration, its own say no more."""
    if quality.get("registration_ok") is False:
        quality = {**quality, "registration_fit": None, "coverage": None}
    return {
        flag: sentence.format(quality[name])
        for flag, name, limit, sentence in _LIMITS
        if quality.get(name) is not None and QUALITY[name].worse * (quality[name] - limit) > 0
    }


def motion_figures(confounds: pd.DataFrame, slices: int | None) -> dict[str, float | None]:
    """The steps between successive volumes, the farthest move from the first b0, and the slices dropped."""
    figures = {
        "mean_motion_mm": confounds["framewise_displacement"].mean(),
        "max_motion_mm": confounds["framewise_displacement"].max(),
        "max_displacement_mm": confounds["displacement"].max(),
        "dropout_percent": 100 * confounds["dropout_slices"].mean() / (slices or np.nan),
    }
    return {name: None if np.isnan(value) else round(float(value), 3) for name, value in figures.items()}


def signal_to_noise(series: Volume, fa: np.ndarray, gradients: Gradients) -> float | None:
    """The median b0 of white matter over the noise that the tensor leaves there."""
    white = (fa > 0.25) & (fa < 0.8)
    signal = series.series_in(white, gradients.volumes)
    noise = residual_noise(signal, np.isfinite(signal), gradients.bvals, gradients.bvecs)
    return round(float(np.nanmedian(signal[:, ~gradients.weighted]) / noise), 1) if noise else None
