"""The diffusion branch for one scan: wiring only."""

import pkgutil

from nipype import IdentityInterface, Node, Workflow

from adwf.diffusion.settings import DwiSettings
from adwf.interfaces.correction import CompressSeries, Denoise, PrepareSeries
from adwf.interfaces.maps import LDH
from adwf.interfaces.quality import ScanSummary
from adwf.interfaces.template import RegionMeans, WarpToTemplate
from adwf.measures import map_ports
from adwf.workflows.stages import FIELD_SOURCES, RAW, SERIES
from adwf.workflows.wiring import link

# By name, so that Nipype's FSL interfaces are imported only when they are chosen.
_ENGINES = {"adwf": "stages:own_stages", "dipy": "stages:dipy_stages", "fsl": "fsl:fsl_stages"}
_OUTPUTS = (
    *map_ports(), "color_fa_file", "template_files", "mask_file", "regions_file", "stats_file",
    "confounds_file", "summary", "transform_file",
    "corrected_file", "corrected_bval_file", "corrected_bvec_file",
)  # fmt: skip


def init_dwi_wf(settings: DwiSettings = DwiSettings(), name: str = "dwi_wf") -> Workflow:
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
    inputnode = Node(IdentityInterface(list(RAW)), "inputnode")
    outputnode = Node(IdentityInterface(list(_OUTPUTS)), "outputnode")
    prepare = Node(PrepareSeries(resampled=settings.preprocessed), "prepare", mem_gb=1)
    correct, tensor, register = pkgutil.resolve_name(f"adwf.workflows.{_ENGINES[settings.engine]}")(settings)
    ldh = Node(LDH(neighborhood=settings.neighborhood), "ldh", mem_gb=1)
    warp = Node(WarpToTemplate(template_file=atlas.template_file), "warp")
    atlas_files = {key: path for key, path in vars(atlas).items() if key.endswith("_file")}
    regions = Node(RegionMeans(**atlas_files), "regions")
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
        link(workflow, tensor, step, *map_ports("tensor"), "mask_file")
        link(workflow, ldh, step, *map_ports("ldh"))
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
    workflow.config["execution"]["remove_unnecessary_outputs"] = False
    return workflow
