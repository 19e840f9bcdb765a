"""FreeSurfer's programs. Nipype's own ReconAll judges completion by file names, so these do not use it."""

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

from adwf.anatomy import run
from adwf.anatomy.settings import AnatSettings
from adwf.interfaces.base import Computation


class _FreeSurferInputSpec(BaseInterfaceInputSpec):
    subjects_dir = Directory(mandatory=True, desc="the only folder in which FreeSurfer writes")
    license_file = File(
        desc=(
            "FreeSurfer's licence; by default the file that FS_LICENSE names, or else the one in "
            "FREESURFER_HOME"
        )
    )
    num_threads = traits.Int(
        1, usedefault=True, nohash=True, desc="the number of threads that FreeSurfer uses"
    )
    memory_gb = traits.Float(
        nohash=True, desc="the memory that FreeSurfer may use, in GB; by default, all of the machine's"
    )


class _FreeSurferInterface(Computation):
    class output_spec(TraitedSpec):
        subject_dir = Directory(exists=True, desc="the folder that now holds the subject")

    always_run = True  # Nipype's hash cannot see into a subject's folder

    def _settings(self) -> AnatSettings:
        license_file = Path(self.inputs.license_file) if self.inputs.license_file else None
        return AnatSettings(Path(self.inputs.subjects_dir), None, license_file, self.inputs.num_threads)


class ReconAll(_FreeSurferInterface):
    """Run FreeSurfer's ``recon-all -all`` on one visit, unless that has been done already.

    A finished subject is reused, and an interrupted one is resumed. If another process is still working on
    the subject, it raises an error and leaves the subject alone. A full run takes hours.

    Examples
    --------
    >>> recon = ReconAll(subject_id="sub-01", subjects_dir="/data/freesurfer", t1_files=["T1w.nii.gz"])
    >>> recon.run().outputs.subject_dir
    """

    class input_spec(_FreeSurferInputSpec):
        subject_id = traits.Str(mandatory=True, desc="the name of the subject's folder in subjects_dir")
        t1_files = InputMultiObject(File(exists=True), desc="the T1 images of one visit")
        source_dir = Directory(
            exists=True, desc="an existing folder of this subject, finished or not, which is only read"
        )
        existing_dir = Directory(
            exists=True, desc="a subjects folder in which to look for subject_id if source_dir is not given"
        )

    def compute(self, folder: Path) -> dict[str, Any]:
        inputs = self.inputs
        source = Path(inputs.source_dir) if inputs.source_dir else None
        if not source and inputs.existing_dir and Path(inputs.existing_dir, inputs.subject_id).is_dir():
            source = Path(inputs.existing_dir, inputs.subject_id)
        t1_files = [Path(file) for file in inputs.t1_files or ()]
        subject = run.reconstruct(
            inputs.subject_id, t1_files, source, self._settings(), inputs.memory_gb or None
        )
        return {"subject_dir": str(subject)}


class SegmentSubfields(_FreeSurferInterface):
    """Segment the hippocampal subfields of a finished FreeSurfer subject, if they are missing.

    It runs the installed release's program: ``segment_subregions``, ``segmentHA_T1.sh`` or ``recon-all``.
    A subject from outside ``subjects_dir`` is copied there first. If FreeSurfer cannot segment subfields,
    the subject is passed on unchanged.

    Examples
    --------
    >>> segment = SegmentSubfields(subject_dir="/archive/sub-01", subjects_dir="/data/freesurfer")
    >>> segment.run().outputs.subject_dir
    """

    class input_spec(_FreeSurferInputSpec):
        subject_dir = Directory(
            exists=True, mandatory=True, desc="the folder of a subject that recon-all has finished"
        )
        subject_id = traits.Str(
            desc="the name of the subject's copy in subjects_dir; by default, the name of subject_dir"
        )

    def compute(self, folder: Path) -> dict[str, Any]:
        source = Path(self.inputs.subject_dir)
        name = self.inputs.subject_id or source.name
        subject = run.add_subfields(name, source, self._settings(), self.inputs.memory_gb or None)
        return {"subject_dir": str(subject)}
