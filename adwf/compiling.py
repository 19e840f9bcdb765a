"""Compiling kernels with Numba, and finding somewhere to keep them."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable], Any]:
    """`numba.njit` with a cache. Where neither the package nor the home folder can hold one, the user's own
    folder among the temporary files does, and failing that each process compiles afresh."""

    def compile_function(function: Callable) -> Any:
        with suppress(RuntimeError):
            return numba.njit(cache=True, **options)(function)
        with suppress(RuntimeError, OSError):
            numba.config.CACHE_DIR = str(_private_folder())  # type: ignore[attr-defined]
            return numba.njit(cache=True, **options)(function)
        return numba.njit(**options)(function)

    return compile_function


def _private_folder() -> Path:
    """A cache holds code that is run, so nobody else may be able to write to it."""
    folder = Path(tempfile.gettempdir(), f"adwf-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(folder)
    return folder
