"""Recognising the scanner's own files, which have to be converted first."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from adwf.errors import InputError

DICOM_ENDINGS = (".dcm", ".ima", ".dicom")
CONVERT = (
    "Convert them to BIDS with dcm2niix, or with dcm2bids for a whole study. See docs/dicom.md for the steps"
)

_FILES_OPENED = 200
_PREAMBLE_BYTES = 128


def refuse_dicom(folder: Path) -> None:
    """For a folder in which no image was found."""
    if found := next(filter(_is_dicom, islice(_files(folder), _FILES_OPENED)), None):
        cause = f"it holds DICOM files, such as {found.relative_to(folder)}, and adwf reads only BIDS"
        raise InputError(folder, cause, CONVERT)


def _files(folder: Path) -> Iterator[Path]:
    """A dataset keeps its originals in sourcedata/ by right."""
    passed_over = ("sourcedata", "derivatives") if any(folder.glob("sub-*")) else ()
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in passed_over and not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names))


def _is_dicom(path: Path) -> bool:
    """Many have no ending, and old ones lack the preamble."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                is_marked = file.read(_PREAMBLE_BYTES + 4)[_PREAMBLE_BYTES:] == b"DICM"
            return is_marked or path.suffix.lower() in DICOM_ENDINGS
    return False
