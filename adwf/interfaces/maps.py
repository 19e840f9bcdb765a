"""The tensor's maps and local diffusion homogeneity."""

from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import File, traits

from adwf.diffusion.gradients import Gradients, cluster_shells, read_bvals, tensor_volumes
from adwf.diffusion.images import Volume, load, load_mask
from adwf.diffusion.series import count_volumes, vectors_to_array_axes
from adwf.diffusion.settings import FIT_METHODS, NEIGHBORHOODS, ONE_SHELL
from adwf.errors import InputError
from adwf.interfaces.base import (
    MASK,
    VALID,
    Computation,
    GradientSeriesInputSpec,
    SeriesInputSpec,
    load_valid,
    maps_spec,
)
from adwf.measures import map_ports


class TensorFit(Computation):
    """Fit the diffusion tensor in each voxel, and compute FA, MD, AD and RD from it.

    It uses the b0 volumes and the low shell (see `PrepareSeries`). The model for the b-value b and the unit
    gradient g is ``S = S0 * exp(-b * g' D g)``. With the eigenvalues l1 >= l2 >= l3 of the tensor D, of which
    negative ones count as zero::

        MD = (l1 + l2 + l3) / 3      AD = l1      RD = (l2 + l3) / 2
        FA = sqrt(3/2 * sum((l - MD)^2) / sum(l^2))

    Examples
    --------
    >>> fit = TensorFit(dwi_file="dwi.nii.gz", bval_file="dwi.bval", bvec_file="dwi.bvec")
    >>> fit.run().outputs.fa_file
    """

    class input_spec(GradientSeriesInputSpec):
        mask_file = File(exists=True, desc=f"{MASK}; without it, every voxel is fitted")
        valid_file = File(exists=True, desc=VALID)
        fit_method = traits.Enum(
            *FIT_METHODS,
            usedefault=True,
            desc=(
                "weighted (WLS), ordinary (OLS) or non-linear (NLLS) least squares, or RESTORE, which "
                "rejects outliers; as in DIPY's TensorModel"
            ),
        )

    class output_spec(maps_spec("tensor")):  # type: ignore[misc]
        color_fa_file = File(
            desc=(
                "FA times the main direction of diffusion as red, green and blue: shape (x, y, z, 3), from "
                "0 to 255"
            )
        )
        mask_file = File(desc="a 3D mask of the voxels that could be fitted; the maps are zero elsewhere")

    linear_fits_by_dipy = False

    def fit(self, image: Volume, mask: np.ndarray, gradients: Gradients) -> tuple[np.ndarray, ...]:
        """The voxels that have a fit, and their eigenvalues and first eigenvectors."""
        from adwf.diffusion.tensor import eigensystem, fit_tensors

        tensors = fit_tensors(
            image.series_in(mask, gradients.volumes),
            gradients.bvals,
            vectors_to_array_axes(gradients.bvecs, image),
            load_valid(self.optional("valid_file"), image, mask, gradients.volumes),
            self.inputs.fit_method,
            self.linear_fits_by_dipy,
        )
        has_fit = np.isfinite(tensors).all(axis=1)
        return image.filled(mask, has_fit), *eigensystem(tensors[has_fit])

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.tensor import color_fa, tensor_maps

        gradients, dwi_file = self.gradients(), self.inputs.dwi_file
        image, mask_file = load(dwi_file), self.optional("mask_file")
        mask = load_mask(mask_file, image) if mask_file else np.ones(image.shape, bool)
        fitted, eigenvalues, principal = self.fit(image, mask, gradients)
        if not fitted.any():
            raise InputError(dwi_file, "no voxel of the mask has signal", "Check the scan and its mask")
        maps = tensor_maps(eigenvalues)
        maps["color_fa"] = color_fa(maps["fa"], principal, image.affine)
        volumes = {name: image.filled(fitted, values) for name, values in maps.items()} | {"mask": fitted}
        return {f"{name}_file": image.save(folder / f"{name}.nii.gz", data) for name, data in volumes.items()}


class LDH(Computation):
    """Compute local diffusion homogeneity (Gong 2013): how alike diffusion is in neighbouring voxels.

    In each voxel, the n directions of the low shell (see `PrepareSeries`) are ranked by their diffusivity,
    ``ln(S0 / S) / b``. The rankings are then compared within a neighbourhood of K voxels. LDHs is the mean
    Spearman correlation of the central voxel with its neighbours, weighted by their distances. LDHk is
    Kendall's W, where R is the sum of one direction's ranks over the K voxels::

        LDHk = 12 * sum((R - K * (n + 1) / 2)^2) / (K^2 * (n^3 - n))

    Both are 1 for identical rankings. For pure noise, LDHs is 0 and LDHk is 1 / K. The maps are on the grid
    of the series, and are NaN where a neighbour lies outside the mask.

    Interpolation and denoising raise LDH. Use data that were resampled at most once, and never smoothed.

    Examples
    --------
    >>> ldh = LDH(dwi_file="dwi.nii.gz", bval_file="dwi.bval", mask_file="mask.nii.gz", neighborhood=27)
    >>> ldh.run().outputs.ldhs_file
    """

    class input_spec(SeriesInputSpec):
        mask_file = File(exists=True, mandatory=True, desc=MASK)
        neighborhood = traits.Enum(
            *NEIGHBORHOODS,
            usedefault=True,
            desc=(
                "the number of voxels that are compared, the central one included: those that share a face "
                "with it (7), also an edge (19), or also a corner (27)"
            ),
        )
        valid_file = File(exists=True, desc=VALID)
        bvec_file = File(
            exists=True,
            desc=(
                "the gradient directions in FSL's format; if given, trace volumes (a b-value but no "
                "direction) are left out"
            ),
        )

    class output_spec(maps_spec("ldh")):  # type: ignore[misc]
        """The maps are NaN where a neighbour is outside the mask."""

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.ldh import local_homogeneity

        inputs, count = self.inputs, count_volumes(self.inputs.dwi_file)
        bvals = read_bvals(inputs.bval_file, count)
        if self.optional("bvec_file"):
            volumes = self.gradients().volumes
        elif shells := [shell for shell in cluster_shells(bvals) if len(shell) >= 6]:
            volumes = tensor_volumes(bvals, shells)
        else:
            raise InputError(
                inputs.bval_file,
                "LDH needs six or more volumes at one b-value, and this scan has fewer",
                "Use the full diffusion scan",
            )
        image = load(inputs.dwi_file)
        mask = load_mask(inputs.mask_file, image)
        valid = load_valid(self.optional("valid_file"), image, mask, volumes)
        signal = image.series_in(mask, volumes)
        maps = local_homogeneity(signal, bvals[volumes], mask, inputs.neighborhood, valid)
        return {
            port: image.save(folder / f"{family.name}.nii.gz", data)
            for (port, family), data in zip(map_ports("ldh").items(), maps, strict=True)
        }


class FreeWater(Computation):
    """Separate free water from tissue in each voxel, with DIPY's free-water model (Hoy et al. 2014).

    For the water's share f, the tissue's tensor D, the b-value b and the unit gradient g, the model is::

        S = S0 * (f * exp(-b * 0.003 mm²/s) + (1 - f) * exp(-b * g' D g))

    It needs two or more shells. With one, the maps stay undefined and ``details`` says why. The maps are NaN
    where there is no fit. The tissue's FA and MD are also NaN where f is 0.7 or more.

    Examples
    --------
    >>> fit = FreeWater(dwi_file="dwi.nii.gz", bval_file="dwi.bval", bvec_file="dwi.bvec")
    >>> fit.run(mask_file="mask.nii.gz").outputs.fw_file
    """

    class input_spec(GradientSeriesInputSpec):
        mask_file = File(exists=True, mandatory=True, desc=MASK)
        valid_file = File(exists=True, desc=VALID)

    class output_spec(maps_spec("freewater")):  # type: ignore[misc]
        """The maps are NaN where there is no fit, and the tissue's also where there is hardly any tissue."""

        details = traits.Dict(desc="for ScanSummary: Notes, which say so if the scan has only one shell")

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.free_water import MOST_WATER, fit_free_water
        from adwf.diffusion.tensor import eigensystem, tensor_maps

        gradients = self.gradients(free_water=True)
        if len(gradients.shells) < 2:
            return {"details": {"Notes": [ONE_SHELL]}}
        image = load(self.inputs.dwi_file)
        mask = load_mask(self.inputs.mask_file, image)
        valid = load_valid(self.optional("valid_file"), image, mask, gradients.volumes)
        signal = image.series_in(mask, gradients.volumes)
        fractions, tensors = fit_free_water(signal, gradients.bvals, gradients.bvecs, valid)
        has_tissue = fractions < MOST_WATER
        tissue = tensor_maps(eigensystem(tensors[has_tissue])[0])
        maps = {name: np.full(image.shape, np.nan, np.float32) for name in ("fw", "fwfa", "fwmd")}
        maps["fw"][mask] = fractions
        for name in ("fa", "md"):
            maps[f"fw{name}"][image.filled(mask, has_tissue)] = tissue[name]
        files = {f"{name}_file": image.save(folder / f"{name}.nii.gz", data) for name, data in maps.items()}
        return files | {"details": {"Notes": []}}
