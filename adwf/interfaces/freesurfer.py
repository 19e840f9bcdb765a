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
    license_file = File(desc="FreeSurfer's licence; by default FS_LICENSE, then the one in FREESURFER_HOME")
    num_threads = traits.Int(1, usedefault=True, nohash=True)
    memory_gb = traits.Float(nohash=True, desc="what FreeSurfer may use; by default, the machine's memory")


class _FreeSurferInterface(Computation):
    class output_spec(TraitedSpec):
        subject_dir = Directory(exists=True, desc="the folder that now holds the subject")

    always_run = True  # Nipype's hash cannot see into a subject's folder

    def _settings(self) -> AnatSettings:
        license_file = Path(self.inputs.license_file) if self.inputs.license_file else None
        return AnatSettings(Path(self.inputs.subjects_dir), None, license_file, self.inputs.num_threads)


class ReconAll(_FreeSurferInterface):
    """Run `recon-all -all`: reuse a finished subject, resume a killed one, and never take a live lock."""

    class input_spec(_FreeSurferInputSpec):
        subject_id = traits.Str(mandatory=True)
        t1_files = InputMultiObject(File(exists=True), desc="the T1 images of one visit")
        source_dir = Directory(exists=True, desc="this subject, finished or not, which is only read")
        existing_dir = Directory(exists=True, desc="where to look for subject_id if source_dir is not given")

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
    """Add hippocampal subfields, if they are missing and FreeSurfer can, with the command of its release.

    A subject from outside `subjects_dir` is copied there first.
    """

    class input_spec(_FreeSurferInputSpec):
        subject_dir = Directory(exists=True, mandatory=True, desc="a subject that recon-all has finished")
        subject_id = traits.Str(desc="the name of its copy in subjects_dir; by default, its own")

    def compute(self, folder: Path) -> dict[str, Any]:
        source = Path(self.inputs.subject_dir)
        name = self.inputs.subject_id or source.name
        subject = run.add_subfields(name, source, self._settings(), self.inputs.memory_gb or None)
        return {"subject_dir": str(subject)}
