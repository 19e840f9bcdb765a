"""Submitting a command to Slurm: arrays over participants and over permutations, then the group job."""

import math
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass

from adwf.derivatives.description import describe_derivatives
from adwf.errors import InputError
from adwf.phrases import Say, counted
from adwf.run.execute import Runner
from adwf.run.participant import plan_level
from adwf.run.plan import Request


@dataclass(frozen=True)
class Submission:
    """Each job runs `adwf BIDS_DIR OUT_DIR LEVEL` with the user's `options`."""

    request: Request
    options: list[str]
    tasks: int
    sbatch_options: str
    nprocs: int | None
    mem_gb: float | None
    say: Say

    def submit(self, level: str, runner: Runner, permutes: bool) -> None:
        if not shutil.which("sbatch"):
            raise InputError(
                "--slurm", "Slurm's command sbatch is not on the PATH", "Run this on the cluster's login node"
            )
        request, job = self.request, None
        plan = None if level == "group" else plan_level(request, runner, self.mem_gb)
        describe_derivatives(request.bids_dir, request.out_dir)
        (request.out_dir / "logs").mkdir(exist_ok=True)
        if plan:
            for note in plan.notes:
                self.say(note)
            people = len({visit.participant for visit in plan.dataset.visits})
            job = self._sbatch("participant", job, "participant", max(1, min(self.tasks, people)))
        if level != "participant":
            if self.tasks > 1 and permutes:
                job = self._sbatch("group", job, "permutation", self.tasks)
            self._sbatch("group", job)
        self.say(
            f"The jobs write their logs to {request.out_dir / 'logs'}. If a job stops early, run this "
            "command again to finish the rest."
        )

    def _sbatch(self, level: str, after: str | None, share: str = "", tasks: int = 1) -> str:
        """With `share`, an array whose tasks each get the flag `--<share>-task`."""
        name, logs = share or level, str(self.request.out_dir / "logs").replace("%", "%%")
        options = [
            f"--job-name=adwf-{name}",
            f"--output={logs}/slurm-{name}-{'%A_%a' if share else '%j'}.txt",
        ]
        folders = map(str, (self.request.bids_dir, self.request.out_dir))
        script = "exec " + shlex.join([sys.executable, "-m", "adwf", *folders, level, *self.options])
        if share:
            options.append(f"--array=1-{tasks}")
            script += f' --{share}-task "$SLURM_ARRAY_TASK_ID/{tasks}"'
        if after:
            options.append(f"--dependency=afterany:{after}")  # a refused scan must not hold back the group
        if self.nprocs:
            options.append(f"--cpus-per-task={self.nprocs}")
        if self.mem_gb:
            options.append(f"--mem={math.ceil(self.mem_gb * 1024)}M")
        command = ["sbatch", "--parsable", *options, *shlex.split(self.sbatch_options), "--wrap", script]
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
        if answer.returncode:
            cause = f"sbatch refused the {name} job: {' '.join(answer.stderr.split())}"
            raise InputError(
                "--slurm",
                cause,
                "Pass the options that your cluster requires, such as an account or a partition, with "
                "--sbatch",
            )
        job = answer.stdout.strip().partition(";")[0]
        waits = f" It will start when job {after} has ended." if after else ""
        self.say(f"Submitted job {job}, the {name} job, with {counted(tasks, 'task')}.{waits}")
        return job
