"""Kill runs at random moments, run each again, and compare every file with an undisturbed run's.

python -m benchmarks.kills [--kills 20] [--level group]
"""

import argparse
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from adwf.simulate.demo import FREESURFER_FOLDER
from benchmarks.datasets import ADWF, contents, repeat_dataset, seed_cohort
from benchmarks.measure import print_table

PEOPLE = {"participant": 2, "group": 12}
# The people share their scans, and a study of diffusion would rightly refuse them as one person.
STUDY = ["--contrast", "AD:CN", "--features", "thickness", "--repeats", "1", "--permutations", "49"]
VICTIMS = ("every process, SIGKILL", "the parent, SIGKILL", "a worker, SIGKILL", "the parent, SIGTERM")


def kill(run: psutil.Popen, victim: str) -> None:
    children = run.children(recursive=True)
    if victim == "a worker, SIGKILL":
        workers = [child for child in children if "resource_tracker" not in " ".join(child.cmdline())]
        targets = workers[:1] or [run]
    else:
        targets = [run, *children] if victim.startswith("every") else [run]
    for process in targets:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGTERM if victim.endswith("SIGTERM") else signal.SIGKILL)


def disturb(command: list[str], victim: str, delay: float) -> bool:
    """Whether the run was still going when the kill came."""
    with psutil.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as run:
        with suppress(psutil.TimeoutExpired):
            run.wait(delay)
            return False
        with suppress(psutil.NoSuchProcess):
            kill(run, victim)
        run.wait(timeout=600)  # a hang ends the benchmark
    return True


def half_written(out: Path, expected: dict[str, str]) -> list[str]:
    """Files under their final names that differ from the undisturbed run's."""
    with suppress(FileNotFoundError):  # an orphaned worker may still be renaming
        visible = {name: digest for name, digest in contents(out).items() if "/." not in f"/{name}"}
        differing = (name for name, digest in visible.items() if expected.get(name, digest) != digest)
        # A whole report may rightly differ: it says that the killed scan failed.
        return [name for name in differing if not (out / name).read_bytes().rstrip().endswith(b"</html>")]
    return half_written(out, expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--level", choices=PEOPLE, default="participant")
    args = parser.parse_args()
    chance, tally = random.Random(0), Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        bids = repeat_dataset(seed_cohort(root / "seed"), root / "bids", PEOPLE[args.level], freesurfer=True)
        options = ["--fs-subjects-dir", str(bids / FREESURFER_FOLDER), "--nprocs", "2", *STUDY]
        (before := root / "before").mkdir()
        if args.level == "group":
            subprocess.run([*ADWF, bids, before, "participant", *options], check=True, capture_output=True)
        out = root / "out"
        command = [*ADWF, str(bids), str(out), args.level, *options]

        def start_over() -> None:
            shutil.rmtree(out, ignore_errors=True)
            shutil.copytree(before, out)

        for _ in ("compiling the kernels", "timed"):
            start_over()
            start = time.monotonic()
            subprocess.run(command, check=True, capture_output=True)
        seconds, expected = time.monotonic() - start, contents(out)
        for number in range(args.kills):
            victim = VICTIMS[number % len(VICTIMS)]
            start_over()
            while not disturb(command, victim, chance.uniform(0, seconds)):
                start_over()
            damaged = half_written(out, expected)
            rerun = subprocess.run(command, capture_output=True, check=False)
            differing = sorted({name for name, _ in contents(out).items() ^ expected.items()})
            if damaged or differing or rerun.returncode:
                print(victim, damaged, differing, rerun.stderr.decode(), file=sys.stderr)
            tally.update([(victim, "kills")] + [(victim, "damaged")] * bool(damaged))
            tally[victim, "equal"] += not differing and not rerun.returncode
    rows = [[victim, *(tally[victim, key] for key in ("kills", "damaged", "equal"))] for victim in VICTIMS]
    print_table(
        ["Killed", "Kills", "Left a half-written output", f"Reruns equal in all {len(expected)} files"], rows
    )
    sys.exit(any(damaged or equal < kills for _, kills, damaged, equal in rows))


if __name__ == "__main__":
    main()
