"""The user's copy of hippodeep: whether it can run, and its command line. Imports nothing heavy."""

import importlib.util
import sys
from dataclasses import dataclass
from pathlib import Path

from adwf.derivatives.fingerprint import digest, file_digest
from adwf.errors import InputError

# Raise it whenever a change alters a visit's values or its verdict.
ALGORITHM_VERSION = 1

_CLONE = "git clone https://github.com/bthyreau/hippodeep_pytorch"
_INSTALL = "pip install torch"
HOW_TO_GET = f"run `{_CLONE}` and `{_INSTALL}`, then add --hippodeep hippodeep_pytorch"

_SCRIPT = "hippodeep.py"
_WEIGHTS = ("hippodeep.pt", "params_head_00075_00000.pt", "paramsaffineta_00079_00000.pt")
# PyTorch 2.16 reads the old format of these weights only if told to trust them. They come with the script,
# which the user already trusts to run.
ENVIRONMENT = {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
# The script takes four threads whatever the environment says, and a scan is booked for one.
_ON_ONE_THREAD = """
import runpy, sys, torch
torch.set_num_threads(1)
torch.set_num_threads = lambda count: None
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@dataclass(frozen=True)
class HippodeepCopy:
    """hippodeep has no releases, so its `version` is a digest of its script and weights."""

    home: Path
    version: str

    def command(self, image: str) -> list[str]:
        return [sys.executable, "-B", "-P", "-c", _ON_ONE_THREAD, str(self.home / _SCRIPT), image]


def find_hippodeep(folder: Path) -> HippodeepCopy:
    """Raises InputError if it cannot run."""
    home = folder.absolute()
    files = [home / _SCRIPT, *(home / "torchparams" / name for name in _WEIGHTS)]
    for path in files:
        if not path.is_file() or not path.stat().st_size:
            remedy = f"Run `{_CLONE}`, and give the folder that it creates"
            raise InputError(path, "this file of hippodeep is missing or empty", remedy)
    if not importlib.util.find_spec("torch"):
        raise InputError(
            "hippodeep",
            "it needs PyTorch, which is not installed",
            f"Run `{_INSTALL}` in the Python environment where adwf is installed",
        )
    return HippodeepCopy(home, f"sha256:{digest(list(map(file_digest, files)))[:12]}")
