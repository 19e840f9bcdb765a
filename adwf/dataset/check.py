"""Finding what would refuse a diffusion scan, from headers and gradient tables alone."""

import math

from adwf.dataset.index import Scan, Visit
from adwf.diffusion.encoding import phase_encoding
from adwf.files import require_content

ONLY_A_REVERSE = (
    "It has too few directions for maps of its own, and serves to correct another scan's distortion."
)

_DIRECTIONS_FOR_A_TENSOR = 6


def is_only_a_reverse(scan: Scan, visit: Visit) -> bool:
    """Whether it is the few volumes that are acquired backwards for another scan's distortion correction."""
    if not scan.image.bval_file or not any(other.reverse == scan.image for other in visit.scans):
        return False
    import nibabel as nib

    from adwf.diffusion.gradients import read_bvals

    try:
        volumes = math.prod(nib.nifti1.load(scan.path).shape[3:])
        return bool((read_bvals(scan.image.bval_file, volumes) > 0).sum() < _DIRECTIONS_FOR_A_TENSOR)
    except Exception:  # processing it will say what is wrong
        return False


def check_scan(scan: Scan) -> tuple[str, ...]:
    """Raise InputError for a scan that would be refused, or return its notes."""
    from adwf.diffusion.series import check_series  # not at the top: planning needs no numerical library

    if scan.problem:
        raise scan.problem
    assert scan.image.bval_file and scan.bvec_file
    for path in (scan.path, scan.image.bval_file, scan.bvec_file):
        require_content(path)
    return check_series(scan.path, scan.image.bval_file, scan.bvec_file).notes


def distortion_of(scan: Scan) -> str:
    """How it would be corrected, or why not."""
    if scan.preprocessed:
        return "corrected already"
    if not phase_encoding(scan.image.metadata):
        return "not corrected, for want of PhaseEncodingDirection or a readout time"
    if scan.reverse and phase_encoding(scan.reverse.metadata):
        return "corrected by a reverse phase-encoded scan"
    if scan.field_map:
        return "corrected by a field map"
    return "not corrected, for want of a reverse phase-encoded scan or a field map"
