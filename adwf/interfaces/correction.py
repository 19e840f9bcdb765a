"""From a raw diffusion series to a corrected one."""

from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import BaseInterfaceInputSpec, File, InputMultiObject, TraitedSpec, traits

from adwf.diffusion.gradients import Gradients, read_bvals, write_rows
from adwf.diffusion.images import Volume, load, load_mask
from adwf.diffusion.series import (
    Part,
    check_series,
    count_volumes,
    describe_protocol,
    load_acquired,
    part_of,
    slice_axis,
    vectors_to_array_axes,
    vectors_to_fsl,
)
from adwf.errors import InputError
from adwf.files import write_tsv
from adwf.interfaces.base import Computation, DwiInputSpec, GradientSeriesInputSpec, SeriesInputSpec


class PrepareSeries(Computation):
    """Check a scan, join its parts, clean its gradient table, and keep the b0s and the low shell.

    It also undoes zero-filling and signal drift, and leaves out volumes that are faulty as a whole.
    """

    class input_spec(GradientSeriesInputSpec):
        metadata = traits.Dict(desc="the scan's BIDS sidecar")
        resampled = traits.Bool(False, usedefault=True, desc="keep the grid: it was resampled before")
        later_parts = traits.List(
            traits.Tuple(File(exists=True), File(exists=True), File(exists=True)),
            desc="the image, b-values and b-vectors of each further run of a split acquisition",
        )
        free_water = traits.Bool(False, usedefault=True, desc="also keep the shells that FreeWater needs")

    class output_spec(TraitedSpec):
        dwi_file = File(desc="the b0s and the low shell, on the acquired grid")
        bval_file = File(desc="their b-values, 0 for every b0")
        bvec_file = File(desc="their unit vectors")
        metadata = traits.Dict(desc="the sidecar, with the readout time of that grid")
        details = traits.Dict(desc="Protocol, VolumesUsed, Notes, Flags and Failures")
        b0_file = File(desc="the first b0, as it was acquired")

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.screening import screen_series

        inputs, parts = self.inputs, [Part(*files) for files in self.optional("later_parts", [])]
        gradients = check_series(
            inputs.dwi_file, inputs.bval_file, inputs.bvec_file, parts, inputs.free_water
        )
        probes, later = gradients.volumes[gradients.weighted][:2], [part.dwi_file for part in parts]
        metadata = self.optional("metadata", {})
        series = load_acquired(inputs.dwi_file, gradients.volumes, metadata, probes, inputs.resampled, later)
        image, runs = series.image, part_of(gradients.volumes, [inputs.dwi_file, *later])
        screened = screen_series(image, gradients, slice_axis(image, metadata), runs)
        image, used = screened.applied_to(image), gradients.take(screened.kept)
        screened.remarks.notes += [*gradients.notes, *series.notes]
        protocol = {"Protocol": describe_protocol(series, gradients), "VolumesUsed": used.volumes.tolist()}
        return {
            "dwi_file": image.save(folder / "dwi.nii"),
            "bval_file": write_rows(folder / "dwi.bval", used.bvals),
            "bvec_file": write_rows(folder / "dwi.bvec", used.bvecs.T),
            "b0_file": image.save(folder / "b0.nii.gz", image.data[..., used.bvals.argmin()]),
            "metadata": series.metadata,
            "details": protocol | screened.remarks.details(),
        }


class BrainMask(Computation):
    """Find the brain, with brainstem and ventricles, in a diffusion series."""

    class input_spec(SeriesInputSpec):
        mask_file = File(exists=True, desc="a mask to use instead, on any grid")

    class output_spec(TraitedSpec):
        mask_file = File(desc="brain mask on the series' grid")

    def find_brain(self, image: Volume, weighted: np.ndarray) -> np.ndarray:
        from adwf.diffusion.mask import series_mask

        return series_mask(image.data, weighted, image.zooms)

    def compute(self, folder: Path) -> dict[str, Any]:
        weighted = read_bvals(self.inputs.bval_file, count_volumes(self.inputs.dwi_file)) > 0
        if not weighted.any():
            raise InputError(
                self.inputs.bval_file, "no volume is diffusion-weighted", "Use the full diffusion scan"
            )
        image, given = load(self.inputs.dwi_file), self.optional("mask_file")
        mask = load_mask(given, image) if given else self.find_brain(image, weighted)
        if not mask.any():
            cause = "no brain was found in the scan"
            raise InputError(self.inputs.dwi_file, cause, "Check that it is a diffusion scan of a head")
        return {"mask_file": image.save(folder / "mask.nii.gz", mask)}


class FieldSourcesInputSpec(BaseInterfaceInputSpec):
    reverse_file = File(exists=True, desc="a scan of opposite phase encoding")
    reverse_bval_file = File(exists=True, desc="its b-values; without them it is taken as b0s alone")
    reverse_metadata = traits.Dict(desc="its sidecar")
    fieldmap_files = InputMultiObject(File(exists=True), desc="a phase difference, two phases or a field map")
    fieldmap_metadata = traits.List(traits.Dict(), desc="their sidecars, in the same order")
    magnitude_file = File(exists=True, desc="the field map's magnitude image")


def save_correction(
    folder: Path,
    series: Volume,
    bvals: np.ndarray,
    vectors: np.ndarray,
    mask: np.ndarray,
    motion: np.ndarray,
    dropouts: np.ndarray | None = None,
) -> dict[str, Any]:
    """The files that every engine's correction gives. `vectors` and `motion` are along the array's axes."""
    from adwf.diffusion.confounds import confounds_table, without_eddy_currents

    motion = without_eddy_currents(motion, bvals, vectors)
    return {
        "dwi_file": series.save(folder / "corrected.nii"),
        "bvec_file": write_rows(folder / "corrected.bvec", vectors_to_fsl(vectors, series).T),
        "mask_file": series.save(folder / "brain_mask.nii.gz", mask),
        "confounds_file": str(write_tsv(folder / "confounds.tsv", confounds_table(motion, bvals, dropouts))),
    }


class CorrectSeries(Computation):
    """Undo head motion, eddy currents and susceptibility in one resampling, and mark dropped slices.

    Takes the outputs of `PrepareSeries`.
    """

    class input_spec(GradientSeriesInputSpec, FieldSourcesInputSpec):
        mask_file = File(exists=True, mandatory=True, desc="rough brain mask")
        metadata = traits.Dict(desc="the scan's BIDS sidecar")

    class output_spec(TraitedSpec):
        dwi_file = File(desc="the series in the frame of its first b0, zero from 5 mm outside the brain")
        bvec_file = File(desc="b-vectors turned with the head")
        mask_file = File(desc="brain mask of the corrected series")
        valid_file = File(desc="4D; zero where a sample was dropped, not positive or out of view")
        confounds_file = File(desc="motion and dropout per volume")
        details = traits.Dict(desc="DistortionCorrection, SlicesWithBrain and Notes")

    def prepared_gradients(self) -> Gradients:
        gradients, inputs = self.gradients(free_water=True), self.inputs
        if len(gradients.volumes) != count_volumes(inputs.dwi_file):
            raise InputError(
                inputs.bval_file,
                "the series has volumes that this step cannot use, such as trace images or very high shells",
                "Run PrepareSeries first",
            )
        return gradients

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.correction import correct_series
        from adwf.diffusion.susceptibility import plan_susceptibility

        inputs, metadata = self.inputs, self.optional("metadata", {})
        gradients, image = self.prepared_gradients(), load(inputs.dwi_file)
        susceptibility = plan_susceptibility(image, metadata, inputs.get_traitsfree())
        vectors, mask = vectors_to_array_axes(gradients.bvecs, image), load_mask(inputs.mask_file, image)
        corrected = correct_series(image, gradients.bvals, vectors, mask, metadata, susceptibility.estimate)
        motion = corrected.motion.rigid, corrected.dropped.sum(axis=1)
        series = image.like(corrected.data)
        outputs = save_correction(folder, series, gradients.bvals, corrected.vectors, corrected.mask, *motion)
        details = {
            "DistortionCorrection": susceptibility.method,
            "SlicesWithBrain": corrected.dropped.shape[1],
            "Notes": [*susceptibility.notes, *corrected.notes],
        }
        return outputs | {"valid_file": image.save(folder / "valid.nii", corrected.valid), "details": details}


class AcceptCorrected(CorrectSeries):
    """Stand where `CorrectSeries` would, for a series that another pipeline has corrected."""

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.confounds import unknown_confounds

        bvals, image = self.prepared_gradients().bvals, load(self.inputs.dwi_file)
        note = (
            "The scan was corrected by another pipeline. Interpolation and denoising in that pipeline "
            "raise LDH, so compare LDH only between scans that were processed in the same way."
        )
        return {port: getattr(self.inputs, port) for port in ("dwi_file", "bvec_file", "mask_file")} | {
            "valid_file": image.save(folder / "valid.nii", image.data > 0),
            "confounds_file": str(write_tsv(folder / "confounds.tsv", unknown_confounds(bvals))),
            "details": {"DistortionCorrection": "none", "Notes": [note]},
        }


class _SeriesOutputSpec(TraitedSpec):
    dwi_file = File(desc="the series")


class Denoise(Computation):
    """DIPY's denoising and unringing, for the tensor fit.

    Give it a series that has not been resampled, and never connect the result to `LDH`.
    """

    class input_spec(DwiInputSpec):
        mask_file = File(exists=True, mandatory=True, desc="brain mask")
        metadata = traits.Dict(desc="the scan's BIDS sidecar, for the plane of the slices")
        denoise = traits.Bool(True, usedefault=True, desc="apply Marchenko-Pastur PCA")
        unring = traits.Bool(False, usedefault=True, desc="remove Gibbs ringing")

    output_spec = _SeriesOutputSpec

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.denoising import denoise, unring

        count_volumes(self.inputs.dwi_file)
        image = load(self.inputs.dwi_file)
        data = np.asarray(image.data)
        if self.inputs.denoise:
            data = denoise(data, load_mask(self.inputs.mask_file, image), image.zooms)
        if self.inputs.unring:
            data = unring(data, slice_axis(image, self.optional("metadata", {})))
        return {"dwi_file": image.save(folder / "denoised.nii", data)}


class CompressSeries(Computation):
    """Write a series as .nii.gz. Between nodes it stays uncompressed, which is much faster."""

    input_spec = DwiInputSpec
    output_spec = _SeriesOutputSpec

    def compute(self, folder: Path) -> dict[str, Any]:
        return {"dwi_file": load(self.inputs.dwi_file).save(folder / "dwi.nii.gz")}
