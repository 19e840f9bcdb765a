"""A simulated BIDS cohort of CN, MCI and AD, with scans, FreeSurfer outputs, CSF, APOE and follow-up."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from adwf.errors import InputError
from adwf.files import PARTIAL_PREFIX, StrPath, write_json, write_text, write_tsv
from adwf.simulate.clinical import SEVERITY, clinical_scores, simulate_clinical
from adwf.simulate.freesurfer import write_subject
from adwf.simulate.phantom import simulate_scan
from adwf.simulate.phantom_spec import PhantomSpec

DIAGNOSES = ("CN", "MCI", "AD")
FREESURFER_FOLDER = Path("derivatives", "freesurfer")

_OF_THE_VISIT = ["diagnosis", "age", "mmse", "cdr"]
_MARKERS = ["abeta42", "tau", "ptau"]
_YEARS_FOLLOWED = {"CN": 2, "MCI": 3, "AD": 1}
_SPREAD = {"CN": 0.1, "MCI": 0.25, "AD": 0.1}  # of the severity, on either side of the group's
_DEMENTIA = 0.85  # the severity from which the diagnosis is AD


@dataclass(frozen=True)
class DemoSpec:
    """In AD, and less in MCI, FA in `scan.effect_tracts` falls by the share `effect` and ventricles grow.

    With `follow_up`, twice as many people have MCI, and everyone comes back yearly for a diagnosis and a T1
    scan. The sicker half of those with MCI then reaches AD within three years.
    """

    per_group: int = 10
    follow_up: bool = True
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
        raise InputError(
            bids_dir,
            "this folder already holds something other than this simulated cohort",
            "Give a new or empty folder",
        )
    partial = bids_dir.with_name(f"{PARTIAL_PREFIX}{bids_dir.name}")
    shutil.rmtree(partial, ignore_errors=True)
    _write_cohort(partial, spec)
    write_text(partial / readme.name, text)
    return partial.replace(bids_dir)


def _write_cohort(root: Path, spec: DemoSpec) -> None:
    groups = [*DIAGNOSES * spec.per_group, *["MCI"] * spec.per_group * spec.follow_up]
    diagnoses = {f"sub-{number:02}": group for number, group in enumerate(groups, 1)}
    random = np.random.default_rng([spec.seed, 1])  # not the clinical table's own stream
    draws = pd.Series(random.random(len(groups))).groupby(groups)
    places = 2 * (draws.rank() - 0.5) / draws.transform("size") - 1
    severities = np.array([SEVERITY[g] + _SPREAD[g] * place for g, place in zip(groups, places, strict=True)])
    clinical = simulate_clinical(diagnoses, spec.seed, severities)
    for number, (person, start) in enumerate(zip(clinical.to_dict("records"), severities, strict=True)):
        seed, name = spec.seed * len(groups) + number, person["participant_id"]
        visits = _visits(person, start, leaves_early=number % 7 == 0, random=random)
        folders = [[name, session] for session in visits["session_id"]] if spec.follow_up else [[name]]
        ill = max(float(start), 0)
        scan = replace(spec.scan, seed=seed, effect=spec.effect * ill, ventricle_scale=1 + 0.5 * ill)
        simulate_scan(scan).save(root.joinpath(*folders[0], "dwi", "_".join([*folders[0], "dwi"])))
        for year, (parts, severity) in enumerate(zip(folders, visits["severity"], strict=False)):
            write_subject(
                root / FREESURFER_FOLDER / "_".join(parts), seed=seed, severity=severity, visit=year
            )
        if spec.follow_up:
            write_tsv(root / name / f"{name}_sessions.tsv", visits.drop(columns="severity"))
    lasting = clinical.drop(columns=[*_MARKERS, *_OF_THE_VISIT * spec.follow_up])
    write_tsv(root / "participants.tsv", lasting)
    session = {"session_id": "ses-M00"} if spec.follow_up else {}
    write_tsv(
        root / "phenotype" / "biomarkers.tsv",
        clinical[["participant_id"]].assign(**session).join(clinical[_MARKERS]),
    )
    description = {"Name": "Simulated cohort", "BIDSVersion": "1.10.0", "DatasetType": "raw"}
    write_json(root / "dataset_description.json", description)


def _visits(person: dict, start: float, leaves_early: bool, random: np.random.Generator) -> pd.DataFrame:
    """One person's yearly visits. The sicker someone is at the first, the faster they decline."""
    group = person["diagnosis"]
    years = np.arange(2 if leaves_early else _YEARS_FOLLOWED[group] + 1)
    rate = 0.02 + np.clip(0.6 * (start - 0.3) + random.normal(0, 0.02), 0, 0.2)
    severity = start + rate * years
    labels = np.where(severity >= _DEMENTIA, "AD", group)
    scores = clinical_scores(np.array([SEVERITY[label] for label in labels]), severity, random)
    visits = pd.DataFrame(
        {
            "session_id": [f"ses-M{12 * year:02}" for year in years],
            "diagnosis": labels,
            "age": (person["age"] + years).round(1),
        }
    )
    return visits.assign(**scores, severity=severity)
