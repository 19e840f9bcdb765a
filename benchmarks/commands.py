"""Every command and the Python API, at a usual size and at ten times that, each in a process of its own.

    python -m benchmarks.commands [--demo]

Commands get two cores. Classification here is one contrast, one repeat and no permutations.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from adwf.phrases import counted
from adwf.simulate import simulate_scan
from adwf.simulate.demo import FREESURFER_FOLDER, DemoSpec
from benchmarks.datasets import ADWF, repeat_dataset, repeat_derivatives, seed_cohort
from benchmarks.measure import measure, print_table

CORES = ["--nprocs", "2"]
STUDY = ["--contrast", "AD:CN", "--repeats", "1", "--permutations", "0", *CORES]

DATASET_WF = """
workflow = adwf.workflows.init_dataset_wf(bids_dir, f"{out}/derivatives")
"""
DWI_WF = """
workflow = adwf.workflows.init_dwi_wf()
workflow.inputs.inputnode.trait_set(dwi_file=dwi_file, bval_file=bval_file, bvec_file=bvec_file)
"""
CLASSIFY = """
classify = adwf.interfaces.Classify(tables=[table], contrasts=["AD:CN"], repeats=1, permutations=0)
workflow = nipype.Node(classify, "classify")
"""
RUN = "workflow.base_dir = out; workflow.run()"
ESTIMATOR = """
table = adwf.cohort.load_cohort([table]).frame
features = table.filter(regex="^(fa|md|ad|rd|ldhs|ldhk)_").dropna(axis=1)
adwf.learn.RFEClassifier().fit(features, table.diagnosis == "AD")
"""


def python(imports: str, code: str, **paths: Path) -> list[str]:
    names = "; ".join(f"{name} = {str(path)!r}" for name, path in paths.items())
    return [sys.executable, "-c", f"import {imports}; {names}{code}"]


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
    yield "adwf group", visits, [*ADWF, bids, out, "group", *STUDY]
    table = out / "group" / "features.tsv"
    yield "adwf classify", visits, [*ADWF, "classify", table, "--out", root / "classified", *STUDY]
    model = out / "group" / "models" / "AD-vs-CN_combined_auto.json"
    yield "adwf predict", visits, [*ADWF, "predict", model, table, "--out", root / "predicted.tsv"]

    one = repeat_dataset(seed, root / "one", scale)
    code = python("adwf.workflows", DATASET_WF + RUN, bids_dir=one, out=root / "dataset_wf")
    yield "init_dataset_wf", counted(scale, "scan"), code
    spec = DemoSpec().scan
    phantom = simulate_scan(replace(spec, voxel_mm=spec.spacing[0] / scale ** (1 / 3)))
    files = dict(zip(("dwi_file", "bval_file", "bvec_file"), phantom.save(root / "scan"), strict=False))
    size = "x".join(map(str, phantom.data.shape))
    yield "init_dwi_wf", size, python("adwf.workflows", DWI_WF + RUN, out=root / "dwi_wf", **files)
    code = python("nipype, adwf.interfaces", CLASSIFY + RUN, table=table, out=root / "node")
    yield "Classify", visits, code
    yield "RFEClassifier.fit", visits, python("adwf.cohort, adwf.learn", ESTIMATOR, table=table)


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
