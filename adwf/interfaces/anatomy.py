"""Tables from a finished FreeSurfer or FastSurfer subject. FreeSurfer itself is not needed."""

from pathlib import Path
from typing import Any

from nipype.interfaces.base import BaseInterfaceInputSpec, Directory, File, TraitedSpec, traits

from adwf.anatomy.subject import extract_subject
from adwf.interfaces.base import Computation


class _ReadSubject(Computation):
    class input_spec(BaseInterfaceInputSpec):
        subject_dir = Directory(
            exists=True, mandatory=True, desc="one subject's FreeSurfer folder, which is only read"
        )

    always_run = True  # Nipype's hash cannot see into a subject's folder

    def compute(self, folder: Path) -> dict[str, Any]:
        found = extract_subject(self.inputs.subject_dir, folder)
        return {port: found[port] for port in found.keys() & self.output_spec().get()}


class CorticalThickness(_ReadSubject):
    """Read the mean cortical thickness of each region from a finished FreeSurfer subject.

    The regions are the 68 of the Desikan-Killiany atlas or, for FastSurfer, the 62 of the DKT atlas.
    FreeSurfer does not have to be installed.

    Examples
    --------
    >>> CorticalThickness(subject_dir="freesurfer/sub-01").run().outputs.thickness_file
    """

    class output_spec(TraitedSpec):
        thickness_file = File(
            exists=True, desc="a table with one row per region: hemisphere, name and thickness in mm"
        )
        summary = traits.Dict(
            desc=(
                "FreeSurfer's version and stream, the atlases, notes, and the volumes of the head and each "
                "hippocampus in mm³"
            )
        )


class HippocampalSubfields(_ReadSubject):
    """Read the volumes of the hippocampal subfields from a finished FreeSurfer subject.

    Each side has 12 subfields and the whole hippocampus. Where FreeSurfer splits a subfield into a head and a
    body, the two are added. If the subfields were never segmented, the output is undefined.

    Examples
    --------
    >>> HippocampalSubfields(subject_dir="freesurfer/sub-01").run().outputs.subfields_file
    """

    class output_spec(TraitedSpec):
        subfields_file = File(
            exists=True, desc="a table with one row per subfield: hemisphere, name and volume in mm³"
        )


class StructureVolumes(_ReadSubject):
    """Read the volumes of the hippocampus, amygdala, ventricles and other structures of a FreeSurfer subject.

    They come from ``stats/aseg.stats``. If the subject has no such file, the output is undefined.

    Examples
    --------
    >>> StructureVolumes(subject_dir="freesurfer/sub-01").run().outputs.volumes_file
    """

    class output_spec(TraitedSpec):
        volumes_file = File(exists=True, desc="a table with one row per structure: name and volume in mm³")
