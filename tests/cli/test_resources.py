import os

import pytest

from adwf.cli import app
from adwf.cli.main import main
from adwf.run.jobs import Job, fits
from adwf.run.resources import available_cores, available_memory_gb
from tests.dataset.builders import put

GB = 2**30


@pytest.fixture(autouse=True)
def large_machine(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 256, "SC_PAGE_SIZE": GB}.get)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, (64, 256)),
        ("0::/", {"cpu.max": "250000 100000", "memory.max": 3 * GB}, (2, 3)),
        (
            "0::/job/step",
            {"job/cpu.max": "50000 100000", "job/memory.max": GB, "job/step/memory.max": "max"},
            (1, 1),
        ),
        (
            "4:memory:/a\n3:cpu,cpuacct:/docker/abc",
            {
                "cpu/cpu.cfs_quota_us": 400000,
                "cpu/cpu.cfs_period_us": 100000,
                "memory/a/memory.limit_in_bytes": 8 * GB,
            },
            (4, 8),
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, (64, 256)),
    ],
)
def test_cgroups_bind(tmp_path, membership, files, expected):
    put(tmp_path, "proc/self/cgroup", membership)
    for name, content in files.items():
        put(tmp_path, f"sys/fs/cgroup/{name}", f"{content}\n")
    assert (available_cores(tmp_path), available_memory_gb(tmp_path)) == expected


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"CPUS_PER_TASK": 4, "CPUS_ON_NODE": 8, "MEM_PER_CPU": 2048}, (4, 8)),
        ({"CPUS_ON_NODE": 1, "MEM_PER_NODE": 6144}, (1, 6)),
        ({"MEM_PER_NODE": 0}, (64, 256)),
    ],
)
def test_slurm_binds(tmp_path, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert (available_cores(tmp_path), available_memory_gb(tmp_path)) == expected


def test_asking_for_more_cores_than_allowed_does_not_oversubscribe(monkeypatch, capsys):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    monkeypatch.setattr(app, "run_demo", lambda args: args.nprocs)
    assert main(["demo", "out", "--nprocs", "16"]) == 1
    assert "using 1 core" in capsys.readouterr().err


def test_jobs_start_within_cores_and_memory_and_a_large_one_runs_alone():
    small, large = Job("diffusion", "sub-1", mem_gb=1), Job("diffusion", "sub-2", mem_gb=9)
    assert fits(small, [small], 2, 8)
    assert not fits(small, [small, small], 2, 8)
    assert not fits(large, [small], 2, 8)
    assert fits(large, [], 2, 8)
