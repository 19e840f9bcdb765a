"""The FSL engine's correction stage."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import traits
from scipy import ndimage

from adwf.diffusion.encoding import phase_axis
from adwf.diffusion.images import Volume, load
from adwf.diffusion.series import slice_axis, vectors_to_array_axes
from adwf.interfaces.base import SIDECAR, Computation, GradientSeriesInputSpec
from adwf.interfaces.correction import CorrectSeries, FieldSourcesInputSpec, save_correction
from adwf.interfaces.fsl.pipeline import FslSeries

_FIELD_MAP_NOTE = (
    "The field map was not used, because only the default engine (--dwi-engine adwf) can correct "
    "distortion with a field map."
)


class FslCorrection(Computation):
    """Mask and correct a diffusion series with FSL. It has the outputs of `CorrectSeries`.

    ``topup`` measures susceptibility distortion if there is a reverse scan; field maps are not used. ``bet``
    finds the brain, and ``eddy`` corrects motion and eddy currents. ``eddy_correct`` is used instead if eddy
    is too old, the phase-encoding axis is unknown or there are too few directions; ``valid_file`` then stays
    undefined. The series must come from `PrepareSeries`, and ``FSLDIR`` must be set.

    Examples
    --------
    >>> correct = Node(FslCorrection(), "correct")
    >>> ports = ("dwi_file", "bval_file", "bvec_file", "metadata")
    >>> workflow.connect([(prepare, correct, [(port, port) for port in ports])])
    """

    class input_spec(GradientSeriesInputSpec, FieldSourcesInputSpec):
        metadata = traits.Dict(desc=SIDECAR)

    output_spec = CorrectSeries.output_spec

    def compute(self, folder: Path) -> dict[str, Any]:
        inputs, metadata = self.inputs, self.optional("metadata", {})
        gradients = self.gradients(free_water=True)
        image = load(inputs.dwi_file)
        reverse, notes = self._reverse_b0(image, metadata)
        stored_phase = phase_axis(metadata)
        phase = None if stored_phase is None else image.array_axis(stored_phase)

        # topup and eddy share a frame only if the series starts with the b0 that topup saw.
        order = np.argsort(np.arange(len(gradients.bvals)) != gradients.bvals.argmin(), kind="stable")
        corrected = FslSeries(
            image.like(image.data[..., gradients.volumes[order]]),
            gradients.bvals[order],
            vectors_to_array_axes(gradients.bvecs[order], image),
        )
        corrected.correct(slice_axis(image, metadata), phase, reverse)

        back, replaced = np.argsort(order), corrected.replaced
        dropouts = None if replaced is None else replaced.sum(axis=(0, 1, 2))[back]
        data, vectors = corrected.image.data[..., back], corrected.bvecs[back]
        motion = corrected.transforms[back], dropouts
        outputs = save_correction(folder, image.like(data), gradients.bvals, vectors, corrected.mask, *motion)
        details: dict[str, Any] = {
            "DistortionCorrection": "reverse" if reverse else "none",
            "MotionCorrection": corrected.program,
            "Notes": [*notes, corrected.note],
        }
        if replaced is not None:  # a predicted slice serves the tensor, but would raise LDH
            valid = np.broadcast_to(~replaced[..., back], (*image.shape, len(back)))
            outputs["valid_file"] = image.save(folder / "valid.nii", np.array(valid))
            across = tuple(axis for axis in range(3) if replaced.shape[axis] == 1)
            details["SlicesWithBrain"] = int(corrected.mask.any(axis=across).sum())
        return {**outputs, "details": details}

    def _reverse_b0(self, image: Volume, metadata: Mapping[str, Any]) -> tuple[Any, list[str]]:
        from adwf.diffusion.susceptibility import plan_susceptibility

        given = {port: value for port, value in self.inputs.get_traitsfree().items() if "reverse" in port}
        plan = plan_susceptibility(image, metadata, given)
        if not plan.reverse:
            if self.optional("fieldmap_files"):
                return None, [*(plan.notes if "reverse_file" in given else ()), _FIELD_MAP_NOTE]
            return None, list(plan.notes)
        other, ratio = plan.reverse
        to_other = np.linalg.solve(other.affine, image.affine)
        b0 = ndimage.affine_transform(other.data[..., 0], to_other, output_shape=image.shape, mode="nearest")
        return (b0, ratio), []
