"""The DIPY engine: its own mask, motion correction, tensor fit and registration, with the ports of adwf's."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from adwf.diffusion.images import Volume, load, load_mask
from adwf.diffusion.series import vectors_to_array_axes
from adwf.interfaces.correction import BrainMask, CorrectSeries, save_correction
from adwf.interfaces.maps import TensorFit
from adwf.interfaces.template import RegisterToTemplate

_NOTE = (
    "DIPY's motion correction does not look for slices that lost signal, and does not correct "
    "susceptibility distortion. Its interpolation raises LDH."
)


@contextmanager
def _quiet() -> Iterator[None]:
    """DIPY logs several lines for every volume that it registers."""
    level = (logger := logging.getLogger("dipy")).level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


class DipyMask(BrainMask):
    """Find the brain in a diffusion series with DIPY. It has the ports of `BrainMask`.

    It runs ``median_otsu`` on the mean diffusion-weighted volume, in which the scalp is dark, and fills the
    holes in the mask.

    Examples
    --------
    >>> DipyMask(dwi_file="dwi.nii.gz", bval_file="dwi.bval").run().outputs.mask_file
    """

    def find_brain(self, image: Volume, weighted: np.ndarray) -> np.ndarray:
        from dipy.segment.mask import median_otsu

        mean = image.data[..., weighted].mean(axis=3, dtype=float)
        return median_otsu(mean, median_radius=2, numpass=1, dilate=1, finalize_mask=True)[1] > 0


class DipyCorrection(CorrectSeries):
    """Correct head motion and eddy currents with DIPY. It has the ports of `CorrectSeries`.

    DIPY's ``motion_correction`` registers each volume to the b0 volumes with an affine transform. It ignores
    reverse scans and field maps. It does not look for slices that lost signal, so ``valid_file`` stays
    undefined. Its interpolation raises LDH. The series must come from `PrepareSeries`.

    Examples
    --------
    >>> correct = Node(DipyCorrection(mask_file="mask.nii.gz"), "correct")
    >>> ports = ("dwi_file", "bval_file", "bvec_file")
    >>> workflow.connect([(prepare, correct, [(port, port) for port in ports])])
    """

    def compute(self, folder: Path) -> dict[str, Any]:
        from dipy.align import motion_correction
        from dipy.core.gradients import gradient_table, reorient_bvecs

        from adwf.diffusion.confounds import rigid_parts
        from adwf.diffusion.interpolation import scaling

        gradients, image = self.prepared_gradients(), load(self.inputs.dwi_file)
        mask = load_mask(self.inputs.mask_file, image)
        table = gradient_table(gradients.bvals, bvecs=vectors_to_array_axes(gradients.bvecs, image))
        # Along the array's axes, which the b-vectors follow too, and about the brain's centre.
        frame = scaling(image.zooms, -np.argwhere(mask).mean(axis=0) * image.zooms)
        with _quiet():
            series, affines = motion_correction(np.asarray(image.data), table, affine=frame)
        data = series.get_fdata(dtype=np.float32)
        vectors = reorient_bvecs(table, affines[..., gradients.weighted]).bvecs
        mask &= data.all(axis=3)  # DIPY writes zeros where motion took the head out of view
        motion = rigid_parts(np.moveaxis(affines, 2, 0))
        outputs = save_correction(folder, image.like(data), gradients.bvals, vectors, mask, motion)
        return outputs | {"details": {"DistortionCorrection": "none", "Notes": [_NOTE]}}


class DipyTensorFit(TensorFit):
    """Fit the diffusion tensor with DIPY's ``TensorModel``. The model and the ports are those of `TensorFit`.

    Examples
    --------
    >>> fit = DipyTensorFit(dwi_file="dwi.nii.gz", bval_file="dwi.bval", bvec_file="dwi.bvec")
    >>> fit.run().outputs.fa_file
    """

    linear_fits_by_dipy = True


class DipyRegistration(RegisterToTemplate):
    """Register an FA map to the template with DIPY. It has the ports of `RegisterToTemplate`.

    An affine registration by mutual information is followed by a symmetric diffeomorphic one (SyN) by local
    correlation.

    Examples
    --------
    >>> DipyRegistration(fa_file="fa.nii.gz").run().outputs.transform_file
    """

    def register(self, fa: Volume, mask: np.ndarray, template: Volume) -> Any:
        from dipy.align import affine_registration, syn_registration

        from adwf.diffusion.warp import Warp, grid_points

        images = np.nan_to_num(fa.data).astype(float) * mask, template.data.astype(float)
        grids = {"moving_affine": fa.affine, "static_affine": template.affine}
        with _quiet():
            _, affine = affine_registration(*images, **grids)
            _, mapping = syn_registration(*images, prealign=affine, **grids)
        grid = grid_points(template.shape, template.affine)
        points = mapping.transform_points(grid.reshape(-1, 3).astype(float))
        return Warp(points.reshape(grid.shape).astype(np.float32), template.affine)
