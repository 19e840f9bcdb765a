import os
import sys
from pathlib import Path

import pytest

from adwf.diffusion.fsl_install import FNIRT_CONFIG, PROGRAMS, TOPUP_CONFIG

STAND_IN = Path(__file__).with_name("stand_in.py")
EDDY_NAMES = {"5.0.9": "eddy", "5.0.9-patch": "eddy_openmp", "6.0.5": "eddy_openmp", "6.0.7": "eddy_cpu"}


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    folder = tmp_path / "a folder with spaces"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def real_fsl(workdir):
    if not os.environ.get("FSLDIR"):
        pytest.skip("FSLDIR does not name an install of FSL")


@pytest.fixture
def stand_in_fsl(tmp_path, workdir, monkeypatch):
    """Installs stand-ins for a version of FSL, off PATH, and gives a reader of the calls made to them."""

    def install(version):
        root = tmp_path / "fsl"
        (root / "bin").mkdir(parents=True)
        (root / "etc/flirtsch").mkdir(parents=True)
        for name in (FNIRT_CONFIG, TOPUP_CONFIG):
            (root / "etc/flirtsch" / name).touch()
        if version != "6.0.7":  # as single conda packages leave it
            (root / "etc/fslversion").write_text(version.removesuffix("-patch") + "\n")
        for name in {*PROGRAMS, EDDY_NAMES[version], "eddy"}:
            program = root / "bin" / name
            program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{STAND_IN}" {version} {name} "$@"\n')
            program.chmod(0o755)
        monkeypatch.setenv("FSLDIR", str(root))
        monkeypatch.delenv("FSLOUTPUTTYPE", raising=False)
        return lambda: {
            line.split()[0]: line.split()[1:] for line in (root / "calls").read_text().splitlines()
        }

    return install
