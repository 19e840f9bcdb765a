"""Run one simulated cohort locally and through the Slurm cluster that sbatch reaches, and compare every file.

    python -m benchmarks.slurm NEW_FOLDER [--sbatch="-p short"]

The folder must be one that the cluster's nodes see.
"""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path

from adwf.simulate.demo import FREESURFER_FOLDER, DemoSpec, simulate_dataset
from benchmarks.datasets import ADWF, contents
from benchmarks.measure import print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sbatch", default="")
    args = parser.parse_args()
    bids = simulate_dataset(args.folder / "bids", DemoSpec(per_group=4, follow_up=False))
    options = ["all", "--fs-subjects-dir", bids / FREESURFER_FOLDER, "--permutations", "19"]
    subprocess.run([*ADWF, bids, args.folder / "local", *options], check=True)

    submission = [*ADWF, bids, args.folder / "array", *options, "--slurm", "3", f"--sbatch={args.sbatch}"]
    said = subprocess.run(submission, check=True, stderr=subprocess.PIPE, text=True).stderr
    jobs = ",".join(re.findall(r"Submitted job (\d+)", said))
    while subprocess.run(["squeue", "--noheader", "--jobs", jobs], capture_output=True, check=False).stdout:
        time.sleep(2)

    local, array = contents(args.folder / "local"), contents(args.folder / "array")
    differing = sorted({name for name, _ in local.items() ^ array.items()})
    print_table(["Files", "That differ"], [[len(local), ", ".join(differing) or "none"]])
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
