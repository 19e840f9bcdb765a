"""One summary of a scan's protocol, quality and notes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from nipype.interfaces.base import File, TraitedSpec, traits

from adwf.diffusion.gradients import read_gradients
from adwf.diffusion.images import load
from adwf.diffusion.series import count_volumes
from adwf.files import read_tsv
from adwf.interfaces.base import ArrayInterface, GradientSeriesInputSpec


class _ScanSummaryInputSpec(GradientSeriesInputSpec):
    fa_file = File(exists=True, mandatory=True, desc="fractional anisotropy, on the series' grid")
    confounds_file = File(exists=True, mandatory=True, desc="from the correction")
    preparation = traits.Dict(mandatory=True, desc="details from PrepareSeries")
    correction = traits.Dict(mandatory=True, desc="details from the correction")
    regions = traits.Dict(mandatory=True, desc="details from RegionMeans")


class _ScanSummaryOutputSpec(TraitedSpec):
    summary = traits.Dict(desc="Protocol, VolumesUsed, DistortionCorrection, Quality and Notes")


class ScanSummary(ArrayInterface):
    """Gather what the steps report, and add motion, dropout and signal to noise."""

    input_spec = _ScanSummaryInputSpec
    output_spec = _ScanSummaryOutputSpec

    def compute(self, output: Callable[[str], Path]) -> dict[str, Any]:
        from adwf.diffusion.quality import motion_figures, signal_to_noise

        inputs = self.inputs
        gradients = read_gradients(inputs.bval_file, inputs.bvec_file, count_volumes(inputs.dwi_file))
        quality = motion_figures(read_tsv(inputs.confounds_file), inputs.correction.get("SlicesWithBrain"))
        quality["snr"] = signal_to_noise(load(inputs.dwi_file), load(inputs.fa_file).data, gradients)
        steps = inputs.preparation, inputs.correction, inputs.regions
        summary = {
            **inputs.preparation,
            "DistortionCorrection": inputs.correction["DistortionCorrection"],
            "Quality": quality | inputs.regions["Quality"],
            "Notes": [note for step in steps for note in step["Notes"]],
        }
        return {"summary": summary}
