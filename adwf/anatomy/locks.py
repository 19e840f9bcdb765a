"""FreeSurfer's IsRunning files: whether one is live, and clearing those of a program that was killed.

FreeSurfer removes its lock only if it ends by itself. So this file also runs as a process beside each call,
and outlives it. It imports nothing of adwf.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

# A process on another machine cannot be asked. No step of recon-all leaves its log alone this long.
_QUIET_SECONDS = 24 * 3600
_HEARTBEAT_SECONDS = 60
_MISSED_HEARTBEATS = 10
_WATCHED = "KEPT_FRESH_BY adwf\n"


def locks(subject: Path) -> list[Path]:
    return sorted((subject / "scripts").glob("IsRunning*"))


def is_live(lock: Path) -> bool:
    try:
        text = lock.read_text(errors="replace")
        if pid := _local_holder(text):
            # A process younger than the lock has only inherited the number.
            return _is_running(pid) and psutil.Process(pid).create_time() < lock.stat().st_mtime + 60
        touched = max(path.stat().st_mtime for path in [lock, *lock.parent.glob("*.log")])
    except psutil.NoSuchProcess, FileNotFoundError:
        return False
    except psutil.AccessDenied, PermissionError:
        return True
    patience = _MISSED_HEARTBEATS * _HEARTBEAT_SECONDS if _WATCHED in text else _QUIET_SECONDS
    return time.time() - touched < patience


def start_watching(subject: Path, pid: int) -> subprocess.Popen:
    """In a session of its own, so that a kill of the program's process group spares it."""
    command = [sys.executable, "-P", __file__, str(subject), str(pid)]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def _local_holder(text: str) -> int | None:
    fields = dict(re.findall(r"^(HOST|PROCESSID) (\S+)", text, re.MULTILINE))
    is_local = fields.get("HOST") == socket.gethostname() and fields.get("PROCESSID", "").isdecimal()
    return int(fields["PROCESSID"]) if is_local else None


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _held_by(subject: Path, pid: int) -> list[Path]:
    return [lock for lock in locks(subject) if _local_holder(lock.read_text(errors="replace")) == pid]


def _watch(subject: Path, pid: int) -> None:
    """Keep the process's locks fresh while it lives, in case the whole machine is lost, then remove them."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # at its time limit, Slurm sends it to every process
    next_beat = 0.0
    while _is_running(pid):
        with suppress(OSError):
            for lock in _held_by(subject, pid) if time.monotonic() >= next_beat else ():
                with lock.open("r+", errors="replace") as text:  # never creates it again
                    text.write("" if _WATCHED in text.read() else _WATCHED)
                os.utime(lock)
                next_beat = time.monotonic() + _HEARTBEAT_SECONDS
        time.sleep(0.05)
    for lock in _held_by(subject, pid):
        lock.unlink(missing_ok=True)


if __name__ == "__main__":
    _watch(Path(sys.argv[1]), int(sys.argv[2]))
