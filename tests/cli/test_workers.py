import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil

from adwf.run.workers import Lost, Workers


def has_ended(process, seconds=20):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


def test_a_worker_is_reused_and_a_lost_one_takes_no_other_along():
    with Workers() as workers:
        workers.start("first", os.getpid)
        _, pid = workers.finish()
        workers.start("doomed", partial(os.kill, pid, signal.SIGKILL))
        workers.start("other", partial(pow, 2, 5))
        assert dict([workers.finish(), workers.finish()]) == {"doomed": Lost(-signal.SIGKILL), "other": 32}
        workers.start("later", os.getpid)
        assert workers.finish()[1] != pid


def test_programs_of_a_lost_worker_are_ended(tmp_path):
    script = f"echo $$ > '{tmp_path}/pid'; kill -9 $PPID; exec sleep 60"
    with Workers() as workers:
        workers.start("task", partial(subprocess.run, ["sh", "-c", script], close_fds=False))
        assert "memory" in str(workers.finish()[1])
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or has_ended(psutil.Process(pid))


def test_workers_and_their_programs_end_with_a_killed_parent():
    script = (
        "import functools, subprocess; from adwf.run.workers import Workers; w = Workers();"
        "w.start(0, functools.partial(subprocess.run, ['sh', '-c', 'echo up; exec sleep 60'])); w.finish()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert len(children) >= 2 and all(map(has_ended, children))
