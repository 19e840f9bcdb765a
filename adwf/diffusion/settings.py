"""What a user can choose about the diffusion branch. Imports nothing heavy: the command line reads it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from adwf.options import Options, option, with_parameters

# Raise it whenever a change alters a scan's outputs: finished scans are then redone.
ALGORITHM_VERSION = 2

FitMethod = Literal["WLS", "OLS", "NLLS", "RESTORE"]
Neighborhood = Literal[7, 19, 27]
FIT_METHODS, NEIGHBORHOODS = get_args(FitMethod), get_args(Neighborhood)

ONE_SHELL = (
    "Free water was not fitted, because the scan has only one shell (one b-value above zero). It takes two "
    "shells to tell free water from the tissue's own diffusion."
)

_DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Atlas:
    """The template that scans are registered to, and the regions that their maps are averaged over.

    The defaults ship with adwf: the mean fractional anisotropy (FA) of the Human Connectome Project, and
    the 50 core white-matter regions of the JHU atlas. The JHU atlas is for non-commercial use only.

    Parameters
    ----------
    name : str, default="JHU"
        The atlas's label in the names of output files. Use only letters and digits.
    space : str, default="MNI152NLin6Asym"
        The label of the template's space in the names of output files. Use only letters and digits.
    template_file : pathlib.Path
        A 3D NIfTI image of FA, which has no unit. Each scan's FA map is registered to it.
    labels_file : pathlib.Path
        A 3D NIfTI image in the template's space. Each voxel holds the number of its region, or 0 if it
        belongs to none.
    names_file : pathlib.Path
        A TSV file with a row for each region. Its column `index` has the region's number in
        `labels_file`, and its column `name` has the region's name.
    """

    name: str = "JHU"
    space: str = "MNI152NLin6Asym"
    template_file: Path = _DATA / "hcp1065_fa.nii.gz"
    labels_file: Path = _DATA / "jhu50.nii.gz"
    names_file: Path = _DATA / "jhu50.tsv"


@with_parameters
@dataclass(frozen=True)
class DwiSettings(Options):
    """How diffusion scans are processed. Pass it to `adwf.workflows.init_dwi_wf`.

    Parameters
    ----------
    {parameters}

    Raises
    ------
    adwf.errors.InputError
        If a value has the wrong type or is not one of the choices.

    Examples
    --------
    >>> DwiSettings(denoise=True, neighborhood=27).fit_method
    'WLS'
    """

    engine: Literal["adwf", "dipy", "fsl"] = option(
        "adwf",
        "The software that masks, corrects, fits and registers each scan. `adwf` runs adwf's own code and is "
        "the fastest, `dipy` runs DIPY, and `fsl` runs the FSL that you have installed",
        "--dwi-engine",
    )
    fit_method: FitMethod = option(
        "WLS",
        "How the diffusion tensor is fitted: by weighted (`WLS`), ordinary (`OLS`) or non-linear (`NLLS`) "
        "least squares, or by `RESTORE`, which rejects outliers. The last two always run in DIPY, and take "
        "minutes a scan",
        "--fit-method",
    )
    neighborhood: Neighborhood = option(
        7,
        "How many voxels are compared for local diffusion homogeneity (LDH), counting the one in the centre",
        "--ldh-neighborhood",
    )
    correct_distortion: bool = option(
        True,
        "By default, susceptibility distortion is corrected wherever a scan has a field map or a partner "
        "with reversed phase encoding. The flag turns this correction off",
        "--no-distortion-correction",
    )
    denoise: bool = option(
        False,
        "Remove noise from the raw images by Marchenko-Pastur principal component analysis (MP-PCA). LDH is "
        "still computed from the images as they were, because denoising would raise it",
        "--denoise",
    )
    unring: bool = option(
        False,
        "Remove Gibbs ringing, the ripples beside sharp edges, from the raw images. LDH is still computed "
        "from the images as they were",
        "--unring",
    )
    free_water: bool = option(
        False,
        "Also fit the free-water model, which separates tissue from fluid. It needs a scan with two or more "
        "shells (b-values above zero)",
        "--free-water",
    )
    preprocessed: bool = option(
        False,
        "Skip the correction of motion, eddy currents and distortion, because another program has done it. "
        "Scans with `desc-preproc` in their names always skip it",
        "--preprocessed",
    )
    save_corrected: bool = option(
        False,
        "Also save the corrected images, their b-values and b-vectors, and the transform to the template",
        "--save-corrected",
    )
    atlas: Atlas = option(
        Atlas(), "The template that scans are registered to, and the regions that maps are averaged over"
    )
