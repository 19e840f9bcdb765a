"""Sharing an output folder between runs, and clearing what killed runs left in it.

The locks are the operating system's, so a killed process never leaves one held.
"""

import hashlib
import os
import shutil
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from adwf.files import PARTIAL_PREFIX

STATE_FOLDER = ".adwf"

_HEARTBEAT_SECONDS = 60


def lock_for(out_dir: Path, name: str) -> BaseFileLock:
    return _lock(out_dir / STATE_FOLDER / "locks" / name)


def scratch_folder(out_dir: Path, work_dir: Path | None) -> Path:
    """A folder that only runs into `out_dir` use, so that clearing it spares the rest of `work_dir`."""
    if work_dir is None:
        return out_dir / STATE_FOLDER / "work"
    return work_dir / f"adwf-{hashlib.sha256(bytes(out_dir.resolve())).hexdigest()[:12]}"


@contextmanager
def active_run(out_dir: Path, scratch: Path | None) -> Iterator[None]:
    """Count as a run into `out_dir`. The last to end clears partial files and `scratch`, if it has one."""
    runs = out_dir / STATE_FOLDER / "runs"
    marker = runs / f"{uuid.uuid4().hex}@{socket.gethostname()}"
    running, ended = _lock(marker), threading.Event()
    with lock_for(out_dir, "runs"):
        running.acquire()
    threading.Thread(target=_keep_fresh, args=(marker, ended), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        with lock_for(out_dir, "runs"):
            running.release()
            marker.unlink(missing_ok=True)
            if scratch and not any(map(_is_alive, runs.iterdir())):
                _remove(runs.iterdir())
                _clear(out_dir, scratch)


def _keep_fresh(marker: Path, ended: threading.Event) -> None:
    while not ended.wait(_HEARTBEAT_SECONDS):
        with suppress(OSError):
            os.utime(marker)


def _is_alive(marker: Path) -> bool:
    # Some cluster file systems keep locks per machine, so another machine's run also counts by its heartbeat.
    is_remote = marker.name.partition("@")[2] != socket.gethostname()
    return (is_remote and time.time() - marker.stat().st_mtime < 10 * _HEARTBEAT_SECONDS) or _is_held(marker)


def _clear(out_dir: Path, scratch: Path) -> None:
    shutil.rmtree(scratch, ignore_errors=True)
    for top in (*out_dir.glob("sub-*/"), out_dir / "group", out_dir / "logs", out_dir / STATE_FOLDER):
        _remove(top.rglob(f"{PARTIAL_PREFIX}*"))
    _remove(out_dir.glob(f"{PARTIAL_PREFIX}*"))


def _remove(files: Iterator[Path]) -> None:
    for path in list(files):
        with suppress(OSError):
            path.unlink()


def _is_held(lock_file: Path) -> bool:
    try:
        with FileLock(lock_file, timeout=0):
            return False
    except Timeout:
        return True


def _lock(path: Path) -> BaseFileLock:
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path, is_singleton=True)  # so that a holder may take it again
