"""Judging a scan by how well tensors fit it, and one summary of its protocol, quality and notes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import File, TraitedSpec, traits

from adwf.diffusion.images import load, load_mask
from adwf.diffusion.series import slice_axis
from adwf.files import read_tsv, write_tsv
from adwf.interfaces.base import MASK, SIDECAR, VALID, Computation, GradientSeriesInputSpec, load_valid


class CheckFit(Computation):
    """Check a corrected diffusion series by how well tensors fit it.

    It fits tensors to a sample of the brain's voxels and looks for three faults: a gradient table that does
    not belong to the images, single volumes that the tensors do not explain, and diffusivities that no living
    brain has. Faulty volumes are marked to be left out. A scan that fails raises no error; ``usable`` is then
    false, and ``details["Failures"]`` says why.

    Examples
    --------
    >>> check = CheckFit(dwi_file="corrected.nii", bval_file="dwi.bval", bvec_file="corrected.bvec")
    >>> check.run(mask_file="mask.nii.gz").outputs.usable
    """

    class input_spec(GradientSeriesInputSpec):
        mask_file = File(exists=True, mandatory=True, desc=MASK)
        valid_file = File(exists=True, desc=VALID)
        metadata = traits.Dict(desc=f"{SIDECAR}; it tells the plane of the slices")
        preparation = traits.Dict(
            desc="the details output of PrepareSeries, for its failures and the volumes' original numbers"
        )

    class output_spec(TraitedSpec):
        valid_file = File(
            desc=(
                "the input valid_file, with the faulty volumes set to zero; undefined if none was given "
                "and no volume is faulty"
            )
        )
        residuals_file = File(
            desc=(
                "a table with one row per volume and one column per slice: the difference between the "
                "signal and the tensor's prediction, in percent"
            )
        )
        b0_file = File(desc="the first b0 volume, as a 3D image")
        usable = traits.Bool(desc="false if the scan failed a check, here or in PrepareSeries")
        details = traits.Dict(desc="for ScanSummary: VolumesUsed, Quality, Flags and Failures")

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.misfit import judge_fit, sampled_brain

        image, gradients, earlier = (
            load(self.inputs.dwi_file),
            self.gradients(),
            self.optional("preparation", {}),
        )
        sampled = sampled_brain(load_mask(self.inputs.mask_file, image), image.zooms)
        numbers = np.array(earlier.get("VolumesUsed", range(image.data.shape[3])))
        valid_file, axis = self.optional("valid_file"), slice_axis(image, self.optional("metadata", {}))
        signal = image.series_in(sampled, gradients.volumes)
        valid = load_valid(valid_file, image, sampled, gradients.volumes)
        as_acquired = replace(gradients, volumes=numbers[gradients.volumes])
        misfit = judge_fit(signal, valid, as_acquired, np.argwhere(sampled)[:, axis])
        if len(left_out := gradients.volumes[~misfit.kept]):
            whole = load(valid_file, np.uint8).data > 0 if valid_file else np.ones(image.data.shape, bool)
            whole[..., left_out] = False
            valid_file = image.save(folder / "valid.nii", whole)
        residuals = misfit.residuals.set_axis(gradients.volumes).reset_index(names="volume")
        return {
            "residuals_file": str(write_tsv(folder / "residuals.tsv", residuals)),
            "b0_file": image.save(
                folder / "b0.nii.gz", image.data[..., gradients.volumes[gradients.bvals.argmin()]]
            ),
            "usable": not misfit.remarks.failures and not earlier.get("Failures"),
            "details": {"VolumesUsed": np.delete(numbers, left_out).tolist()} | misfit.remarks.details(),
        } | ({"valid_file": valid_file} if valid_file else {})


class ScanSummary(Computation):
    """Gather what the other steps found about one scan into a single dictionary.

    It adds figures for head motion, slices that lost signal, the signal-to-noise ratio, and the whole brain's
    mean FA and MD. A figure that is past its limit raises a flag. The series must be the corrected one.

    Examples
    --------
    >>> summary = Node(ScanSummary(), "summary")
    >>> workflow.connect(prepare, "details", summary, "preparation")
    >>> workflow.connect(correct, "details", summary, "correction")
    >>> workflow.connect(regions, "details", summary, "regions")
    """

    class input_spec(GradientSeriesInputSpec):
        fa_file = File(
            exists=True, mandatory=True, desc="a 3D map of fractional anisotropy, on the grid of the series"
        )
        md_file = File(exists=True, desc="a 3D map of mean diffusivity in mm²/s, on the same grid")
        confounds_file = File(
            exists=True,
            mandatory=True,
            desc="the table of head motion from CorrectSeries, or from another engine's correction",
        )
        preparation = traits.Dict(mandatory=True, desc="the details output of PrepareSeries")
        correction = traits.Dict(
            mandatory=True, desc="the details output of CorrectSeries, or of another engine's correction"
        )
        fit = traits.Dict(desc="the details output of CheckFit")
        free_water = traits.Dict(desc="the details output of FreeWater")
        regions = traits.Dict(mandatory=True, desc="the details output of RegionMeans")
        skeleton = traits.Dict(desc="the details output of SkeletonMeans")

    class output_spec(TraitedSpec):
        summary = traits.Dict(
            desc=(
                "the entries for the scan's sidecar: Protocol, VolumesUsed, DistortionCorrection, Quality, "
                "Values, Notes, Flags and Failure"
            )
        )

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.quality import flags_of, motion_figures, signal_to_noise

        inputs, fa = self.inputs, load(self.inputs.fa_file).data
        order = ("preparation", "correction", "fit", "free_water", "regions", "skeleton")
        steps = [self.optional(name, {}) for name in order]

        def merged(key: str) -> dict[str, Any]:
            return {name: value for step in steps for name, value in step.get(key, {}).items()}

        quality = motion_figures(read_tsv(inputs.confounds_file), inputs.correction.get("SlicesWithBrain"))
        quality["snr"] = signal_to_noise(load(inputs.dwi_file), fa, self.gradients())
        for name in (name for name in ("fa", "md") if self.optional(f"{name}_file")):
            values = load(self.optional(f"{name}_file")).data[fa > 0]
            quality[f"whole_brain_{name}"] = float(f"{values.mean(dtype=float):.4g}") if len(values) else None
        quality |= merged("Quality")
        flags = flags_of(quality)
        for name, sentence in (flag for step in steps for flag in step.get("Flags", {}).items()):
            flags[name] = f"{flags.get(name, '')} {sentence}".strip()
        facts = ("Protocol", "VolumesUsed", "DistortionCorrection", "MotionCorrection")
        summary = {key: step[key] for step in steps for key in facts if key in step} | {
            "Quality": quality,
            "Values": merged("Values"),
            "Notes": [note for step in steps for note in step.get("Notes", ())],
            "Flags": flags,
            "Failure": next((failure for step in steps for failure in step.get("Failures", ())), ""),
        }
        return {"summary": summary}
