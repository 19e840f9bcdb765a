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
_FITS = {
    "WLS": "weighted least squares",
    "OLS": "ordinary least squares",
    "NLLS": f"non-linear least squares in {_DIPY}",
    "RESTORE": f"RESTORE (Chang et al. 2005) in {_DIPY}",
}


class _EngineText(NamedTuple):
    """`motion` has a place for the programs that the scans record."""

    calling: str
    motion: str
    reverse: str
    linear_fit: str
    registration: str


_ENGINES = {
    "adwf": _EngineText(
        calling="",
        motion="Head motion and eddy currents were corrected by registering each volume to a prediction of "
        "its contrast, with one Fourier resampling; b-vectors were rotated, and slices with signal dropout "
        "were left out of the maps.",
        reverse="",
        linear_fit="",
        registration="a greedy diffeomorphic method after Yushkevich et al. 2016",
    ),
    "dipy": _EngineText(
        calling=f", calling {_DIPY}",
        motion="Brains were extracted with median_otsu, and motion and eddy currents corrected by DIPY's "
        "affine registration of each volume to the b = 0 image; b-vectors were rotated.",
        reverse="",
        linear_fit=" in DIPY",
        registration="DIPY's symmetric normalisation",
    ),
    "fsl": _EngineText(
        calling=", calling FSL (Jenkinson et al. 2012)",
        motion="Brains were extracted with bet, and motion and eddy currents corrected with {}.",
        reverse=" with topup",
        linear_fit=" in dtifit",
        registration="flirt and fnirt",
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
        f"which is built on Nipype (Gorgolewski et al. 2011){engine.calling}, from the b = 0 volumes and "
        "one shell.",
        f"That shell had {span(scan.protocol.directions for scan in scans)} directions at "
        f"b = {span(scan.protocol.shell for scan in scans)} s/mm².",
        *_correction(scans, engine),
    ]
    cleaning = {
        "denoise": "denoised by Marchenko-Pastur PCA (Veraart et al. 2016)",
        "unring": "freed of Gibbs ringing (Kellner et al. 2016)",
    }
    if steps := [text for setting, text in cleaning.items() if settings[setting]]:
        sentences.append(f"For every map but LDH, the series was first {joined(steps)} with {_DIPY}.")
    fit = _FITS[settings["fit_method"]] + engine.linear_fit * (settings["fit_method"] in ("WLS", "OLS"))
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
        "Local diffusion homogeneity (Gong 2013) was computed in native space over neighbourhoods of "
        f"{settings['neighborhood']} voxels, by Spearman's correlation (LDHs) and Kendall's concordance "
        "(LDHk).",
        f"FA was registered to {template} in {settings['space']} space, by an affine and then a non-linear "
        f"transform, with {engine.registration}.",
        f"The unsmoothed maps were averaged over {regions}; a region that was less than half covered has no "
        "value.",
    ]
    if any("psmd" in scan.values for scan in scans):
        sentences += [
            "They were also projected onto the template's skeleton as in tract-based spatial statistics "
            "(Smith et al. 2006) and averaged by region, and the peak width of the skeleton's MD (PSMD; "
            "Baykara et al. 2016) was taken.",
            "Volumes that were faulty as a whole were left out, and so were scans whose gradient table did "
            "not fit their images.",
        ]
    if settings["free_water"]:
        sentences.append(
            "Where a scan had several shells, a tensor and free water (Hoy et al. 2014) were fitted to "
            "them by non-linear least squares."
        )
    return " ".join(sentences)


def _correction(scans: Sequence[ScanRecord], engine: _EngineText) -> list[str]:
    if scans[0].settings["preprocessed"]:
        return ["The scans had been preprocessed elsewhere, and were not corrected again."]
    programs = Counter(f"{scan.motion_correction} (FSL version {scan.versions.get('fsl')})" for scan in scans)
    ways = {
        "reverse": f"corrected from reversed phase encoding{engine.reverse}",
        "fieldmap": "corrected from a field map",
        "none": "not corrected",
    }
    distortion = Counter(sorted(ways[scan.distortion_correction] for scan in scans))
    return [engine.motion.format(tally(programs)), f"Susceptibility distortion was {tally(distortion)}."]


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
    return " ".join(sentences)
