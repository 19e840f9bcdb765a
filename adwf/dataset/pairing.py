"""Choosing, within one visit, the images that measure a diffusion scan's susceptibility distortion."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from adwf.dataset.names import BidsFile

_FIELD_SUFFIXES = ("phasediff", "fieldmap", "phase1")
_OTHER_PURPOSE = re.compile("func|bold|fmri|rest|task|asl", re.IGNORECASE)


@dataclass(frozen=True)
class Image:
    """An image with all that it inherits."""

    file: BidsFile
    metadata: dict[str, Any]
    bval_file: Path | None = None

    def listed(self, key: str) -> set[str]:
        """A metadata value that BIDS allows as one string or a list of them."""
        value = self.metadata.get(key) or []
        return {str(item) for item in (value if isinstance(value, list) else [value])}


@dataclass(frozen=True)
class FieldMap:
    """`images` is a phase difference, two phase images or a field in Hz."""

    images: tuple[Image, ...]
    magnitude_file: Path


def find_reverse(scan: Image, images: Sequence[Image]) -> Image | None:
    """The diffusion scan or `epi` field map that was encoded the opposite way."""
    direction = str(scan.metadata.get("PhaseEncodingDirection", ""))
    opposite = direction.removesuffix("-") if direction.endswith("-") else f"{direction}-"
    reversed_images = [
        image
        for image in images
        if image.file.suffix in ("dwi", "epi") and image.metadata.get("PhaseEncodingDirection") == opposite
    ]
    return next(iter(_by_preference(scan, reversed_images)), None)


def find_field_map(scan: Image, images: Sequence[Image]) -> FieldMap | None:
    """The best field map that is complete."""
    for field in _by_preference(scan, [image for image in images if image.file.suffix in _FIELD_SUFFIXES]):
        parts = {image.file.suffix: image for image in images if image.file.entities == field.file.entities}
        magnitude = parts.get("magnitude1") or parts.get("magnitude") or parts.get("magnitude2")
        needed = ("phase1", "phase2") if field.file.suffix == "phase1" else (field.file.suffix,)
        if magnitude and all(suffix in parts for suffix in needed):
            return FieldMap(tuple(parts[suffix] for suffix in needed), magnitude.file.path)
    return None


def _by_preference(scan: Image, candidates: Sequence[Image]) -> list[Image]:
    """Those that may serve the scan, best first. `B0FieldSource` is binding where it is given."""
    if sources := scan.listed("B0FieldSource"):
        allowed = [image for image in candidates if sources & image.listed("B0FieldIdentifier")]
    else:
        allowed = [image for image in candidates if _is_linked(scan, image) or _is_unclaimed(image)]

    def distance(image: Image) -> tuple[bool, ...]:
        differs = (
            image.file.entities.get(key) != scan.file.entities.get(key) for key in ("acq", "rec", "run")
        )
        return (not _is_linked(scan, image), *differs, image.file.suffix != "dwi")

    return sorted(allowed, key=distance)


def _is_linked(scan: Image, image: Image) -> bool:
    # By name alone: IntendedFor comes as a relative path or a bids:: URI, and with either image extension.
    intended = {PurePosixPath(target).name.partition(".")[0] for target in image.listed("IntendedFor")}
    shared_field = scan.listed("B0FieldIdentifier") & image.listed("B0FieldIdentifier")
    return scan.file.path.name.partition(".")[0] in intended or bool(shared_field)


def _is_unclaimed(image: Image) -> bool:
    """Whether nothing says that the image was acquired for other scans."""
    claimed = image.listed("IntendedFor") or image.listed("B0FieldIdentifier")
    named_for_others = image.file.suffix != "dwi" and _OTHER_PURPOSE.search(
        image.file.entities.get("acq", "")
    )
    return not claimed and not named_for_others
