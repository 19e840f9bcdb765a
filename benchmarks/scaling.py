"""How the participant level scales: two cores against one, and ten times the scans.

python -m benchmarks.scaling [--scans 8]
"""

import argparse
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from benchmarks.datasets import ADWF, repeat_dataset, seed_cohort
from benchmarks.measure import measure, print_table


def megabytes(folder: Path) -> float:
    total = 0
    with suppress(FileNotFoundError):  # scratch comes and goes
        for path in folder.rglob("*"):
            total += path.stat().st_size
    return total / 2**20


def run(seed: Path, root: Path, scans: int, cores: int) -> list[float]:
    bids, out = repeat_dataset(seed, root / "bids", scans), root / "out"
    scratch, sizes, ended = out / ".adwf" / "work", [0.0], threading.Event()

    def watch() -> None:
        while not ended.wait(0.5):
            sizes.append(megabytes(scratch))

    threading.Thread(target=watch, daemon=True).start()
    usage = measure([*ADWF, bids, out, "participant", "--nprocs", cores], env={})
    ended.set()
    return [usage.wall, usage.cpu / scans, usage.peak_mb, megabytes(out), max(sizes), megabytes(scratch)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--scans", type=int, default=20, help="the smaller size; the larger is ten times that"
    )
    scans = parser.parse_args().scans
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        seed = seed_cohort(root / "seed")
        run(seed, root / "compile", 1, 1)
        cases = [(scans, 1), (scans, 2), (10 * scans, 2)]
        rows = [[*case, *run(seed, root / str(number), *case)] for number, case in enumerate(cases)]
    header = [
        "Scans",
        "Cores",
        "Wall s",
        "CPU s a scan",
        "Peak MB",
        "Outputs MB",
        "Peak scratch MB",
        "Scratch left MB",
    ]
    print_table(header, rows)
    one, two, many = (row[2] for row in rows)
    print(f"\nTwo cores against one: {one / two:.2f}x. Ten times the scans: {many / two:.1f}x the time.")


if __name__ == "__main__":
    main()
