"""The tensor's maps and local diffusion homogeneity."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import File, TraitedSpec, traits

from adwf.diffusion.gradients import cluster_shells, low_shell, read_bvals, read_gradients
from adwf.diffusion.images import Volume, load, load_mask
from adwf.diffusion.series import count_volumes, vectors_to_array_axes
from adwf.diffusion.settings import FIT_METHODS, NEIGHBORHOODS
from adwf.errors import InputError
from adwf.interfaces.base import ArrayInterface, GradientSeriesInputSpec, SeriesInputSpec


def _load_valid(path: str | None, image: Volume, mask: np.ndarray, volumes: np.ndarray) -> np.ndarray | None:
    if path is None:
        return None
    valid = load(path, np.uint8)
    if valid.data.shape != image.data.shape or not valid.shares_grid(image):
        raise InputError(path, "it does not match the series", "Give the valid_file made with this series")
    return valid.series_in(mask, volumes) > 0


class _TensorFitInputSpec(GradientSeriesInputSpec):
    mask_file = File(exists=True, desc="where to fit, on any grid; everywhere if not given")
    valid_file = File(exists=True, desc="4D; samples that are zero here are left out")
    fit_method = traits.Enum(*FIT_METHODS, usedefault=True, desc="as in DIPY's TensorModel")


class _TensorFitOutputSpec(TraitedSpec):
    fa_file = File(desc="fractional anisotropy")
    md_file = File(desc="mean diffusivity, mm2/s")
    ad_file = File(desc="axial diffusivity, mm2/s")
    rd_file = File(desc="radial diffusivity, mm2/s")
    color_fa_file = File(desc="4D; FA x the principal direction as red, green and blue, 0 to 255")
    mask_file = File(desc="the voxels that have a fit; the maps are zero elsewhere")


class TensorFit(ArrayInterface):
    """Fit the diffusion tensor to the b0s and the low shell."""

    input_spec = _TensorFitInputSpec
    output_spec = _TensorFitOutputSpec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        from adwf.diffusion.tensor import color_fa, eigensystem, fit_tensors, tensor_maps

        inputs = self.inputs
        gradients = read_gradients(inputs.bval_file, inputs.bvec_file, count_volumes(inputs.dwi_file))
        image, mask_file = load(inputs.dwi_file), self.optional("mask_file")
        mask = load_mask(mask_file, image) if mask_file else np.ones(image.shape, bool)
        tensors = fit_tensors(
            image.series_in(mask, gradients.volumes),
            gradients.bvals,
            vectors_to_array_axes(gradients.bvecs, image),
            _load_valid(self.optional("valid_file"), image, mask, gradients.volumes),
            inputs.fit_method,
        )
        has_fit = np.isfinite(tensors).all(axis=1)
        if not has_fit.any():
            raise InputError(
                inputs.dwi_file, "no voxel of the mask has signal", "Check the scan and its mask"
            )
        fitted = image.filled(mask, has_fit)
        eigenvalues, principal = eigensystem(tensors[has_fit])
        maps = tensor_maps(eigenvalues)
        maps["color_fa"] = color_fa(maps["fa"], principal, image.affine)
        files = {
            f"{name}_file": image.save(output(f"{name}.nii.gz"), image.filled(fitted, values))
            for name, values in maps.items()
        }
        return files | {"mask_file": image.save(output("mask.nii.gz"), fitted)}


class _LDHInputSpec(SeriesInputSpec):
    mask_file = File(exists=True, mandatory=True, desc="brain mask, on any grid")
    neighborhood = traits.Enum(*NEIGHBORHOODS, usedefault=True, desc="voxels, the centre included")
    valid_file = File(exists=True, desc="4D; samples that are zero here are left out")
    bvec_file = File(exists=True, desc="b-vectors; with them, trace volumes are recognised and left out")


class _LDHOutputSpec(TraitedSpec):
    ldhs_file = File(desc="Spearman LDH; NaN where a neighbour is outside the mask")
    ldhk_file = File(desc="Kendall LDH; NaN likewise")


class LDH(ArrayInterface):
    """Local diffusion homogeneity of the low shell, on the series' own grid.

    Interpolation and denoising raise it. Give it data that were resampled at most once, and not smoothed.
    """

    input_spec = _LDHInputSpec
    output_spec = _LDHOutputSpec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        from adwf.diffusion.ldh import local_homogeneity

        inputs, count = self.inputs, count_volumes(self.inputs.dwi_file)
        bvals = read_bvals(inputs.bval_file, count)
        if bvec_file := self.optional("bvec_file"):
            volumes = read_gradients(inputs.bval_file, bvec_file, count).volumes
        elif shells := [shell for shell in cluster_shells(bvals) if len(shell) >= 6]:
            volumes = np.union1d(np.flatnonzero(bvals == 0), low_shell(bvals, shells))
        else:
            raise InputError(inputs.bval_file, "no shell has six volumes", "Use the full diffusion scan")
        image = load(inputs.dwi_file)
        mask = load_mask(inputs.mask_file, image)
        valid = _load_valid(self.optional("valid_file"), image, mask, volumes)
        ldhs, ldhk = local_homogeneity(
            image.series_in(mask, volumes), bvals[volumes], mask, inputs.neighborhood, valid
        )
        return {
            "ldhs_file": image.save(output("ldhs.nii.gz"), ldhs),
            "ldhk_file": image.save(output("ldhk.nii.gz"), ldhk),
        }
