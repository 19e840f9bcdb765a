"""What to do for each visit's anatomy, decided before any work begins."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from adwf.anatomy import state
from adwf.anatomy.discovery import find_subjects
from adwf.anatomy.hippodeep import HOW_TO_GET, HippodeepCopy, find_hippodeep
from adwf.anatomy.install import CLASSIC_GB, SYNTHSEG_GB, FreeSurfer, find_freesurfer
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import require_thickness_files, subfield_files, subject_sources
from adwf.derivatives.participant import VisitName
from adwf.errors import InputError
from adwf.phrases import listing


@dataclass(frozen=True)
class AnatJob:
    """`read` a finished subject from `source_dir`, `run` FreeSurfer, or `skip` or `refuse` for a `reason`.

    Or `segment` the T1 images with `hippodeep`. A `reason` then says why FreeSurfer's subject is of no use.
    """

    participant_id: str
    session_id: str | None
    action: Literal["read", "run", "segment", "skip", "refuse"] = "skip"
    reason: str = ""
    source_dir: Path | None = None
    t1_files: tuple[Path, ...] = ()
    sources: tuple[Path, ...] = ()
    mem_gb: float = CLASSIC_GB
    hippodeep: HippodeepCopy | None = None

    @property
    def subject_id(self) -> str:
        return "_".join(filter(None, (self.participant_id, self.session_id)))


@dataclass
class _Planner:
    settings: AnatSettings
    mem_gb: float | None
    # The visits that each sentence is true of.
    remarks: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def freesurfer(self) -> FreeSurfer | InputError:
        try:
            return find_freesurfer(self.settings, self.mem_gb)
        except InputError as problem:
            return problem

    @cached_property
    def recon_all(self) -> FreeSurfer | InputError:
        found = self.freesurfer
        return (isinstance(found, FreeSurfer) and found.recon_problem()) or found

    @cached_property
    def hippodeep(self) -> HippodeepCopy | str:
        """Or a sentence on how to get it."""
        if not (named := self.settings.hippodeep_dir or os.environ.get("HIPPODEEP_HOME")):
            return f"To measure only the hippocampus, which takes seconds, {HOW_TO_GET}"
        try:
            return find_hippodeep(Path(named))
        except InputError as problem:
            return f"The copy of hippodeep in HIPPODEEP_HOME cannot be used. {str(problem).rstrip('.')}"

    def remark(self, job: AnatJob, sentence: str) -> None:
        self.remarks.setdefault(sentence, []).append(job.subject_id)

    def decide(self, job: AnatJob, folders: Sequence[Path]) -> AnatJob:
        if len(folders) > 1:
            cause = (
                f"several folders hold FreeSurfer results for {job.subject_id}: "
                f"{listing([f.name for f in folders])}"
            )
            raise InputError(
                folders[0].parent, cause, "Keep one of them, and move the others out of this folder"
            )
        source = folders[0] if folders else None
        found = state.assess(self.settings.subjects_dir / job.subject_id, job.t1_files, source)
        if found.needs == "wait":
            self.remark(
                job,
                "Anatomy is skipped, because a lock file (scripts/IsRunning*) shows that another "
                "FreeSurfer process is working on the subject",
            )
            return replace(job, action="skip", reason=f"{found.folder}: {found.reason}. {found.remedy}.")
        if found.needs in ("nothing", "subfields"):
            return self._finished(job, found, source)
        # The variable alone may have been set for other work, so it displaces nothing of FreeSurfer's.
        nothing_else = isinstance(self.recon_all, InputError) and not source and not found.reason
        wanted = job.t1_files and (self.settings.hippodeep_dir or nothing_else)
        if wanted and isinstance(self.hippodeep, HippodeepCopy):
            return replace(job, action="segment", reason=found.reason, hippodeep=self.hippodeep)
        if isinstance(freesurfer := self.recon_all, InputError) or not (
            job.t1_files or found.needs == "resume"
        ):
            return self._cannot_run(job, found, source)
        from adwf.anatomy import images, run  # they import nibabel, which reading never needs

        run.check_runnable(job.subject_id, found, freesurfer, job.t1_files)
        if found.needs == "start" and len(images.matching_images(job.t1_files)) < len(job.t1_files):
            self.remark(
                job,
                "T1 images are not used if their matrix or voxel size differs from that of the visit's "
                "first image",
            )
        self.remark(
            job, f"FreeSurfer {freesurfer.version} will run recon-all, which takes hours for each visit"
        )
        if freesurfer.release >= (8,) and not freesurfer.synthseg:
            why = f"its default stream needs {SYNTHSEG_GB:g} GB of memory and is turned off by FS_V8_XOPTS=0"
            self.remark(
                job,
                "FreeSurfer 8 will use its classic stream (recon-all as it was before version 8), because "
                f"{why}",
            )
        if problem := freesurfer.subfield_problem():
            self.remark(job, f"Hippocampal subfields are skipped, because {problem}")
        return self._run(job, source, freesurfer)

    def _run(self, job: AnatJob, source: Path | None, freesurfer: FreeSurfer) -> AnatJob:
        sources = (*job.t1_files, *(subject_sources(source) if source else ()))
        return replace(job, action="run", source_dir=source, sources=sources, mem_gb=freesurfer.mem_gb)

    def _finished(self, job: AnatJob, found: state.State, source: Path | None) -> AnatJob:
        if found.needs == "subfields" and isinstance(self.freesurfer, FreeSurfer):
            if not (problem := self.freesurfer.subfield_problem()):
                self.remark(job, f"FreeSurfer {self.freesurfer.version} will add the hippocampal subfields")
                return self._run(job, source, self.freesurfer)
            self.remark(job, f"Hippocampal subfields are skipped, because {problem}")
        elif found.needs == "subfields":
            self.remark(
                job,
                f"Hippocampal subfields are skipped, because {_obstacle(self.freesurfer)}",
            )
        elif not subfield_files(found.folder):
            self.remark(
                job,
                "There are no hippocampal subfield volumes. To get them, run FreeSurfer's segment_subregions",
            )
        return replace(
            job, action="read", source_dir=found.folder, sources=tuple(subject_sources(found.folder))
        )

    def _cannot_run(self, job: AnatJob, found: state.State, source: Path | None) -> AnatJob:
        if source:
            require_thickness_files(source)
        if found.reason:
            remedy = _obstacle(self.recon_all) if job.t1_files else "Add its T1 image to the dataset"
            raise InputError(found.folder, found.reason, remedy)
        reason = f"{_obstacle(self.recon_all)}. {self.hippodeep}"
        self.remark(job, f"Anatomy is skipped, because {reason}")
        return replace(job, action="skip", reason=f"{reason}.")


def plan_anatomy(
    t1_files: Mapping[VisitName, Sequence[Path]],
    settings: AnatSettings,
    mem_gb: float | None = None,
    participants: Sequence[str] | None = None,
    sessions: Sequence[str] | None = None,
) -> tuple[list[AnatJob], list[str]]:
    """A job for each visit that has a T1 image or a FreeSurfer folder, and notes. Writes nothing.

    `t1_files` has every visit of the dataset, as (`sub-X`, `ses-Y` or None), with or without images.
    """
    if settings.hippodeep_dir:
        find_hippodeep(settings.hippodeep_dir)  # it would fail every visit alike
    found, notes = find_subjects(settings.existing_dir, t1_files) if settings.existing_dir else ({}, [])
    people = {f"sub-{label.removeprefix('sub-')}" for label in participants or ()}
    labels = {f"ses-{label.removeprefix('ses-')}" for label in sessions or ()}
    planner, jobs = _Planner(settings, mem_gb), []
    for visit in sorted({*t1_files, *found}, key=lambda visit: (visit[0], visit[1] or "")):
        job = AnatJob(*visit, t1_files=tuple(t1_files.get(visit, ())))
        wanted = (not people or visit[0] in people) and (not labels or visit[1] in labels)
        if wanted and (job.t1_files or visit in found or (settings.subjects_dir / job.subject_id).is_dir()):
            try:
                jobs.append(planner.decide(job, found.get(visit, [])))
            except InputError as problem:
                jobs.append(replace(job, action="refuse", reason=str(problem)))
    remarks = [f"{_visits(names)}: {sentence}." for sentence, names in planner.remarks.items()]
    return jobs, ([] if people else notes) + remarks


def _visits(names: list[str]) -> str:
    return f"{len(names)} visits ({listing(names)})" if len(names) > 1 else names[0]


def _obstacle(problem: FreeSurfer | InputError) -> str:
    """Why FreeSurfer cannot run and what to do, without a full stop."""
    assert isinstance(problem, InputError)
    where = "" if problem.source == "FreeSurfer" else f"{problem.source}: "
    return f"FreeSurfer cannot run: {where}{problem.cause}. {problem.remedy}"
