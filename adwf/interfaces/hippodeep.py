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
    """Measure each hippocampus and the head size in the raw T1 images of one visit, with hippodeep.

    hippodeep is a neural network that takes seconds. You need your own copy of it, and PyTorch. With several
    images, the values are the means over those that pass adwf's checks. An empty or implausible segmentation
    raises no error: if no image passes, the table holds ``n/a`` and ``summary["Failure"]`` says why.

    Examples
    --------
    >>> Hippodeep(t1_files=["T1w.nii.gz"], hippodeep_dir="hippodeep_pytorch").run().outputs.hippodeep_file
    """

    class input_spec(BaseInterfaceInputSpec):
        t1_files = InputMultiObject(File(exists=True), mandatory=True, desc="the T1 images of one visit")
        hippodeep_dir = Directory(
            exists=True,
            mandatory=True,
            desc="your copy of hippodeep: the folder that holds hippodeep.py. It is only read",
        )

    class output_spec(TraitedSpec):
        hippodeep_file = File(
            exists=True, desc="a table with one row per side: hemisphere, name and volume in mm³"
        )
        segmentation_files = traits.List(
            File(exists=True),
            desc="a 3D label image on the grid of each T1 image: 1 is the left hippocampus, 2 the right",
        )
        crop_files = traits.List(
            File(exists=True), desc="each T1 image cropped around its hippocampi, for the report"
        )
        summary = traits.Dict(
            desc=(
                "hippodeep's version, the volumes of the head and each hippocampus in mm³, flags and any "
                "failure"
            )
        )

    always_run = True  # Nipype's hash cannot see into hippodeep's folder

    def compute(self, folder: Path) -> dict[str, Any]:
        program = find_hippodeep(Path(self.inputs.hippodeep_dir))
        return measure_visit([Path(file) for file in self.inputs.t1_files], program, folder)
