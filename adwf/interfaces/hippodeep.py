"""hippodeep, from the user's own copy."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import (
    BaseInterfaceInputSpec,
    Directory,
    File,
    InputMultiObject,
    TraitedSpec,
    traits,
)

from adwf.anatomy.hippocampus import measure_visit
from adwf.anatomy.hippodeep import find_hippodeep
from adwf.interfaces.base import Computation


class Hippodeep(Computation):
    """The volume of each hippocampus, and the head size, from the raw T1 images of one visit.

    An empty or implausible segmentation raises no error: the table holds `n/a`, and `summary` the `Failure`.
    """

    class input_spec(BaseInterfaceInputSpec):
        t1_files = InputMultiObject(File(exists=True), mandatory=True, desc="the T1 images of one visit")
        hippodeep_dir = Directory(exists=True, mandatory=True, desc="holds hippodeep.py, and is only read")

    class output_spec(TraitedSpec):
        hippodeep_file = File(exists=True, desc="hemisphere, name and volume in mm3")
        segmentation_files = traits.List(File(exists=True), desc="on each image's grid: 1 is left, 2 right")
        crop_files = traits.List(File(exists=True), desc="the part of each image around its hippocampi")
        summary = traits.Dict(desc="the copy's version, head size, volumes, flags and any failure")

    always_run = True  # Nipype's hash cannot see into hippodeep's folder

    def compute(self, folder: Path) -> dict[str, Any]:
        program = find_hippodeep(Path(self.inputs.hippodeep_dir))
        return measure_visit([Path(file) for file in self.inputs.t1_files], program, folder)
