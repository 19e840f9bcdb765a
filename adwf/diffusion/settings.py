"""What a user can choose about the diffusion branch. Imports nothing heavy: the command line reads it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from adwf.options import Options, option

# Raise it whenever a change alters a scan's outputs: finished scans are then redone.
ALGORITHM_VERSION = 2

FitMethod = Literal["WLS", "OLS", "NLLS", "RESTORE"]
Neighborhood = Literal[7, 19, 27]
FIT_METHODS, NEIGHBORHOODS = get_args(FitMethod), get_args(Neighborhood)

ONE_SHELL = (
    "Free water was not fitted: with only one shell, it cannot be told from the tissue's own diffusion."
)

_DATA = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Atlas:
    """An FA template, a label image in its space, and the labels' table (`index` and `name`)."""

    name: str = "JHU"
    space: str = "MNI152NLin6Asym"
    template_file: Path = _DATA / "hcp1065_fa.nii.gz"
    labels_file: Path = _DATA / "jhu50.nii.gz"
    names_file: Path = _DATA / "jhu50.tsv"


@dataclass(frozen=True)
class DwiSettings(Options):
    """Choices for `init_dwi_wf`."""

    engine: Literal["adwf", "dipy", "fsl"] = option(
        "adwf", "Whose steps to run: adwf's own fast ones, DIPY's, or an installed FSL's", "--dwi-engine"
    )
    fit_method: FitMethod = option("WLS", "The tensor fit, as DIPY defines it", "--fit-method")
    neighborhood: Neighborhood = option(7, "Voxels in LDH, with the centre", "--ldh-neighborhood")
    correct_distortion: bool = option(
        True, "Leave reverse phase-encoded scans and field maps unused", "--no-distortion-correction"
    )
    denoise: bool = option(False, "MP-PCA denoising of the raw series. LDH never sees it", "--denoise")
    unring: bool = option(False, "Gibbs unringing of the raw series. LDH never sees it", "--unring")
    free_water: bool = option(
        False, "Also fit the free-water model to scans with two or more shells", "--free-water"
    )
    preprocessed: bool = option(
        False, "Take every scan as corrected already. Those named `desc-preproc` always are", "--preprocessed"
    )
    save_corrected: bool = option(
        False, "Also write the corrected series, its gradients and the transform", "--save-corrected"
    )
    atlas: Atlas = option(Atlas(), "The template and its regions")
