"""Finding FSL, and learning what its eddy can do."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from adwf.errors import InputError

PROGRAMS = ("bet", "topup", "applytopup", "eddy_correct", "dtifit", "flirt", "fnirt", "applywarp")
FNIRT_CONFIG = "FA_2_FMRIB58_1mm.cnf"
TOPUP_CONFIG = "b02b0.cnf"

# Plain `eddy` comes last: from FSL 6.0.6 on it is a launcher that may pick the GPU build.
_EDDY_NAMES = ("eddy_cpu", "eddy_openmp", "eddy")
_MODERN_EDDY_FLAGS = {"--repol", "--nvoxhp"}


@dataclass(frozen=True)
class EddyProgram:
    name: str
    flags: frozenset[str]


@dataclass(frozen=True)
class FslInstall:
    root: Path

    @property
    def version(self) -> str:
        """An install made of single conda packages has none."""
        stamp = self.root / "etc/fslversion"
        return stamp.read_text().strip().partition(":")[0] if stamp.is_file() else "unknown"

    @property
    def environ(self) -> dict[str, str]:
        """FSL's scripts find each other both through FSLDIR and on PATH."""
        path = os.pathsep.join([str(self.root / "bin"), *os.get_exec_path()])
        return {"FSLDIR": str(self.root), "PATH": path, "FSLOUTPUTTYPE": "NIFTI_GZ"}

    def has(self, program: str) -> bool:
        return os.access(self.root / "bin" / program, os.X_OK)

    def config(self, name: str) -> Path:
        return self.root / "etc/flirtsch" / name

    def eddy(self) -> EddyProgram | None:
        """The CPU build, with the flags that its help lists; None if it is too old to rotate b-vectors."""
        if not (name := next(filter(self.has, _EDDY_NAMES), None)):
            return None
        shown = subprocess.run(
            [self.root / "bin" / name, "--help"],
            env={**os.environ, **self.environ},
            capture_output=True,
            errors="replace",
        )
        flags = frozenset(re.findall(r"--\w+", shown.stdout + shown.stderr))
        if "--imain" not in flags:
            cause = f"this program does not start ({' '.join((shown.stdout + shown.stderr).split())[:300]})"
            raise InputError(
                self.root / "bin" / name, cause, "Repair or reinstall FSL, or use --dwi-engine adwf"
            )
        return EddyProgram(name, flags) if flags >= _MODERN_EDDY_FLAGS else None


def find_fsl() -> FslInstall:
    """The FSL that FSLDIR names. Raises InputError unless it has all that the engine runs."""
    remedy = "Install FSL 5.0.9 or later and set FSLDIR to its folder, or use --dwi-engine adwf"
    if not (folder := os.environ.get("FSLDIR")):
        raise InputError(
            "FSLDIR", "this environment variable is not set, so the FSL engine cannot find FSL", remedy
        )
    fsl = FslInstall(Path(folder).absolute())
    missing = [f"bin/{program}" for program in PROGRAMS if not fsl.has(program)]
    missing += [
        f"etc/flirtsch/{name}" for name in (FNIRT_CONFIG, TOPUP_CONFIG) if not fsl.config(name).is_file()
    ]
    if missing:
        raise InputError("FSLDIR", f"{folder} lacks {', '.join(missing)}", remedy)
    return fsl
