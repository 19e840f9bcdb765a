"""From raw T1 and diffusion scans to the group report. hippodeep is the stand-in of tests/anatomy."""

import re
import shutil

import pytest

from adwf.cli.main import main
from adwf.files import read_tsv
from tests.anatomy import hippodeep_stand_in
from tests.cli.running import adwf, validator_errors
from tests.dataset.builders import put
from tests.report.pages import tables, words


def test_a_dataset_needs_neither_fsl_nor_freesurfer(one_scan, tmp_path, monkeypatch):
    bids, out = shutil.copytree(one_scan, tmp_path / "bids"), tmp_path / "out"
    home = hippodeep_stand_in.install(tmp_path / "hippodeep", monkeypatch)
    hippodeep_stand_in.write_head(bids / "sub-01/anat/sub-01_T1w.nii.gz", axes="LAS")
    hippodeep_stand_in.write_head(bids / "sub-02/anat/sub-02_T1w.nii.gz", 0, 0)
    put(
        bids,
        "participants.tsv",
        "participant_id\tdiagnosis\teTIV\nsub-01\tCN\t1400000\nsub-02\tAD\t1300000\n",
    )
    run = adwf(bids, out, "all", "--hippodeep", home, "--nprocs", "1")
    assert run.returncode == 1 and "2 done, 1 failed" in run.stdout, run.stdout

    good, failed = read_tsv(out / "group/features.tsv").set_index("participant_id").iloc
    assert good[["hippodeep_lh_Hippocampus", "hippodeep_rh_Hippocampus"]].tolist() == [3072, 4096]
    assert good["icv"] == pytest.approx(1.56e6, rel=0.01) and good.filter(regex="^fa_").count() > 40
    assert failed.filter(regex="icv|hippodeep").isna().all() and "Left-Hippocampus" not in good
    assert "found no hippocampus" in read_tsv(out / "group/excluded.tsv")["reason"].item()
    _, anatomy = tables(out / "group/report.html", "quality.tsv")
    assert [row["Status"].partition(":")[0] for row in anatomy] == ["used", "failed"]
    assert all("Thyreau" in words(out / page) for page in ("group/report.html", "sub-01.html"))

    # In the first axial slice that cuts them, the blue outline of the shorter hippocampus lies on the left.
    drawing = (out / "sub-01/figures/sub-01_desc-outlines_T1w.svg").read_text()
    (left, blue), (right, _) = re.findall(r'<path d="M(\d+) [^>]*stroke="(#\w+)"', drawing)[:2]
    assert int(left) < int(right) and blue == "#56b4e9"
    assert validator_errors(out) == []


@pytest.mark.parametrize("name", ["PATIENT1/SER3/IM0001", "sub-01/anat/1.dcm"])
@pytest.mark.parametrize("command", ["check {0}", "{0} {1} participant", "{0} {1} group", "{0} {1} all"])
def test_a_folder_of_dicom_files_is_told_of_a_converter(tmp_path, capsys, name, command):
    put(tmp_path / "scans", name).write_bytes(bytes(128) + b"DICM")
    assert main(command.format(tmp_path / "scans", tmp_path / "out").split()) == 2
    assert re.search(f"holds DICOM files, such as {name}.*dcm2niix", capsys.readouterr().err)


def test_dicom_files_beside_images_or_among_the_sources_stop_nothing(one_scan, tmp_path, capsys):
    bids = shutil.copytree(one_scan, tmp_path / "bids")
    put(bids, "sourcedata/1.dcm")
    put(bids, "sub-01/anat/1.IMA")
    assert main(["check", str(bids)]) == 0 and "dcm2niix" in capsys.readouterr().out
    for folder in ("anat", "dwi"):
        shutil.rmtree(bids / "sub-01" / folder)
    main(["check", str(bids)])
    assert "DICOM" not in "".join(capsys.readouterr())
