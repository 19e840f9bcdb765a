"""Submission, to a stand-in for sbatch that runs jobs at once. `benchmarks.slurm` uses a real one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from adwf.files import read_tsv
from adwf.simulate.demo import FREESURFER_FOLDER
from adwf.simulate.freesurfer import write_subject
from tests.cli.running import adwf
from tests.dataset.builders import put

SBATCH = f"""#!{sys.executable}
import argparse, json, os, subprocess, sys
parser = argparse.ArgumentParser()
for option in ("job-name", "output", "array", "dependency", "cpus-per-task", "mem", "time", "wrap"):
    parser.add_argument("--" + option)
parser.add_argument("--parsable", action="store_true", required=True)
job = parser.parse_args()
assert os.path.isdir(os.path.dirname(job.output))
job.wrap = job.wrap or sys.stdin.read()
with open(sys.argv[0] + ".log", "a+") as log:
    print(json.dumps(vars(job)), file=log)
    log.seek(0)
    print(f"{{len(log.readlines())}};cluster")
for task in range(1, int((job.array or "1-1")[2:]) + 1):
    os.environ["SLURM_ARRAY_TASK_ID"] = str(task)
    subprocess.run(["bash", "-c", job.wrap], stdout=sys.stderr, check=True)
"""


@pytest.fixture
def sbatch(tmp_path, monkeypatch):
    program = put(tmp_path, "bin/sbatch", SBATCH)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return lambda: [json.loads(line) for line in program.with_suffix(".log").read_text().splitlines()]


def test_arrays_and_the_group_job_are_chained_and_cover_everyone(tmp_path, sbatch):
    bids, out = tmp_path / "it's $HOME; `x`", tmp_path / "out put"
    for number in (1, 2, 3):
        write_subject(bids / FREESURFER_FOLDER / f"sub-{number}", seed=number)
    for number in (1, 2):  # the third is in FreeSurfer's folder alone
        (bids / f"sub-{number}").mkdir()
    options = ["--fs-subjects-dir", bids / FREESURFER_FOLDER, "--nprocs", "1", "--mem-gb", "1.5"]

    run = adwf(bids, out, "all", "--slurm", "2", "--sbatch=--time=5", *options)

    assert run.returncode == 0, run.stdout
    assert [(job["array"], job["dependency"]) for job in sbatch()] == [
        ("1-2", None),
        ("1-2", "afterany:1"),
        (None, "afterany:2"),
    ]
    assert {(job["cpus_per_task"], job["mem"], job["time"]) for job in sbatch()} == {("1", "1536M", "5")}
    assert list(read_tsv(out / "group/features.tsv").participant_id) == ["sub-1", "sub-2", "sub-3"]


def test_a_refusal_by_sbatch_is_passed_on(tmp_path, sbatch):
    (tmp_path / "bids/sub-1").mkdir(parents=True)
    run = adwf(tmp_path / "bids", tmp_path / "out", "participant", "--slurm", "2", "--sbatch=--wrong")
    assert run.returncode == 2 and "unrecognized arguments: --wrong" in run.stdout


def test_the_script_for_containers_passes_arguments_on_as_they_are(tmp_path, sbatch):
    calls = tmp_path / "calls"
    recorder = put(tmp_path, "bin/record", f'#!/bin/sh\nIFS="|"; echo "$*" >> "{calls}"\n')
    recorder.chmod(0o755)
    script, out = Path(__file__).parents[2] / "workflows/slurm_array.sh", str(tmp_path / "a $b 'c'")
    subprocess.run(
        [script, "2", "raw data", out, "--features", "fa_*"],
        env=os.environ | {"ADWF": "record run"},
        check=True,
    )
    common = f"run|raw data|{out}|{{}}|--features|fa_*"
    assert calls.read_text().splitlines() == [
        *(common.format("participant") + f"|--participant-task|{task}/2" for task in (1, 2)),
        *(common.format("group") + f"|--permutation-task|{task}/2" for task in (1, 2)),
        common.format("group"),
    ]
    assert [job["dependency"] for job in sbatch()] == [None, "afterany:1", "afterany:2"]
