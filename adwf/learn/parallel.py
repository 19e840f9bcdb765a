"""Independent tasks over several processes, with an estimate of the time left."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any

from joblib import Parallel, delayed, parallel_config

from adwf.threads import one_thread

Progress = Callable[[float, float], None]  # the share done, and the seconds left

_WORTH_A_PROCESS = 2.0  # seconds of work; starting one takes about half of that


@dataclass(frozen=True)
class TimedCall:
    call: Callable[[], Any]
    seconds: float  # expected
    keep: Callable[[Any], None]  # gets its result, in the calling process


def run_tasks(tasks: Sequence[TimedCall], nprocs: int, progress: Progress | None = None) -> None:
    """Each result is kept as soon as it comes. BLAS has one thread, so that sums keep their order."""
    total = sum(task.seconds for task in tasks)
    workers = max(1, min(nprocs, len(tasks), int(total / _WORTH_A_PROCESS)))
    if progress and tasks:
        progress(0.0, total / workers)
    started, done = time.monotonic(), 0.0
    try:
        with one_thread(), parallel_config("loky", inner_max_num_threads=1):
            pool = Parallel(
                workers,
                return_as="generator_unordered",
                batch_size=1,
                max_nbytes=None,
                initializer=_end_with_parent,
                initargs=(os.getpid(),),
            )
            for index, result in pool(delayed(_numbered)(i, task.call) for i, task in enumerate(tasks)):
                tasks[index].keep(result)
                done += tasks[index].seconds
                if progress:
                    progress(done / total, (time.monotonic() - started) * (total - done) / done)
    except BrokenExecutor:
        message = "a worker process was killed, probably because memory ran out. Try a smaller --nprocs"
        raise ChildProcessError(message) from None


def _numbered(index: int, call: Callable[[], Any]) -> tuple[int, Any]:
    return index, call()


def _end_with_parent(parent: int) -> None:
    """A killed parent cannot stop its workers, which would go on computing for nobody."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
