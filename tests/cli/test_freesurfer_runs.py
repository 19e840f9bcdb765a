"""The command driving FreeSurfer, whose programs are the stand-ins of tests/anatomy."""

from adwf.files import read_json, read_tsv
from tests.anatomy import stand_in
from tests.anatomy.helpers import snapshot, write_t1
from tests.cli.running import adwf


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
    assert "Done earlier: 1" in run().stdout
    assert (snapshot(anat), snapshot(home)) == before
