"""Every command and workflow that takes a dataset, at a usual size and at ten times that.

    python -m benchmarks.commands [--demo]

Each runs in a process of its own, and commands get two cores. `group` runs the default study of one
contrast, with its permutations. `study_speed` times the commands that take tables.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from adwf.files import read_tsv, write_tsv
from adwf.phrases import counted
from adwf.simulate import simulate_scan
from adwf.simulate.demo import FREESURFER_FOLDER, DemoSpec
from benchmarks.datasets import ADWF, repeat_dataset, repeat_derivatives, seed_cohort
from benchmarks.measure import measure, print_table

CORES = ["--nprocs", "2"]

DATASET_WF = """
workflow = adwf.workflows.init_dataset_wf(bids_dir, f"{out}/derivatives")
"""
DWI_WF = """
workflow = adwf.workflows.init_dwi_wf()
workflow.inputs.inputnode.trait_set(dwi_file=dwi_file, bval_file=bval_file, bvec_file=bvec_file)
"""
RUN = "workflow.base_dir = out; workflow.run()"


def python(imports: str, code: str, **paths: Path) -> list[str]:
    names = "; ".join(f"{name} = {str(path)!r}" for name, path in paths.items())
    return [sys.executable, "-c", f"import {imports}; {names}{code}"]


def blur_diagnoses(participants: Path) -> None:
    """Shuffle half of them, so that the groups overlap as real ones do."""
    table = read_tsv(participants)
    half = table["diagnosis"].sample(frac=0.5, random_state=0)
    table.loc[half.index.sort_values(), "diagnosis"] = half.to_numpy()
    write_tsv(participants, table)


def cases(seed: Path, seed_out: Path, root: Path, scale: int) -> Iterator[tuple[str, str, list[Any]]]:
    """In an order that lets later commands read what earlier ones wrote."""
    scans, people = 2 * scale, 200 * scale
    few = repeat_dataset(seed, root / "few", scans)
    yield "adwf participant", f"{scans} scans", [*ADWF, few, root / "few-out", "participant", *CORES]

    bids, out = repeat_dataset(seed, root / "bids", people, freesurfer=True), root / "out"
    subjects, visits = ["--fs-subjects-dir", bids / FREESURFER_FOLDER], f"{people:,} visits"
    yield "adwf check", visits, [*ADWF, "check", bids, *subjects]
    repeat_derivatives(seed_out, out, people)
    again = [*ADWF, bids, out, "participant", *CORES]
    yield "adwf participant, all done, inputs copied since", visits, again
    yield "adwf participant, all done", visits, again
    reading = ["participant", "--modalities", "anat", *subjects, *CORES]
    yield "adwf participant, FreeSurfer's outputs", visits, [*ADWF, bids, root / "anat-out", *reading]
    blur_diagnoses(bids / "participants.tsv")
    yield "adwf group", visits, [*ADWF, bids, out, "group", "--contrast", "AD:CN", *CORES]

    one = repeat_dataset(seed, root / "one", scale)
    code = python("adwf.workflows", DATASET_WF + RUN, bids_dir=one, out=root / "dataset_wf")
    yield "init_dataset_wf", counted(scale, "scan"), code
    spec = DemoSpec().scan
    phantom = simulate_scan(replace(spec, voxel_mm=spec.spacing[0] / scale ** (1 / 3)))
    files = dict(zip(("dwi_file", "bval_file", "bvec_file"), phantom.save(root / "scan"), strict=False))
    size = "x".join(map(str, phantom.data.shape))
    yield "init_dwi_wf", size, python("adwf.workflows", DWI_WF + RUN, out=root / "dwi_wf", **files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--demo", action="store_true", help="also time `adwf demo`, which has one size")
    args = parser.parse_args()
    rows: dict[str, list[Any]] = {}
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        seed, seed_out = seed_cohort(root / "seed"), root / "seed-out"
        measure([*ADWF, seed, seed_out, "participant", *CORES])  # also compiles the kernels
        single = {"adwf --help": ["--help"]} | (
            {"adwf demo": ["demo", root / "demo", *CORES]} if args.demo else {}
        )
        for name, arguments in single.items():
            usage = measure([*ADWF, *arguments])
            rows[name] = ["", usage.wall, usage.peak_mb, "", "", "", ""]
        for scale in (1, 10):
            for name, size, command in cases(seed, seed_out, root / str(scale), scale):
                usage = measure(command)
                print(name, size, usage, file=sys.stderr)
                row = rows.setdefault(name, [])
                row += [size, usage.wall, usage.peak_mb] + ([usage.wall / row[1]] if row else [])
    header = ["", "Size", "Wall s", "Peak MB", "Ten times", "Wall s", "Peak MB", "Time ratio"]
    print_table(header, ([name, *row] for name, row in rows.items()))


if __name__ == "__main__":
    main()
