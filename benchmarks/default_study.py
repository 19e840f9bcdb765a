"""The default study through `adwf classify` on two cores, permutations and report included.

The tables are simulated: two groups that overlap, 400 features in three families, and three sites.
`--estimate` times only how soon a run with that classifier says how long it will take.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

from adwf.files import read_tsv, write_tsv
from adwf.simulate.tables import simulate_table
from benchmarks.datasets import ADWF
from benchmarks.measure import measure, print_table

FAMILIES = {"fa": 200, "md": 197, "csf": 3}


def command(folder, people):
    table = simulate_table({"CN": people // 2, "AD": people // 2}, FAMILIES, effect=0.5, sites=3)
    return [*ADWF, "classify", write_tsv(folder / "table.tsv", table), "--out", folder, "--nprocs", "2"]


def whole_run(folder, people):
    usage = measure(command(folder, people))
    results = read_tsv(folder / "results.tsv").set_index("feature_set")
    return people, float(results.loc["combined", "auc"]), *usage


def first_estimate(folder, people, classifier):
    arguments = [*command(folder, people), "--classifier", classifier]
    start = time.perf_counter()
    with psutil.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        line = next(line for line in process.stdout if "long run" in line or " left" in line)
        seconds = time.perf_counter() - start
        process.kill()
    return people, seconds, line.strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--estimate", metavar="CLASSIFIER")
    args = parser.parse_args()
    rows = []
    for people in args.people:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            rows.append(
                first_estimate(folder, people, args.estimate) if args.estimate else whole_run(folder, people)
            )
    header = ["Seconds", "Message"] if args.estimate else ["AUC", "Wall s", "CPU s", "Peak MB"]
    print_table(["People", *header], rows)


if __name__ == "__main__":
    main()
