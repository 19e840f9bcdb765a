"""Tables from a finished FreeSurfer or FastSurfer subject. FreeSurfer itself is not needed."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import (
    BaseInterfaceInputSpec,
    Directory,
    File,
    SimpleInterface,
    TraitedSpec,
    traits,
)

from adwf.anatomy.subject import read_subfield_volumes, read_subject, write_regional


class _SubjectInputSpec(BaseInterfaceInputSpec):
    subject_dir = Directory(exists=True, mandatory=True, desc="one subject's folder, which is only read")


class _CorticalThicknessOutputSpec(TraitedSpec):
    thickness_file = File(exists=True, desc="hemisphere, name and thickness in mm")
    summary = traits.Dict(desc="version, stream, atlases, head size and whole hippocampus")


class CorticalThickness(SimpleInterface):
    """The mean thickness of the 68 Desikan-Killiany regions, or of FastSurfer's 62."""

    input_spec = _SubjectInputSpec
    output_spec = _CorticalThicknessOutputSpec
    _always_run = True  # Nipype's hash cannot see into a subject's folder

    def _run_interface(self, runtime: Any) -> Any:
        found = read_subject(self.inputs.subject_dir)
        table = write_regional(Path(runtime.cwd, "thickness.tsv"), "thickness", found.thickness)
        self._results.update(thickness_file=str(table), summary=found.summary)
        return runtime


class _HippocampalSubfieldsOutputSpec(TraitedSpec):
    subfields_file = File(exists=True, desc="hemisphere, name and volume in mm3")


class HippocampalSubfields(SimpleInterface):
    """12 subfields a side, head and body merged, and the whole hippocampus; undefined if never made."""

    input_spec = _SubjectInputSpec
    output_spec = _HippocampalSubfieldsOutputSpec
    _always_run = True

    def _run_interface(self, runtime: Any) -> Any:
        volumes, _ = read_subfield_volumes(Path(self.inputs.subject_dir))
        if volumes:
            table = Path(runtime.cwd, "subfields.tsv")
            self._results["subfields_file"] = str(write_regional(table, "volume", volumes))
        return runtime
