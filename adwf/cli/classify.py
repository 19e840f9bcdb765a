"""The group level, `adwf classify` and `adwf predict`."""

from argparse import Namespace

import pandas as pd

from adwf.cli.console import ALL_DONE, say
from adwf.cli.progress import StudyProgress
from adwf.cli.request import study_from
from adwf.run.group import GroupLevel
from adwf.run.plan import Request
from adwf.run.predict import predict_tables
from adwf.study.succession import WouldReplace


def ask_ahead(request: Request, args: Namespace) -> None:
    level = GroupLevel(study_from(args), exclude=args.exclude, overwrite=args.overwrite)
    level.ask_ahead(request, args.clinical)


def run_group(request: Request, args: Namespace) -> int:
    try:
        with StudyProgress() as progress:
            results = _level(args, progress).on_dataset(request, args.clinical, args.work_dir)
    except WouldReplace as refusal:
        if args.level != "all" or not (args.participant_label or args.session_label):
            raise
        say(f"The group level is left as it is. {refusal}")  # redoing one participant is no mistake
        return ALL_DONE
    return _show(results)


def run_classify(args: Namespace) -> int:
    with StudyProgress() as progress:
        results = _level(args, progress).on_tables(args.tables, args.out)
    return _show(results)


def run_predict(args: Namespace) -> int:
    options = args.label, args.prevalence, args.overwrite, say, not args.no_pages
    return _show(predict_tables(args.model, args.tables, args.out, *options), every_set=True)


def _level(args: Namespace, progress: StudyProgress) -> GroupLevel:
    how = args.exclude, args.nprocs, args.permutation_task
    return GroupLevel(
        study_from(args), args.study, *how, overwrite=args.overwrite, say=progress.say, progress=progress
    )


def _show(results: pd.DataFrame | None, every_set: bool = False) -> int:
    if results is None:
        return ALL_DONE
    results = results[every_set | results["feature_set"].isin(["combined", "baseline"])]
    table = results[["contrast", "feature_set", "classifier", "n"]].copy()
    for metric in results.columns.intersection(["balanced_accuracy", "c_index", "auc", "mae", "r2"]):
        bounds = results[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy()
        shown = "{:.3g} ({:.3g}-{:.3g})" if metric == "mae" else "{:.2f} ({:.2f}-{:.2f})"
        shown = shown.replace("-", " to ") if metric == "r2" else shown  # it can be negative
        table[metric] = ["n/a" if pd.isna(row[0]) else shown.format(*row) for row in bounds]
    if "p_corrected" in results and results["p_corrected"].notna().any():
        table["p_corrected"] = results["p_corrected"]
    print(table.to_string(index=False, na_rep="", float_format="{:.3g}".format), flush=True)
    return ALL_DONE
