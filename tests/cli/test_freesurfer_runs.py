"""The command driving FreeSurfer, whose programs are the stand-ins of tests/anatomy."""

import os
import signal
import time

import pytest

from adwf.anatomy.locks import is_live
from adwf.files import read_json, read_tsv
from tests.anatomy import stand_in
from tests.anatomy.helpers import snapshot, write_t1
from tests.cli.running import adwf, finish, start, wait_for


def test_a_failed_recon_all_is_resumed_and_a_finished_one_is_not_run_again(tmp_path):
    bids, out, home = tmp_path / "bids", tmp_path / "out", stand_in.install(tmp_path / "freesurfer", "7.4.1")
    write_t1(bids / "sub-1/ses-a/anat/sub-1_ses-a_T1w.nii.gz")
    anat = out / "sub-1/ses-a/anat"

    def run(fault=""):
        return adwf(bids, out, "participant", env={"FREESURFER_HOME": str(home), "STAND_IN_FAULT": fault})

    failed = run("error")
    assert failed.returncode == 2 and "recon-all" in read_json(anat / "sub-1_ses-a_status.json")["Reason"]

    assert run().returncode == 0
    assert len(read_tsv(anat / "sub-1_ses-a_desc-thickness_morph.tsv")) == 68
    assert len(read_tsv(anat / "sub-1_ses-a_desc-subfields_morph.tsv")) == 2 * 13
    assert (out / "sourcedata/freesurfer/sub-1_ses-a/stats").is_dir()

    before = snapshot(anat), snapshot(home)
    assert "already processed the anatomy of 1 visit." in run().stdout
    assert (snapshot(anat), snapshot(home)) == before


@pytest.mark.parametrize("everyone", [False, True], ids=["adwf alone is stopped", "as by Slurm"])
def test_a_recon_all_that_is_killed_leaves_no_lock(tmp_path, everyone):
    bids, out, home = tmp_path / "bids", tmp_path / "out", stand_in.install(tmp_path / "freesurfer", "7.4.1")
    write_t1(bids / "sub-1/anat/sub-1_T1w.nii.gz")
    lock = out / "sourcedata/freesurfer/sub-1/scripts/IsRunning.lh+rh"
    run = start(bids, out, "participant", env={"FREESURFER_HOME": str(home), "STAND_IN_FAULT": "hangs"})
    text = wait_for(lambda: lock.exists() and "adwf" in lock.read_text() and lock.read_text(), run)
    started = run.children(recursive=True)
    for process in [*started[::-1] * everyone, run]:
        process.send_signal(signal.SIGTERM)
    finish(run)
    deadline = time.monotonic() + 30
    while lock.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not lock.exists()

    # Had the whole machine been lost, another would wait for minutes only.
    lock.write_text(text.replace("HOST ", "HOST another-"))
    assert is_live(lock)
    os.utime(lock, (time.time() - 11 * 60,) * 2)
    assert not is_live(lock)
