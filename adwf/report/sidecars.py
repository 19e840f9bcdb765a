"""Finding a participant's finished outputs, and the records of those that were not made."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from adwf.dataset.derivatives import Derivatives

Files = TypeVar("Files", bound=Derivatives)


def files_ending(participant_dir: Path, modality: str, ending: str) -> list[Path]:
    """In every session, and outside any."""
    patterns = (f"{session}{modality}/sub-*_{ending}" for session in ("", "ses-*/"))
    return [path for pattern in patterns for path in sorted(participant_dir.glob(pattern))]


def finished(participant_dir: Path, kind: type[Files]) -> Iterator[tuple[Files, dict[str, Any]]]:
    ending = f"{kind.sidecar_suffix}.json"
    for path in files_ending(participant_dir, kind.modality, ending):
        files = kind(path.parent, path.name.removesuffix(f"_{ending}"))
        if sidecar := files.read_sidecar():
            yield files, sidecar


def is_simulated(sidecar: Mapping[str, Any]) -> bool:
    return bool(sidecar.get("Simulated")) or sidecar.get("Manufacturer") == "Simulated"
