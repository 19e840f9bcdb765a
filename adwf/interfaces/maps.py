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
from adwf.interfaces.base import Computation, GradientSeriesInputSpec, SeriesInputSpec, load_valid, maps_spec
from adwf.measures import map_ports


class TensorFit(Computation):
    """Fit the diffusion tensor to the b0s and the low shell."""

    class input_spec(GradientSeriesInputSpec):
        mask_file = File(exists=True, desc="where to fit, on any grid; everywhere if not given")
        valid_file = File(exists=True, desc="4D; samples that are zero here are left out")
        fit_method = traits.Enum(*FIT_METHODS, usedefault=True, desc="as in DIPY's TensorModel")

    class output_spec(maps_spec("tensor")):  # type: ignore[misc]
        color_fa_file = File(desc="4D; FA x the principal direction as red, green and blue, 0 to 255")
        mask_file = File(desc="the voxels that have a fit; the maps are zero elsewhere")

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
    """Local diffusion homogeneity of the low shell, on the series' own grid.

    Interpolation and denoising raise it. Give it data that were resampled at most once, and not smoothed.
    """

    class input_spec(SeriesInputSpec):
        mask_file = File(exists=True, mandatory=True, desc="brain mask, on any grid")
        neighborhood = traits.Enum(*NEIGHBORHOODS, usedefault=True, desc="voxels, the centre included")
        valid_file = File(exists=True, desc="4D; samples that are zero here are left out")
        bvec_file = File(exists=True, desc="b-vectors; with them, trace volumes are recognised and left out")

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
    """Fit DIPY's free-water model to the b0s and two or more shells. With one shell it gives only a note."""

    class input_spec(GradientSeriesInputSpec):
        mask_file = File(exists=True, mandatory=True, desc="where to fit, on any grid")
        valid_file = File(exists=True, desc="4D; samples that are zero here are left out")

    class output_spec(maps_spec("freewater")):  # type: ignore[misc]
        """The maps are NaN where there is no fit, and the tissue's also where there is hardly any tissue."""

        details = traits.Dict(desc="Notes")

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
