"""The methods of the participant level in sentences, from the settings that the outputs record."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from adwf.anatomy.regions import DESIKAN, DKT
from adwf.diffusion.settings import Atlas
from adwf.report.page import Block, Items, Paragraph
from adwf.report.rows import counted, joined

SIMULATED = "The data were simulated."

_REFERENCES = {
    "Basser et al. 1994": "Basser PJ, Mattiello J, LeBihan D (1994). MR diffusion tensor spectroscopy and "
    "imaging. Biophysical Journal 66, 259-267.",
    "Chang et al. 2005": "Chang LC, Jones DK, Pierpaoli C (2005). RESTORE: robust estimation of tensors by "
    "outlier rejection. Magnetic Resonance in Medicine 53, 1088-1095.",
    "Desikan et al. 2006": "Desikan RS, et al. (2006). An automated labeling system for subdividing the "
    "human cerebral cortex on MRI scans into gyral based regions of interest. NeuroImage 31, 968-980.",
    "Fischl 2012": "Fischl B (2012). FreeSurfer. NeuroImage 62, 774-781.",
    "Garyfallidis et al. 2014": "Garyfallidis E, et al. (2014). Dipy, a library for the analysis of "
    "diffusion MRI data. Frontiers in Neuroinformatics 8, 8.",
    "Gong 2013": "Gong G (2013). Local diffusion homogeneity (LDH): an inter-voxel diffusion MRI metric for "
    "assessing inter-subject white matter variability. PLoS ONE 8, e66366.",
    "Gorgolewski et al. 2011": "Gorgolewski K, et al. (2011). Nipype: a flexible, lightweight and extensible "
    "neuroimaging data processing framework in Python. Frontiers in Neuroinformatics 5, 13.",
    "Iglesias et al. 2015": "Iglesias JE, et al. (2015). A computational atlas of the hippocampal formation "
    "using ex vivo, ultra-high resolution MRI: application to adaptive segmentation of in vivo MRI. "
    "NeuroImage 115, 117-137.",
    "Jenkinson et al. 2012": "Jenkinson M, et al. (2012). FSL. NeuroImage 62, 782-790.",
    "Kellner et al. 2016": "Kellner E, Dhital B, Kiselev VG, Reisert M (2016). Gibbs-ringing artifact "
    "removal based on local subvoxel-shifts. Magnetic Resonance in Medicine 76, 1574-1581.",
    "Mori et al. 2008": "Mori S, et al. (2008). Stereotaxic white matter atlas based on diffusion tensor "
    "imaging in an ICBM template. NeuroImage 40, 570-582.",
    "Veraart et al. 2016": "Veraart J, et al. (2016). Denoising of diffusion MRI using random matrix theory. "
    "NeuroImage 142, 394-406.",
    "Yushkevich et al. 2016": "Yushkevich PA, et al. (2016). Fast automatic segmentation of hippocampal "
    "subfields and medial temporal lobe subregions in 3 Tesla and 7 Tesla T2-weighted MRI. "
    "Alzheimer's & Dementia 12, P126-P127.",
}
_DIPY = "DIPY (Garyfallidis et al. 2014)"
_FITS = {
    "WLS": "weighted least squares",
    "OLS": "ordinary least squares",
    "NLLS": f"non-linear least squares in {_DIPY}",
    "RESTORE": f"RESTORE (Chang et al. 2005) in {_DIPY}",
}
_FSL_CORRECTION = re.compile(r"eddy currents were corrected with (\w+ \(.*?\))")


def methods_blocks(paragraphs: Iterable[str], references: Iterable[str] = ()) -> list[Block]:
    """The paragraphs, then `references` together with those that the paragraphs cite."""
    paragraphs = [text for text in paragraphs if text]
    cited = [full for mention, full in _REFERENCES.items() if any(mention in text for text in paragraphs)]
    return [*map(Paragraph, paragraphs), Items(sorted({*cited, *references}), "references")]


def diffusion_methods(sidecars: Sequence[Mapping[str, Any]]) -> str:
    """A paragraph on scans that share their settings."""
    settings = sidecars[0]["Settings"]
    fsl = settings["engine"] == "fsl"
    versions = joined(sidecar["Versions"]["adwf"] for sidecar in sidecars)
    sentences = [
        f"Diffusion scans were processed with adwf {versions}, which is built on Nipype (Gorgolewski et al. "
        f"2011){', calling FSL (Jenkinson et al. 2012)' if fsl else ''}, from the b = 0 volumes and one "
        "shell.",
        _protocols(sidecars),
        *_correction(sidecars),
    ]
    cleaning = {
        "denoise": "denoised by Marchenko-Pastur PCA (Veraart et al. 2016)",
        "unring": "freed of Gibbs ringing (Kellner et al. 2016)",
    }
    if steps := [text for setting, text in cleaning.items() if settings[setting]]:
        sentences.append(f"For the tensor fit alone, the series was {joined(steps)} with {_DIPY}.")
    registration = "flirt and fnirt" if fsl else "Greedy (Yushkevich et al. 2016)"
    shipped = settings.get("template") == Atlas.template_file.name
    template = "the Human Connectome Project's FA template (HCP1065)" if shipped else "an FA template"
    regions = (
        "the 50 core white-matter regions of the JHU atlas (Mori et al. 2008)"
        if settings["atlas"] == Atlas.name
        else f"the regions of the {settings['atlas']} atlas"
    )
    sentences += [
        f"The diffusion tensor (Basser et al. 1994) was fitted by {_FITS[settings['fit_method']]}"
        f"{' in dtifit' if fsl else ''}, giving fractional anisotropy (FA) and mean, axial and radial "
        "diffusivity (MD, AxD, RD).",
        "Local diffusion homogeneity (Gong 2013) was computed in native space over neighbourhoods of "
        f"{settings['neighborhood']} voxels, by Spearman's correlation (LDHs) and Kendall's concordance "
        "(LDHk).",
        f"FA was registered to {template} in {settings['space']} space, by an affine and then a non-linear "
        f"transform, with {registration}.",
        f"The unsmoothed maps were averaged over {regions}; a region that was less than half covered has no "
        "value.",
    ]
    return " ".join(sentences)


def _protocols(sidecars: Sequence[Mapping[str, Any]]) -> str:
    def span(key: str) -> str:
        values = [sidecar["Protocol"][key] for sidecar in sidecars]
        return " to ".join(f"{value:g}" for value in sorted({min(values), max(values)}))

    return f"That shell had {span('Directions')} directions at b = {span('Shell')} s/mm²."


def _correction(sidecars: Sequence[Mapping[str, Any]]) -> list[str]:
    settings = sidecars[0]["Settings"]
    if settings["preprocessed"]:
        return ["The scans had been preprocessed elsewhere, and were not corrected again."]
    if settings["engine"] == "fsl":
        programs = Counter(
            match[1]
            for sidecar in sidecars
            for note in sidecar["Notes"]
            if (match := _FSL_CORRECTION.search(note))
        )
        motion = (
            f"Brains were extracted with bet, and motion and eddy currents corrected with {tally(programs)}."
        )
    else:
        motion = (
            "Head motion and eddy currents were corrected by registering each volume to a prediction of its "
            "contrast, with one Fourier resampling; b-vectors were rotated, and slices with signal dropout "
            "were left out of the maps."
        )
    topup = " with topup" if settings["engine"] == "fsl" else ""
    ways = {
        "reverse": f"corrected from reversed phase encoding{topup}",
        "fieldmap": "corrected from a field map",
        "none": "not corrected",
    }
    distortion = Counter(sorted(ways[sidecar["DistortionCorrection"]] for sidecar in sidecars))
    return [motion, f"Susceptibility distortion was {tally(distortion)}."]


def tally(counts: Mapping[str, int], unit: str = "scan") -> str:
    """The one way in which something was done, or each way with its count."""
    if len(counts) == 1:
        return next(iter(counts))
    return joined(f"{way} ({counted(count, unit)})" for way, count in counts.items())


def anatomy_methods(
    versions: Mapping[str, int], atlases: Iterable[str], subfield_atlases: Mapping[str, int]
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
    return f"The outputs of {program} (Fischl 2012) gave {', and '.join(measures)}." if measures else ""
