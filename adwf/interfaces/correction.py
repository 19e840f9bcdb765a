"""From a raw diffusion series to a corrected one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import BaseInterfaceInputSpec, File, InputMultiObject, TraitedSpec, traits

from adwf.diffusion.gradients import read_bvals, read_gradients, write_rows
from adwf.diffusion.images import load, load_mask
from adwf.diffusion.series import (
    check_series,
    count_volumes,
    describe_protocol,
    load_acquired,
    vectors_to_array_axes,
    vectors_to_fsl,
)
from adwf.errors import InputError
from adwf.files import write_tsv
from adwf.interfaces.base import ArrayInterface, GradientSeriesInputSpec, SeriesInputSpec


class _PrepareSeriesInputSpec(GradientSeriesInputSpec):
    metadata = traits.Dict(desc="the scan's BIDS sidecar")
    resampled = traits.Bool(False, usedefault=True, desc="another pipeline resampled it, so keep its grid")


class _PrepareSeriesOutputSpec(TraitedSpec):
    dwi_file = File(desc="the b0s and the low shell, on the acquired grid")
    bval_file = File(desc="their b-values, 0 for every b0")
    bvec_file = File(desc="their unit vectors")
    metadata = traits.Dict(desc="the sidecar, with the readout time of that grid")
    details = traits.Dict(desc="Protocol, VolumesUsed and Notes")


class PrepareSeries(ArrayInterface):
    """Check a scan, clean its gradient table, keep the b0s and the low shell, and undo zero-filling."""

    input_spec = _PrepareSeriesInputSpec
    output_spec = _PrepareSeriesOutputSpec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        inputs = self.inputs
        gradients = check_series(inputs.dwi_file, inputs.bval_file, inputs.bvec_file)
        probes = gradients.volumes[gradients.weighted][:2]
        metadata = self.optional("metadata", {})
        series = load_acquired(inputs.dwi_file, gradients.volumes, metadata, probes, inputs.resampled)
        return {
            "dwi_file": series.image.save(output("dwi.nii")),
            "bval_file": write_rows(output("dwi.bval"), gradients.bvals),
            "bvec_file": write_rows(output("dwi.bvec"), gradients.bvecs.T),
            "metadata": series.metadata,
            "details": {
                "Protocol": describe_protocol(series, gradients),
                "VolumesUsed": gradients.volumes.tolist(),
                "Notes": [*gradients.notes, *series.notes],
            },
        }


class _BrainMaskInputSpec(SeriesInputSpec):
    mask_file = File(exists=True, desc="a mask to use instead, on any grid")


class _BrainMaskOutputSpec(TraitedSpec):
    mask_file = File(desc="brain mask on the series' grid")


class BrainMask(ArrayInterface):
    """Find the brain, with brainstem and ventricles, in a diffusion series."""

    input_spec = _BrainMaskInputSpec
    output_spec = _BrainMaskOutputSpec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        from adwf.diffusion.mask import series_mask

        weighted = read_bvals(self.inputs.bval_file, count_volumes(self.inputs.dwi_file)) > 0
        if not weighted.any():
            raise InputError(self.inputs.bval_file, "no volume is weighted", "Use the full diffusion scan")
        image, given = load(self.inputs.dwi_file), self.optional("mask_file")
        mask = load_mask(given, image) if given else series_mask(image.data, weighted, image.zooms)
        if not mask.any():
            cause = "no brain was found in the scan"
            raise InputError(self.inputs.dwi_file, cause, "Check that it is a diffusion scan of a head")
        return {"mask_file": image.save(output("mask.nii.gz"), mask)}


class _CorrectSeriesInputSpec(GradientSeriesInputSpec):
    mask_file = File(exists=True, mandatory=True, desc="rough brain mask")
    metadata = traits.Dict(desc="the scan's BIDS sidecar")
    reverse_file = File(exists=True, desc="a scan of opposite phase encoding")
    reverse_bval_file = File(exists=True, desc="its b-values; without them it is taken as b0s alone")
    reverse_metadata = traits.Dict(desc="its sidecar")
    fieldmap_files = InputMultiObject(File(exists=True), desc="a phase difference, two phases or a field map")
    fieldmap_metadata = traits.List(traits.Dict(), desc="their sidecars, in the same order")
    magnitude_file = File(exists=True, desc="the field map's magnitude image")


class _CorrectSeriesOutputSpec(TraitedSpec):
    dwi_file = File(desc="the series in the frame of its first b0, zero from 5 mm outside the brain")
    bvec_file = File(desc="b-vectors turned with the head")
    mask_file = File(desc="brain mask of the corrected series")
    valid_file = File(desc="4D; zero where a sample was dropped, not positive or outside the field of view")
    confounds_file = File(desc="motion and dropout per volume")
    details = traits.Dict(desc="DistortionCorrection, SlicesWithBrain and Notes")


class CorrectSeries(ArrayInterface):
    """Undo head motion, eddy currents and susceptibility in one resampling, and mark dropped slices.

    Takes the outputs of `PrepareSeries`.
    """

    input_spec = _CorrectSeriesInputSpec
    output_spec = _CorrectSeriesOutputSpec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        from adwf.diffusion.confounds import confounds_table
        from adwf.diffusion.correction import correct_series
        from adwf.diffusion.susceptibility import FieldSources, plan_susceptibility

        inputs, metadata = self.inputs, self.optional("metadata", {})
        count = count_volumes(inputs.dwi_file)
        gradients = read_gradients(inputs.bval_file, inputs.bvec_file, count)
        if len(gradients.volumes) != count:
            raise InputError(
                inputs.bval_file, "it has more than b0s and one shell", "Run PrepareSeries first"
            )
        image = load(inputs.dwi_file)
        given = {name: value for name in FieldSources.__dataclass_fields__ if (value := self.optional(name))}
        susceptibility = plan_susceptibility(image, metadata, FieldSources(**given))
        vectors, mask = vectors_to_array_axes(gradients.bvecs, image), load_mask(inputs.mask_file, image)
        corrected = correct_series(image, vectors, mask, metadata, susceptibility.estimate)
        confounds = confounds_table(corrected.motion.rigid, gradients.bvals, corrected.dropped.sum(axis=1))
        return {
            "dwi_file": image.save(output("corrected.nii"), corrected.data),
            "bvec_file": write_rows(output("corrected.bvec"), vectors_to_fsl(corrected.vectors, image).T),
            "mask_file": image.save(output("mask.nii.gz"), corrected.mask),
            "valid_file": image.save(output("valid.nii"), corrected.valid),
            "confounds_file": str(write_tsv(output("confounds.tsv"), confounds)),
            "details": {
                "DistortionCorrection": susceptibility.method,
                "SlicesWithBrain": corrected.dropped.shape[1],
                "Notes": [*susceptibility.notes, *corrected.notes],
            },
        }


class _AcceptCorrectedOutputSpec(TraitedSpec):
    valid_file = File(desc="4D; zero where a sample is not positive")
    confounds_file = File(desc="a row a volume, with no motion known")
    details = traits.Dict(desc="DistortionCorrection and Notes")


class AcceptCorrected(ArrayInterface):
    """Stand where `CorrectSeries` would, for a series that another pipeline has corrected."""

    input_spec = SeriesInputSpec
    output_spec = _AcceptCorrectedOutputSpec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        from adwf.diffusion.confounds import unknown_confounds

        bvals, image = (
            read_bvals(self.inputs.bval_file, count_volumes(self.inputs.dwi_file)),
            load(self.inputs.dwi_file),
        )
        note = (
            "The series was corrected by another pipeline. Its interpolation and denoising raise LDH, so "
            "compare LDH only with scans that were treated alike."
        )
        return {
            "valid_file": image.save(output("valid.nii"), image.data > 0),
            "confounds_file": str(write_tsv(output("confounds.tsv"), unknown_confounds(bvals))),
            "details": {"DistortionCorrection": "none", "Notes": [note]},
        }


class _DenoiseInputSpec(BaseInterfaceInputSpec):
    dwi_file = File(exists=True, mandatory=True, desc="4D diffusion series")
    mask_file = File(exists=True, mandatory=True, desc="brain mask")
    metadata = traits.Dict(desc="the scan's BIDS sidecar, for the plane of the slices")
    denoise = traits.Bool(True, usedefault=True, desc="apply Marchenko-Pastur PCA")
    unring = traits.Bool(False, usedefault=True, desc="remove Gibbs ringing")


class _SeriesOutputSpec(TraitedSpec):
    dwi_file = File(desc="the series")


class Denoise(ArrayInterface):
    """DIPY's denoising and unringing, for the tensor fit. Never connect the result to `LDH`."""

    input_spec = _DenoiseInputSpec
    output_spec = _SeriesOutputSpec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        from adwf.diffusion.correction import slice_axis
        from adwf.diffusion.denoising import denoise, unring

        count_volumes(self.inputs.dwi_file)
        image = load(self.inputs.dwi_file)
        data = np.asarray(image.data)
        if self.inputs.denoise:
            data = denoise(data, load_mask(self.inputs.mask_file, image))
        if self.inputs.unring:
            data = unring(data, slice_axis(image, self.optional("metadata", {})))
        return {"dwi_file": image.save(output("denoised.nii"), data)}


class _CompressSeriesInputSpec(BaseInterfaceInputSpec):
    dwi_file = File(exists=True, mandatory=True, desc="4D diffusion series")


class CompressSeries(ArrayInterface):
    """Write a series as .nii.gz. Between nodes it stays uncompressed, which is much faster."""

    input_spec = _CompressSeriesInputSpec
    output_spec = _SeriesOutputSpec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        return {"dwi_file": load(self.inputs.dwi_file).save(output("dwi.nii.gz"))}
