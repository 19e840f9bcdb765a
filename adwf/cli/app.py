"""The BIDS App's levels, and the demo that runs them."""

from __future__ import annotations

from argparse import Namespace
from contextlib import nullcontext

from adwf.cli.console import ALL_DONE, NOTHING_DONE, SOME_FAILED, say
from adwf.cli.parser import parse_arguments
from adwf.cli.participant import run_participants
from adwf.cli.request import request_from
from adwf.cli.study_options import study_from
from adwf.dataset.audit import audit_derivatives
from adwf.dataset.description import check_output_folder, describe_derivatives
from adwf.dataset.locks import active_run, lock_for, scratch_folder
from adwf.dataset.plan import Request
from adwf.errors import InputError


def run_app(args: Namespace) -> int:
    for flag, share, level in (
        ("--participant-task", args.participant_task, "participant"),
        ("--permutation-task", args.permutation_task, "group"),
    ):
        if share and (args.level != level or args.slurm):
            raise InputError(
                flag, "it is one task's share of one level", f"Use it with `{level}`, without --slurm"
            )
    request = request_from(args)
    check_output_folder(request)
    if args.level != "participant":
        study_from(args)  # a mistake in it should not wait for hours of scans
    if args.slurm:
        from adwf.cli.slurm import submit

        return submit(request, args)
    if args.level == "group":
        return _run_group(request, args)

    tally = run_participants(request, args)
    troubled = tally["refused"] + tally["failed"]
    if troubled and not tally["done"]:
        return NOTHING_DONE
    status = SOME_FAILED if troubled else ALL_DONE
    if args.level == "participant":
        # An array task may rightly have nothing to do.
        return status if tally["done"] or args.participant_task else NOTHING_DONE
    try:
        return max(status, _run_group(request, args))
    except InputError as error:
        say(f"adwf: the group level could not run. {error}")
        return SOME_FAILED if tally["done"] else NOTHING_DONE


def run_demo(args: Namespace) -> int:
    from adwf.simulate.demo import FREESURFER_FOLDER, simulate_dataset

    bids_dir, out_dir = args.out_dir / "bids", args.out_dir / "derivatives"
    say(f"A simulated cohort goes in {bids_dir}. A first run also compiles adwf's kernels, once.")
    simulate_dataset(bids_dir)
    options = ["--fs-subjects-dir", str(bids_dir / FREESURFER_FOLDER), "--nprocs", str(args.nprocs)]
    return run_app(parse_arguments([str(bids_dir), str(out_dir), "all", *options]))


def _run_group(request: Request, args: Namespace) -> int:
    from adwf.cli.classify import run_group

    out_dir = request.out_dir
    with active_run(out_dir, scratch_folder(out_dir, args.work_dir)):
        for note in audit_derivatives(request.bids_dir, out_dir, request.selection):
            say(note)
        describe_derivatives(request.bids_dir, out_dir)
        # Permutation tasks write files of their own, and are meant to run at once.
        with nullcontext() if args.permutation_task else lock_for(out_dir, "group"):
            return run_group(args)
