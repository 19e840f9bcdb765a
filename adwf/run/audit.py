"""Finding diffusion results that no longer belong to the dataset as it is now."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from adwf.dataset.index import Dataset, Scan, Selection, index_dataset, is_selected
from adwf.derivatives.participant import DwiFiles, stored_visits
from adwf.derivatives.records import ScanRecord
from adwf.diffusion.settings import DwiSettings
from adwf.errors import InputError
from adwf.phrases import listing
from adwf.run.tasks import DwiTask


def audit_derivatives(bids_dir: Path, out_dir: Path, selection: Selection) -> list[str]:
    """Before the group level: refuse results whose inputs have changed, and say which scans have none yet.

    The algorithm may be an earlier release's. Collecting the cohort refuses a mix.
    """
    dataset = index_dataset(bids_dir, selection)
    if not _holds_the_sources(dataset, out_dir):
        return []
    stale = [
        outputs.stem for outputs in find_orphans(out_dir, dataset, selection) if outputs.sidecar.exists()
    ]
    waiting = []
    for visit in dataset.visits:
        for scan in visit.scans:
            outputs = DwiFiles.of(out_dir, visit.name, scan.stem)
            if not outputs.sidecar.exists():
                waiting += [] if outputs.status.exists() else [scan.stem]
            elif not _is_current(outputs, scan, dataset):
                stale.append(scan.stem)
    if stale:
        cause = f"the results of {listing(stale)} no longer match their inputs"
        raise InputError(out_dir, cause, "Run the participant level again: it redoes only those")

    notes = [f"Not processed yet, and so left out: the diffusion of {listing(waiting)}."] if waiting else []
    absent = {folder.name for folder in out_dir.glob("sub-*/")}.difference(dataset.participants)
    found = _stored_scans(out_dir, (name for name in absent if is_selected(name, selection.participants)))
    gone = dict.fromkeys(outputs.participant for outputs in found if outputs.sidecar.exists())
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
    remaining = {visit.participant for visit in dataset.visits} - unreadable
    yield from (
        each for each in _stored_scans(out_dir, remaining, selection.sessions) if each.stem not in present
    )


def _stored_scans(out_dir: Path, people: Iterable[str], sessions: tuple[str, ...] = ()) -> Iterator[DwiFiles]:
    for visit in (visit for person in sorted(people) for visit in stored_visits(out_dir, person)):
        if is_selected(visit[1], sessions):
            yield from DwiFiles.find(out_dir, visit)


def _holds_the_sources(dataset: Dataset, out_dir: Path) -> bool:
    """Not so where it is given for its tables alone: without images, or raw for results from QSIPrep's."""
    stored = _stored_scans(out_dir, (folder.name for folder in out_dir.glob("sub-*/")))
    record = next(filter(None, (ScanRecord.read_if_whole(outputs.sidecar) for outputs in stored)), None)
    from_qsiprep = record and any("_desc-preproc_" in name for name in record.sources)
    return any(scan.preprocessed or not from_qsiprep for visit in dataset.visits for scan in visit.scans)


def _is_current(outputs: DwiFiles, scan: Scan, dataset: Dataset) -> bool:
    if not (record := outputs.finished()):
        return False
    if not scan.path.exists():
        return True
    used = {key: record.settings[key] for key in ("correct_distortion", "preprocessed")}
    task = DwiTask(outputs, scan, DwiSettings(**used), dataset.root)
    return not scan.problem and record.fingerprint.inputs == task.input_digest()
