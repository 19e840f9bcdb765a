"""The diffusion branch for one scan: wiring only."""

import pkgutil

from nipype import IdentityInterface, Node, Workflow

from adwf.diffusion.settings import DwiSettings
from adwf.interfaces.correction import BrainMask, CompressSeries, Denoise, PrepareSeries
from adwf.interfaces.maps import LDH, FreeWater
from adwf.interfaces.quality import CheckFit, ScanSummary
from adwf.interfaces.template import RegionMeans, SkeletonMeans, WarpToTemplate
from adwf.measures import map_ports
from adwf.workflows.stages import FIELD_SOURCES, RAW, SERIES
from adwf.workflows.wiring import Step, link

# By name, so that Nipype's FSL interfaces are imported only when they are chosen.
_ENGINES = {"adwf": "stages:own_stages", "dipy": "stages:dipy_stages", "fsl": "fsl:fsl_stages"}
_OUTPUTS = (
    *map_ports(), "color_fa_file", "template_files", "mask_file", "regions_file", "stats_file",
    "skeleton_file", "confounds_file", "residuals_file", "raw_b0_file", "b0_file", "summary",
    "transform_file", "corrected_file", "corrected_bval_file", "corrected_bvec_file",
)  # fmt: skip


def init_dwi_wf(settings: DwiSettings = DwiSettings(), name: str = "dwi_wf") -> Workflow:
    """Build the workflow that takes one diffusion scan to its maps and their regional means.

    It corrects the scan, computes the tensor's maps and local diffusion homogeneity (LDH), registers FA to
    the template, and averages each map over the atlas's regions. A scan that fails a quality check raises no
    error: its tables hold ``n/a``, and ``summary["Failure"]`` says why.

    Parameters
    ----------
    settings : adwf.diffusion.settings.DwiSettings, optional
        The engine, the optional steps and the atlas.
    name : str, default="dwi_wf"
        The name of the workflow.

    Returns
    -------
    nipype.Workflow
        The workflow, whose ``inputnode`` and ``outputnode`` have the ports listed under Notes.

    Notes
    -----
    Inputs:

    dwi_file, bval_file, bvec_file
        The series, of shape (x, y, z, volumes), with its b-values in s/mm² and b-vectors in FSL's format.
    metadata : optional
        The scan's BIDS sidecar, as a dictionary. Distortion is corrected only if it gives the phase encoding.
    reverse_file, reverse_bval_file, reverse_metadata : optional
        A scan of opposite phase encoding, to correct susceptibility distortion.
    fieldmap_files, fieldmap_metadata, magnitude_file : optional
        A field map, for the same purpose. It is used if there is no usable reverse scan.
    later_parts : optional
        For a scan that was split into runs: the image, b-values and b-vectors of each further run.
    mask_file : optional
        A brain mask. It is used only with ``settings.preprocessed``.

    Outputs:

    fa_file, md_file, ad_file, rd_file, ldhs_file, ldhk_file
        The six maps on the scan's grid, each of shape (x, y, z). MD, AD and RD are in mm²/s.
    fw_file, fwfa_file, fwmd_file
        The free-water maps. They need ``settings.free_water`` and a scan with several shells.
    template_files
        All of those maps, in that order, on the template's 2 mm grid.
    color_fa_file, mask_file, regions_file
        FA coloured by direction, the brain mask and the atlas's labels, on the scan's grid.
    stats_file, skeleton_file
        Tables of each map's mean in each region: over the whole region, and on the white-matter skeleton.
    confounds_file, residuals_file
        Tables with one row per volume: head motion, and what the tensor does not explain in each slice.
    raw_b0_file, b0_file
        The first b0 volume, before and after correction.
    transform_file
        The displacement field from the template to the scan, in ITK's format.
    summary
        A dictionary of the protocol, quality figures, notes, flags and any failure.
    corrected_file, corrected_bval_file, corrected_bvec_file
        The corrected series and its gradient table. They need ``settings.save_corrected``.

    Examples
    --------
    >>> workflow = init_dwi_wf(DwiSettings(neighborhood=27))
    >>> workflow.inputs.inputnode.dwi_file = "/data/dwi.nii.gz"
    >>> workflow.inputs.inputnode.bval_file = "/data/dwi.bval"
    >>> workflow.inputs.inputnode.bvec_file = "/data/dwi.bvec"
    >>> workflow.run()
    """
    workflow, atlas = Workflow(name), settings.atlas
    inputnode = Node(IdentityInterface([*RAW, "later_parts"]), "inputnode")
    outputnode = Node(IdentityInterface(list(_OUTPUTS)), "outputnode")
    prepare = Node(
        PrepareSeries(resampled=settings.preprocessed, free_water=settings.free_water), "prepare", mem_gb=1
    )
    correct, tensor, register = pkgutil.resolve_name(f"adwf.workflows.{_ENGINES[settings.engine]}")(settings)
    check, summary = Node(CheckFit(), "check"), Node(ScanSummary(), "summary")
    ldh = Node(LDH(neighborhood=settings.neighborhood), "ldh", mem_gb=1)
    warp = Node(WarpToTemplate(template_file=atlas.template_file), "warp")
    atlas_files = {key: path for key, path in vars(atlas).items() if key.endswith("_file")}
    regions, skeleton = (
        Node(RegionMeans(**atlas_files), "regions"),
        Node(SkeletonMeans(**atlas_files), "skeleton"),
    )
    models = {"tensor": tensor, "ldh": ldh}
    if settings.free_water:
        models["freewater"] = Node(FreeWater(), "free_water", mem_gb=2)
        link(workflow, models["freewater"], summary, ("details", "free_water"))

    link(workflow, inputnode, prepare, *SERIES, "metadata", "later_parts")
    link(workflow, prepare, correct, "dwi_file")
    # The cleaned series is corrected apart, because LDH and the checks must see the scan as it was.
    cleaned = (
        _cleaned(workflow, prepare, correct, settings) if settings.denoise or settings.unring else correct
    )
    for step in dict.fromkeys((correct, cleaned)):
        link(workflow, prepare, step, "bval_file", "bvec_file", "metadata")
        if settings.preprocessed:
            link(workflow, inputnode, step, "mask_file")
        elif settings.correct_distortion:
            link(workflow, inputnode, step, *FIELD_SOURCES)
    link(workflow, prepare, check, "bval_file", "metadata", ("details", "preparation"))
    link(workflow, correct, check, "dwi_file", "bvec_file", "mask_file", "valid_file")
    for model, fit in models.items():
        link(workflow, correct if fit is ldh else cleaned, fit, "dwi_file", "bvec_file", "mask_file")
        link(workflow, prepare, fit, "bval_file")
        link(workflow, check, fit, "valid_file")
        for step in (warp, regions, skeleton, outputnode):
            link(workflow, fit, step, *map_ports(model))
    link(workflow, tensor, register, "fa_file", "mask_file")
    for step in (warp, regions, skeleton, outputnode):
        link(workflow, tensor, step, "mask_file")
        link(workflow, register, step, "transform_file")
    link(workflow, check, regions, "usable")
    link(workflow, regions, skeleton, "usable")

    link(workflow, prepare, summary, "bval_file", ("details", "preparation"))
    link(workflow, correct, summary, "dwi_file", "bvec_file", "confounds_file", ("details", "correction"))
    link(workflow, tensor, summary, "fa_file", "md_file")
    for step, port in ((check, "fit"), (regions, "regions"), (skeleton, "skeleton")):
        link(workflow, step, summary, ("details", port))
    link(workflow, prepare, outputnode, ("b0_file", "raw_b0_file"))
    link(workflow, correct, outputnode, "confounds_file")
    link(workflow, check, outputnode, "residuals_file", "b0_file")
    link(workflow, tensor, outputnode, "color_fa_file")
    link(workflow, warp, outputnode, "template_files")
    link(workflow, regions, outputnode, "regions_file", "stats_file")
    link(workflow, skeleton, outputnode, "skeleton_file")
    link(workflow, summary, outputnode, "summary")
    if settings.save_corrected:
        compress = Node(CompressSeries(), "compress")
        link(workflow, correct, compress, "dwi_file")
        link(workflow, compress, outputnode, ("dwi_file", "corrected_file"))
        link(workflow, prepare, outputnode, ("bval_file", "corrected_bval_file"))
        link(workflow, correct, outputnode, ("bvec_file", "corrected_bvec_file"))
    # Nipype deletes the outputs that no later node takes, which run alone would be all of ours.
    workflow.config["execution"]["remove_unnecessary_outputs"] = False
    return workflow


def _cleaned(workflow: Workflow, prepare: Node, correct: Step, settings: DwiSettings) -> Step:
    """A second correction, of the series denoised or unrung before anything resamples it."""
    mask = Node(BrainMask(), "raw_mask")
    denoise = Node(Denoise(denoise=settings.denoise, unring=settings.unring), "denoise", mem_gb=2)
    again = correct.clone(f"cleaned_{correct.name}")
    link(workflow, prepare, mask, "dwi_file", "bval_file")
    link(workflow, prepare, denoise, "dwi_file", "metadata")
    link(workflow, mask, denoise, "mask_file")
    link(workflow, denoise, again, "dwi_file")
    return again
