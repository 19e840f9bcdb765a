"""The FSL engine's tensor fit."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import File, traits

from adwf.diffusion.gradients import read_gradients, write_rows
from adwf.diffusion.images import load, load_mask
from adwf.diffusion.series import count_volumes, vectors_to_array_axes, vectors_to_fsl
from adwf.errors import InputError
from adwf.interfaces.base import ArrayInterface, GradientSeriesInputSpec
from adwf.interfaces.fsl import commands, space
from adwf.interfaces.maps import TensorFit

DTIFIT_METHODS = ("WLS", "OLS")


class _FslTensorFitInputSpec(GradientSeriesInputSpec):
    mask_file = File(exists=True, mandatory=True, desc="where to fit, on any grid")
    fit_method = traits.Enum(*DTIFIT_METHODS, usedefault=True, desc="WLS weights by the measured signal")


class FslTensorFit(ArrayInterface):
    """dtifit on the b0s and the low shell. Negative eigenvalues count as zero, as in `TensorFit`."""

    input_spec = _FslTensorFitInputSpec
    output_spec = TensorFit.output_spec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        from adwf.diffusion.tensor import color_fa, tensor_maps

        inputs = self.inputs
        gradients = read_gradients(inputs.bval_file, inputs.bvec_file, count_volumes(inputs.dwi_file))
        image = load(inputs.dwi_file)
        staged, data = space.left_handed(image), image.data[..., gradients.volumes]
        mask = load_mask(inputs.mask_file, image) & (data[..., ~gradients.weighted].mean(axis=3) > 0)
        vectors = vectors_to_fsl(vectors_to_array_axes(gradients.bvecs, image), staged)
        fit = commands.DTIFit(
            dwi=staged.save("dwi.nii", data),
            mask=staged.save("brain.nii.gz", mask),
            bvals=write_rows("dwi.bval", gradients.bvals),
            bvecs=write_rows("dwi.bvec", vectors.T),
            weighted=inputs.fit_method == "WLS",
        ).run()

        eigenvalues = np.stack([load(getattr(fit.outputs, f"L{rank}")).data for rank in "123"], axis=-1)
        fitted = mask & np.isfinite(eigenvalues).all(axis=3) & (eigenvalues[..., 0] > 0)
        if not fitted.any():
            raise InputError(inputs.dwi_file, "dtifit found no tensor", "Check the scan and its mask")
        maps = tensor_maps(eigenvalues[fitted])
        principal = vectors_to_array_axes(load(fit.outputs.V1).data[fitted], staged)
        maps["color_fa"] = color_fa(maps["fa"], principal, image.affine)
        volumes = {name: image.filled(fitted, values) for name, values in maps.items()} | {"mask": fitted}
        return {f"{name}_file": image.save(output(f"{name}.nii.gz"), data) for name, data in volumes.items()}
