"""Finding what would refuse a diffusion scan, from headers and gradient tables alone."""

from __future__ import annotations

import math
from dataclasses import dataclass

from adwf.dataset.index import Scan, Visit
from adwf.dataset.names import require_content
from adwf.diffusion.encoding import phase_encoding
from adwf.errors import InputError

ONLY_A_REVERSE = (
    "It has too few directions for maps of its own, and serves to correct another scan's distortion."
)

_DIRECTIONS_FOR_A_TENSOR = 6


@dataclass(frozen=True)
class ScanCheck:
    """`distortion` says how a usable scan's distortion would be corrected, or why not."""

    problem: InputError | None = None
    notes: tuple[str, ...] = ()
    distortion: str = ""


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


def check_scan(scan: Scan) -> ScanCheck:
    from adwf.diffusion.series import check_series  # not at the top: planning needs no numerical library

    if scan.problem:
        return ScanCheck(scan.problem)
    assert scan.image.bval_file and scan.bvec_file
    try:
        for path in (scan.path, scan.image.bval_file, scan.bvec_file):
            require_content(path)
        gradients = check_series(scan.path, scan.image.bval_file, scan.bvec_file)
        return ScanCheck(None, tuple(gradients.notes), _distortion(scan))
    except InputError as problem:
        return ScanCheck(problem)


def _distortion(scan: Scan) -> str:
    if scan.preprocessed:
        return "corrected already"
    if not phase_encoding(scan.image.metadata):
        return "not corrected, for want of PhaseEncodingDirection or a readout time"
    if scan.reverse and phase_encoding(scan.reverse.metadata):
        return "corrected by a reverse phase-encoded scan"
    if scan.field_map:
        return "corrected by a field map"
    return "not corrected, for want of a reverse phase-encoded scan or a field map"
