"""`adwf classify` with each study, on a simulated table of its paper's size."""

import argparse
import sys
import tempfile
from pathlib import Path

from adwf.files import write_tsv
from adwf.measures import MapFamily, families_of
from adwf.simulate import tables
from benchmarks.measure import measure, print_table

DTI_FAMILIES = {family.name: 50 for family in families_of(MapFamily) if not family.on_request}
TABLES = {
    "default": ({"CN": 51, "AD": 48}, DTI_FAMILIES),
    "dti": ({"CN": 51, "EMCI": 75, "LMCI": 39, "AD": 48}, DTI_FAMILIES),
    "multimodal": ({"CN": 61, "MCI": 103, "AD": 53}, {"thickness": 68, "subfield": 24, "csf": 3, "apoe": 1}),
}


def run(study, permutations, nprocs):
    groups, families = TABLES[study]
    with tempfile.TemporaryDirectory() as folder:
        table = write_tsv(Path(folder, "table.tsv"), tables.simulate_table(groups, families, sites=4))
        command = [sys.executable, "-m", "adwf", "classify", table, "--out", Path(folder, "out")]
        command += ["--study", study, "--nprocs", nprocs]
        usage = measure(command if permutations is None else [*command, "--permutations", permutations])
    size = f"{sum(groups.values())} x {sum(families.values())}"
    return study, size, "the study's" if permutations is None else permutations, *usage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", choices=TABLES, default=["default"])
    parser.add_argument("--permutations", type=int, help="in place of the study's own")
    parser.add_argument("--nprocs", type=int, default=2)
    args = parser.parse_args()
    header = ["Study", "People x features", "Permutations", "Wall, s", "CPU, s", "Peak, MB"]
    print_table(header, (run(study, args.permutations, args.nprocs) for study in args.studies))


if __name__ == "__main__":
    main()
