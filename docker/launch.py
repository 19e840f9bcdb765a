#!/opt/adwf/bin/python -I
"""The image's `adwf` command, for any user id, on a read-only root and without a home folder.

Numba and Matplotlib ignore a cache that they cannot write to, so each run gets a private copy of the image's.
"""

import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

IMAGE_CACHE = Path("/opt/adwf/cache")
X86_64_V3_FLAGS = {"abm", "avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "movbe", "xsave"}


def cpu_family(machine: str, cpuinfo: str) -> str:
    """Kernels built for a family of processors run on all of it; those built for one model fit no other."""
    return "x86-64-v3" if machine == "x86_64" and set(cpuinfo.split()) >= X86_64_V3_FLAGS else "generic"


def cache_environment(cache: Path) -> dict[str, str]:
    return {
        "NUMBA_CACHE_DIR": str(cache / "numba"),
        "NUMBA_CPU_NAME": cpu_family(platform.machine(), Path("/proc/cpuinfo").read_text()),
        "NUMBA_CPU_FEATURES": "",
        "MPLCONFIGDIR": str(cache / "matplotlib"),
        "XDG_CACHE_HOME": str(cache),
    }


def launch() -> int:
    try:
        scratch = tempfile.TemporaryDirectory(prefix="adwf-")
    except OSError as error:
        sys.exit(
            f"adwf needs a temporary folder ({error}). Add --tmpfs /tmp, or set TMPDIR to a mounted folder."
        )
    with scratch as cache:
        os.environ.update(cache_environment(shutil.copytree(IMAGE_CACHE, Path(cache, "cache"))))
        from adwf.cli.main import main

        return main()


if __name__ == "__main__":
    sys.exit(launch())
