"""`adwf check`: every problem of a dataset and its tables at once, and who has which modality."""

from __future__ import annotations

import tempfile
from argparse import Namespace
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from adwf.anatomy import read_subject
from adwf.cli.console import ALL_DONE, NOTHING_DONE, SOME_FAILED, counted
from adwf.cli.request import anat_settings, selection_from
from adwf.cli.resources import available_memory_gb
from adwf.cohort import check_tables, mixed_subject_notes
from adwf.dataset.check import ONLY_A_REVERSE, check_scan, is_only_a_reverse
from adwf.dataset.index import Visit
from adwf.dataset.plan import Plan, Request, plan_dataset
from adwf.dataset.tasks import AnatTask
from adwf.errors import InputError
from adwf.files import MISSING, guard_text
from adwf.phrases import listing

_MODALITIES = ["dwi", "t1", "thickness", "subfields", "csf", "apoe"]


@dataclass
class _Findings:
    """`usable` holds the modalities of each visit, by its stem."""

    problems: list[str]
    notes: list[str]
    usable: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def run_check(args: Namespace) -> int:
    with tempfile.TemporaryDirectory() as empty:  # as if nothing were done yet
        request = Request(
            args.bids_dir, Path(empty), None, anat_settings(args, Path(empty)), selection_from(args)
        )
        plan = plan_dataset(request, available_memory_gb())
    findings = _Findings([str(problem) for problem in plan.dataset.problems], list(plan.notes))
    if "dwi" in args.modalities:
        _check_diffusion(plan, findings)
    _check_anatomy(plan, findings)
    visits = _check_tables(args, findings)

    if args.list:
        print(visits.map(guard_text).to_csv(sep="\t", index=False, na_rep=MISSING), end="")
    else:
        _print_summary(visits, findings)
    if not visits[_MODALITIES].any(axis=None):
        return NOTHING_DONE
    return SOME_FAILED if findings.problems else ALL_DONE


def _check_diffusion(plan: Plan, findings: _Findings) -> None:
    scans_by_note = defaultdict(list)
    distortion: Counter[str] = Counter()
    for visit in plan.dataset.visits:
        for scan in visit.scans:
            if is_only_a_reverse(scan, visit):
                scans_by_note[ONLY_A_REVERSE].append(scan.stem)
                continue
            check = check_scan(scan)
            if check.problem:
                findings.problems.append(str(check.problem))
                continue
            findings.usable[visit.stem].add("dwi")
            distortion[check.distortion] += 1
            for note in check.notes:
                scans_by_note[note].append(scan.stem)
    findings.notes += [f"{listing(stems)}: {note}" for note, stems in scans_by_note.items()]
    findings.notes += [
        f"Distortion of {counted(count, 'scan')}: {how}." for how, count in distortion.most_common()
    ]


def _check_anatomy(plan: Plan, findings: _Findings) -> None:
    for visit in plan.dataset.visits:
        findings.usable[visit.stem].update(["t1"] if visit.t1_files else [])
    for item in plan.unusable:
        findings.usable.setdefault(item.outputs.stem, set())
        findings.problems += [item.reason] if item.status == "refused" else []
    summaries = []
    for task in plan.tasks:
        assert isinstance(task, AnatTask)
        usable = findings.usable[task.outputs.stem]
        if task.job.action == "read" and task.job.source_dir:
            try:
                subject = read_subject(task.job.source_dir)
            except InputError as problem:
                findings.problems.append(str(problem))
                continue
            usable.update(["thickness", "subfields"] if subject.subfields else ["thickness"])
            summaries.append(subject.summary)
    findings.notes += mixed_subject_notes(summaries)


def _check_tables(args: Namespace, findings: _Findings) -> pd.DataFrame:
    """Returns a row a visit, with its diagnosis and whether it has each modality."""
    label, columns = args.label, None
    if args.study:
        from adwf.study import load_study

        study = load_study(args.study)
        label, columns = label or study.label, study.columns
    keys = [
        (participant, session or None)
        for participant, _, session in (stem.partition("_") for stem in sorted(findings.usable))
    ]
    tables = check_tables(
        args.bids_dir,
        keys,
        clinical=args.clinical,
        exclude=args.exclude,
        label=label or "diagnosis",
        columns=columns,
    )
    findings.problems += map(str, tables.problems)
    findings.notes += tables.notes
    visits = tables.visits.copy()
    stems = [
        Visit(participant, None if pd.isna(session) else session).stem
        for participant, session in zip(visits["participant_id"], visits["session_id"], strict=True)
    ]
    for modality in ("dwi", "t1", "thickness", "subfields"):
        visits[modality] = [modality in findings.usable.get(stem, ()) for stem in stems]
    return visits[["participant_id", "session_id", "diagnosis", *_MODALITIES]]


def _print_summary(visits: pd.DataFrame, findings: _Findings) -> None:
    groups = visits.groupby(visits["diagnosis"].astype(object).fillna("no diagnosis"))
    table = groups[_MODALITIES].sum().astype(int)
    table.insert(0, "visits", groups.size())
    table.insert(0, "people", groups["participant_id"].nunique())
    print(f"Visits that have each modality, usable as it is:\n{table.rename_axis(None).to_string()}")
    for modality in _MODALITIES:
        lacking = visits.loc[~visits[modality].astype(bool), ["participant_id", "session_id"]]
        if 0 < len(lacking) < len(visits):
            stems = ["_".join(filter(pd.notna, row)) for row in lacking.to_numpy()]
            print(f"Without {modality}: {listing(stems)}.")
    for title, lines in (("Notes", findings.notes), ("Problems", findings.problems)):
        if lines:
            print(f"\n{title}:", *(f"- {line}" for line in lines), sep="\n")
    print(f"\n{counted(len(findings.problems), 'problem')} found. --list prints a row for each visit.")
