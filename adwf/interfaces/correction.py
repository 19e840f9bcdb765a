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
from adwf.interfaces.base import (
    MASK,
    SIDECAR,
    Computation,
    DwiInputSpec,
    GradientSeriesInputSpec,
    SeriesInputSpec,
)


class PrepareSeries(Computation):
    """Check a raw diffusion scan, and keep the volumes that the later steps use.

    It joins the runs of a split scan and cleans the gradient table. It keeps the b0 volumes and the low
    shell: of the shells up to b = 1300 s/mm² the one nearest 1000, or else the lowest. It also undoes the
    scanner's interpolation (zero-filling) and any drift of the signal, and leaves out faulty volumes.

    Examples
    --------
    >>> prepare = PrepareSeries(dwi_file="dwi.nii.gz", bval_file="dwi.bval", bvec_file="dwi.bvec")
    >>> prepare.run().outputs.details["VolumesUsed"]
    """

    class input_spec(GradientSeriesInputSpec):
        metadata = traits.Dict(desc=SIDECAR)
        resampled = traits.Bool(
            False,
            usedefault=True,
            desc="true if another pipeline has resampled the series; zero-filling is then not undone",
        )
        later_parts = traits.List(
            traits.Tuple(File(exists=True), File(exists=True), File(exists=True)),
            desc="for a scan that was split into runs: the image, b-values and b-vectors of each further run",
        )
        free_water = traits.Bool(False, usedefault=True, desc="also keep the shells that FreeWater needs")

    class output_spec(TraitedSpec):
        dwi_file = File(desc="the volumes that were kept, on the acquired grid: shape (x, y, z, volumes)")
        bval_file = File(desc="their b-values in s/mm², with 0 for every b0 volume")
        bvec_file = File(desc="their gradient directions as unit vectors, of shape (3, volumes)")
        metadata = traits.Dict(desc="the sidecar, with its readout time adjusted to the acquired grid")
        details = traits.Dict(
            desc="for CheckFit and ScanSummary: Protocol, VolumesUsed, Notes, Flags and Failures"
        )
        b0_file = File(desc="the first b0 volume before any correction, as a 3D image")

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
    """Find the brain, including the brainstem and the ventricles, in a diffusion series.

    The mean diffusion-weighted image is thresholded at half the brightness of the brain nearby. Thin links
    to the scalp and the spinal cord are then cut, and the ventricles are filled.

    Examples
    --------
    >>> BrainMask(dwi_file="dwi.nii.gz", bval_file="dwi.bval").run().outputs.mask_file
    """

    class input_spec(SeriesInputSpec):
        mask_file = File(
            exists=True, desc="a 3D mask, on any voxel grid, to use instead of finding the brain"
        )

    class output_spec(TraitedSpec):
        mask_file = File(desc="the 3D brain mask, on the grid of the series")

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
    reverse_file = File(
        exists=True, desc="a scan of opposite phase encoding, to measure susceptibility distortion"
    )
    reverse_bval_file = File(
        exists=True, desc="the b-values of reverse_file; without them, all its volumes count as b0 volumes"
    )
    reverse_metadata = traits.Dict(desc="the BIDS sidecar of reverse_file, as a dictionary")
    fieldmap_files = InputMultiObject(
        File(exists=True),
        desc=(
            "a field map: one phase-difference image, two phase images, or the field itself in Hz, rad/s or T"
        ),
    )
    fieldmap_metadata = traits.List(
        traits.Dict(), desc="the BIDS sidecars of fieldmap_files, in the same order"
    )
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
    """Correct head motion, eddy currents and susceptibility distortion, and mark slices that lost signal.

    Each volume is registered to a prediction of its own contrast. Susceptibility distortion is measured from
    a reverse scan or else a field map, and only if ``metadata`` gives the phase encoding and the readout
    time. All corrections are applied in one Fourier interpolation, which does not smooth the noise and so
    does not raise LDH. The series must come from `PrepareSeries`.

    Examples
    --------
    >>> correct = Node(CorrectSeries(mask_file="mask.nii.gz"), "correct")
    >>> ports = ("dwi_file", "bval_file", "bvec_file", "metadata")
    >>> workflow.connect([(prepare, correct, [(port, port) for port in ports])])
    """

    class input_spec(GradientSeriesInputSpec, FieldSourcesInputSpec):
        mask_file = File(exists=True, mandatory=True, desc="a rough 3D brain mask, on any voxel grid")
        metadata = traits.Dict(desc=SIDECAR)

    class output_spec(TraitedSpec):
        dwi_file = File(
            desc=(
                "the corrected series, of shape (x, y, z, volumes) and aligned to its first b0 volume; the "
                "default engine sets it to zero from 5 mm outside the brain"
            )
        )
        bvec_file = File(desc="the gradient directions, of shape (3, volumes), rotated to follow the head")
        mask_file = File(desc="the 3D brain mask of the corrected series")
        valid_file = File(
            desc=(
                "an image of the same shape as the series, which is zero where a sample lost signal, was "
                "not positive or was outside the field of view"
            )
        )
        confounds_file = File(
            desc=(
                "a table with one row per volume: shifts and displacements in mm, rotations in radians, "
                "and the number of slices that lost signal"
            )
        )
        details = traits.Dict(desc="for ScanSummary: DistortionCorrection, SlicesWithBrain and Notes")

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
    dwi_file = File(desc="the resulting series, with the shape of the input")


class Denoise(Computation):
    """Remove noise and, if asked, Gibbs ringing from a diffusion series, with DIPY.

    Both methods need a series that has not been resampled. Use the result for the tensor fit, and never for
    `LDH`: denoising makes neighbouring voxels more alike, which is what LDH measures.

    Examples
    --------
    >>> Denoise(dwi_file="dwi.nii.gz", mask_file="mask.nii.gz", unring=True).run().outputs.dwi_file
    """

    class input_spec(DwiInputSpec):
        mask_file = File(exists=True, mandatory=True, desc=MASK)
        metadata = traits.Dict(desc=f"{SIDECAR}; it tells the plane of the slices")
        denoise = traits.Bool(
            True,
            usedefault=True,
            desc="remove noise by Marchenko-Pastur principal component analysis (MP-PCA)",
        )
        unring = traits.Bool(
            False, usedefault=True, desc="remove Gibbs ringing, the ripples beside sharp edges"
        )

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
