"""The cohort and anatomy layers through the command line."""

import subprocess
import sys

import pytest

from adwf.files import read_json, read_tsv, write_json
from adwf.simulate.clinical import SEVERITY
from adwf.simulate.freesurfer import write_subject
from tests.anatomy import stand_in
from tests.anatomy.helpers import snapshot, write_t1
from tests.cohort.helpers import EXAMPLES

QUICK = ["--repeats", "1", "--folds", "3", "--permutations", "0", "--nprocs", "1"]


def adwf(*arguments, status=0):
    command = [sys.executable, "-m", "adwf", *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode == status, ended.stdout + ended.stderr
    return ended.stdout + ended.stderr


@pytest.fixture
def bids(tmp_path):
    write_json(tmp_path / "bids" / "dataset_description.json", {"Name": "Simulated", "BIDSVersion": "1.10.0"})
    return tmp_path / "bids"


def test_adnimerge_and_existing_subjects_to_a_result(tmp_path, bids):
    merge = EXAMPLES / "simulated_adnimerge.csv"
    for number in range(1, 13):
        stem = f"sub-ADNI000S{number:04d}_ses-M000"
        write_t1(bids.joinpath(*stem.split("_"), "anat", f"{stem}_T1w.nii.gz"))
        write_subject(tmp_path / "fs" / stem, seed=number, severity=SEVERITY[("AD", "CN", "MCI")[number % 3]])
    (tmp_path / "fs/sub-ADNI000S0002_ses-M000/stats/lh.aparc.stats").write_text("")
    before, inputs = snapshot(tmp_path / "fs"), ["--fs-subjects-dir", tmp_path / "fs", "--clinical", merge]
    said = adwf(bids, tmp_path / "out", "all", *inputs, "--contrast", "AD:CN", *QUICK, status=1)
    assert "the file is empty" in said and snapshot(tmp_path / "fs") == before
    group = tmp_path / "out" / "group"
    assert read_json(group / "features.json")["Families"] == {
        "thickness": 68,
        "subfield": 26,
        "volume": 17,
        "csf": 3,
        "apoe": 2,
    }
    results = read_tsv(group / "results.tsv")
    assert {"thickness", "subfield", "combined"} <= set(results["feature_set"]) and set(results["n"]) == {8}


def test_freesurfer_runs_once_a_session(tmp_path, bids, monkeypatch):
    home = stand_in.install(tmp_path / "freesurfer", "7.4.1")
    monkeypatch.setenv("FREESURFER_HOME", str(home))
    for session in ("ses-1", "ses-2"):
        write_t1(bids / "sub-1" / session / "anat" / f"sub-1_{session}_T1w.nii.gz")
    for _ in range(2):
        adwf(bids, tmp_path / "out", "participant", "--nprocs", "1", "--mem-gb", "8")
    assert [call["argv"][0] for call in stand_in.calls(home)] == ["recon-all", "segment_subregions"] * 2
    assert len(read_tsv(tmp_path / "out/sub-1/ses-2/anat/sub-1_ses-2_desc-subfields_morph.tsv")) == 26


def test_the_four_abide_tables_classify_as_they_are(real_data, tmp_path):
    command = ["classify", *(real_data / "cohorts" / "abide").glob("*.?sv"), "--out", tmp_path, *QUICK]
    assert "--contrast 1:2" in adwf(*command, status=2)
    adwf(*command, "--contrast", "1:2")
    results = read_tsv(tmp_path / "results.tsv").set_index("feature_set")
    assert results.loc["combined", "n"] == 1035 and 0.4 < results.loc["combined", "auc"] < 0.75
