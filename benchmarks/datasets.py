"""Datasets of any size that cost little to make: a small simulated cohort, repeated under new names."""

import hashlib
import sys
from pathlib import Path

import numpy as np

from adwf.files import read_tsv, write_tsv
from adwf.simulate.clinical import SEVERITY, simulate_clinical
from adwf.simulate.demo import DIAGNOSES, FREESURFER_FOLDER, DemoSpec, simulate_dataset
from adwf.simulate.freesurfer import write_subject

ADWF = [sys.executable, "-m", "adwf"]


def seed_cohort(folder: Path) -> Path:
    """One person of each diagnosis, as `sub-01` to `sub-03`."""
    return simulate_dataset(folder, DemoSpec(per_group=1, follow_up=False))


def repeat_dataset(seed: Path, target: Path, people: int, freesurfer: bool = False) -> Path:
    """Links to the seed's scans, with clinical data, and FreeSurfer outputs, of each person's own."""
    diagnoses = {}
    for number, (name, original) in enumerate(_names(people)):
        diagnoses[name] = DIAGNOSES[number % len(DIAGNOSES)]
        for source, copy in _renamed(seed, original, target, name):
            copy.symlink_to(source)
        if freesurfer:
            write_subject(target / FREESURFER_FOLDER / name, seed=number, severity=SEVERITY[diagnoses[name]])
    write_tsv(target / "participants.tsv", simulate_clinical(diagnoses, 0))
    return target


def repeat_derivatives(seed_out: Path, target: Path, people: int) -> Path:
    """Finished diffusion outputs for `repeat_dataset`'s people, with noise added to their regional values."""
    random = np.random.default_rng(0)
    for name, original in _names(people):
        for source, copy in _renamed(seed_out, original, target, name):
            if source.suffix == ".json":
                copy.write_text(source.read_text().replace(original, name))
            elif source.name.endswith("_stats.tsv"):
                table = read_tsv(source)
                table.loc[:, "fa":] *= random.normal(1, 0.08, table.loc[:, "fa":].shape)
                write_tsv(copy, table)
            else:
                copy.symlink_to(source)
        (target / f"{name}.html").symlink_to(seed_out / f"{original}.html")
    return target


def contents(out_dir: Path) -> dict[str, str]:
    """A digest of every file, hidden ones too, but for logs and adwf's locks and caches."""
    files = (path.relative_to(out_dir) for path in out_dir.rglob("*") if path.is_file())
    kept = (path for path in files if path.parts[0] not in (".adwf", "logs") or path.parts[1] == "work")
    return {str(path): hashlib.sha256((out_dir / path).read_bytes()).hexdigest() for path in kept}


def _names(people: int) -> list[tuple[str, str]]:
    return [(f"sub-p{number:05}", f"sub-{number % len(DIAGNOSES) + 1:02}") for number in range(people)]


def _renamed(root: Path, original: str, target: Path, name: str) -> list[tuple[Path, Path]]:
    (folder := target / name / "dwi").mkdir(parents=True)
    return [
        (path, folder / path.name.replace(original, name)) for path in (root / original / "dwi").iterdir()
    ]
