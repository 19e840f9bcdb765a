"""An installed FreeSurfer: whether it can run, and its command lines."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import stamped_version
from adwf.errors import InputError

CLASSIC_GB = 4.0
SYNTHSEG_GB = 32.0

_REPORTED_SHARE = 0.9  # a machine reports less memory than it was sold with
_RUNTIMES = {"MCRv80": "R2012b", "MCRv84": "R2014b", "MCRv97": "R2019b"}
# FreeSurfer's scripts quote no argument.
_SAFE_PATH = re.compile(r"[\w/.+:=@%,-]+")
# They search their whole command line for these, and then end without working.
_TAKEN_FOR_FLAG = re.compile(r"-(version|help)")


@dataclass(frozen=True)
class FreeSurfer:
    """`synthseg` says whether new subjects take the default stream of FreeSurfer 8."""

    home: Path
    version: str
    license_file: Path
    synthseg: bool
    available_gb: float

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split(".")))

    @property
    def mem_gb(self) -> float:
        return min(SYNTHSEG_GB if self.synthseg else CLASSIC_GB, self.available_gb)

    @property
    def has_classic_stream(self) -> bool:
        """It begins with talairach_avi, which FreeSurfer 8.2 no longer ships."""
        return self.release < (8,) or (self.home / "bin" / "talairach_avi").exists()

    def recon_problem(self) -> InputError | None:
        """Why recon-all cannot run in the chosen stream, if it cannot. The subfields need neither stream."""
        if not self.synthseg and not self.has_classic_stream:
            cause = (
                "FS_V8_XOPTS=0 asks for the classic stream (recon-all as it was before version 8), which "
                f"FreeSurfer {self.version} no longer has"
            )
            return InputError("FreeSurfer", cause, "Unset FS_V8_XOPTS, or use FreeSurfer 8.1 or earlier")
        if self.synthseg and not _suffices(self.available_gb, SYNTHSEG_GB):
            other = (
                "set FS_V8_XOPTS=0 to run recon-all as it was before version 8, which needs less"
                if self.has_classic_stream
                else "use FreeSurfer 8.1 or earlier"
            )
            return _lack_of_memory(SYNTHSEG_GB, self.available_gb, f", or {other}")
        return None

    @property
    def _has_python_subfields(self) -> bool:
        return self.release >= (7, 3) and (self.home / "bin" / "segment_subregions").exists()

    def subfield_problem(self) -> str | None:
        """Why subfields cannot be segmented, if they cannot."""
        if self._has_python_subfields:
            atlas = self.home / "average" / "HippoSF" / "atlas"
            return None if atlas.is_dir() else f"{atlas} is missing. Install FreeSurfer in full"
        if self.release >= (7,) and not (self.home / "bin" / "segmentHA_T1.sh").exists():
            return f"{self.home}/bin/segmentHA_T1.sh is missing. Install FreeSurfer in full"
        runtime = list(_RUNTIMES)[(self.release >= (7,)) + (self.release >= (7, 3))]
        if (self.home / runtime).is_dir():
            return None
        return f"the MATLAB runtime {self.home / runtime} is missing. Run fs_install_mcr {_RUNTIMES[runtime]}"

    def recon_command(self, subject: Path, inputs: Sequence[Path], threads: int, wide: bool) -> list[str]:
        """`inputs` are given on the first call only. `wide` is for a field of view over 256 mm."""
        command = [str(self.home / "bin" / "recon-all"), "-all", "-s", subject.name]
        command += [word for path in inputs for word in ("-i", str(path))]
        return [*command, "-sd", str(subject.parent), *_thread_flags(threads), *(["-cw256"] if wide else [])]

    def subfield_command(self, subject: Path, threads: int) -> list[str]:
        name, folder = subject.name, str(subject.parent)
        if self._has_python_subfields:
            program, words = "segment_subregions", ["hippo-amygdala", "--cross", name, "--sd", folder]
            words += ["--threads", str(threads)]
        elif self.release >= (7,):
            program, words = "segmentHA_T1.sh", [name, folder]
        else:
            program, words = "recon-all", ["-s", name, "-sd", folder, "-hippocampal-subfields-T1"]
            words += _thread_flags(threads)
        return [str(self.home / "bin" / program), *words]

    def environment(self, subjects_dir: Path, threads: int) -> dict[str, str]:
        """What SetUpFreeSurfer.sh would set, where the user has not, and what this run decides."""
        mni = self.home / "mni"
        perl = [path.parent for path in sorted(mni.glob("*/perl5/**/MNI"))]
        defaults = {"MNI_DIR": mni, "MINC_BIN_DIR": mni / "bin", "MINC_LIB_DIR": mni / "lib"}
        defaults |= {"MNI_DATAPATH": mni / "data"}
        decided = {
            "FREESURFER_HOME": self.home,
            "FREESURFER": self.home,
            "SUBJECTS_DIR": subjects_dir,
            "FS_LICENSE": self.license_file,
            "FS_V8_XOPTS": int(self.synthseg),
            "PATH": os.pathsep.join(
                [str(self.home / "bin"), str(mni / "bin"), os.environ.get("PATH", os.defpath)]
            ),
            "PERL5LIB": os.pathsep.join(filter(None, [*map(str, perl[:1]), os.environ.get("PERL5LIB")])),
            "OMP_NUM_THREADS": threads,
            "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": threads,
        }
        return {name: str(value) for name, value in {**defaults, **os.environ, **decided}.items()}


def _thread_flags(threads: int) -> list[str]:
    return ["-openmp", str(threads), "-itkthreads", str(threads)] if threads > 1 else []


def _suffices(available_gb: float, needed_gb: float) -> bool:
    return available_gb >= _REPORTED_SHARE * needed_gb


def _lack_of_memory(needed_gb: float, available_gb: float, other_remedy: str = "") -> InputError:
    cause = f"it needs {needed_gb:g} GB of memory, but only {available_gb:.1f} GB is available"
    return InputError("FreeSurfer", cause, f"Allow it more memory with --mem-gb{other_remedy}")


def require_plain_name(name: str | Path, remedy: str) -> None:
    """Refuse a path or a subject's name that FreeSurfer's scripts would misread."""
    if not _SAFE_PATH.fullmatch(str(name)):
        raise InputError(name, "FreeSurfer cannot work in a path with spaces or special characters", remedy)
    if flag := _TAKEN_FOR_FLAG.search(str(name)):
        raise InputError(name, f"FreeSurfer would mistake the {flag[0]} in this name for an option", remedy)


def find_freesurfer(settings: AnatSettings, mem_gb: float | None = None) -> FreeSurfer:
    """Check all that can be known before hours of work begin. Raises InputError if FreeSurfer cannot run."""
    on_path = shutil.which("recon-all")
    named = os.environ.get("FREESURFER_HOME") or (on_path and Path(on_path).resolve().parents[1])
    if not named:
        remedy = (
            "Install FreeSurfer 6, 7 or 8 and set FREESURFER_HOME, or give the folder of its existing "
            "outputs with --fs-subjects-dir"
        )
        raise InputError("FreeSurfer", "it is not installed", remedy)
    home = Path(named).absolute()
    _check_programs(home)
    version = stamped_version(home / "build-stamp.txt")
    if version is None or version[0] not in "678":
        cause = (
            f"adwf cannot run FreeSurfer {version}" if version else "it does not name a release of FreeSurfer"
        )
        raise InputError(home / "build-stamp.txt", cause, "Install a release of FreeSurfer 6, 7 or 8")
    for folder in (home, settings.subjects_dir.resolve()):
        require_plain_name(folder, "Choose a folder with a simpler path")
    mem_gb = psutil.virtual_memory().total / 2**30 if mem_gb is None else mem_gb
    found = FreeSurfer(home, version, _find_license(home, version, settings.license_file), False, mem_gb)
    if not _suffices(mem_gb, CLASSIC_GB):
        raise _lack_of_memory(CLASSIC_GB, mem_gb)
    choice = os.environ.get("FS_V8_XOPTS")
    synthseg = choice != "0" if choice else _suffices(mem_gb, SYNTHSEG_GB) or not found.has_classic_stream
    return replace(found, synthseg=synthseg and version[0] == "8")


def _check_programs(home: Path) -> None:
    script = home / "bin" / "recon-all"
    if not os.access(script, os.X_OK):
        raise InputError(script, "there is no such program", "Set FREESURFER_HOME to FreeSurfer's folder")
    with script.open("rb") as lines:
        shell = re.match(r"#! ?(\S*csh)\b", lines.readline(200).decode(errors="replace"))
    needed = [shell[1], "bc", "perl"] if shell else []
    if absent := [program for program in needed if not shutil.which(program)]:
        raise InputError(
            script,
            f"this script needs {' and '.join(absent)}, which adwf cannot find",
            "Install what is missing with your system's package manager",
        )


def _find_license(home: Path, version: str, given: Path | None) -> Path:
    installed = [home / ".license", home / "license.txt"]
    named = given or os.environ.get("FS_LICENSE")
    candidates = [Path(named).absolute()] if named and version != "6.0.0" else installed
    for path in candidates:
        if path.is_file() and os.access(path, os.R_OK) and path.stat().st_size:
            return path
    remedy = "Register with FreeSurfer for a licence, and give it with --fs-license-file"
    if version == "6.0.0":
        remedy = "Put your licence file at that path, because FreeSurfer 6.0.0 looks nowhere else"
    raise InputError(candidates[-1], "FreeSurfer's licence file is missing or empty", remedy)
