"""Finding what would refuse a diffusion scan, from headers and gradient tables alone."""

import math
from typing import TYPE_CHECKING

from adwf.dataset.index import Scan, Visit
from adwf.diffusion.encoding import phase_encoding
from adwf.errors import InputError
from adwf.files import require_content

if TYPE_CHECKING:
    from adwf.diffusion.gradients import Gradients

ONLY_A_REVERSE = (
    "This scan has too few diffusion directions to make maps from. It is used only to correct the "
    "distortion of another scan."
)

_DIRECTIONS_FOR_A_TENSOR = 6
_ANY_SHAPE = (100, 100, 100)  # it scales the readout time, but does not decide whether there is one


def is_only_a_reverse(scan: Scan, visit: Visit) -> bool:
    """Whether it is the few volumes that are acquired backwards for another scan's distortion correction."""
    if (
        scan.later_parts
        or not scan.image.bval_file
        or all(other.reverse != scan.image for other in visit.scans)
    ):
        return False
    import nibabel as nib

    from adwf.diffusion.gradients import read_bvals

    try:
        volumes = math.prod(nib.nifti1.load(scan.path).shape[3:])
        return bool((read_bvals(scan.image.bval_file, volumes) > 0).sum() < _DIRECTIONS_FOR_A_TENSOR)
    except Exception:  # processing it will say what is wrong
        return False


def check_scan(scan: Scan, free_water: bool = False) -> Gradients:
    """Raise InputError for a scan that would be refused, or return the volumes that would be used."""
    from adwf.diffusion.series import Part, check_series  # not at the top: planning needs no NumPy

    if scan.problem:
        raise scan.problem
    for path in (path for part in (scan, *scan.later_parts) for path in part.files):
        require_content(path)
    return check_series(*scan.files, [Part(*part.files) for part in scan.later_parts], free_water)


def has_one_shell(scan: Scan) -> bool:
    try:
        return len(check_scan(scan, free_water=True).shells) == 1
    except InputError:  # processing it will say what is wrong
        return False


def distortion_of(scan: Scan) -> str:
    """How it would be corrected, or why not, as the end of a sentence about its distortion."""
    if scan.preprocessed:
        return "was already corrected by another pipeline"
    if not phase_encoding(scan.image.metadata, _ANY_SHAPE):
        return (
            "will not be corrected, because the JSON sidecar lacks PhaseEncodingDirection or a readout time"
        )
    if scan.reverse and phase_encoding(scan.reverse.metadata, _ANY_SHAPE):
        return "will be corrected with a reverse phase-encoded scan"
    if scan.field_map:
        return "will be corrected with a field map"
    return "will not be corrected, because there is no reverse phase-encoded scan and no field map"
