"""Progress with the time remaining: a bar on a terminal, and plain lines in a log."""

import statistics
import sys
import time
from collections import Counter, deque

from tqdm import tqdm

from adwf.phrases import duration
from adwf.run.jobs import Job

# Stand-ins until a job of the kind has been timed.
_TYPICAL_SECONDS = {
    "diffusion": 10.0,
    "anatomy": 0.01,
    "hippodeep": 8.0,
    "FreeSurfer": 6 * 3600.0,
    "report": 1.0,
}
# What a user counts. Reports take time, but have no number.
_UNITS = {"diffusion": "Scan", "anatomy": "Visit", "hippodeep": "Visit", "FreeSurfer": "Visit"}


class _Bar(tqdm):
    def __init__(self) -> None:
        super().__init__(total=1.0, bar_format="{bar} {desc}", leave=False, disable=None, delay=1)
        self._last_line = time.monotonic()

    def say(self, message: str) -> None:
        self.write(message, file=sys.stderr)

    def show(self, share: float, status: str, quiet_seconds: float) -> None:
        """A log gets the status only if its last line is `quiet_seconds` old."""
        if not self.disable:
            self.set_description_str(status, refresh=False)
            self.update(min(share, 1.0) - self.n)
        elif time.monotonic() - self._last_line >= quiet_seconds:
            self._last_line = time.monotonic()
            self.say(status)


class StudyProgress(_Bar):
    """Of the classification, and then of any voxel-wise tests."""

    _subject = "Training and testing the models"

    def __call__(self, share: float, seconds_left: float) -> None:
        if share:
            self.show(share, f"{share:.0%} done; about {duration(seconds_left)} left", 20)
        else:
            self.say(f"{self._subject} will take about {duration(seconds_left)}.")
            self._subject = "The permutations"


class JobProgress(_Bar):
    """Counts diffusion scans and visits' anatomy apart. The bar and the time left cover the reports too."""

    def __init__(self, nprocs: int) -> None:
        super().__init__()
        self._nprocs = nprocs
        self._timings: dict[str, deque[float]] = {kind: deque(maxlen=25) for kind in _TYPICAL_SECONDS}
        self._started: dict[str, float] = {}

    def expect(self, kinds: list[str]) -> None:
        self._left, self._count = Counter(kinds), len(kinds)
        self._expected = Counter(_UNITS[kind] for kind in kinds if kind in _UNITS)
        self._ended: Counter[str] = Counter()

    def start(self, job: Job) -> None:
        self._started[str(job)] = time.monotonic()
        if job.kind == "FreeSurfer":
            self.say(f"FreeSurfer has started on {job.description}. This takes hours.")

    def finish(self, job: Job, succeeded: bool) -> None:
        seconds = time.monotonic() - self._started.pop(str(job))
        self._left[job.kind] -= 1
        if succeeded:
            self._timings[job.kind].append(seconds)
        if unit := _UNITS.get(job.kind):
            self._ended[unit] += 1
            outcome = f"took {duration(seconds)}" if succeeded else "gave no results"
            name = job.task.outputs.stem if job.task and unit == "Scan" else job.description
            status = f"{unit} {self._ended[unit]} of {self._expected[unit]} ({name}) {outcome}."
        elif self._ended and self._ended != self._expected:
            return  # the count of scans stays in view
        else:
            status = "Writing the participants' reports."
        if not (left := self._left.total()) and not unit:
            return
        status += f" About {duration(self._seconds_left())} left." if left else ""
        # Reading a visit's stats takes milliseconds, so a log gets only some of those lines, and the last.
        frequent = job.kind == "report" or (job.kind == "anatomy" and succeeded and self._left[job.kind])
        self.show(1 - left / self._count, status, 5 if frequent else 0)

    def _seconds_left(self) -> float:
        """By the lower median, since a process's first job also loads or compiles the code."""
        return sum(
            statistics.median_low(self._timings[kind] or [_TYPICAL_SECONDS[kind]])
            * left
            / min(self._nprocs, left)
            for kind, left in self._left.items()
            if left
        )
