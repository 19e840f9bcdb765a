"""The methods of the participant level in sentences, from the settings that the outputs record."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from adwf.anatomy.regions import DESIKAN, DKT
from adwf.derivatives.records import ScanRecord
from adwf.diffusion.settings import Atlas
from adwf.phrases import counted, joined, span
from adwf.references import cited_in
from adwf.report.page import Block, Items, Paragraph

SIMULATED = "The data were simulated."

_DIPY = "DIPY (Garyfallidis et al. 2014)"
_LINEAR_FITS = {"WLS": "weighted least squares", "OLS": "ordinary least squares"}
# These two are DIPY's under every engine.
_DIPY_FITS = {"NLLS": "non-linear least squares", "RESTORE": "RESTORE (Chang et al. 2005)"}


class _EngineText(NamedTuple):
    """Whose code runs each step. `motion` has a place for the programs that the scans record."""

    calling: str
    mask: str
    motion: str
    reverse: str
    linear_fit: str
    registration: str


_OWN_MASK = "adwf's own thresholding of the mean diffusion-weighted image"
_ENGINES = {
    "adwf": _EngineText(
        calling="",
        mask=_OWN_MASK,
        motion="Head motion and eddy currents were corrected by adwf's own method, which registers each "
        "volume to a prediction of its contrast and resamples it once, by Fourier interpolation. The "
        "b-vectors were rotated to match, and slices with signal dropout were left out of the maps.",
        reverse=" with adwf's own implementation of the model of Andersson et al. 2003",
        linear_fit="adwf's own code",
        registration="adwf's own implementation of a greedy diffeomorphic method (after Yushkevich et al. "
        "2016)",
    ),
    "dipy": _EngineText(
        calling=f" It called {_DIPY} for the steps that name it below.",
        mask="DIPY's median_otsu",
        motion="Head motion and eddy currents were corrected by DIPY's affine registration of each volume to "
        "the b = 0 image, and the b-vectors were rotated to match.",
        reverse="",
        linear_fit="DIPY",
        registration="DIPY's affine registration and symmetric normalisation",
    ),
    "fsl": _EngineText(
        calling=" It called FSL (Jenkinson et al. 2012) for the steps that name it below.",
        mask="FSL's bet",
        motion="Head motion and eddy currents were corrected with {}.",
        reverse=" with FSL's topup (Andersson et al. 2003)",
        linear_fit="FSL's dtifit",
        registration="FSL's flirt and fnirt",
    ),
}


def methods_blocks(paragraphs: Iterable[str]) -> list[Block]:
    """The paragraphs, then the papers that they cite."""
    paragraphs = [text for text in paragraphs if text]
    return [*map(Paragraph, paragraphs), Items(sorted(cited_in(" ".join(paragraphs))), "references")]


def diffusion_methods(scans: Sequence[ScanRecord]) -> str:
    """A paragraph on scans that share their settings."""
    settings, engine = scans[0].settings, _ENGINES[scans[0].settings["engine"]]
    sentences = [
        f"Diffusion scans were processed with adwf {joined(scan.versions['adwf'] for scan in scans)}, "
        f"which is built on Nipype (Gorgolewski et al. 2011).{engine.calling}",
        "Steps that name no other program ran in adwf's own code.",
        "The b = 0 volumes and one shell were used, and that shell had "
        f"{span(scan.protocol.directions for scan in scans)} directions at "
        f"b = {span(scan.protocol.shell for scan in scans)} s/mm².",
        *_correction(scans, engine),
    ]
    cleaning = {
        "denoise": "denoised by Marchenko-Pastur PCA (Veraart et al. 2016)",
        "unring": "freed of Gibbs ringing (Kellner et al. 2016)",
    }
    if steps := [text for setting, text in cleaning.items() if settings[setting]]:
        sentences.append(
            f"For every map except local diffusion homogeneity, the images were {joined(steps)} with {_DIPY} "
            "before any correction."
        )
    method = settings["fit_method"]
    fit = (
        f"{_DIPY_FITS[method]} in {_DIPY}"
        if method in _DIPY_FITS
        else f"{_LINEAR_FITS[method]} in {engine.linear_fit}"
    )
    shipped = settings["template"] == Atlas.template_file.name
    template = "the Human Connectome Project's FA template (HCP1065)" if shipped else "an FA template"
    regions = (
        "the 50 core white-matter regions of the JHU atlas (Mori et al. 2008)"
        if settings["atlas"] == Atlas.name
        else f"the regions of the {settings['atlas']} atlas"
    )
    sentences += [
        f"The diffusion tensor (Basser et al. 1994) was fitted by {fit}, giving fractional anisotropy (FA) "
        "and mean, axial and radial diffusivity (MD, AxD, RD).",
        "Local diffusion homogeneity (LDH) was computed with adwf's own implementation of the method of Gong "
        f"2013, in native space over neighbourhoods of {settings['neighborhood']} voxels, by Spearman's "
        "correlation (LDHs) and Kendall's concordance (LDHk).",
        f"FA was registered to {template} in {settings['space']} space, by an affine and then a non-linear "
        f"transform, with {engine.registration}.",
        f"The unsmoothed maps were averaged over {regions}. A region was given no value if the scan covered "
        "less than half of it.",
    ]
    if any("psmd" in scan.values for scan in scans):
        sentences += [
            "The maps were also projected onto the template's white-matter skeleton and averaged by region. "
            "This used adwf's own implementation of the projection in tract-based spatial statistics (Smith "
            "et al. 2006), and not the TBSS software. adwf computed the peak width of skeletonised mean "
            "diffusivity (PSMD; after Baykara et al. 2016) on that skeleton.",
            "adwf checked every scan for volumes that were faulty as a whole, and for a gradient table that "
            "did not fit its images.",
        ]
    if settings["free_water"]:
        sentences.append(
            "Where a scan had several shells, a tissue tensor and a free-water compartment were fitted to "
            "them by non-linear least squares, with adwf's own implementation of the model of Hoy et al. "
            "2014."
        )
    return " ".join(sentences)


def _correction(scans: Sequence[ScanRecord], engine: _EngineText) -> list[str]:
    if scans[0].settings["preprocessed"]:
        mask = _OWN_MASK if scans[0].settings["engine"] == "fsl" else engine.mask  # bet is then not run
        return [
            "The scans had been preprocessed elsewhere, and were not corrected again.",
            f"Where no brain mask came with a scan, the brain was extracted with {mask}.",
        ]
    programs = Counter(f"{scan.motion_correction} (FSL version {scan.versions.get('fsl')})" for scan in scans)
    ways = {
        "reverse": f"corrected from reversed phase encoding{engine.reverse}",
        "fieldmap": "corrected from a field map by adwf's own code, with scikit-image to unwrap any phase "
        "images",
        "none": "not corrected",
    }
    distortion = Counter(sorted(ways[scan.distortion_correction] for scan in scans))
    return [
        f"The brain was extracted with {engine.mask}.",
        engine.motion.format(tally(programs)),
        f"Susceptibility distortion was {tally(distortion)}.",
    ]


def tally(counts: Mapping[str, int], unit: str = "scan") -> str:
    """The one way in which something was done, or each way with its count."""
    if len(counts) == 1:
        return next(iter(counts))
    return joined(f"{way} ({counted(count, unit)})" for way, count in counts.items())


def anatomy_methods(
    versions: Mapping[str, int],
    atlases: Iterable[str],
    subfield_atlases: Mapping[str, int],
    *,
    families: Collection[str],
    adwf_versions: Iterable[str],
) -> str:
    """Each mapping counts visits. Tables from elsewhere may give no version."""
    cited = {DESIKAN: f"the {DESIKAN} atlas (Desikan et al. 2006)", DKT: f"the {DKT} atlas"}
    program = f"FreeSurfer {tally(versions, 'visit')}" if versions else "FreeSurfer"
    measures = []
    if names := [cited.get(name, f"the {name} atlas") for name in atlases]:
        measures.append(f"mean cortical thickness in the regions of {joined(names)}")
    if subfield_atlases:
        measures.append(
            "the volumes of the hippocampal subfields (Iglesias et al. 2015; atlas of "
            f"{tally(subfield_atlases, 'visit')}), each with its head and body summed"
        )
    if "volume" in families:
        measures.append("the volumes of the structures in its whole-brain segmentation")
    sentences = [f"The outputs of {program} (Fischl 2012) gave {', and '.join(measures)}."] * bool(measures)
    if "hippodeep" in families:
        sentences.append(
            "Hippocampal volumes and head size were measured on the raw T1-weighted images with hippodeep "
            "(Thyreau et al. 2018). Empty or implausible segmentations were left out, and the others of a "
            "visit were averaged."
        )
    if sentences and (releases := list(adwf_versions)):
        sentences.append(f"These values were collected with adwf {joined(releases)}.")
    return " ".join(sentences)
