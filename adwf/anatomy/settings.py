"""What a user can choose about the anatomy branch. Imports nothing heavy: the command line reads it."""

from dataclasses import dataclass
from pathlib import Path

# Raise it whenever a change alters a visit's tables: they are then read again. recon-all is not repeated.
ALGORITHM_VERSION = 1


@dataclass(frozen=True)
class AnatSettings:
    """FreeSurfer writes in `subjects_dir` and nowhere else. `existing_dir` holds subjects to read.

    With `hippodeep_dir`, that copy of hippodeep measures the visits that have no finished subject.
    """

    subjects_dir: Path = Path("freesurfer")
    existing_dir: Path | None = None
    license_file: Path | None = None
    threads: int = 1
    hippodeep_dir: Path | None = None


def own_subjects_dir(out_dir: Path) -> Path:
    return out_dir / "sourcedata" / "freesurfer"
