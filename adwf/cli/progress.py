"""Progress with the time remaining: a bar on a terminal, and plain lines in a log."""

from __future__ import annotations

import statistics
import sys
import time
from collections import Counter, deque

from tqdm import tqdm

from adwf.cli.console import duration
from adwf.cli.jobs import Job

# Stand-ins until a job of the kind has been timed.
_TYPICAL_SECONDS = {"diffusion": 10.0, "anatomy": 0.01, "FreeSurfer": 6 * 3600.0, "report": 1.0}
_SECONDS_BETWEEN_LINES = 5


class Progress:
    def __init__(self, kinds: list[str], nprocs: int) -> None:
        self._left, self._total, self._nprocs = Counter(kinds), len(kinds), nprocs
        self._timings: dict[str, deque[float]] = {kind: deque(maxlen=25) for kind in _TYPICAL_SECONDS}
        self._started: dict[str, float] = {}
        self._last_line = time.monotonic()
        self._bar = tqdm(total=self._total, bar_format="{bar} {n}/{total} {desc}", leave=False, disable=None)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.close()

    def start(self, job: Job) -> None:
        self._started[str(job)] = time.monotonic()
        if job.kind == "FreeSurfer":
            self.say(f"{job}: started. This takes hours.")

    def finish(self, job: Job, succeeded: bool) -> None:
        now = time.monotonic()
        seconds = now - self._started.pop(str(job))
        if succeeded:
            self._timings[job.kind].append(seconds)
        self._left[job.kind] -= 1
        remaining = f"about {duration(self.seconds_left())} left" if self._left.total() else "none left"
        self._bar.set_description_str(remaining, refresh=False)
        self._bar.update()
        is_news = job.kind in ("diffusion", "FreeSurfer") or now - self._last_line > _SECONDS_BETWEEN_LINES
        if self._bar.disable and succeeded and is_news:
            self._last_line = now
            self.say(
                f"[{self._total - self._left.total()}/{self._total}] {job}: {duration(seconds)}; {remaining}"
            )

    def say(self, message: str) -> None:
        self._bar.write(message, file=sys.stderr)

    def seconds_left(self) -> float:
        """By the lower median, since a process's first job also loads or compiles the code."""
        return sum(
            statistics.median_low(self._timings[kind] or [_TYPICAL_SECONDS[kind]])
            * left
            / min(self._nprocs, left)
            for kind, left in self._left.items()
            if left
        )
