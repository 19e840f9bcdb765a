"""The cores and memory that this process may use: the least of the machine's, its cgroups' and Slurm's."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_LIBRARIES = (
    "OMP_NUM",
    "OPENBLAS_NUM",
    "MKL_NUM",
    "VECLIB_MAXIMUM",
    "NUMEXPR_NUM",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF",
)
ONE_THREAD = {f"{library}_THREADS": "1" for library in _LIBRARIES}


def available_cores(root: Path = Path("/")) -> int:
    limits: list[float] = [os.process_cpu_count() or 1]
    for folder in _cgroup_folders(root, "cpu"):
        quota = _numbers(folder / "cpu.max") or _numbers(
            folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us"
        )
        if quota and quota[0] > 0:
            limits.append(quota[0] / quota[1])
    if cores := _slurm_cores():
        limits.append(cores)
    return max(1, int(min(limits)))


def available_memory_gb(root: Path = Path("/")) -> float:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for folder in _cgroup_folders(root, "memory"):
        limits += _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes")
    if megabytes := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm_cores():
        limits.append(megabytes * 2**20)
    return min(limits) / 2**30


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _slurm_cores() -> int:
    return _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE")


def _cgroup_folders(root: Path, controller: str) -> Iterator[Path]:
    """This process's cgroups, of version 1 or 2, and all above them: a limit on any of them binds."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            group = Path(path.lstrip("/"))
            yield from (mount / level for level in (group, *group.parents))


def _numbers(*files: Path) -> list[int]:
    """Empty where a file is absent or says `max`."""
    with suppress(OSError, ValueError):
        return [int(word) for file in files for word in file.read_text().split()]
    return []
