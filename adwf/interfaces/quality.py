"""One summary of a scan's protocol, quality and notes."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import File, TraitedSpec, traits

from adwf.diffusion.images import load
from adwf.files import read_tsv
from adwf.interfaces.base import Computation, GradientSeriesInputSpec


class ScanSummary(Computation):
    """Gather what the steps report, and add motion, dropout and signal to noise."""

    class input_spec(GradientSeriesInputSpec):
        fa_file = File(exists=True, mandatory=True, desc="fractional anisotropy, on the series' grid")
        confounds_file = File(exists=True, mandatory=True, desc="from the correction")
        preparation = traits.Dict(mandatory=True, desc="details from PrepareSeries")
        correction = traits.Dict(mandatory=True, desc="details from the correction")
        regions = traits.Dict(mandatory=True, desc="details from RegionMeans")

    class output_spec(TraitedSpec):
        summary = traits.Dict(desc="Protocol, VolumesUsed, DistortionCorrection, Quality, Values and Notes")

    def compute(self, folder: Path) -> dict[str, Any]:
        from adwf.diffusion.quality import motion_figures, signal_to_noise

        inputs = self.inputs
        quality = motion_figures(read_tsv(inputs.confounds_file), inputs.correction.get("SlicesWithBrain"))
        quality["snr"] = signal_to_noise(load(inputs.dwi_file), load(inputs.fa_file).data, self.gradients())
        steps = inputs.preparation, inputs.correction, inputs.regions
        summary = {
            **inputs.preparation,
            **{key: way for key, way in inputs.correction.items() if key.endswith("Correction")},
            "Quality": quality | inputs.regions["Quality"],
            "Values": {name: value for step in steps for name, value in step.get("Values", {}).items()},
            "Notes": [note for step in steps for note in step["Notes"]],
        }
        return {"summary": summary}
