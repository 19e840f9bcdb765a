import os
import socket

from adwf.derivatives.locks import active_run, scratch_folder
from tests.dataset.builders import put


def test_only_the_last_run_to_end_clears(tmp_path):
    scratch = scratch_folder(tmp_path, None)
    kept = put(tmp_path, "sub-1/dwi/sub-1_dwimap.json")
    with active_run(tmp_path, scratch):
        in_use = [
            put(scratch, "node/file"),
            put(tmp_path, "sub-1/dwi/.partial-a.nii.gz"),
            put(tmp_path, ".partial-b.html"),
        ]
        with active_run(tmp_path, scratch):
            pass
        assert all(path.exists() for path in in_use)
    assert not any(path.exists() for path in in_use) and kept.exists()


def test_a_killed_run_does_not_count_but_another_machines_does_while_its_heart_beats(tmp_path):
    scratch = scratch_folder(tmp_path, None)
    put(tmp_path, f".adwf/runs/killed@{socket.gethostname()}")
    remote, left = put(tmp_path, ".adwf/runs/a@another-node"), put(scratch, "file")
    with active_run(tmp_path, scratch):
        pass
    assert left.exists()
    os.utime(remote, (0, 0))
    with active_run(tmp_path, scratch):
        pass
    assert not left.exists()


def test_the_rest_of_a_work_folder_is_spared(tmp_path):
    work = tmp_path / "work"
    others = [put(work, "notes.txt"), put(scratch_folder(tmp_path / "other", work), "file")]
    with active_run(tmp_path / "out", scratch := scratch_folder(tmp_path / "out", work)):
        put(scratch, "file")
    assert not scratch.exists() and all(path.exists() for path in others)
