"""How far FreeSurfer got with a subject, judged from its files, and what is left to do."""

import gzip
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from adwf.anatomy.locks import is_live, locks
from adwf.anatomy.subject import read_subfield_volumes, subfield_files, subject_sources, thickness_files
from adwf.derivatives.fingerprint import file_digest
from adwf.derivatives.records import SubjectRecord
from adwf.errors import InputError

SUBFIELD_INPUTS = ("mri/norm.mgz", "mri/aseg.mgz", "mri/wmparc.mgz", "mri/transforms/talairach.xfm")
IMPORTED = "mri/orig/001.mgz"

_OUTPUTS = ("stats/aseg.stats", "stats/lh.aparc.stats", "stats/rh.aparc.stats", *SUBFIELD_INPUTS[:3])


@dataclass(frozen=True)
class State:
    """What `folder` needs next.

    `nothing`; `subfields`; `resume` (recon-all, on what is there); `start` (recon-all, from the T1 images);
    `wait` (another process has it). `reason` says why there is nothing to read yet, and `remedy` how to
    end a wait.
    """

    needs: Literal["nothing", "subfields", "resume", "start", "wait"]
    folder: Path
    reason: str = ""
    remedy: str = ""


def _waiting(subject: Path) -> State | None:
    for lock in filter(is_live, locks(subject)):
        reason = "another FreeSurfer process may be working on this subject"
        return State("wait", subject, reason, f"If none is running, delete {lock}")
    return None


def has_files(subject: Path, names: Sequence[str]) -> bool:
    return all((subject / name).is_file() and (subject / name).stat().st_size for name in names)


def recon_finished(subject: Path) -> bool:
    """recon-all.done alone proves nothing: a failure writes it too, and so does any partial run."""
    done = subject / "scripts" / "recon-all.done"
    ended = done.is_file() and "END_TIME" in done.read_text(errors="replace")
    clean = not (subject / "scripts" / "recon-all.error").exists() and not any(
        subject.glob("scripts/IsRunning.*")
    )
    return ended and clean and has_files(subject, _OUTPUTS)


def subfields_finished(subject: Path) -> bool:
    try:
        return read_subfield_volumes(subject)[0] is not None
    except InputError:
        return False


def record_file(subject: Path) -> Path:
    # Beside the subject, because recon-all refuses new images for a folder that exists.
    return subject.parent / ".adwf" / f"{subject.name}.json"


def read_record(subject: Path) -> SubjectRecord | None:
    return SubjectRecord.read(record_file(subject)) if record_file(subject).exists() else None


def describe_files(paths: Sequence[Path], earlier: Sequence[dict[str, Any]] = ()) -> list[dict[str, Any]]:
    """Each file's digest. One whose name, size and time are as `earlier` is not read again."""
    known = {entry["Stamp"]: entry["SHA256"] for entry in earlier}
    described = []
    for path in paths:
        stamp = f"{path.name} {path.stat().st_size} {path.stat().st_mtime_ns}"
        described.append({"Stamp": stamp, "SHA256": known.get(stamp) or file_digest(path)})
    return described


def _unchanged(paths: Sequence[Path], earlier: Sequence[dict[str, Any]]) -> bool:
    return [e["SHA256"] for e in describe_files(paths, earlier)] == [e["SHA256"] for e in earlier]


def assess(own: Path, t1_files: Sequence[Path], source: Path | None) -> State:
    """`own` is the subject's folder under the output; `source` is the user's, which is only ever read."""
    if source and source.resolve() == own.resolve():
        source = None
    if source and (waiting := _waiting(source)):
        return waiting
    stored = read_record(own) if own.is_dir() else None
    record = stored or SubjectRecord()
    if source and thickness_files(source):
        if subfield_files(source) or ".long." in source.name:
            return State("nothing", source)
        if not (record.copied and _unchanged(subject_sources(source), record.copied)):
            return _waiting(own) or State(
                "subfields" if has_files(source, SUBFIELD_INPUTS) else "nothing", source
            )
    if waiting := _waiting(own):
        return waiting
    if not own.is_dir():
        resumable = source and has_files(source, [IMPORTED]) and ".long." not in source.name
        return State("resume", source) if source and resumable else State("start", own)
    if t1_files and record.t1 and not _unchanged(t1_files, record.t1):
        return State("start", own, "its T1 images have changed since FreeSurfer ran")
    # Stats that somebody put here, with no trace of a run, count as finished.
    untouched = not stored and not any(own.glob("scripts/recon-all.[de]*")) and not locks(own)
    if thickness_files(own) and (record.finished or untouched or recon_finished(own)):
        return State(
            "nothing" if subfields_finished(own) or not has_files(own, SUBFIELD_INPUTS) else "subfields", own
        )
    imported = _is_whole(own / "mri" / "orig" / f"{record.inputs:03d}.mgz")
    return State("resume" if imported else "start", own, "FreeSurfer has not finished this subject")


def _is_whole(image: Path) -> bool:
    """A run that was killed while importing leaves the last image absent or cut off."""
    try:
        return bool(gzip.decompress(image.read_bytes()))
    except gzip.BadGzipFile:  # not compressed, so there is no telling
        return True
    except EOFError, OSError, zlib.error:
        return False
