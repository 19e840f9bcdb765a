"""The group level, `adwf classify` and `adwf predict`."""

import sys
import time
from argparse import Namespace
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from adwf.cli.console import ALL_DONE, duration, say
from adwf.cli.study_options import study_from
from adwf.cohort import Cohort, collect_cohort, load_cohort
from adwf.dataset.locks import lock_for
from adwf.errors import InputError
from adwf.files import write_tsv
from adwf.study import NothingToClassify, Study, load_model, predict, run_permutation_task, run_study
from adwf.study.folder import output_tables, refuse_to_overwrite
from adwf.study.prediction import load_for_model
from adwf.study.run import holds_cohort, record_stop

_SECONDS_BETWEEN_LINES = 20


def run_group(args: Namespace) -> int:
    study, out_dir = study_from(args), args.out_dir / "group"
    _protect_inputs(args, args.clinical or [], out_dir)
    cohort = collect_cohort(
        args.out_dir,
        args.bids_dir,
        clinical=args.clinical or (),
        exclude=args.exclude,
        label=study.label,
        columns=study.columns,
        participants=args.participant_label or None,
        sessions=args.session_label or None,
    )
    try:
        _classify(cohort, study, out_dir, args)
    except InputError as obstacle:
        too_little = isinstance(obstacle, NothingToClassify)
        # A mistyped option must not cost the results of an earlier run on the same cohort.
        if not args.permutation_task and (too_little or not holds_cohort(out_dir, cohort)):
            record_stop(cohort, study, out_dir, obstacle)
            _report(out_dir)
            say(f"The features are in {out_dir / 'features.tsv'}")
        if not too_little:
            raise
        say(f"No classification. {obstacle}")
    return ALL_DONE


def run_classify(args: Namespace) -> int:
    study = study_from(args)
    _protect_inputs(args, args.tables, args.out)
    cohort = load_cohort(args.tables, label=study.label, columns=study.columns, exclude=args.exclude)
    if args.permutation_task:  # tasks write files of their own, and are meant to run at once
        _classify(cohort, study, args.out, args)
    else:
        with lock_for(args.out, "group"):
            _classify(cohort, study, args.out, args)
    return ALL_DONE


def run_predict(args: Namespace) -> int:
    model = load_model(args.model)
    validation_file = args.out.with_name(f"{args.out.stem}_validation.tsv")
    refuse_to_overwrite([args.model, *args.tables], [args.out, validation_file])
    if args.out.is_dir():
        raise InputError(args.out, "it is a folder", "Give --out the name of a file, such as predictions.tsv")
    cohort = load_for_model(model, args.tables, args.label)
    prediction = predict(model, cohort)
    for note in (*cohort.notes, *prediction.notes):
        say(note)
    validation_file.unlink(missing_ok=True)
    say(f"Predictions: {write_tsv(args.out, prediction.table)}")
    if prediction.validation is not None:
        _show(prediction.validation)
        say(f"Validation: {write_tsv(validation_file, prediction.validation)}")
    return ALL_DONE


def _protect_inputs(args: Namespace, tables: list[Path], out_dir: Path) -> None:
    refuse_to_overwrite(filter(None, [*tables, args.exclude]), output_tables(out_dir))
    if args.study and Path(args.study).is_file():
        refuse_to_overwrite([args.study], [out_dir / "study.toml"])


def _classify(cohort: Cohort, study: Study, out_dir: Path, args: Namespace) -> None:
    for note in cohort.notes:
        say(note)
    with _Progress() as progress:
        if args.permutation_task:
            run_permutation_task(
                cohort, study, out_dir, args.permutation_task, args.nprocs, progress=progress
            )
            return
        results = run_study(cohort, study, out_dir, args.nprocs, say=say, progress=progress)
    _show(results[results["feature_set"].isin(["combined", "baseline"])])
    _report(out_dir)


def _report(out_dir: Path) -> None:
    if not (out_dir / "report.html").exists():  # a run that changes anything removes it
        from adwf.report import write_group_report

        write_group_report(out_dir)
    say(f"Report: {out_dir / 'report.html'}")


def _show(results: pd.DataFrame) -> None:
    table = results[["contrast", "feature_set", "classifier", "n"]].copy()
    for metric in ("balanced_accuracy", "auc"):
        bounds = results[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy()
        table[metric] = [
            "n/a" if pd.isna(row[0]) else "{:.2f} ({:.2f}-{:.2f})".format(*row) for row in bounds
        ]
    if "p_corrected" in results and results["p_corrected"].notna().any():
        table["p_corrected"] = results["p_corrected"]
    print(table.to_string(index=False, na_rep="", float_format="{:.3g}".format), flush=True)


class _Progress(tqdm):
    """A bar on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        super().__init__(
            total=1.0, bar_format="{bar} {desc}", leave=False, disable=None, delay=1, file=sys.stderr
        )
        self._last_line = time.monotonic()

    def __call__(self, share: float, seconds_left: float) -> None:
        if not share:
            say(f"Classifying. This will take about {duration(seconds_left)}.")
            return
        status = f"{share:.0%} done; about {duration(seconds_left)} left"
        if not self.disable:
            self.set_description_str(status, refresh=False)
            self.update(min(share, 1.0) - self.n)
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            say(status)
