"""The BIDS App's levels, and the demo that runs them."""

from argparse import ArgumentParser, Namespace

from adwf.cli.console import ALL_DONE, NOTHING_DONE, SOME_FAILED, say
from adwf.cli.parser import add_slurm_options, parse_arguments
from adwf.cli.progress import JobProgress
from adwf.cli.request import request_from, study_from
from adwf.errors import InputError
from adwf.run.participant import run_participant_level
from adwf.run.plan import Request
from adwf.run.slurm import Submission
from adwf.workflows.runner import GraphRunner


def run_app(args: Namespace) -> int:
    for flag, share, level in (
        ("--participant-task", args.participant_task, "participant"),
        ("--permutation-task", args.permutation_task, "group"),
    ):
        if share and (args.level != level or args.slurm):
            remedy = f"Use it with the level `{level}`, and without --slurm"
            raise InputError(
                flag, f"this option only splits the {level} level among the tasks of a job array", remedy
            )
    request, runner = request_from(args), GraphRunner(args.nipype_plugin, args.nipype_plugin_args)
    # A mistake in the study should not wait for hours of scans.
    permutes = args.level != "participant" and study_from(args).permutations != 0
    if args.level == "all" or (args.slurm and args.level == "group"):
        from adwf.cli.classify import ask_ahead

        ask_ahead(request, args)
    if args.slurm:
        resources = args.slurm, args.sbatch, args.nprocs, args.mem_gb
        Submission(request, _options_of_jobs(args), *resources, say).submit(args.level, runner, permutes)
        return ALL_DONE
    if args.level == "group":
        return _run_group(request, args)

    with JobProgress(args.nprocs) as progress:
        tally = run_participant_level(request, runner, progress, args.nprocs, args.mem_gb, args.work_dir)
    troubled = tally["refused"] + tally["failed"]
    written = tally["done"] + tally["unusable"]
    if troubled and not written:
        return NOTHING_DONE
    status = SOME_FAILED if troubled else ALL_DONE
    if args.level == "participant":
        # An array task may rightly have nothing to do.
        return status if written or args.participant_task else NOTHING_DONE
    try:
        return max(status, _run_group(request, args))
    except InputError as error:
        say(f"adwf: the group level could not run. {error}")
        return SOME_FAILED if written else NOTHING_DONE


def run_demo(args: Namespace) -> int:
    from adwf.simulate.demo import FREESURFER_FOLDER, simulate_dataset

    bids_dir, out_dir = args.out_dir / "bids", args.out_dir / "derivatives"
    say(
        f"Simulating a cohort in {bids_dir}. The first run takes longer, because adwf compiles its code once."
    )
    simulate_dataset(bids_dir)
    options = ["--fs-subjects-dir", str(bids_dir / FREESURFER_FOLDER), "--nprocs", str(args.nprocs)]
    return run_app(parse_arguments([str(bids_dir), str(out_dir), "all", *options]))


def _run_group(request: Request, args: Namespace) -> int:
    from adwf.cli.classify import run_group

    return run_group(request, args)


def _options_of_jobs(args: Namespace) -> list[str]:
    """The user's options without those that ask for submission."""
    if args.argv[2] != args.level:
        raise InputError(
            "--slurm",
            "the command has options before the level, so adwf cannot pass them on to the jobs",
            "Begin with `adwf BIDS_DIR OUT_DIR LEVEL`, and put all options after that",
        )
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    add_slurm_options(parser)
    return parser.parse_known_args(args.argv[3:])[1]
