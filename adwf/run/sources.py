"""Comparing stored results with what they were made from, as it is now."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from adwf.anatomy.discovery import find_subjects, is_longitudinal_base
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import subject_sources, thickness_files
from adwf.dataset.index import Dataset, Scan, Selection, is_selected
from adwf.derivatives.participant import AnatFiles, DwiFiles, stored_visits
from adwf.derivatives.records import AnatomyRecord, ScanRecord
from adwf.diffusion.settings import DwiSettings
from adwf.run.tasks import DwiTask, anatomy_digest


def stored_outputs[Files: (DwiFiles, AnatFiles)](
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


def has_these_images(outputs: AnatFiles, record: AnatomyRecord, t1_files: Sequence[Path]) -> bool:
    """Where their content was dropped, as by `datalad drop`, their names must do."""
    if not all(path.exists() for path in t1_files):
        return [Path(source).name for source in record.sources] == [path.name for path in t1_files]
    return record.fingerprint is not None and record.fingerprint.inputs == anatomy_digest(outputs, t1_files)


def changed_anatomy(
    stored: Iterable[AnatFiles], dataset: Dataset, settings: AnatSettings, outdated_too: bool = False
) -> Iterator[tuple[AnatFiles, Path | None]]:
    """The outputs whose FreeSurfer files were edited, each with its subject's folder, or removed, with None.

    As with images, results stay in use if all of FreeSurfer's folder is gone, or the participant is too.
    hippodeep's outputs come with None if their T1 images have changed. `outdated_too` adds those of which
    an earlier release read less.
    """
    given: dict[str, Path] | None = None
    people = set(dataset.participants)
    t1_files = {visit.stem: visit.t1_files for visit in dataset.visits if visit.t1_files}
    for outputs in stored:
        record = AnatomyRecord.read_if_whole(outputs.sidecar)
        if not record or not record.fingerprint:
            continue
        if record.hippodeep_version:
            images = t1_files.get(outputs.stem, ())
            is_gone = t1_files and not images and outputs.participant in people
            if is_gone or (images and not has_these_images(outputs, record, images)):
                yield outputs, None
            continue
        if given is None:
            given = _given_folders(dataset, settings)
        recorded = (dataset.root / record.source).resolve() if record.source else None
        places = filter(None, (settings.subjects_dir / outputs.stem, given.get(outputs.stem), recorded))
        folders = [folder for folder in places if folder.is_dir()]
        if whole := next((f for f in folders if thickness_files(f) and not is_longitudinal_base(f)), None):
            edited = anatomy_digest(outputs, subject_sources(whole)) != record.fingerprint.inputs
            if edited or (outdated_too and record.before_volumes):
                yield outputs, whole
        elif folders or (recorded and outputs.participant in people and any(recorded.parent.glob("*"))):
            yield outputs, None


def _given_folders(dataset: Dataset, settings: AnatSettings) -> dict[str, Path]:
    if not settings.existing_dir:
        return {}
    found, _ = find_subjects(settings.existing_dir, {visit.name: visit.t1_files for visit in dataset.visits})
    return {"_".join(filter(None, visit)): folders[0] for visit, folders in found.items()}
