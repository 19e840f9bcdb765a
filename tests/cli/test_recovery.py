import errno
import os
import shutil
import signal

import pytest

from adwf.files import read_json
from adwf.run.execute import run_task
from benchmarks.datasets import contents
from tests.cli.running import adwf, finish, scan_files, start, wait_for
from tests.dataset.builders import placeholders, plan


def at_work(out, process):
    wait_for(lambda: any(out.glob(".adwf/work/*/*/dwi_wf")), process)
    return next(child for child in process.children() if "--multiprocessing-fork" in child.cmdline())


def test_after_a_kill_a_lost_worker_and_a_stop_two_runs_at_once_finish_the_same(
    one_scan, processed, tmp_path
):
    command = [one_scan, tmp_path, "participant", "--nprocs", "1"]

    run = start(*command)
    at_work(tmp_path, run).kill()
    lost = finish(run)
    assert lost.returncode == 2 and "memory" in lost.stdout
    assert read_json(tmp_path / "sub-01/dwi/sub-01_status.json")["Status"] == "failed"

    run = start(*command)
    at_work(tmp_path, run)
    run.terminate()
    stopped = finish(run)
    assert stopped.returncode == 128 + signal.SIGTERM and "same command again" in stopped.stdout
    assert not (tmp_path / ".adwf/work").exists()

    run = start(*command)
    at_work(tmp_path, run)
    run.kill()
    finish(run)
    assert not list(tmp_path.glob("sub-01/dwi/*_dwimap*"))

    both = [finish(run) for run in [start(*command), start(*command)]]
    assert [run.returncode for run in both] == [0, 0]
    assert sum("Another run of adwf is working on" in run.stdout for run in both) == 1
    assert scan_files(contents(tmp_path), "sub-01") == scan_files(contents(processed.out), "sub-01_ses-a")
    assert not (tmp_path / ".adwf/work").exists() and not list(tmp_path.rglob("*_status.json"))


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT])
def test_a_full_disk_is_told_from_a_bad_scan_and_leaves_nothing_half_written(
    one_scan, tmp_path, monkeypatch, code
):
    def fill_up(source, target):
        target.write_bytes(b"half")
        raise OSError(code, os.strerror(code))

    def compute(task, scratch):
        return placeholders(scratch)

    monkeypatch.setattr(shutil, "copyfile", fill_up)
    (task,) = plan(one_scan, tmp_path).tasks
    assert run_task(task, compute, tmp_path / "work", wait=True).status == "full"
    assert list(task.outputs.folder.iterdir()) == []


def test_a_crash_is_logged_and_leaves_no_stale_result(processed, tmp_path):
    out = shutil.copytree(processed.out, tmp_path / "out")
    task = plan(processed.bids, out, neighborhood=27).tasks[0]
    outcome = run_task(task, lambda *arguments: 1 / 0, tmp_path / "work", wait=True)
    assert outcome.status == "failed" and outcome.reason.startswith("ZeroDivisionError")
    assert "Traceback" in task.outputs.log.read_text()
    assert list(task.outputs.folder.iterdir()) == [task.outputs.status]


def test_the_group_level_refuses_results_of_changed_inputs(processed, tmp_path):
    bids, out = (
        shutil.copytree(processed.bids, tmp_path / "bids"),
        shutil.copytree(processed.out, tmp_path / "out"),
    )
    (bids / "dwi.bval").chmod(0o644)
    (bids / "dwi.bval").write_text("0" + " 700" * 12)
    run = adwf(bids, out, "group")
    assert run.returncode == 2 and "participant level again" in run.stdout
