"""Running the command as users do: in a process of its own, without this test session's settings."""

import json
import os
import shutil
import subprocess
import time

import psutil
import pytest

from adwf.simulate import PhantomSpec
from benchmarks.datasets import ADWF

SMALL = PhantomSpec(voxel_mm=4.0, directions=12)


def start(*arguments, env=None):
    left_out = ("NIPYPE_NO_ET", "NO_ET", "FREESURFER_HOME", "HIPPODEEP_HOME", "FSLDIR")
    environment = {name: value for name, value in os.environ.items() if name not in left_out} | (env or {})
    command = [*ADWF, *map(str, arguments)]
    return psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(process):
    """Its `returncode`, and all that it printed as `stdout`."""
    output, _ = process.communicate(timeout=900)
    return subprocess.CompletedProcess(process.args, process.wait(), output)


def adwf(*arguments, env=None):
    return finish(start(*arguments, env=env))


def wait_for(condition, process):
    while not (found := condition()):
        assert process.poll() is None, process.communicate()[0]
        time.sleep(0.02)
    return found


def scan_files(digests, stem):
    """Digests by what follows the entities. Sidecars name their sources, so they are left out."""
    named = ((name.rpartition("/")[2], digest) for name, digest in digests.items() if "/dwi/" in name)
    return {
        name.removeprefix(stem): digest
        for name, digest in named
        if name.startswith(f"{stem}_") and not name.endswith(".json")
    }


def validator_errors(folder):
    if not shutil.which("bids-validator-deno"):
        pytest.skip("bids-validator-deno is not installed")
    offline = os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
    run = subprocess.run(
        ["bids-validator-deno", "--json", folder], env=offline, capture_output=True, check=False
    )
    return [issue for issue in json.loads(run.stdout)["issues"]["issues"] if issue["severity"] == "error"]
