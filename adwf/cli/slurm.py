"""Submitting a command to Slurm: arrays over participants and over permutations, then the group job."""

from __future__ import annotations

import math
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser, Namespace

from adwf.cli.console import ALL_DONE, counted, say
from adwf.cli.parser import add_slurm_options
from adwf.cli.participant import check_tools
from adwf.cli.study_options import study_from
from adwf.dataset.description import describe_derivatives
from adwf.dataset.plan import Request, plan_dataset
from adwf.errors import InputError


def submit(request: Request, args: Namespace) -> int:
    if not shutil.which("sbatch"):
        raise InputError("--slurm", "sbatch is not on the PATH", "Run this on the cluster's login node")
    if args.argv[2] != args.level:
        raise InputError("--slurm", "options come before the level", "Begin with BIDS_DIR OUT_DIR LEVEL")
    plan = plan_dataset(request, args.mem_gb)
    if args.level != "group":
        check_tools(request, plan, args.nipype_plugin)
    for note in plan.notes:
        say(note)
    describe_derivatives(request.bids_dir, request.out_dir)
    (request.out_dir / "logs").mkdir(exist_ok=True)

    job = None
    if args.level != "group":
        tasks = max(1, min(args.slurm, len({visit.participant for visit in plan.dataset.visits})))
        job = _sbatch(args, "participant", job, ("--participant-task", tasks))
    if args.level != "participant":
        if args.slurm > 1 and study_from(args).permutations:
            job = _sbatch(args, "group", job, ("--permutation-task", args.slurm))
        _sbatch(args, "group", job)
    say(f"Logs go to {request.out_dir / 'logs'}. If a job is cut short, submit this command again.")
    return ALL_DONE


def _sbatch(args: Namespace, level: str, after: str | None, array: tuple[str, int] | None = None) -> str:
    """Submit the user's command at one level. `array` is the flag for a task's share, and the task count."""
    name = array[0].strip("-").removesuffix("-task") if array else level
    logs = str(args.out_dir / "logs").replace("%", "%%")
    options = [f"--job-name=adwf-{name}", f"--output={logs}/slurm-{name}-{'%A_%a' if array else '%j'}.txt"]
    script = "exec " + shlex.join([sys.executable, "-m", "adwf", *args.argv[:2], level, *_own_options(args)])
    if array:
        flag, tasks = array
        options.append(f"--array=1-{tasks}")
        script += f' {flag} "$SLURM_ARRAY_TASK_ID/{tasks}"'
    if after:
        options.append(f"--dependency=afterany:{after}")  # a refused scan must not hold back the group
    if args.nprocs:
        options.append(f"--cpus-per-task={args.nprocs}")
    if args.mem_gb:
        options.append(f"--mem={math.ceil(args.mem_gb * 1024)}M")
    command = ["sbatch", "--parsable", *options, *shlex.split(args.sbatch), "--wrap", script]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode:
        cause = f"sbatch refused the {name} job: {' '.join(answer.stderr.split())}"
        raise InputError("--slurm", cause, "Give what the cluster asks for with --sbatch")
    job = answer.stdout.strip().partition(";")[0]
    say(
        f"Submitted job {job}: {name}, {counted(array[1] if array else 1, 'task')}"
        + (f", after {after}." if after else ".")
    )
    return job


def _own_options(args: Namespace) -> list[str]:
    """The user's options without those that ask for submission."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    add_slurm_options(parser.add_argument)
    return parser.parse_known_args(args.argv[3:])[1]
