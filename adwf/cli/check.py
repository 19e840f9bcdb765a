"""`adwf check`: every problem of a dataset and its tables at once, and who has which modality."""

from argparse import Namespace

import pandas as pd

from adwf.cli.console import ALL_DONE, NOTHING_DONE, SOME_FAILED
from adwf.cli.request import anat_settings, selection_from
from adwf.files import MISSING, guard_text
from adwf.phrases import counted, listing
from adwf.run.check import MODALITIES, DatasetCheck
from adwf.study.settings import load_study


def run_check(args: Namespace) -> int:
    anat = anat_settings(args, args.bids_dir)
    found = DatasetCheck(args.bids_dir, "dwi" in args.modalities, anat, selection_from(args))
    visits = found.join_tables(args.clinical, args.exclude, load_study(args.study, label=args.label))
    if args.list:
        print(visits.map(guard_text).to_csv(sep="\t", index=False, na_rep=MISSING), end="")
    else:
        _print_summary(visits, found)
    if not visits[MODALITIES].any(axis=None):
        return NOTHING_DONE
    return SOME_FAILED if found.problems else ALL_DONE


def _print_summary(visits: pd.DataFrame, findings: DatasetCheck) -> None:
    groups = visits.groupby(visits["diagnosis"].astype(object).fillna("no diagnosis"))
    table = groups[MODALITIES].sum().astype(int)
    table.insert(0, "visits", groups.size())
    table.insert(0, "people", groups["participant_id"].nunique())
    print(f"Visits that have each modality, usable as it is:\n{table.rename_axis(None).to_string()}")
    for modality in MODALITIES:
        lacking = visits.loc[~visits[modality].astype(bool), ["participant_id", "session_id"]]
        if 0 < len(lacking) < len(visits):
            stems = ["_".join(filter(pd.notna, row)) for row in lacking.to_numpy()]
            print(f"Without {modality}: {listing(stems)}.")
    for title, lines in (("Notes", findings.notes), ("Problems", findings.problems)):
        if lines:
            print(f"\n{title}:", *(f"- {line}" for line in lines), sep="\n")
    print(f"\n{counted(len(findings.problems), 'problem')} found. --list prints a row for each visit.")
