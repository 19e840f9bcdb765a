"""The diffusion branch for one scan: wiring only."""

from nipype import IdentityInterface, Node, Workflow

from adwf.diffusion.settings import LDH_METRICS, TENSOR_METRICS, DwiSettings
from adwf.interfaces.correction import (
    AcceptCorrected,
    BrainMask,
    CompressSeries,
    CorrectSeries,
    Denoise,
    PrepareSeries,
)
from adwf.interfaces.maps import LDH, TensorFit
from adwf.interfaces.quality import ScanSummary
from adwf.interfaces.template import RegionMeans, RegisterToTemplate, WarpToTemplate
from adwf.workflows.wiring import Step, link

SERIES = ("dwi_file", "bval_file", "bvec_file")
FIELD_SOURCES = (
    "reverse_file",
    "reverse_bval_file",
    "reverse_metadata",
    "fieldmap_files",
    "fieldmap_metadata",
    "magnitude_file",
)
CORRECTED = ("dwi_file", "bvec_file", "mask_file", "valid_file", "confounds_file", "details")
TENSOR_MAPS = tuple(f"{metric}_file" for metric in TENSOR_METRICS)
LDH_MAPS = tuple(f"{metric}_file" for metric in LDH_METRICS)
OUTPUTS = (
    *TENSOR_MAPS, *LDH_MAPS, "color_fa_file", "template_files", "mask_file", "regions_file", "stats_file",
    "confounds_file", "summary", "transform_file",
    "corrected_file", "corrected_bval_file", "corrected_bvec_file",
)  # fmt: skip


def init_dwi_wf(settings: DwiSettings = DwiSettings(), name: str = "dwi_wf") -> Workflow:  # noqa: B008 (frozen)
    """From one diffusion scan to its six maps, in native and template space, and their regional means.

    inputnode
        `dwi_file`, `bval_file`, `bvec_file`; optionally `metadata` (the sidecar). For susceptibility,
        `reverse_file`, `reverse_bval_file` and `reverse_metadata`, or `fieldmap_files`, `fieldmap_metadata`
        and `magnitude_file`. With `settings.preprocessed`, optionally `mask_file`.
    outputnode
        `fa_file`, `md_file`, `ad_file`, `rd_file`, `ldhs_file`, `ldhk_file`, `color_fa_file`,
        `template_files` (the six maps in that order), `mask_file`, `regions_file`, `stats_file`,
        `confounds_file`, `transform_file` and `summary`. With `settings.save_corrected`, also
        `corrected_file`, `corrected_bval_file` and `corrected_bvec_file`.
    """
    workflow, atlas = Workflow(name), settings.atlas
    inputnode = Node(IdentityInterface([*SERIES, "metadata", "mask_file", *FIELD_SOURCES]), "inputnode")
    outputnode = Node(IdentityInterface(list(OUTPUTS)), "outputnode")
    prepare = Node(PrepareSeries(resampled=settings.preprocessed), "prepare", mem_gb=1)
    correct, tensor, register = _engine_steps(settings)
    ldh = Node(LDH(neighborhood=settings.neighborhood), "ldh", mem_gb=1)
    warp = Node(WarpToTemplate(template_file=atlas.template_file), "warp")
    regions = Node(
        RegionMeans(
            labels_file=atlas.labels_file, names_file=atlas.names_file, template_file=atlas.template_file
        ),
        "regions",
    )
    summary = Node(ScanSummary(), "summary")

    link(workflow, inputnode, prepare, *SERIES, "metadata")
    link(workflow, prepare, correct, *SERIES, "metadata")
    if settings.preprocessed:
        link(workflow, inputnode, correct, "mask_file")
    elif settings.correct_distortion:
        link(workflow, inputnode, correct, *FIELD_SOURCES)

    fitted_series = correct
    if settings.denoise or settings.unring:
        fitted_series = Node(Denoise(denoise=settings.denoise, unring=settings.unring), "denoise", mem_gb=2)
        link(workflow, correct, fitted_series, "dwi_file", "mask_file")
        link(workflow, prepare, fitted_series, "metadata")
    link(workflow, fitted_series, tensor, "dwi_file")
    link(workflow, correct, tensor, "bvec_file", "mask_file", "valid_file")
    link(workflow, correct, ldh, "dwi_file", "mask_file", "valid_file")
    for step in (tensor, ldh, summary):
        link(workflow, prepare, step, "bval_file")
    link(workflow, tensor, register, "fa_file", "mask_file")
    for step in (warp, regions, outputnode):
        link(workflow, tensor, step, *TENSOR_MAPS, "mask_file")
        link(workflow, ldh, step, *LDH_MAPS)
        link(workflow, register, step, "transform_file")

    link(workflow, prepare, summary, ("details", "preparation"))
    link(workflow, correct, summary, "dwi_file", "bvec_file", "confounds_file", ("details", "correction"))
    link(workflow, tensor, summary, "fa_file")
    link(workflow, regions, summary, ("details", "regions"))
    link(workflow, correct, outputnode, "confounds_file")
    link(workflow, tensor, outputnode, "color_fa_file")
    link(workflow, warp, outputnode, "template_files")
    link(workflow, regions, outputnode, "regions_file", "stats_file")
    link(workflow, summary, outputnode, "summary")
    if settings.save_corrected:
        compress = Node(CompressSeries(), "compress")
        link(workflow, correct, compress, "dwi_file")
        link(workflow, compress, outputnode, ("dwi_file", "corrected_file"))
        link(workflow, prepare, outputnode, ("bval_file", "corrected_bval_file"))
        link(workflow, correct, outputnode, ("bvec_file", "corrected_bvec_file"))
    # Nipype deletes the outputs that no later node takes, which run alone would be all of ours.
    workflow.config["execution"] = {
        **workflow.config.get("execution", {}),
        "remove_unnecessary_outputs": False,
    }
    return workflow


def _engine_steps(settings: DwiSettings) -> tuple[Step, Step, Step]:
    """Correction, tensor fit and registration: the steps in which the engines differ."""
    if settings.engine == "fsl":
        from adwf.workflows import fsl

        correct = _init_correction_wf(True) if settings.preprocessed else fsl.init_fsl_correction_wf(settings)
        return correct, fsl.init_fsl_tensor_wf(settings), fsl.init_fsl_registration_wf(settings)
    return (
        _init_correction_wf(settings.preprocessed),
        Node(TensorFit(fit_method=settings.fit_method), "tensor", mem_gb=1),
        Node(RegisterToTemplate(template_file=settings.atlas.template_file), "register", mem_gb=1),
    )


def _init_correction_wf(preprocessed: bool) -> Workflow:
    workflow = Workflow("correction_wf")
    inputnode = Node(IdentityInterface([*SERIES, "metadata", "mask_file", *FIELD_SOURCES]), "inputnode")
    outputnode = Node(IdentityInterface(list(CORRECTED)), "outputnode")
    mask = Node(BrainMask(), "mask")
    link(workflow, inputnode, mask, "dwi_file", "bval_file", "mask_file")
    if preprocessed:
        accept = Node(AcceptCorrected(), "accept")
        link(workflow, inputnode, accept, "dwi_file", "bval_file")
        link(workflow, inputnode, outputnode, "dwi_file", "bvec_file")
        link(workflow, mask, outputnode, "mask_file")
        link(workflow, accept, outputnode, "valid_file", "confounds_file", "details")
    else:
        correct = Node(CorrectSeries(), "correct", mem_gb=2)
        link(workflow, inputnode, correct, *SERIES, "metadata", *FIELD_SOURCES)
        link(workflow, mask, correct, "mask_file")
        link(workflow, correct, outputnode, *CORRECTED)
    return workflow
