"""Before the group level: finding results that no longer belong to the dataset as it is now."""

from pathlib import Path

from adwf.anatomy.settings import AnatSettings, own_subjects_dir
from adwf.dataset.index import Dataset, Selection, index_dataset, is_selected, refuse_dicom_only
from adwf.derivatives.participant import AnatFiles, DwiFiles, Outputs
from adwf.derivatives.records import ScanRecord
from adwf.errors import InputError
from adwf.phrases import listing
from adwf.run.sources import changed_anatomy, find_orphans, has_these_inputs, stored_outputs


def audit_derivatives(
    bids_dir: Path, out_dir: Path, selection: Selection, anat: AnatSettings | None = None
) -> list[str]:
    """Refuse results whose inputs have changed, and say which scans have none yet.

    The algorithm may be an earlier release's. Collecting the cohort refuses a mix.
    """
    dataset, anat = index_dataset(bids_dir, selection), anat or AnatSettings(own_subjects_dir(out_dir))
    people = [f.name for f in out_dir.glob("sub-*/") if is_selected(f.name, selection.participants)]
    if not people:
        refuse_dicom_only(dataset, selection)
    anatomy = stored_outputs(AnatFiles, out_dir, people, selection.sessions)
    stale = [f"{outputs.stem} (anatomy)" for outputs, _ in changed_anatomy(anatomy, dataset, anat)]
    notes = (
        _audit_diffusion(dataset, out_dir, selection, stale) if _holds_the_sources(dataset, out_dir) else []
    )
    if stale:
        cause = f"the input files of {listing(stale)} have changed or been removed since they were processed"
        raise InputError(
            out_dir, cause, "Run the participant level again. It will redo only what has changed"
        )
    absent = set(people).difference(dataset.participants) if dataset.participants else ()
    found: list[Outputs] = [
        *stored_outputs(DwiFiles, out_dir, absent),
        *stored_outputs(AnatFiles, out_dir, absent),
    ]
    if gone := sorted({outputs.participant for outputs in found if outputs.sidecar.exists()}):
        notes.append(
            f"The results of {listing(gone)} are used, although {bids_dir} has no folder for them. To leave "
            "them out, use --exclude."
        )
    return notes


def _audit_diffusion(dataset: Dataset, out_dir: Path, selection: Selection, stale: list[str]) -> list[str]:
    stale += [
        outputs.stem for outputs in find_orphans(out_dir, dataset, selection) if outputs.sidecar.exists()
    ]
    waiting = []
    for visit in dataset.visits:
        for scan in visit.scans:
            outputs = DwiFiles.of(out_dir, visit.name, scan.stem)
            if not outputs.sidecar.exists():
                waiting += [] if outputs.status.exists() else [scan.stem]
            elif not (record := outputs.finished()) or (
                scan.path.exists() and not has_these_inputs(outputs, record, scan, dataset)
            ):
                stale.append(scan.stem)
    return (
        [
            f"Diffusion scans that have not been processed yet are left out: {listing(waiting)}. Run the "
            "participant level to include them."
        ]
        if waiting
        else []
    )


def _holds_the_sources(dataset: Dataset, out_dir: Path) -> bool:
    """Not so where it is given for its tables alone: without images, or raw for results from QSIPrep's."""
    stored = stored_outputs(DwiFiles, out_dir, (folder.name for folder in out_dir.glob("sub-*/")))
    record = next(filter(None, (ScanRecord.read_if_whole(outputs.sidecar) for outputs in stored)), None)
    from_qsiprep = record and any("_desc-preproc_" in name for name in record.sources)
    return any(scan.preprocessed or not from_qsiprep for visit in dataset.visits for scan in visit.scans)
