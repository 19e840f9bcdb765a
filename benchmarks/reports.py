"""The cost of the reports: a participant's, and the group's at the demo's size, 200 visits and 2,000.

python -m benchmarks.reports

Each figure is of a fresh process, imports included, but for the last row of the participant's: a worker pays
for its imports once. The data are simulated.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from adwf.files import read_tsv, write_tsv
from adwf.report import write_participant_report
from adwf.report.group.brains import CORTEX_REGIONS
from adwf.simulate import ADNI_SPEC, simulate_scan
from adwf.simulate.freesurfer import write_subject
from benchmarks.datasets import ADWF, repeat_dataset, repeat_derivatives, seed_cohort
from benchmarks.measure import cpu_seconds, measure, print_table

REPEATS = 5


def fresh_process(function: str, *arguments: object) -> tuple[float, float]:
    usage = measure(
        [sys.executable, "-c", f"import sys, adwf.report; adwf.report.{function}(*sys.argv[1:])", *arguments]
    )
    return usage.cpu, usage.peak_mb


def megabytes(path: Path) -> float:
    return path.stat().st_size / 1e6


def participant_rows(root: Path) -> list[tuple]:
    """On a scan of ADNI's size, with FreeSurfer's measures."""
    simulate_scan(replace(ADNI_SPEC, motion_mm=1)).save(root / "bids/sub-01/dwi/sub-01_dwi")
    write_subject(root / "subjects/sub-01", seed=0)
    out = root / "out"
    measure([*ADWF, root / "bids", out, "participant", "--fs-subjects-dir", root / "subjects"])
    write = partial(write_participant_report, out, "01")
    size = megabytes(write())
    return [
        ("Participant, first in a process", *fresh_process("write_participant_report", out, "01"), size),
        ("Participant, each further one", min(cpu_seconds(write) for _ in range(REPEATS)), "", size),
    ]


def group_row(seed: Path, seed_out: Path, root: Path, visits: int) -> tuple:
    """Three contrasts with both kinds of brain figure, and a row a scan in the quality table."""
    bids, out = repeat_dataset(seed, root / "bids", visits), root / "out"
    repeat_derivatives(seed_out, out, visits)
    columns = [f"thickness_{region}" for region in sorted(CORTEX_REGIONS)]
    thickness = pd.DataFrame(
        np.random.default_rng(0).normal(2.5, 0.1, (visits, len(columns))), columns=columns
    )
    thickness.insert(0, "participant_id", read_tsv(bids / "participants.tsv")["participant_id"])
    # The classification is not what is timed here, so it is kept small.
    quick = ["--repeats", "1", "--folds", "2", "--permutations", "1"]
    quick += ["--features", "fa_C*", "thickness_lh_[e-i]*"]
    measure([*ADWF, bids, out, "group", *quick, "--clinical", write_tsv(root / "thickness.tsv", thickness)])
    cost = fresh_process("write_group_report", out / "group")
    return (f"Group, {visits:,} visits", *cost, megabytes(out / "group/report.html"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, nargs="+", default=[30, 200, 2000])
    sizes = parser.parse_args().visits
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        rows = participant_rows(root / "participant")
        seed = seed_cohort(root / "seed")
        measure([*ADWF, seed, root / "seed_out", "participant"])
        rows += [group_row(seed, root / "seed_out", root / str(visits), visits) for visits in sizes]
    print_table(["Report", "CPU, s", "Peak memory, MB", "File, MB"], rows)


if __name__ == "__main__":
    main()
