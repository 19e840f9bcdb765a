"""Judging a scan by how well tensors fit it, and one summary of its protocol, quality and notes."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nipype.interfaces.base import File, TraitedSpec, traits

from adwf.diffusion.images import load, load_mask
from adwf.diffusion.series import slice_axis
from adwf.files import read_tsv, write_tsv
from adwf.interfaces.base import Computation, GradientSeriesInputSpec, load_valid


class CheckFit(Computation):
    """Find a gradient table that does not fit the images, volumes that no tensor explains, and diffusivities
    that no brain has. Takes a corrected series."""

    class input_spec(GradientSeriesInputSpec):
        mask_file = File(exists=True, mandatory=True, desc="brain mask, on any grid")
        valid_file = File(exists=True, desc="4D; samples that are zero here are left out")
        metadata = traits.Dict(desc="the scan's BIDS sidecar, for the plane of the slices")
        preparation = traits.Dict(
            desc="details from PrepareSeries, for its failures and its volumes' numbers"
        )

    class output_spec(TraitedSpec):
        valid_file = File(desc="the same, and zero throughout the volumes that are left out")
        residuals_file = File(
            desc="what the tensor leaves in each volume and slice, in percent of the signal"
        )
        b0_file = File(desc="the first b0")
        usable = traits.Bool(desc="false if the scan failed, here or in PrepareSeries")
        details = traits.Dict(desc="VolumesUsed, Quality, Flags and Failures")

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
    """Gather what the steps report, add motion, dropout, signal to noise and whole-brain means, and flag
    the figures that are past their limits."""

    class input_spec(GradientSeriesInputSpec):
        fa_file = File(exists=True, mandatory=True, desc="fractional anisotropy, on the series' grid")
        md_file = File(exists=True, desc="mean diffusivity, on the same grid")
        confounds_file = File(exists=True, mandatory=True, desc="from the correction")
        preparation = traits.Dict(mandatory=True, desc="details from PrepareSeries")
        correction = traits.Dict(mandatory=True, desc="details from the correction")
        fit = traits.Dict(desc="details from CheckFit")
        free_water = traits.Dict(desc="details from FreeWater")
        regions = traits.Dict(mandatory=True, desc="details from RegionMeans")
        skeleton = traits.Dict(desc="details from SkeletonMeans")

    class output_spec(TraitedSpec):
        summary = traits.Dict(
            desc="Protocol, VolumesUsed, DistortionCorrection, Quality, Values, Notes, Flags and Failure"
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
