"""Finding what would refuse a diffusion scan, from headers and gradient tables alone."""

from __future__ import annotations

from dataclasses import dataclass

from adwf.dataset.index import Scan
from adwf.dataset.names import require_content
from adwf.diffusion.encoding import phase_encoding
from adwf.diffusion.series import check_series
from adwf.errors import InputError


@dataclass(frozen=True)
class ScanCheck:
    """`distortion` says how a usable scan's distortion would be corrected, or why not."""

    problem: InputError | None = None
    notes: tuple[str, ...] = ()
    distortion: str = ""


def check_scan(scan: Scan) -> ScanCheck:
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
