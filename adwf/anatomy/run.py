"""Running recon-all and the subfield programs, in the output's subjects folder and nowhere else."""

import contextlib
import itertools
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from adwf.anatomy import images, state
from adwf.anatomy.install import FreeSurfer, find_freesurfer, require_plain_name
from adwf.anatomy.locks import locks, start_watching
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import require_thickness_files, stamped_version, subject_sources
from adwf.derivatives.records import SubjectRecord
from adwf.errors import InputError

# Besides the stats. FreeSurfer 6 segments subfields by way of recon-all, which wants an imported image.
_COPIED_FOR_SUBFIELDS = (*state.SUBFIELD_INPUTS, state.IMPORTED, "scripts/build-stamp.txt")
_RELABEL = "Give the participant or the session another label"


class FreeSurferError(RuntimeError):
    """A FreeSurfer program failed, or ended without its outputs."""


def reconstruct(
    subject_id: str,
    t1_files: Sequence[Path],
    source: Path | None,
    settings: AnatSettings,
    mem_gb: float | None = None,
) -> Path:
    """Run what is left of recon-all, and return the folder that holds the finished subject."""
    own = settings.subjects_dir.resolve() / subject_id
    found = _assess(own, t1_files, source)
    if found.needs in ("nothing", "subfields"):
        return found.folder
    if found.needs == "start" and not t1_files:
        require_thickness_files(source or own)
    freesurfer = find_freesurfer(settings, mem_gb)
    check_runnable(subject_id, found, freesurfer, t1_files)
    _link_fsaverage(freesurfer, own.parent)
    staging = own.parent / ".adwf" / f"{subject_id}.staging"
    try:
        inputs = _begin(found, own, t1_files, freesurfer, staging)
        if (record := state.read_record(own)) and record.synth_seg is not None:
            freesurfer = replace(freesurfer, synthseg=record.synth_seg)
        wide = bool(t1_files) and images.is_wide(t1_files)
        _run(freesurfer.recon_command(own, inputs, settings.threads, wide), freesurfer, own, settings.threads)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    if not state.recon_finished(own):
        raise FreeSurferError(f"recon-all ended without finishing {own}. See scripts/recon-all.log there")
    _mark_finished(own)
    return own


def add_subfields(
    subject_id: str, subject: Path, settings: AnatSettings, mem_gb: float | None = None
) -> Path:
    """Segment the subfields if they are missing and FreeSurfer can. Returns the folder to read."""
    own = settings.subjects_dir.resolve() / subject_id
    found = _assess(own, [], subject)
    if found.needs != "subfields":
        return found.folder
    try:
        freesurfer = find_freesurfer(settings, mem_gb)
    except InputError:
        return found.folder
    if freesurfer.subfield_problem():
        return found.folder
    require_plain_name(subject_id, _RELABEL)
    if found.folder != own:
        names = [
            *_COPIED_FOR_SUBFIELDS,
            *(str(path.relative_to(subject)) for path in subject.glob("stats/*")),
        ]
        copied = state.describe_files(subject_sources(subject))
        _copy(subject, own, names, SubjectRecord(copied=copied, finished=True))
    else:  # FreeSurfer 6 is about to overwrite the markers that prove it
        _mark_finished(own)
    _run(freesurfer.subfield_command(own, settings.threads), freesurfer, own, settings.threads)
    if not state.subfields_finished(own):
        raise FreeSurferError(
            f"FreeSurfer's subfield program ended without writing the volumes of both sides for {own}"
        )
    return own


def check_runnable(
    subject_id: str, found: state.State, freesurfer: FreeSurfer, t1_files: Sequence[Path]
) -> None:
    require_plain_name(subject_id, _RELABEL)
    if problem := freesurfer.recon_problem():
        raise problem
    if _must_start_again(found, freesurfer) and not t1_files:
        remedy = (
            "Finish it with the release that started it, or add its T1 image to the dataset so that adwf "
            "can start again"
        )
        raise InputError(
            found.folder,
            "this unfinished subject was started with a release or stream that FreeSurfer "
            f"{freesurfer.version} cannot continue",
            remedy,
        )


def _must_start_again(found: state.State, freesurfer: FreeSurfer) -> bool:
    """Half of one release or stream and half of another is neither."""
    if found.needs != "resume":
        return False
    began = stamped_version(found.folder / "scripts" / "build-stamp.txt")
    record = state.read_record(found.folder)
    stream_is_gone = record is not None and record.synth_seg is False and not freesurfer.has_classic_stream
    return stream_is_gone or began not in (None, freesurfer.version)


def _assess(own: Path, t1_files: Sequence[Path], source: Path | None) -> state.State:
    found = state.assess(own, t1_files, source)
    if found.needs == "wait":
        raise InputError(found.folder, found.reason, found.remedy)
    return found


def _begin(
    found: state.State, own: Path, t1_files: Sequence[Path], freesurfer: FreeSurfer, staging: Path
) -> list[Path]:
    """Make `own` ready for recon-all. Returns the images to import, if it starts afresh."""
    if found.needs == "resume" and not _must_start_again(found, freesurfer):
        if found.folder != own:
            names = [str(path.relative_to(found.folder)) for path in found.folder.rglob("*")]
            _copy(found.folder, own, names, SubjectRecord(synth_seg=freesurfer.synthseg))
        return []
    staging.mkdir(parents=True, exist_ok=True)
    inputs = images.stage_images(t1_files, staging)
    _set_aside(own)
    record = SubjectRecord(
        t1=state.describe_files(t1_files), inputs=len(inputs), synth_seg=freesurfer.synthseg
    )
    record.write(state.record_file(own))
    return inputs


def _mark_finished(own: Path) -> None:
    record = state.read_record(own) or SubjectRecord()
    record.finished = True
    record.write(state.record_file(own))


def _set_aside(own: Path) -> None:
    """An outdated subject is renamed, never deleted: it may hold somebody's edits."""
    if own.exists():
        (folder := own.parent / "outdated").mkdir(exist_ok=True)
        names = (folder / f"{own.name}.{number}" for number in itertools.count(1))
        own.rename(next(name for name in names if not name.exists()))


def _copy(source: Path, own: Path, names: Sequence[str], record: SubjectRecord) -> None:
    """Real, writable copies: through a link, FreeSurfer would write in the user's folder."""
    partial = own.parent / ".adwf" / f"{own.name}.copying"
    shutil.rmtree(partial, ignore_errors=True)
    for name in ("scripts", "tmp", *(name for name in names if (source / name).is_dir())):
        (partial / name).mkdir(parents=True, exist_ok=True)
    # Oldest first, since recon-all skips steps by the files' times.
    files = sorted(
        (name for name in names if (source / name).is_file()), key=lambda n: (source / n).stat().st_mtime
    )
    for name in files:
        (partial / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, partial / name)
    for lock in locks(partial):
        lock.unlink()
    _set_aside(own)
    record.write(state.record_file(own))
    partial.rename(own)


def _link_fsaverage(freesurfer: FreeSurfer, subjects_dir: Path) -> None:
    """Parallel subjects would race for this link, and one made in a container dangles outside it."""
    subjects_dir.mkdir(parents=True, exist_ok=True)
    link, target = subjects_dir / "fsaverage", freesurfer.home / "subjects" / "fsaverage"
    if link.is_symlink() and link.readlink() != target:
        link.unlink(missing_ok=True)
    if target.is_dir():
        with contextlib.suppress(FileExistsError):
            link.symlink_to(target)


def _run(command: list[str], freesurfer: FreeSurfer, own: Path, threads: int) -> None:
    for lock in locks(own):  # `assess` found none of them live
        lock.unlink(missing_ok=True)
    (log := own.parent / "logs" / f"{own.name}.log").parent.mkdir(exist_ok=True)
    with log.open("ab") as output:
        program = subprocess.Popen(
            command,
            env=freesurfer.environment(own.parent, threads),
            cwd=own.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    with start_watching(own, program.pid), program:
        try:
            program.wait()
        finally:
            program.kill()  # if this process is interrupted
    if program.returncode:
        lines = log.read_bytes()[-4000:].decode(errors="replace").strip().splitlines() or [""]
        said = next((line for line in reversed(lines) if line.startswith("ERROR")), lines[-1])
        name = Path(command[0]).name
        raise FreeSurferError(f"{name} ended with status {program.returncode} ({said.strip()}). See {log}")
