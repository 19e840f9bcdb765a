"""Judging a corrected series by how well tensors fit it, and by what water can do."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import grey_closing

from adwf.diffusion.gradients import Gradients
from adwf.diffusion.interpolation import smooth
from adwf.diffusion.motion import contrast_basis
from adwf.diffusion.remarks import Remarks
from adwf.diffusion.screening import keep_volumes
from adwf.diffusion.tensor import fitted_signal

MAX_POINTS = 20_000
MIN_TABLE_FIT, GOOD_TABLE_FIT = 0.8, 0.93
MAX_VOLUME_MISFIT = 2.5  # times the typical volume's
MAX_B0_SLICE_LOSS = 0.25  # in log signal
POSSIBLE_TISSUE_MD = (0.1e-3, 2.5e-3)  # mm2/s; free water at body temperature has 3e-3
USUAL_TISSUE_MD = (0.7, 1.3)  # times the expected one
_FEWEST_TO_JUDGE = 10  # directions


@dataclass(frozen=True)
class Misfit:
    """`residuals` is what the tensor leaves, in percent of the signal, by volume and slice."""

    kept: np.ndarray
    residuals: pd.DataFrame
    remarks: Remarks


def sampled_brain(mask: np.ndarray, zooms: np.ndarray) -> np.ndarray:
    """Some of the voxels under the brain's surface, from every slice."""
    points = np.argwhere(inner := mask & (smooth(mask, 3.0 / zooms) > 0.85))
    inner[inner] = np.random.default_rng(0).random(len(points)) * len(points) < MAX_POINTS
    return inner if inner.sum() > 100 else mask


def judge_fit(
    signal: np.ndarray, valid: np.ndarray | None, gradients: Gradients, slices: np.ndarray
) -> Misfit:
    """`signal` and `valid` are (voxels, volumes), of the b0s and one shell. `slices` has each voxel's."""
    valid = (signal > 0) if valid is None else valid & (signal > 0)
    weighted, remarks = gradients.weighted, Remarks()
    bad, lossy = np.zeros((2, len(weighted)), bool)
    lossy[~weighted] = _lost_slices(np.where(valid, signal, np.nan), weighted, slices)
    bad |= lossy & ~lossy[~weighted].all()
    while True:
        fitted, diffusivity = fitted_signal(signal, valid & ~bad, gradients.bvals, gradients.bvecs)
        misfit = _volume_misfit(np.where(valid & ~bad, signal - fitted, np.nan)[:, weighted])
        if (weighted & ~bad).sum() < _FEWEST_TO_JUDGE or misfit.max() < MAX_VOLUME_MISFIT:
            break
        bad[np.flatnonzero(weighted)[misfit.argmax()]] = True
    kept, used = keep_volumes(bad | lossy, gradients, remarks), weighted & ~bad
    logs = np.log(np.where(valid, signal, fitted)[:, used][np.isfinite(diffusivity)])
    _judge_table(table_fit(logs, gradients.bvecs[used]), remarks)
    _judge_diffusivity(diffusivity, gradients.bvals[weighted].mean(), remarks)
    return Misfit(kept, _by_slice(signal, fitted, slices), remarks)


def _lost_slices(signal: np.ndarray, weighted: np.ndarray, slices: np.ndarray) -> np.ndarray:
    """For each b0, whether some slices are much darker than their neighbours, in proportion to the shell's.

    A tensor fits a lone b0 exactly, so no residual shows this. The lower quartile of a slice is tissue,
    however much fluid it has. The brain's small end slices change with the least motion, and are passed over.
    """
    shell = pd.DataFrame(signal[:, weighted]).mean(axis=1)
    by_slice = pd.DataFrame(signal[:, ~weighted]).div(shell, axis=0).groupby(slices)
    quartiles = by_slice.quantile(0.25).where(by_slice.count() > by_slice.size().max() / 3)

    def has_dips(ratios: np.ndarray) -> bool:
        bridged = np.minimum(grey_closing(ratios, 7, mode="nearest"), np.percentile(ratios, 60))
        return bool((ratios < bridged * np.exp(-MAX_B0_SLICE_LOSS)).any())

    return np.array([b0.any() and has_dips(b0.dropna().to_numpy()) for _, b0 in quartiles.items()])


def _volume_misfit(residuals: np.ndarray) -> np.ndarray:
    """Each volume's root mean square over the typical volume's. A few voxels cannot decide it."""
    known = np.isfinite(residuals)
    squares = np.where(known, residuals, 0) ** 2
    spread = np.sqrt(
        np.minimum(squares, np.percentile(squares, 99, axis=0)).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    )
    return spread / max(np.median(spread), 1e-3 * spread.max(), 1e-12)


def table_fit(logs: np.ndarray, vectors: np.ndarray) -> float | None:
    """The share of the images' angular contrast that these directions explain; None where nothing can tell.

    Tensors make five patterns across the volumes of a shell, whatever the tissue. They are the five leading
    principal components of the log signal (voxels, volumes), and a right table spans them. What noise adds is
    taken off, so that neither a noisy scan nor a low FA lowers the share.
    """
    if len(vectors) < _FEWEST_TO_JUDGE or len(logs) <= len(vectors):
        return None
    covariance = np.cov(logs - logs.mean(axis=1, keepdims=True), rowvar=False)
    variances, basis = np.linalg.eigvalsh(covariance)[::-1], contrast_basis(vectors)
    noise = 5 * variances[5:-1].mean()
    if variances[:5].sum() <= noise * (1 + 12 * np.sqrt(len(vectors) / len(logs))):  # chance would blur it
        return None
    return float(max(np.trace(basis.T @ covariance @ basis) - noise, 0) / (variances[:5].sum() - noise))


def _judge_table(fit: float | None, remarks: Remarks) -> None:
    remarks.quality["gradient_fit"] = None if fit is None else round(min(fit, 1), 3)
    if fit is not None and fit < MIN_TABLE_FIT:
        remarks.failures.append(
            f"the gradient table does not fit the images: its directions explain only {fit:.0%} of how the "
            "signal changes from volume to volume. Check that the .bvec file was converted with this image "
            "and lists the volumes in the same order. If it does, look for head motion that was not "
            "corrected"
        )
    elif fit is not None and fit < GOOD_TABLE_FIT:
        remarks.flags["gradient_fit"] = (
            f"The gradient directions explain only {fit:.0%} of how the signal changes from volume to "
            "volume. Check the .bvec file, and look for artefacts in the images."
        )


def expected_tissue_md(bval: float) -> float:
    """In mm2/s. Tissue's decay flattens with b, as a diffusivity of 0.8 and a kurtosis near 1 give."""
    return 0.8e-3 / (1 + bval / 6000)


def _judge_diffusivity(diffusivities: np.ndarray, bval: float, remarks: Remarks) -> None:
    """By the lower quartile of the brain's voxels, which neither atrophy nor lesions move much."""
    if not np.isfinite(diffusivities).any():  # the tensor fit will say so
        return
    tissue = float(np.nanpercentile(diffusivities, 25))
    found = f"the mean diffusivity of the brain tissue is {1000 * tissue:.2f} um2/ms"
    remedy = "Check the b-values, and check that the b0 volumes have the same intensity scale as the others"
    if not POSSIBLE_TISSUE_MD[0] < tissue < POSSIBLE_TISSUE_MD[1]:
        remarks.failures.append(f"{found}, which no living brain can have. {remedy}")
    elif not USUAL_TISSUE_MD[0] < tissue / expected_tissue_md(bval) < USUAL_TISSUE_MD[1]:
        usual = f"about {1000 * expected_tissue_md(bval):.2f} is usual at b = {bval:.0f}"
        remarks.flags["diffusivity"] = f"{found.capitalize()}, but {usual}. {remedy}."


def _by_slice(signal: np.ndarray, fitted: np.ndarray, slices: np.ndarray) -> pd.DataFrame:
    """Also of the volumes that this check leaves out. A slice of a few voxels would show only noise."""
    known = np.isfinite(fitted[:, 0]) & (np.bincount(slices)[slices] >= 10)
    sums = (
        pd.DataFrame(each[known]).groupby(slices[known]).sum() for each in (np.abs(signal - fitted), fitted)
    )
    return (100 * next(sums) / next(sums)).T.add_prefix("slice_").round(1)
