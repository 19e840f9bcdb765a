"""Finding diffusion results that no longer belong to the dataset as it is now."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from adwf.dataset.derivatives import DwiFiles
from adwf.dataset.index import Dataset, Scan, Selection, index_dataset, is_selected
from adwf.dataset.tasks import DwiTask
from adwf.diffusion.settings import ALGORITHM_VERSION, DwiSettings
from adwf.errors import InputError
from adwf.files import read_json
from adwf.phrases import listing


def audit_derivatives(bids_dir: Path, out_dir: Path, selection: Selection) -> list[str]:
    """Before the group level: refuse stale results, and say which scans have none yet."""
    dataset = index_dataset(bids_dir, selection)
    if not _holds_the_sources(dataset, out_dir):
        return []
    stale = [
        outputs.stem for outputs in find_orphans(out_dir, dataset, selection) if outputs.sidecar.exists()
    ]
    waiting = []
    for visit in dataset.visits:
        for scan in visit.scans:
            outputs = DwiFiles(out_dir / visit.folder / "dwi", scan.stem)
            if not outputs.sidecar.exists():
                waiting += [] if outputs.status.exists() else [scan.stem]
            elif not _is_current(outputs, scan, dataset):
                stale.append(scan.stem)
    if stale:
        cause = f"the results of {listing(stale)} no longer match their inputs or this version of adwf"
        raise InputError(out_dir, cause, "Run the participant level again: it redoes only those")

    notes = [f"Not processed yet, and so left out: the diffusion of {listing(waiting)}."] if waiting else []
    processed = {
        folder.name for folder in out_dir.glob("sub-*/") if is_selected(folder.name, selection.participants)
    }
    gone = [
        name
        for name in sorted(processed.difference(dataset.participants))
        if any((out_dir / name).rglob("*_dwimap.json"))
    ]
    if gone:
        notes.append(
            f"{listing(gone)}: not in {bids_dir}, but their results are used. --exclude leaves them out."
        )
    return notes


def find_orphans(out_dir: Path, dataset: Dataset, selection: Selection) -> Iterator[DwiFiles]:
    """Outputs whose scan is gone while its participant remains. A dataset may be a part of the cohort."""
    present = {scan.stem for visit in dataset.visits for scan in visit.scans}
    if not present and selection == Selection():  # the images were archived, not rejected
        return
    unreadable = {Path(problem.source).relative_to(dataset.root).parts[0] for problem in dataset.problems}
    for participant in sorted({visit.participant for visit in dataset.visits} - unreadable):
        top = out_dir / participant
        for folder in (top / "dwi", *top.glob("ses-*/dwi")):
            if is_selected(None if folder.parent == top else folder.parent.name, selection.sessions):
                records = (*folder.glob("sub-*_dwimap.json"), *folder.glob("sub-*_status.json"))
                stems = {path.name.rpartition("_")[0] for path in records}
                yield from (DwiFiles(folder, stem) for stem in sorted(stems - present))


def _holds_the_sources(dataset: Dataset, out_dir: Path) -> bool:
    """Not so where it is given for its tables alone: without images, or raw for results from QSIPrep's."""
    scans = [scan for visit in dataset.visits for scan in visit.scans]
    sidecar = next(out_dir.glob("sub-*/**/*_dwimap.json"), None)
    from_qsiprep = sidecar and any("_desc-preproc_" in name for name in read_json(sidecar).get("Sources", ()))
    return any(scan.preprocessed or not from_qsiprep for scan in scans)


def _is_current(outputs: DwiFiles, scan: Scan, dataset: Dataset) -> bool:
    if not (sidecar := outputs.read_sidecar()):
        return False
    if not scan.path.exists():
        return True
    used = {key: sidecar["Settings"][key] for key in ("correct_distortion", "preprocessed")}
    task = DwiTask(outputs, scan, DwiSettings(**used), dataset.root)
    made_from = sidecar["Fingerprint"]["Inputs"], sidecar["Fingerprint"]["Algorithm"]
    return not scan.problem and made_from == (task.input_digest(), ALGORITHM_VERSION)
