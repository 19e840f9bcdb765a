"""BIDS file names, and the files that apply to an image by the inheritance principle."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adwf.errors import InputError
from adwf.files import read_json, require_content

IMAGE_EXTENSIONS = (".nii", ".nii.gz")
LABEL = r"[^_.]+"

_NAME = re.compile(rf"((?:[a-z]+-{LABEL}_)*)([A-Za-z0-9]+)(\..+)")


@dataclass(frozen=True)
class BidsFile:
    path: Path
    entities: dict[str, str]
    suffix: str
    extension: str

    @property
    def is_image(self) -> bool:
        return self.extension in IMAGE_EXTENSIONS

    def stem(self, without: Sequence[str] = ()) -> str:
        """The entities as a name begins with them: `sub-01_ses-02_dir-AP`."""
        return "_".join(f"{key}-{value}" for key, value in self.entities.items() if key not in without)

    def applies_to(self, image: BidsFile) -> bool:
        return self.entities.items() <= image.entities.items()


@dataclass(frozen=True)
class Folder:
    """One listing of a folder, without its hidden entries."""

    path: Path
    files: tuple[BidsFile, ...]
    other_names: tuple[str, ...]


def parse_name(path: Path) -> BidsFile | None:
    if not (match := _NAME.fullmatch(path.name)):
        return None
    entities = dict(pair.split("-", 1) for pair in match[1].split("_") if pair)
    return BidsFile(path, entities, match[2], match[3])


def list_folder(path: Path) -> Folder:
    try:
        names = sorted(name for name in os.listdir(path) if not name.startswith("."))  # noqa: PTH208
    except OSError as error:
        raise InputError(
            path, f"this folder cannot be opened ({error.strerror})", "Check the path and its permissions"
        ) from None
    parsed = {name: parse_name(path / name) for name in names if "." in name}
    files = tuple(file for file in parsed.values() if file)
    return Folder(path, files, tuple(name for name in names if not parsed.get(name)))


def _inherited(image: BidsFile, extension: str, folder: Folder) -> list[BidsFile]:
    """The folder's files that apply to the image, the most specific last."""
    alike = (file for file in folder.files if (file.suffix, file.extension) == (image.suffix, extension))
    return sorted((file for file in alike if file.applies_to(image)), key=lambda file: len(file.entities))


def nearest_file(image: BidsFile, extension: str, folders: Sequence[Folder]) -> Path | None:
    """The image's `.bval` or `.bvec`. `folders` runs from the dataset's root down to the image's own."""
    for folder in reversed(folders):
        found = _inherited(image, extension, folder)
        if len(found) > 1 and not found[-2].applies_to(found[-1]):
            raise InputError(
                image.path,
                f"both {found[-2].path.name} and {found[-1].path.name} could belong to this image",
                f"Give the scan its own {extension} file",
            )
        if found:
            return found[-1].path
    return None


def merged_metadata(image: BidsFile, folders: Sequence[Folder]) -> dict[str, Any]:
    """Every JSON sidecar that applies to the image, with nearer ones overriding."""
    metadata: dict[str, Any] = {}
    for folder in folders:
        for sidecar in _inherited(image, ".json", folder):
            metadata |= _read_sidecar(sidecar.path)
    return metadata


def _read_sidecar(path: Path) -> dict[str, Any]:
    require_content(path)
    try:
        content = read_json(path)
    except ValueError as error:
        raise InputError(
            path, f"it is not valid JSON ({error})", "Correct the file in a text editor"
        ) from None
    if not isinstance(content, dict):
        raise InputError(
            path,
            "it is not a JSON object, as a BIDS sidecar must be",
            "Write its keys and values between braces, as {...}",
        )
    return content
