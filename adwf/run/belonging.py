"""Whether an output folder holds the results of this dataset. Another's would be mixed with them."""

import filecmp
import tempfile
from pathlib import Path

from adwf.dataset.index import Dataset, Selection, Visit, index_dataset
from adwf.derivatives.description import DESCRIPTION, dataset_name, is_derivative, recorded_source
from adwf.derivatives.fingerprint import cached_digests, file_digest
from adwf.derivatives.participant import AnatFiles, DwiFiles
from adwf.derivatives.records import AnatomyRecord, ScanRecord
from adwf.errors import InputError
from adwf.run.sources import has_these_images, has_these_inputs, stored_outputs

_SCANS_COMPARED = 20


def require_same_dataset(bids_dir: Path, out_dir: Path) -> None:
    """A dataset may have been moved, copied or renamed, or be one part of a cohort. Its images decide."""
    if not (source := recorded_source(out_dir)):
        return
    place, name = source
    renamed = name is not None and name != dataset_name(bids_dir)
    people = sorted(folder.name for folder in out_dir.glob("sub-*/"))
    if (place == bids_dir.resolve() and not renamed) or not people:
        return
    if (
        is_derivative(bids_dir) != is_derivative(place) and place.is_dir()
    ):  # QSIPrep's results and their source
        return
    shared = [person for person in people if (bids_dir / person).is_dir()][:_SCANS_COMPARED]
    labels = tuple(person.removeprefix("sub-") for person in shared)
    dataset = index_dataset(bids_dir, Selection(labels)) if shared else None
    if dataset and _made_a_result(dataset, out_dir):
        return
    if renamed or (dataset and _holds_other_people(dataset, place, out_dir, shared)):
        raise InputError(
            out_dir,
            f"it holds the results of another dataset, {f'{name!r} in ' if name else ''}{place}",
            f"Use a separate output folder for {bids_dir}. If it really is the same dataset, delete "
            f"{out_dir / DESCRIPTION} and run again; adwf will write a new one",
        )


def _made_a_result(dataset: Dataset, out_dir: Path) -> bool:
    """Whether an earlier run saw one of its images, or one of its scans has a result's very inputs."""
    for visit in dataset.visits:
        if _was_segmented(visit, out_dir):
            return True
        for scan in (scan for scan in visit.scans if scan.path.exists()):
            outputs = DwiFiles.of(out_dir, visit.name, scan.stem)
            if not (record := ScanRecord.read_if_whole(outputs.sidecar)):
                continue
            if file_digest(scan.path) in cached_digests(outputs).values():
                return True
            with tempfile.TemporaryDirectory() as elsewhere:  # a stranger's digests must not enter the cache
                if has_these_inputs(
                    DwiFiles.of(Path(elsewhere), visit.name, scan.stem), record, scan, dataset
                ):
                    return True
    return False


def _was_segmented(visit: Visit, out_dir: Path) -> bool:
    record = AnatomyRecord.read_if_whole(AnatFiles.of(out_dir, visit.name, visit.stem).sidecar)
    if not (record and record.hippodeep_version and all(path.exists() for path in visit.t1_files)):
        return False
    with tempfile.TemporaryDirectory() as elsewhere:
        return has_these_images(AnatFiles.of(Path(elsewhere), visit.name, visit.stem), record, visit.t1_files)


def _holds_other_people(dataset: Dataset, place: Path, out_dir: Path, shared: list[str]) -> bool:
    """Given that none of its scans made a stored result."""
    images = [path for v in dataset.visits for path in (*v.t1_files, *(scan.path for scan in v.scans))]
    if not place.is_dir():
        scanned = any(each.sidecar.exists() for each in stored_outputs(DwiFiles, out_dir, shared))
        anatomy = (AnatomyRecord.read_if_whole(e.sidecar) for e in stored_outputs(AnatFiles, out_dir, shared))
        scanned |= any(record.hippodeep_version for record in anatomy if record)
        return scanned and any(path.exists() for path in images)
    if not images and not any(any((place / person).rglob("*.nii*")) for person in shared):
        images = [dataset.root / "participants.tsv"]
    twins = ((path, place / path.relative_to(dataset.root)) for path in images)
    return not any(a.is_file() and b.is_file() and filecmp.cmp(a, b, shallow=False) for a, b in twins)
