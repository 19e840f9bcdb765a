import configparser
import os
import re
import runpy
import subprocess
import tarfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]


def test_the_pins_satisfy_the_package():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    pins = dict(line.split("==") for line in (ROOT / "docker/requirements.txt").read_text().split())
    for requirement in map(Requirement, config["options"]["install_requires"].strip().splitlines()):
        assert pins[canonicalize_name(requirement.name)] in requirement.specifier


@pytest.mark.parametrize(
    ("machine", "flags", "family"),
    [
        ("x86_64", "sse2 abm avx avx2 bmi1 bmi2 f16c fma movbe xsave avx512f", "x86-64-v3"),
        ("x86_64", "sse2 avx f16c xsave", "generic"),
        ("aarch64", "fp asimd", "generic"),
    ],
)
def test_kernels_never_use_instructions_that_the_processor_lacks(machine, flags, family):
    launcher = runpy.run_path(str(ROOT / "docker/launch.py"))
    assert launcher["cpu_family"](machine, f"processor\t: 0\nflags\t\t: {flags}\n") == family


@pytest.mark.parametrize("top", ["./freesurfer", "freesurfer"])
def test_freesurfers_archive_is_unpacked_into_its_home(tmp_path, top):
    """The Dockerfile's own step, with a small archive in place of the download. 7.4.1's paths begin `./`."""
    steps = (ROOT / "docker/Dockerfile").read_text().replace("\\\n", " ")
    (step,) = re.findall(r"^RUN (.*\| tar .*)", steps, re.MULTILINE)
    (home,) = re.findall(r"^ENV FREESURFER_HOME=/(\S+)", steps, re.MULTILINE)
    for folder in ("release/bin", "release/average/HippoSF/atlas", "programs", Path(home).parent):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "release/bin/segment_subregions").touch(0o755)
    with tarfile.open(tmp_path / "release.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "release", top)
    (curl := tmp_path / "programs/curl").write_text("#!/bin/sh\ncat release.tar.gz\n")
    curl.chmod(0o755)
    environment = {"FREESURFER_HOME": str(tmp_path / home), "PATH": f"{curl.parent}:{os.environ['PATH']}"}
    subprocess.run(["bash", "-o", "pipefail", "-c", step], env=environment, cwd=tmp_path, check=True)
    assert sorted(path.name for path in (tmp_path / home).iterdir()) == ["average", "bin"]
