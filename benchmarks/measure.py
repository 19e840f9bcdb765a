"""Time and memory, measured the same way for adwf and for its peers."""

import argparse
import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
        "MRTRIX_NTHREADS",
    ),
    "1",
)

_PR_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.05
_STRAGGLER_SECONDS = 10


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float


def measure(command: Sequence[Any], env: Mapping[str, str] = ONE_THREAD, check: bool = True) -> Usage:
    """Run a command, with `env` added to ours, and count every process that it starts. Linux only.

    A forkserver outlives its parent, so its workers are missing from the parent's own account. This process
    adopts such orphans and collects their CPU time too. Memory is the highest sum of resident sizes seen.
    """
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    earlier = set(psutil.Process().children(recursive=True))
    arguments = [str(part) for part in command]
    cpu, peak_bytes = 0.0, 0
    ended = None
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        leader = subprocess.Popen(arguments, env={**os.environ, **env}, stdout=log, stderr=log)
        while family := set(psutil.Process().children(recursive=True)) - earlier:
            peak_bytes = max(peak_bytes, _resident_bytes(family))
            for process in family:
                with suppress(ChildProcessError):  # not ours to collect while its parent lives
                    pid, status, usage = os.wait4(process.pid, os.WNOHANG)
                    cpu += usage.ru_utime + usage.ru_stime
                    if pid == leader.pid:
                        leader.returncode, ended = os.waitstatus_to_exitcode(status), time.perf_counter()
            if ended and time.perf_counter() - ended > _STRAGGLER_SECONDS:
                raise RuntimeError(f"{arguments[0]} left processes running: {family}")
            time.sleep(min(_SAMPLE_SECONDS, (time.perf_counter() - start) / 50))
        if check and leader.returncode:
            log.seek(0)
            sys.stderr.buffer.write(log.read())
            raise subprocess.CalledProcessError(leader.returncode, arguments)
    assert ended is not None
    return Usage(ended - start, cpu, peak_bytes / 2**20)


def _resident_bytes(processes: Iterable[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time of a call in this process, over all its threads."""
    start = time.process_time()
    work()
    return time.process_time() - start


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, with floats to three significant figures."""
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else str(cell) for cell in row)
        print("| " + " | ".join(cells) + " |", flush=True)


def run_checks(description: str, checks: Sequence[Callable], **flags: str) -> None:
    """Run the checks that the command line names. Each takes a folder and the options, and yields rows."""
    named, rows = {check.__name__: check for check in checks}, []
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checks", nargs="*", default=list(named), help=", ".join(named))
    for flag, meaning in flags.items():
        parser.add_argument(f"--{flag.replace('_', '-')}", help=meaning)
    options = parser.parse_args()
    for name in options.checks:
        with tempfile.TemporaryDirectory() as folder:
            rows.extend(named[name](Path(folder), options))
    print_table(["Check", "Result"], rows)
