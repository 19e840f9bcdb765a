"""What a user can choose about the diffusion branch. Imports nothing heavy: the command line reads it."""

from dataclasses import dataclass
from pathlib import Path

from adwf.errors import InputError

# Raise it whenever a change alters a scan's outputs: finished scans are then redone.
ALGORITHM_VERSION = 1

TENSOR_METRICS = ("fa", "md", "ad", "rd")
LDH_METRICS = ("ldhs", "ldhk")
METRICS = TENSOR_METRICS + LDH_METRICS

ENGINES = ("dipy", "fsl")
FIT_METHODS = ("WLS", "OLS", "NLLS", "RESTORE")
NEIGHBORHOODS = (7, 19, 27)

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
class DwiSettings:
    """Choices for `init_dwi_wf`.

    `preprocessed` takes the series as corrected already (as QSIPrep's is). `denoise` and `unring` reach the
    tensor fit alone, never LDH. `save_corrected` adds the corrected series, its gradients and the transforms.
    """

    engine: str = "dipy"
    fit_method: str = "WLS"
    neighborhood: int = 7
    correct_distortion: bool = True
    denoise: bool = False
    unring: bool = False
    preprocessed: bool = False
    save_corrected: bool = False
    atlas: Atlas = Atlas()

    def __post_init__(self) -> None:
        choices = {"engine": ENGINES, "fit_method": FIT_METHODS, "neighborhood": NEIGHBORHOODS}
        for field, allowed in choices.items():
            if (value := getattr(self, field)) not in allowed:
                raise InputError(field, f"{value!r} is not known", f"Choose one of {allowed}")
