"""Comparing stored results with what they were made from, as it is now."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from adwf.anatomy.discovery import find_subjects
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import subject_sources, thickness_files
from adwf.dataset.index import Dataset, Scan, Selection, is_selected
from adwf.derivatives.participant import AnatFiles, DwiFiles, stored_visits
from adwf.derivatives.records import AnatomyRecord, ScanRecord
from adwf.diffusion.settings import DwiSettings
from adwf.run.tasks import DwiTask, anatomy_digest

Files = TypeVar("Files", DwiFiles, AnatFiles)


def stored_outputs(
    kind: type[Files], out_dir: Path, people: Iterable[str], sessions: tuple[str, ...] = ()
) -> Iterator[Files]:
    begun = {folder.name for folder in out_dir.glob("sub-*")}.intersection(people)
    for visit in (visit for person in sorted(begun) for visit in stored_visits(out_dir, person)):
        if is_selected(visit[1], sessions):
            yield from kind.find(out_dir, visit)


def find_orphans(out_dir: Path, dataset: Dataset, selection: Selection) -> Iterator[DwiFiles]:
    """Outputs whose scan is gone while its participant remains. A dataset may be a part of the cohort."""
    present = {scan.stem for visit in dataset.visits for scan in visit.scans}
    if not present and selection == Selection():  # the images were archived, not rejected
        return
    unreadable = {Path(problem.source).relative_to(dataset.root).parts[0] for problem in dataset.problems}
    remaining = {visit.participant for visit in dataset.visits} - unreadable
    stored = stored_outputs(DwiFiles, out_dir, remaining, selection.sessions)
    yield from (each for each in stored if each.stem not in present)


def has_these_inputs(outputs: DwiFiles, record: ScanRecord, scan: Scan, dataset: Dataset) -> bool:
    used = {key: record.settings[key] for key in ("correct_distortion", "preprocessed")}
    task = DwiTask(outputs, scan, DwiSettings(**used), dataset.root)
    return not scan.problem and record.fingerprint.inputs == task.input_digest()


def changed_anatomy(
    stored: Iterable[AnatFiles], dataset: Dataset, settings: AnatSettings
) -> Iterator[tuple[AnatFiles, Path | None]]:
    """The outputs whose FreeSurfer files were edited, each with its subject's folder, or removed, with None.

    As with images, results stay in use if all of FreeSurfer's folder is gone, or the participant is too.
    """
    given: dict[str, Path] | None = None
    people = set(dataset.participants)
    for outputs in stored:
        record = AnatomyRecord.read_if_whole(outputs.sidecar)
        if not record or not record.fingerprint:
            continue
        if given is None:
            given = _given_folders(dataset, settings)
        recorded = (dataset.root / record.source).resolve() if record.source else None
        places = filter(None, (settings.subjects_dir / outputs.stem, given.get(outputs.stem), recorded))
        folders = [folder for folder in places if folder.is_dir()]
        if whole := next(filter(thickness_files, folders), None):
            if anatomy_digest(outputs, subject_sources(whole)) != record.fingerprint.inputs:
                yield outputs, whole
        elif folders or (recorded and outputs.participant in people and any(recorded.parent.glob("*"))):
            yield outputs, None


def _given_folders(dataset: Dataset, settings: AnatSettings) -> dict[str, Path]:
    if not settings.existing_dir:
        return {}
    found, _ = find_subjects(settings.existing_dir, {visit.name: visit.t1_files for visit in dataset.visits})
    return {"_".join(filter(None, visit)): folders[0] for visit, folders in found.items()}
