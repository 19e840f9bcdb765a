"""Long-lived worker processes, each of which can be lost without taking the others along.

The standard pools will not do: one killed worker breaks or hangs them whole.
"""

import ctypes
import gc
import multiprocessing
import os
import platform
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h


@dataclass(frozen=True)
class Lost:
    """In place of the result of a worker that died."""

    exit_code: int

    def __str__(self) -> str:
        if self.exit_code == -signal.SIGKILL:
            return (
                "Its process was killed, which usually means that memory ran out. Run again with a lower "
                "--nprocs."
            )
        how = signal.strsignal(-self.exit_code) if self.exit_code < 0 else f"exit status {self.exit_code}"
        return f"Its process ended unexpectedly ({how})."


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # forking is unsafe once threads have run
        self.connection, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,))
        self.process.start()
        far_end.close()

    def stop(self) -> int:
        """End it, with the programs that it started."""
        assert self.process.pid
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()  # it may not lead its group yet
        self.process.join()
        self.connection.close()
        return self.process.exitcode or 0


class Workers[Ticket]:
    """Starts a process only when none is idle. The caller bounds how many calls run at once."""

    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._busy: dict[_Worker, Ticket] = {}

    def __enter__(self) -> Workers[Ticket]:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in (*self._idle, *self._busy):
            worker.stop()

    @property
    def running(self) -> list[Ticket]:
        return list(self._busy.values())

    def start(self, ticket: Ticket, call: Callable[[], Any]) -> None:
        while self._idle and not self._idle[-1].process.is_alive():
            self._idle.pop().stop()
        worker = self._idle.pop() if self._idle else _Worker()
        self._busy[worker] = ticket
        with suppress(ConnectionError):  # `finish` reports it
            worker.connection.send(call)

    def finish(self) -> tuple[Ticket, Any]:
        """Wait for any call to end. Returns its ticket, and its result or `Lost`."""
        ready = None
        while not ready:
            # A dead worker's children may hold its pipe open, so silence does not prove that it lives.
            wait([worker.connection for worker in self._busy], timeout=1)
            ready = next(
                (each for each in self._busy if each.connection.poll() or not each.process.is_alive()), None
            )
        with suppress(EOFError, OSError):
            if ready.connection.poll():
                result = ready.connection.recv()
                self._idle.append(ready)
                return self._busy.pop(ready), result
        ready.process.join(timeout=5)
        return self._busy.pop(ready), Lost(ready.stop())


def _serve(connection: Connection) -> None:
    os.setpgid(0, 0)  # so that the programs it starts can be ended with it
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _tune_memory()
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(connection.recv()())


def _tune_memory() -> None:
    """Spare a worker two costs: page faults on every large array, and collections while libraries load."""
    gc.set_threshold(50_000)
    if platform.libc_ver()[0] == "glibc":  # it would hand each large block back to the system when freed
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**29)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.killpg(0, signal.SIGKILL)
