"""Tables from a finished FreeSurfer or FastSurfer subject. FreeSurfer itself is not needed."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import BaseInterfaceInputSpec, Directory, File, TraitedSpec, traits

from adwf.anatomy.subject import extract_subject
from adwf.interfaces.base import Computation


class _ReadSubject(Computation):
    class input_spec(BaseInterfaceInputSpec):
        subject_dir = Directory(exists=True, mandatory=True, desc="one subject's folder, which is only read")

    always_run = True  # Nipype's hash cannot see into a subject's folder

    def compute(self, folder: Path) -> dict[str, Any]:
        found = extract_subject(self.inputs.subject_dir, folder)
        return {port: found[port] for port in found.keys() & self.output_spec().get()}


class CorticalThickness(_ReadSubject):
    """The mean thickness of the 68 Desikan-Killiany regions, or of FastSurfer's 62."""

    class output_spec(TraitedSpec):
        thickness_file = File(exists=True, desc="hemisphere, name and thickness in mm")
        summary = traits.Dict(desc="version, stream, atlases, head size and whole hippocampus")


class HippocampalSubfields(_ReadSubject):
    """12 subfields a side, head and body merged, and the whole hippocampus; undefined if never made."""

    class output_spec(TraitedSpec):
        subfields_file = File(exists=True, desc="hemisphere, name and volume in mm3")


class StructureVolumes(_ReadSubject):
    """The hippocampus, amygdala, ventricles and other volumes of aseg.stats; undefined without that file."""

    class output_spec(TraitedSpec):
        volumes_file = File(exists=True, desc="name and volume in mm3")
