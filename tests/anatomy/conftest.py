import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def no_freesurfer(monkeypatch, request):
    """Hides an installed FreeSurfer from every test but the one that asks for it."""
    if request.node.name != "test_a_real_install":
        for name in ("FREESURFER_HOME", "FS_LICENSE", "FS_V8_XOPTS"):
            monkeypatch.delenv(name, raising=False)
        if program := shutil.which("recon-all"):
            others = [folder for folder in os.get_exec_path() if Path(folder) != Path(program).parent]
            monkeypatch.setenv("PATH", os.pathsep.join(others))
