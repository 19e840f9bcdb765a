"""The wrappers against stand-in programs, for the versions of FSL that are not at hand."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from adwf.cli.main import main
from adwf.diffusion.fsl_install import find_fsl
from adwf.diffusion.settings import DwiSettings
from adwf.errors import InputError
from adwf.files import read_tsv, write_json
from adwf.interfaces.fsl import FslCorrection, commands
from adwf.simulate import PhantomSpec, simulate_scan
from adwf.workflows import init_dwi_wf

SPEC = PhantomSpec(shape=(25, 28, 19), voxel_mm=(8, 8, 7), directions=14)
scan_of = cache(simulate_scan)


def correct(scan=None, metadata=None, **inputs):
    scan = scan or scan_of(SPEC)
    files = scan.save(Path("inputs/scan").absolute())._asdict()
    del files["json_file"]
    metadata = scan.metadata if metadata is None else metadata
    return FslCorrection(**files, metadata=metadata, **inputs).run().outputs


def reverse_inputs(**metadata):
    scan = scan_of(replace(SPEC, phase_encoding="j-"))
    files = scan.save(Path("inputs/reverse").absolute())
    return {
        "reverse_file": files.dwi_file,
        "reverse_bval_file": files.bval_file,
        "reverse_metadata": scan.metadata | metadata,
    }


@pytest.mark.parametrize(
    ("version", "name", "extras"),
    [
        ("5.0.9-patch", "eddy_openmp", set()),
        ("6.0.5", "eddy_openmp", {"--initrand", "--data_is_shelled"}),
        ("6.0.7", "eddy_cpu", {"--initrand", "--data_is_shelled", "--nthr=1"}),
    ],
)
def test_each_version_gets_its_own_eddy_and_flags(stand_in_fsl, monkeypatch, version, name, extras):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    calls = stand_in_fsl(version)
    correct()
    assert list(calls()) == ["bet", name]
    assert set(calls()[name]) >= {"--repol", "--slm=linear", "threads=1", *extras}


def test_eddys_vectors_motion_and_outliers_reach_the_outputs(stand_in_fsl):
    stand_in_fsl("6.0.7")
    outputs = correct()
    np.testing.assert_allclose(np.loadtxt(outputs.bvec_file)[:, 1], (0.6, 0, 0.8))
    moved = read_tsv(outputs.confounds_file).iloc[1]
    # FSL's x runs to the left, and its angles clockwise: the two mirrorings cancel.
    assert moved.rot_z == pytest.approx(0.1) and moved.trans_x == pytest.approx(-2, abs=0.8)
    assert moved.dropout_slices == 1
    invalid = np.argwhere(nib.load(outputs.valid_file).get_fdata() == 0)
    assert {tuple(each) for each in invalid[:, 2:]} == {(2, 1)}


def test_topup_takes_odd_sizes_unusual_readouts_and_a_b0_that_comes_last(stand_in_fsl):
    calls = stand_in_fsl("6.0.7")
    scan = scan_of(SPEC)
    scan = replace(scan, data=scan.data[..., ::-1], bvals=scan.bvals[::-1], bvecs=scan.bvecs[::-1])
    outputs = correct(
        scan, scan.metadata | {"TotalReadoutTime": 0.004}, **reverse_inputs(TotalReadoutTime=0.006)
    )
    assert list(calls()) == ["topup", "bet", "eddy_cpu"]
    assert any(argument.startswith("--topup=") for argument in calls()["eddy_cpu"])
    np.testing.assert_allclose(np.loadtxt("acqp.txt"), [[0, 1, 0, 0.05], [0, -1, 0, 0.075]])
    assert outputs.details["DistortionCorrection"] == "reverse"
    np.testing.assert_allclose(nib.load(outputs.dwi_file).get_fdata(), scan.data, atol=0.5)


def test_a_phase_axis_stored_last_is_moved_for_fsl_and_back(stand_in_fsl):
    stand_in_fsl("6.0.7")
    scan = scan_of(SPEC)
    scan = replace(
        scan,
        data=scan.data.swapaxes(1, 2),
        affine=scan.affine[:, [0, 2, 1, 3]],
        bvecs=scan.bvecs[:, [0, 2, 1]],
    )
    outputs = correct(scan, {"PhaseEncodingDirection": "k", "SliceEncodingDirection": "j"})
    np.testing.assert_allclose(nib.load(outputs.dwi_file).get_fdata(), scan.data, atol=0.5)
    np.testing.assert_allclose(np.loadtxt(outputs.bvec_file).T[2:], scan.bvecs[2:], atol=1e-6)
    assert not nib.load(outputs.valid_file).get_fdata()[:, 2, :, 1].any()


@pytest.mark.parametrize(
    ("version", "spec", "metadata", "reason"),
    [
        ("5.0.9", SPEC, None, "no version of eddy that rotates"),
        ("6.0.7", SPEC, {}, "phase-encoding axis"),
        ("6.0.7", replace(SPEC, bval=3000), None, "14 directions at b = 3000 are too few"),
    ],
)
def test_eddy_correct_serves_where_eddy_cannot(stand_in_fsl, version, spec, metadata, reason):
    calls = stand_in_fsl(version)
    outputs = correct(scan_of(spec), metadata)
    assert calls()["eddy_correct"][2:4] == ["0", "spline"]
    assert reason in outputs.details["Notes"][-1]
    assert read_tsv(outputs.confounds_file).dropout_slices.isna().all()


def test_applytopup_follows_eddy_correct_and_the_reference_stays_put(stand_in_fsl):
    calls = stand_in_fsl("5.0.9")
    outputs = correct(**reverse_inputs())
    assert list(calls()) == ["topup", "bet", "eddy_correct", "applytopup"]
    assert read_tsv(outputs.confounds_file).trans_x.tolist() == [0] + [1.5] * 14


def test_polarity_is_never_guessed_and_an_unused_field_map_is_named(stand_in_fsl):
    calls = stand_in_fsl("6.0.5")
    inputs = reverse_inputs(PhaseEncodingDirection="j")
    details = correct(**inputs, fieldmap_files=[inputs["reverse_file"]]).details
    assert "topup" not in calls() and details["DistortionCorrection"] == "none"
    assert (
        "opposite phase encoding" in details["Notes"][0] and "field map was not used" in details["Notes"][1]
    )


def test_a_rerun_of_eddy_correct_does_not_double_its_log(stand_in_fsl):
    stand_in_fsl("5.0.9")
    series = scan_of(SPEC).save("scan").dwi_file
    logs = [commands.EddyCorrect(in_file=series).run().outputs.log_file for _ in range(2)]
    assert Path(logs[1]).read_text().count("Final result") == 15


@pytest.mark.parametrize(
    ("version", "fault", "message"),
    [
        ("5.0.9", "STAND_IN_FLIRT_FAILS", "eddy_correct"),
        ("6.0.7", "STAND_IN_NO_BVECS", "no rotated b-vectors"),
    ],
)
def test_a_failure_with_exit_status_zero_is_caught(stand_in_fsl, monkeypatch, version, fault, message):
    stand_in_fsl(version)
    monkeypatch.setenv(fault, "1")
    with pytest.raises(RuntimeError, match=message):
        correct()


def test_an_error_in_bytes_that_are_not_utf8_is_shown(stand_in_fsl):
    stand_in_fsl("6.0.7")
    with pytest.raises(RuntimeError, match="needs a 3D image"):
        commands.BET(in_file=scan_of(SPEC).save("scan").dwi_file, mask=True).run()


def test_an_incomplete_or_broken_install_is_named(stand_in_fsl, tmp_path):
    stand_in_fsl("6.0.7")
    assert find_fsl().version == "unknown"
    (tmp_path / "fsl/bin/eddy_cpu").write_text("#!/bin/sh\necho libopenblas.so.0 is missing; exit 127\n")
    with pytest.raises(InputError, match="libopenblas"):
        find_fsl().eddy()
    (tmp_path / "fsl/bin/fnirt").unlink()
    with pytest.raises(InputError, match="lacks bin/fnirt"):
        find_fsl()


def test_a_missing_fsl_is_an_error_before_any_work(workdir, monkeypatch, capsys):
    monkeypatch.delenv("FSLDIR", raising=False)
    with pytest.raises(InputError, match="FSLDIR"):
        init_dwi_wf(DwiSettings(engine="fsl"))
    scan_of(SPEC).save("bids/sub-01/dwi/sub-01_dwi")
    write_json("bids/dataset_description.json", {"Name": "Simulated", "BIDSVersion": "1.10.0"})
    assert main(["bids", "out", "participant", "--dwi-engine", "fsl"]) == 2
    assert "FSLDIR" in "".join(capsys.readouterr())
    assert not list(workdir.glob("out/sub-*"))
