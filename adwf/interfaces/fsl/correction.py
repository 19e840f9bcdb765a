"""The FSL engine's correction stage."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import File, InputMultiObject, traits
from scipy import ndimage

from adwf.diffusion.confounds import confounds_table
from adwf.diffusion.encoding import phase_axis, phase_encoding
from adwf.diffusion.gradients import read_gradients, write_rows
from adwf.diffusion.images import Volume, load
from adwf.diffusion.series import count_volumes, load_b0s, vectors_to_array_axes, vectors_to_fsl
from adwf.files import write_tsv
from adwf.interfaces.base import ArrayInterface, GradientSeriesInputSpec
from adwf.interfaces.correction import CorrectSeries
from adwf.interfaces.fsl.pipeline import ReverseB0, Series, correct_series

_FIELD_MAP_NOTE = "The field map was not used: only the default engine corrects distortion from one."


class _FslCorrectionInputSpec(GradientSeriesInputSpec):
    metadata = traits.Dict(desc="the scan's BIDS sidecar")
    reverse_file = File(exists=True, desc="a scan of opposite phase encoding, for topup")
    reverse_bval_file = File(exists=True, desc="its b-values; without them it is taken as b0s alone")
    reverse_metadata = traits.Dict(desc="its sidecar")
    fieldmap_files = InputMultiObject(File(exists=True), desc="never applied; the notes say so")


class FslCorrection(ArrayInterface):
    """topup where the data allow, bet, and eddy or else eddy_correct. Follows `PrepareSeries`."""

    input_spec = _FslCorrectionInputSpec
    output_spec = CorrectSeries.output_spec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        from adwf.diffusion.correction import slice_axis

        inputs, metadata = self.inputs, self.optional("metadata", {})
        gradients = read_gradients(inputs.bval_file, inputs.bvec_file, count_volumes(inputs.dwi_file))
        image = load(inputs.dwi_file)
        reverse, notes = self._reverse_b0(image, metadata)
        stored_phase = phase_axis(metadata)
        phase = None if stored_phase is None else image.array_axis(stored_phase)

        # topup and eddy share a frame only if the series starts with the b0 that topup saw.
        order = np.argsort(np.arange(len(gradients.bvals)) != gradients.bvals.argmin(), kind="stable")
        series = Series(
            image.like(image.data[..., gradients.volumes[order]]),
            gradients.bvals[order],
            vectors_to_array_axes(gradients.bvecs[order], image),
        )
        corrected = correct_series(series, slice_axis(image, metadata), phase, reverse)

        back, replaced = np.argsort(order), corrected.replaced
        vectors = vectors_to_fsl(corrected.series.bvecs[back], image)
        dropouts = None if replaced is None else replaced.sum(axis=(0, 1, 2))[back]
        confounds = confounds_table(corrected.transforms[back], gradients.bvals, dropouts)
        details: dict[str, Any] = {
            "DistortionCorrection": "reverse" if reverse else "none",
            "Notes": [*notes, corrected.note],
        }
        outputs = {
            "dwi_file": image.save(output("corrected.nii"), corrected.series.image.data[..., back]),
            "bvec_file": write_rows(output("corrected.bvec"), vectors.T),
            "mask_file": image.save(output("brain_mask.nii.gz"), corrected.mask),
            "confounds_file": str(write_tsv(output("confounds.tsv"), confounds)),
        }
        if replaced is not None:  # a predicted slice serves the tensor, but would raise LDH
            valid = np.broadcast_to(~replaced[..., back], (*image.shape, len(back)))
            outputs["valid_file"] = image.save(output("valid.nii"), np.array(valid))
            across = tuple(axis for axis in range(3) if replaced.shape[axis] == 1)
            details["SlicesWithBrain"] = int(corrected.mask.any(axis=across).sum())
        return {**outputs, "details": details}

    def _reverse_b0(self, image: Volume, metadata: Mapping[str, Any]) -> tuple[ReverseB0 | None, list[str]]:
        from adwf.diffusion.susceptibility import FieldSources, plan_susceptibility

        reverse_file = self.optional("reverse_file")
        given = reverse_file, self.optional("reverse_bval_file"), self.optional("reverse_metadata", {})
        plan = plan_susceptibility(image, metadata, FieldSources(*given))
        if plan.method != "reverse":
            if self.optional("fieldmap_files"):
                return None, [*(plan.notes if reverse_file else ()), _FIELD_MAP_NOTE]
            return None, list(plan.notes)
        other = load_b0s(*given)
        to_other = np.linalg.solve(other.image.affine, image.affine)
        b0 = ndimage.affine_transform(
            other.image.data[..., 0], to_other, output_shape=image.shape, mode="nearest"
        )
        return ReverseB0(b0, _mm_per_hz(other.image, other.metadata) / _mm_per_hz(image, metadata)), []


def _mm_per_hz(image: Volume, metadata: Mapping[str, Any]) -> float:
    encoding = phase_encoding(metadata)
    assert encoding is not None
    return encoding.readout * float(np.linalg.norm(image.stored_affine[:3, encoding.axis]))
