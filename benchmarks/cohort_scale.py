"""Checking, reading and collecting a large multimodal cohort, at a tenth of its size and in full.

    python -m benchmarks.cohort_scale [--visits 2000]

Each person has two visits, each with a diffusion scan, a FreeSurfer subject and a row in sessions.tsv.
All of it is simulated.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from adwf.anatomy.subject import read_subject
from adwf.files import write_json, write_text, write_tsv
from adwf.simulate import simulate_scan
from adwf.simulate.clinical import SEVERITY, simulate_clinical
from adwf.simulate.demo import DemoSpec
from adwf.simulate.freesurfer import write_subject
from benchmarks.datasets import ADWF
from benchmarks.measure import cpu_seconds, measure, print_table

SESSIONS = ("ses-M000", "ses-M012")
COLLECT = "import sys, adwf.cohort as c; c.write_cohort(c.collect_cohort(*sys.argv[1:3]), sys.argv[3])"
LOAD = "import sys, adwf.cohort as c; c.load_cohort(sys.argv[1])"


def write_dataset(root: Path, visits: int) -> None:
    scan = simulate_scan(DemoSpec().scan).save(root / "scan")
    diagnoses = {f"sub-{n:05}": ("CN", "MCI", "AD")[n % 3] for n in range(visits // len(SESSIONS))}
    clinical, bids = simulate_clinical(diagnoses), root / "bids"
    write_json(bids / "dataset_description.json", {"Name": "Simulated", "BIDSVersion": "1.10.0"})
    write_tsv(bids / "participants.tsv", clinical[["participant_id", "sex", "site", "apoe_genotype"]])
    write_tsv(bids / "phenotype" / "csf.tsv", clinical[["participant_id", "abeta42", "tau", "ptau"]])
    for number, person in enumerate(clinical.itertuples()):
        name, lines = person.participant_id, ["session_id\tdiagnosis\tage\tmmse"]
        for year, session in enumerate(SESSIONS):
            lines.append(f"{session}\t{person.diagnosis}\t{person.age + year}\t{person.mmse}")
            (folder := bids / name / session / "dwi").mkdir(parents=True)
            for file in map(Path, scan):
                (folder / f"{name}_{session}_dwi{''.join(file.suffixes)}").symlink_to(file)
            subject = root / "freesurfer" / f"{name}_{session}"
            write_subject(subject, seed=2 * number + year, severity=SEVERITY[person.diagnosis])
        write_text(bids / name / f"{name}_sessions.tsv", "\n".join(lines) + "\n")


def steps(root: Path) -> Iterator[tuple[str, list[Any]]]:
    bids, out, subjects = root / "bids", root / "out", ["--fs-subjects-dir", root / "freesurfer"]
    yield "adwf check", [*ADWF, "check", bids, *subjects]
    reading = [*ADWF, bids, out, "participant", "--modalities", "anat", "--nprocs", "2", *subjects]
    yield "adwf participant: FreeSurfer's files to derivatives", reading
    yield "collect_cohort and write_cohort", [sys.executable, "-c", COLLECT, out, bids, out / "group"]
    yield "load_cohort on features.tsv", [sys.executable, "-c", LOAD, out / "group" / "features.tsv"]


def read_with_pandas(subject: Path) -> dict[tuple[str, str], float]:
    """What a lab's own script does, with no check of the files."""
    text = {"sep": r"\s+", "comment": "#", "header": None}
    pd.read_csv(subject / "stats" / "aseg.stats", **text)
    values = {}
    for side in ("lh", "rh"):
        cortex = pd.read_csv(subject / "stats" / f"{side}.aparc.stats", **text)
        volumes = pd.read_csv(subject / "mri" / f"{side}.hippoSfVolumes.txt", **text)
        for name, value in [*zip(cortex[0], cortex[4], strict=True), *volumes.to_numpy()]:
            key = side, name.removesuffix("-head").removesuffix("-body")
            values[key] = values.get(key, 0) + value
    return values


def compare_readers(subjects: list[Path]) -> None:
    ours, theirs = [], []
    own = cpu_seconds(lambda: ours.extend(map(read_subject, subjects)))
    peer = cpu_seconds(lambda: theirs.extend(map(read_with_pandas, subjects)))
    pairs = zip(ours, theirs, strict=True)
    gap = max(
        abs(v - peer[key]) for a, peer in pairs for part in a.values.values() for key, v in part.items()
    )
    header = ["Subjects", "read_subject CPU s", "pandas.read_csv CPU s", "Ratio", "Largest difference"]
    print_table(header, [[len(subjects), own, peer, peer / own, gap]])
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=2000)
    visits = parser.parse_args().visits
    rows = []
    for size in (visits // 10, visits):
        with tempfile.TemporaryDirectory() as folder:
            write_dataset(Path(folder), size)
            if size == visits:
                compare_readers(sorted(Path(folder, "freesurfer").iterdir()))
            rows += [(name, size, *measure(command)) for name, command in steps(Path(folder))]
    print_table(["Step", "Visits", "Wall s", "CPU s", "Peak MB"], sorted(rows))


if __name__ == "__main__":
    main()
