"""A simulated BIDS cohort of CN, MCI and AD, with diffusion scans, FreeSurfer outputs, CSF and APOE."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from adwf.errors import InputError
from adwf.files import PARTIAL_PREFIX, StrPath, write_json, write_text, write_tsv
from adwf.simulate.clinical import SEVERITY, simulate_clinical
from adwf.simulate.freesurfer import write_subject
from adwf.simulate.phantom import simulate_scan
from adwf.simulate.phantom_spec import PhantomSpec

DIAGNOSES = ("CN", "MCI", "AD")
FREESURFER_FOLDER = Path("derivatives", "freesurfer")

_BIOMARKERS = ["abeta42", "tau", "ptau", "apoe_genotype"]


@dataclass(frozen=True)
class DemoSpec:
    """In AD, and less in MCI, FA in `scan.effect_tracts` falls by the share `effect` and ventricles grow."""

    per_group: int = 10
    seed: int = 1  # with 0, motion happens to differ between the groups
    effect: float = 0.3
    scan: PhantomSpec = PhantomSpec(voxel_mm=3.5, directions=16, motion_mm=1, motion_deg=1, eddy=0.01)  # noqa: RUF009 (frozen)


def simulate_dataset(bids_dir: StrPath, spec: DemoSpec = DemoSpec()) -> Path:
    """Write the cohort whole, unless it is there already. Refuses a folder that holds anything else."""
    bids_dir = Path(bids_dir)
    readme = bids_dir / "README"
    text = f"A simulated cohort: no real person is in it.\n\nMade by adwf from {spec}.\n"
    if readme.is_file() and readme.read_bytes() == text.encode():
        return bids_dir
    if bids_dir.exists() and any(bids_dir.iterdir()):
        raise InputError(bids_dir, "it holds something other than this simulated cohort", "Give a new folder")
    partial = bids_dir.with_name(f"{PARTIAL_PREFIX}{bids_dir.name}")
    shutil.rmtree(partial, ignore_errors=True)
    _write_cohort(partial, spec)
    write_text(partial / readme.name, text)
    return partial.replace(bids_dir)


def _write_cohort(root: Path, spec: DemoSpec) -> None:
    people = range(len(DIAGNOSES) * spec.per_group)
    diagnoses = {f"sub-{number + 1:02}": DIAGNOSES[number % len(DIAGNOSES)] for number in people}
    for seed, (participant, diagnosis) in enumerate(diagnoses.items(), start=spec.seed * len(people)):
        severity = SEVERITY[diagnosis]
        scan = replace(
            spec.scan, seed=seed, effect=spec.effect * severity, ventricle_scale=1 + 0.5 * severity
        )
        simulate_scan(scan).save(root / participant / "dwi" / f"{participant}_dwi")
        write_subject(root / FREESURFER_FOLDER / participant, seed=seed, severity=severity)
    clinical = simulate_clinical(diagnoses, spec.seed)
    write_tsv(root / "participants.tsv", clinical.drop(columns=_BIOMARKERS))
    write_tsv(root / "phenotype" / "biomarkers.tsv", clinical[["participant_id", *_BIOMARKERS]])
    description = {"Name": "Simulated cohort", "BIDSVersion": "1.10.0", "DatasetType": "raw"}
    write_json(root / "dataset_description.json", description)
