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
    """Build the workflow that takes one visit's T1 images to tables of thickness and volumes.

    It runs whatever FreeSurfer has left to do, and then reads the results. A finished subject, in
    ``source_dir`` or in ``settings.existing_dir``, needs neither T1 images nor FreeSurfer.

    Parameters
    ----------
    settings : adwf.anatomy.settings.AnatSettings, optional
        FreeSurfer's folders, licence and threads.
    name : str, default="anat_wf"
        The name of the workflow.
    mem_gb : float, default=4.0
        The memory set aside for FreeSurfer, in GB. With 32 or more, FreeSurfer 8 uses its default stream.

    Returns
    -------
    nipype.Workflow
        The workflow, whose ``inputnode`` and ``outputnode`` have the ports listed under Notes.

    Notes
    -----
    Inputs:

    subject_id
        The name of the subject's folder, such as ``sub-01_ses-M00``.
    t1_files : optional
        The T1 images of the visit.
    source_dir : optional
        An existing FreeSurfer folder of this subject, which is only read.

    Outputs:

    thickness_file
        A table of the mean thickness of each cortical region, in mm.
    subfields_file, volumes_file
        Tables of the volumes of hippocampal subfields and of brain structures, in mm³. Each is undefined if
        the subject has no such values.
    summary
        A dictionary with FreeSurfer's version, the atlases, the head size in mm³, and notes.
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
    """Build the workflow that measures one visit's hippocampi and head size with hippodeep.

    Parameters
    ----------
    hippodeep_dir : str or path-like
        Your copy of hippodeep: the folder that holds ``hippodeep.py``.
    name : str, default="hippodeep_wf"
        The name of the workflow.

    Returns
    -------
    nipype.Workflow
        Its ``inputnode`` takes ``t1_files``, the raw T1 images of the visit. Its ``outputnode`` has the
        outputs of `adwf.interfaces.Hippodeep`: ``hippodeep_file`` (volumes in mm³), ``segmentation_files``,
        ``crop_files`` and ``summary``.
    """
    interface = Hippodeep(hippodeep_dir=str(Path(hippodeep_dir).absolute()))
    return chain(name, ["t1_files"], Node(interface, "hippodeep", mem_gb=1.5))
