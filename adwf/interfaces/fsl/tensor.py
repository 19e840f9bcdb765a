"""The FSL engine's tensor fit."""

import numpy as np
from nipype.interfaces.base import File, traits

from adwf.diffusion.gradients import Gradients, write_rows
from adwf.diffusion.images import Volume, load
from adwf.diffusion.series import vectors_to_array_axes, vectors_to_fsl
from adwf.interfaces.base import MASK, GradientSeriesInputSpec, load_valid
from adwf.interfaces.fsl import commands, space
from adwf.interfaces.maps import TensorFit

DTIFIT_METHODS = ("WLS", "OLS")


class FslTensorFit(TensorFit):
    """Fit the diffusion tensor with FSL's ``dtifit``. The model and the outputs are those of `TensorFit`.

    Negative eigenvalues count as zero. dtifit can leave out whole volumes, but not single samples.
    ``FSLDIR`` must be set.

    Examples
    --------
    >>> fit = FslTensorFit(dwi_file="dwi.nii.gz", bval_file="dwi.bval", bvec_file="dwi.bvec")
    >>> fit.run(mask_file="mask.nii.gz").outputs.fa_file
    """

    class input_spec(GradientSeriesInputSpec):
        mask_file = File(exists=True, mandatory=True, desc=MASK)
        valid_file = File(
            exists=True,
            desc=(
                "an image of the same shape as the series; a volume is left out if this is zero throughout "
                "the mask"
            ),
        )
        fit_method = traits.Enum(
            *DTIFIT_METHODS,
            usedefault=True,
            desc="least squares that are weighted by the measured signal (WLS), or not weighted (OLS)",
        )

    def fit(self, image: Volume, mask: np.ndarray, gradients: Gradients) -> tuple[np.ndarray, ...]:
        if (valid := load_valid(self.optional("valid_file"), image, mask, gradients.volumes)) is not None:
            gradients = gradients.take(np.flatnonzero(valid.any(axis=0)))
        staged, data = space.left_handed(image), image.data[..., gradients.volumes]
        mask = mask & (data[..., ~gradients.weighted].mean(axis=3) > 0)
        vectors = vectors_to_fsl(vectors_to_array_axes(gradients.bvecs, image), staged)
        fit = commands.DTIFit(
            dwi=staged.save("dwi.nii", data),
            mask=staged.save("brain.nii.gz", mask),
            bvals=write_rows("dwi.bval", gradients.bvals),
            bvecs=write_rows("dwi.bvec", vectors.T),
            weighted=self.inputs.fit_method == "WLS",
        ).run()

        eigenvalues = np.stack([load(getattr(fit.outputs, f"L{rank}")).data for rank in "123"], axis=-1)
        fitted = mask & np.isfinite(eigenvalues).all(axis=3) & (eigenvalues[..., 0] > 0)
        return fitted, eigenvalues[fitted], vectors_to_array_axes(load(fit.outputs.V1).data[fitted], staged)
