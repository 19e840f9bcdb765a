import configparser
import runpy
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
