"""`adwf check`: how tables are read, every problem at once, and who has which modality."""

from argparse import Namespace

import pandas as pd

from adwf.cli.console import ALL_DONE, NOTHING_DONE, SOME_FAILED
from adwf.cli.request import anat_settings, selection_from, study_from
from adwf.files import tsv_text
from adwf.measures import FAMILIES
from adwf.phrases import counted, listing
from adwf.run.check import MODALITIES, DatasetCheck, TablesCheck

_MANY_COLUMNS = 8


def run_check(args: Namespace) -> int:
    if not any(path.is_dir() for path in args.inputs):
        return _check_tables(args)
    bids_dir, *tables = args.inputs
    found = DatasetCheck(
        bids_dir, "dwi" in args.modalities, anat_settings(args, bids_dir), selection_from(args)
    )
    visits = found.join_tables([*tables, *args.clinical], args.exclude, study_from(args))
    if args.list:
        print(tsv_text(visits), end="")
    else:
        _print_modalities(visits)
        _print_findings(found, "visit")
    if not visits[MODALITIES].any(axis=None):
        return NOTHING_DONE
    return SOME_FAILED if found.problems else ALL_DONE


def _check_tables(args: Namespace) -> int:
    found = TablesCheck([*args.inputs, *args.clinical], args.exclude, study_from(args))
    if args.list:
        print(tsv_text(found.columns), end="")
    else:
        print(f"Found {counted(found.people, 'person', 'people')} with {counted(found.visits, 'visit')}.")
        _print_findings(found, "column")
    return SOME_FAILED if found.problems else ALL_DONE


def _print_modalities(visits: pd.DataFrame) -> None:
    groups = visits.groupby(visits["diagnosis"].astype(object).fillna("no diagnosis"))
    table = groups[MODALITIES].sum().astype(int)
    table.insert(0, "visits", groups.size())
    table.insert(0, "people", groups["participant_id"].nunique())
    print("The number of visits that have usable data of each kind:")
    print(table.rename_axis(None).to_string())
    print("(dwi: diffusion scan; thickness, subfields: FreeSurfer's results; csf: markers in spinal fluid)")
    for modality in MODALITIES:
        lacking = visits.loc[~visits[modality].astype(bool), ["participant_id", "session_id"]]
        if 0 < len(lacking) < len(visits):
            stems = ["_".join(filter(pd.notna, row)) for row in lacking.to_numpy()]
            print(f"Visits without usable {modality} data: {listing(stems)}.")


def _print_findings(found: DatasetCheck | TablesCheck, listed: str) -> None:
    for table, rows in found.columns.groupby("table", sort=False):
        print(f"\nThe columns of {table}:")
        # Hundreds of regions that were read alike take one line.
        families = rows["read_as"].str.partition("_")[0]
        many = families.isin(FAMILIES) & (families.map(families.value_counts()) > _MANY_COLUMNS)
        kinds = rows["read_as"].mask(many, families + "_*")
        for (kind, used, reason), alike in rows.groupby([kinds, "used", "reason"], sort=False):
            verdict = "Used" if used == "true" else "Not used"
            names = listing(alike["column"], _MANY_COLUMNS if used == "true" else 100)
            print(f"- {names}: read as {kind}. {verdict}: {reason}.")
    for title, lines in (("Notes", found.notes), ("Problems", found.problems)):
        if lines:
            print(f"\n{title}:", *(f"- {line}" for line in lines), sep="\n")
    print(
        f"\n{counted(len(found.problems), 'problem')} found. Add --list to print a table with one row per "
        f"{listed}."
    )
