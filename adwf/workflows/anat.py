"""T1 images, or an existing FreeSurfer subject, to tables of thickness and volumes."""

from pathlib import Path

from nipype import Node, Workflow

from adwf.anatomy.install import CLASSIC_GB
from adwf.anatomy.settings import AnatSettings
from adwf.files import StrPath
from adwf.interfaces.anatomy import CorticalThickness, HippocampalSubfields, StructureVolumes
from adwf.interfaces.freesurfer import ReconAll, SegmentSubfields
from adwf.interfaces.hippodeep import Hippodeep
from adwf.workflows.wiring import chain


def init_anat_wf(
    settings: AnatSettings = AnatSettings(),
    name: str = "anat_wf",
    mem_gb: float = CLASSIC_GB,
) -> Workflow:
    """Run what FreeSurfer has left to do for one visit, then read its results.

    inputnode: `subject_id`; `t1_files` and `source_dir` (this subject in somebody's folder) if there are any.
    A finished subject, there or in `settings.existing_dir`, needs neither T1 images nor FreeSurfer.
    outputnode: `thickness_file`, `subfields_file`, `volumes_file` (undefined where absent) and `summary`.
    `mem_gb` is the memory set aside for FreeSurfer; with 32 or more, FreeSurfer 8 takes its default stream.
    """
    shared = {"subjects_dir": str(settings.subjects_dir.absolute()), "memory_gb": mem_gb}
    if settings.license_file:
        shared["license_file"] = str(settings.license_file.absolute())
    recon_all = Node(ReconAll(**shared), "recon_all", n_procs=settings.threads, mem_gb=mem_gb)
    if settings.existing_dir:
        recon_all.inputs.existing_dir = str(settings.existing_dir.absolute())
    segment = Node(SegmentSubfields(**shared), "segment_subfields", n_procs=settings.threads, mem_gb=mem_gb)
    recon_all.inputs.num_threads = segment.inputs.num_threads = settings.threads
    readers = [Node(CorticalThickness(), "thickness"), Node(HippocampalSubfields(), "subfields")]
    readers.append(Node(StructureVolumes(), "volumes"))
    ports = ["subject_id", "t1_files", "source_dir"]
    return chain(name, ports, recon_all, segment, *readers, hidden=["subject_dir"])


def init_hippodeep_wf(hippodeep_dir: StrPath, name: str = "hippodeep_wf") -> Workflow:
    """Measure one visit's hippocampi and head size with the copy of hippodeep in `hippodeep_dir`.

    inputnode: `t1_files`. outputnode: `hippodeep_file`, `segmentation_files`, `crop_files` and `summary`.
    """
    interface = Hippodeep(hippodeep_dir=str(Path(hippodeep_dir).absolute()))
    return chain(name, ["t1_files"], Node(interface, "hippodeep", mem_gb=1.5))
