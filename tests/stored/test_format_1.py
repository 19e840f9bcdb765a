"""What the first release stored opens whole.

format1.tar.xz holds the tables, sidecars, study and two models that commit cc30918 made of ten simulated
people, without the images. One scan was cut off. Never make it again with later code.
"""

import shutil
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from adwf.cli.main import main
from adwf.cohort import load_cohort
from adwf.derivatives.records import ScanRecord
from adwf.errors import InputError
from adwf.files import read_json, read_tsv, write_json, write_tsv
from adwf.report import write_group_report
from adwf.run import tasks
from adwf.study import load_model, load_study
from adwf.study.design import design_study
from benchmarks.datasets import contents
from tests.report.pages import words

RESULTS = ("results", "predictions", "comparisons", "permutations", "top_features", "curves")


def unpack(folder):
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def own(tmp_path):
    return unpack(tmp_path / "stored")


@pytest.fixture(params=["own", "demo"])
def stored(request, tmp_path):
    """The archive, and the first release's whole demo where it lies beside the real data."""
    if request.param == "own":
        return unpack(tmp_path / "stored")
    if not (demo := request.getfixturevalue("real_data").with_name("released")).is_dir():
        pytest.skip("the first release's demo does not lie beside ADWF_TEST_DATA")
    return shutil.copytree(demo, tmp_path / "stored", copy_function=shutil.copyfile)


def adwf(*arguments):
    assert main([*map(str, arguments)]) == 0


def assert_same(found, expected):
    """Later releases may add columns. Other processors may round the last digits otherwise."""
    expected = read_tsv(expected)
    pd.testing.assert_frame_equal(read_tsv(found)[expected.columns], expected, rtol=1e-6, atol=1e-8)


def test_a_model_gives_its_scores(stored, tmp_path):
    group = stored / "derivatives/group"
    for scores in stored.glob("scores*.tsv"):
        model = group / f"models/AD-vs-CN_combined_{scores.stem.partition('_')[2] or 'svm'}.json"
        adwf("predict", model, group / "features.tsv", "--out", tmp_path / scores.name)
        assert_same(tmp_path / scores.name, scores)
    assert load_model(model).measured_by["diffusion engine"] == ["adwf"]


def test_a_study_gives_its_results(stored, tmp_path):
    group = stored / "derivatives/group"
    adwf("classify", group / "features.tsv", "--study", group / "study.toml", "--out", tmp_path / "again")
    for table in RESULTS:
        assert_same(tmp_path / f"again/{table}.tsv", group / f"{table}.tsv")


def test_the_group_level_gives_its_features_under_a_later_algorithm(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "ALGORITHM_VERSION", 10**6)
    out = stored / "derivatives"
    earlier, before = shutil.move(out / "group", tmp_path / "earlier"), contents(out)
    adwf(stored / "bids", out, "group", "--contrast", "AD:CN", "--repeats", "1", "--permutations", "0")
    for table in ("features", "quality", "excluded"):
        assert_same(out / f"group/{table}.tsv", earlier / f"{table}.tsv")
    described = read_tsv(out / "group/demographics.tsv")
    write_tsv(tmp_path / "without_markers.tsv", described[~described["variable"].str.startswith("csf_")])
    assert_same(tmp_path / "without_markers.tsv", earlier / "demographics.tsv")
    assert before.items() <= contents(out).items()
    assert read_json(out / "group/features.json")["Provenance"]["Diffusion"]["engine"] == "adwf"
    assert "Garyfallidis" not in words(out / "group/report.html")


def test_its_report_is_drawn_again(own):
    assert "AD vs CN" in words(write_group_report(own / "derivatives/group"))


def test_a_mix_of_algorithms_is_refused(own, capsys):
    for name in ("dwi/sub-01_dwimap.json", "anat/sub-01_morph.json"):
        sidecar = read_json(path := own / "derivatives/sub-01" / name)
        write_json(path, sidecar | {"Fingerprint": sidecar["Fingerprint"] | {"Algorithm": 2}})
        assert main([str(own / "bids"), str(own / "derivatives"), "group"]) == 2
        assert "algorithm version (2 for sub-01; 1 for sub-02" in capsys.readouterr().err
        write_json(path, sidecar)


def test_the_engine_has_its_new_name_and_a_failed_registration_stays_failed(own):
    record = ScanRecord.read(path := own / "derivatives/sub-01/dwi/sub-01_dwimap.json")
    assert (record.settings["engine"], record.failure) == ("adwf", "")
    write_json(path, read_json(path) | {"Quality": {"registration_ok": False}})
    assert "registration" in ScanRecord.read(path).failure


def test_fsls_program_moves_from_a_note_to_a_field(own):
    sidecar = read_json(path := own / "derivatives/sub-01/dwi/sub-01_dwimap.json")
    note = "Motion and eddy currents were corrected with eddy_correct (FSL version 5.0.9), because of this."
    write_json(path, sidecar | {"Notes": [note], "Settings": sidecar["Settings"] | {"engine": "fsl"}})
    record = ScanRecord.read(path)
    assert (record.settings["engine"], record.motion_correction) == ("fsl", "eddy_correct")


@pytest.mark.parametrize("content", [b"", b"[]", b'{"FormatVersion": 1}', b'{"FormatVersion": "1"}'])
def test_a_damaged_sidecar_is_named(tmp_path, content):
    (tmp_path / "sub-01_dwimap.json").write_bytes(content)
    with pytest.raises(InputError, match=r"sub-01_dwimap\.json: "):
        ScanRecord.read(tmp_path / "sub-01_dwimap.json")


def test_a_study_keeps_the_flags_and_contrasts_that_it_once_chose(own, tmp_path):
    """The stored table is changed as if its first feature had been a flag, and its groups had other names."""
    group = own / "derivatives/group"
    table = read_tsv(group / "features.tsv").replace({"diagnosis": {"AD": "x", "CN": "w"}})
    write_tsv(group / "features.tsv", table.assign(smoker=table.index % 3 // 2))
    run = read_json(group / "run.json")
    run["Contrasts"][0] |= {"Name": "x:w", "Positive": "x", "Reference": "w"}
    write_json(group / "run.json", run)
    cohort = load_cohort(group / "features.tsv")
    design = design_study(cohort, load_study(group / "study.toml"))
    assert design.comparisons[0].contrast.name == "x:w" and "smoker" in design.features.sets["combined"]
    elsewhere = design_study(
        cohort, load_study(shutil.copy(group / "study.toml", tmp_path), contrasts=["x:w"])
    )
    assert elsewhere.features.sets["combined"] == design.features.sets["combined"][:-1]


def test_its_results_are_adwfs_to_replace(own):
    out = own / "derivatives"
    adwf(own / "bids", out, "group", "--study", shutil.copy(out / "group/study.toml", own))
    assert read_json(out / "group/run.json")["Study"]["format_version"] > 1
