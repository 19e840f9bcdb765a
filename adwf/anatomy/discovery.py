"""Which folder of a FreeSurfer subjects directory belongs to which visit."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from adwf.derivatives.participant import VisitName
from adwf.errors import InputError
from adwf.phrases import counted, listing

# Flat, a folder a session, and Clinica's CAPS.
_LAYOUTS = (
    "*",
    "sub-*/ses-*",
    "subjects/sub-*/ses-*/t1/freesurfer_cross_sectional/*",
    "subjects/sub-*/ses-*/t1/long-*/freesurfer_longitudinal/*",
)
_NAME = re.compile(r"(.+?)(?:_(ses-[A-Za-z0-9]+))?(?:_[a-z]+-[A-Za-z0-9]+)*(?:_T1w)?")
_TEMPLATES = re.compile(r"fsaverage.*|[lr]h\.EC_average|cvs_avg35.*|V1_average|\..*")

Folders = dict[VisitName, list[Path]]  # several for a visit only where it is unclear which to read


def is_subject(folder: Path) -> bool:
    return (folder / "stats").is_dir() or (folder / "mri").is_dir()


def is_longitudinal_base(folder: Path) -> bool:
    """FreeSurfer's or FastSurfer's average of a person's visits, which is no visit itself."""
    return any((folder / name).exists() for name in ("base-tps", "base-tps.fastsurfer"))


def find_subjects(
    subjects_dir: Path, t1_files: Mapping[VisitName, Sequence[Path]]
) -> tuple[Folders, list[str]]:
    """Each visit's folders, and notes. A longitudinal run replaces its cross-sectional one."""
    if not subjects_dir.is_dir():
        raise InputError(
            subjects_dir, "there is no such folder", "Give FreeSurfer's subjects folder (its SUBJECTS_DIR)"
        )
    folders = [
        folder
        for layout in _LAYOUTS
        for folder in sorted(subjects_dir.glob(layout))
        if not _TEMPLATES.fullmatch(folder.name) and is_subject(folder)
    ]
    if not folders:
        remedy = (
            "This is one subject's own folder, so give the folder above it"
            if is_subject(subjects_dir)
            else "Give the folder that has one folder per subject, each with a stats folder inside"
        )
        raise InputError(subjects_dir, "it contains no FreeSurfer subject", remedy)
    bases = {folder.name.partition(".long.")[2] for folder in folders}
    people = {_bare(person): person for person, _ in t1_files}
    found: Folders = {}
    strangers = []
    for folder in folders:
        if folder.name in bases or is_longitudinal_base(folder):
            continue
        nested = folder.name.startswith("ses-")
        name = f"{folder.parent.name}_{folder.name}" if nested else folder.name.partition(".long.")[0]
        written, session = _NAME.fullmatch(name).groups()  # type: ignore[union-attr]
        own_name = written if re.fullmatch(r"sub-[A-Za-z0-9]+", written) else None
        if person := own_name or people.get(_bare(written)):
            found.setdefault((person, session), []).append(folder)
        else:
            strangers.append(folder.name)
    for visit, candidates in found.items():
        found[visit] = [folder for folder in candidates if ".long." in folder.name] or candidates
    notes = _match_sessions(found, t1_files)
    if strangers:
        notes.append(
            f"adwf ignores {counted(len(strangers), 'folder')} in {subjects_dir} whose name matches no "
            f"participant: {listing(strangers)}. To be read, a folder must be named sub-<label> or "
            "sub-<label>_ses-<label>."
        )
    return found, notes


def _bare(name: str) -> str:
    """Lets a folder `01` or `002_S_0295` meet `sub-01` or `sub-ADNI002S0295`."""
    return re.sub(r"^sub-(ADNI(?=\d{3}S))?|[\W_]", "", name)


def _match_sessions(found: Folders, t1_files: Mapping[VisitName, Sequence[Path]]) -> list[str]:
    """Where only the dataset or only FreeSurfer names a person's one session, the two are the same visit."""
    in_dataset: dict[str, list[VisitName]] = {}
    in_folder: dict[str, list[VisitName]] = {}
    for visits, names in ((in_dataset, t1_files), (in_folder, found)):
        for visit in names:
            visits.setdefault(visit[0], []).append(visit)
    unclear = []
    for person, (visit, *others) in in_folder.items():
        known = in_dataset.get(person, [])
        scanned = [name for name in known if t1_files[name]] or known
        if others or not known or visit in known or (visit[1] and scanned[0][1]):
            continue
        # The dataset on disk may have more sessions than this run was asked for.
        on_disk = [
            len(list(t1.parents[2].glob("ses-*/anat"))) for t1 in t1_files[scanned[0]] if scanned[0][1]
        ]
        if len(scanned) == 1 and max(on_disk, default=1) <= 1:
            found[scanned[0]] = found.pop(visit)
        else:
            unclear.append(person)
    note = (
        f"The FreeSurfer folder of {listing(unclear)} has no session in its name, but the dataset has "
        "several sessions that it could belong to. Each such folder is treated as a separate visit. To "
        "attach it to a session, rename it sub-<label>_ses-<label>."
    )
    return [note] if unclear else []
