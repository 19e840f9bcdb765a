"""What a user can choose about the anatomy branch. Imports nothing heavy: the command line reads it."""

from dataclasses import dataclass
from pathlib import Path

# Raise it whenever a change alters a visit's tables: they are then read again. recon-all is not repeated.
ALGORITHM_VERSION = 1


@dataclass(frozen=True)
class AnatSettings:
    """Where FreeSurfer's subjects are, and how the anatomy branch runs.

    Parameters
    ----------
    subjects_dir : pathlib.Path, default=Path("freesurfer")
        The only folder in which FreeSurfer writes.
    existing_dir : pathlib.Path, optional
        A folder of subjects that FreeSurfer has already processed. It is only read.
    license_file : pathlib.Path, optional
        FreeSurfer's licence. By default, the file that ``FS_LICENSE`` names or, if that is not set, the one
        in ``FREESURFER_HOME``.
    threads : int, default=1
        The number of threads for each FreeSurfer program.
    hippodeep_dir : pathlib.Path, optional
        Your copy of hippodeep. If given, it measures the visits that have no finished FreeSurfer subject.
    """

    subjects_dir: Path = Path("freesurfer")
    existing_dir: Path | None = None
    license_file: Path | None = None
    threads: int = 1
    hippodeep_dir: Path | None = None


def own_subjects_dir(out_dir: Path) -> Path:
    return out_dir / "sourcedata" / "freesurfer"
