"""The whole command on inherited files, links, sessions, runs, lone modalities and a bad scan."""

import numpy as np
import pytest

from adwf.files import read_json, read_tsv
from benchmarks.datasets import contents
from tests.cli.running import adwf, validator_errors
from tests.maps import METRICS


def test_one_bad_scan_stops_no_other(processed):
    assert processed.run.returncode == 1, processed.run.stdout
    assert "4 done, 1 refused, 1 skipped" in processed.run.stdout
    assert "Traceback" not in processed.run.stdout
    status = read_json(processed.out / "sub-02/dwi/sub-02_status.json")
    assert status["Status"] == "refused" and "sub-02_dwi.nii.gz" in status["Reason"]
    assert [path.name for path in (processed.out / "sub-02/dwi").iterdir()] == ["sub-02_status.json"]


def test_the_start_says_what_is_skipped_and_progress_says_what_is_left(processed):
    opening, _, rest = processed.run.stdout.partition("\nScan 1 of 4 ")
    assert "FreeSurfer" in opening and "--fs-subjects-dir" in opening
    assert " left" in rest
    assert "Scan 4 of 4 (sub-02) gave no results." in rest


def test_outputs_have_the_promised_names(processed):
    maps = [
        f"model-{'ldh' if 'ldh' in metric else 'tensor'}_param-{metric}_dwimap.nii.gz" for metric in METRICS
    ]
    endings = {
        *maps,
        *(f"space-MNI152NLin6Asym_res-2_{name}" for name in maps),
        *("model-tensor_param-colorfa_dwimap.nii.gz", "desc-brain_mask.nii.gz", "atlas-JHU_dseg.nii.gz"),
        *("atlas-JHU_stats.tsv", "desc-confounds_timeseries.tsv", "dwimap.json"),
        *("atlas-JHU_desc-skeleton_dwimap.tsv", "desc-residuals_timeseries.tsv"),
        *("desc-rawb0_dwimap.nii.gz", "desc-b0_dwimap.nii.gz"),
    }
    expected = {f"sub-01_ses-b_run-{run}_{ending}" for run in (1, 2) for ending in endings}
    assert {path.name for path in (processed.out / "sub-01/ses-b/dwi").iterdir()} == expected
    assert sorted(path.name for path in processed.out.glob("*.html")) == [
        f"sub-0{n}.html" for n in range(1, 5)
    ]


def test_sessions_stay_apart_runs_are_averaged_and_absent_modalities_are_missing(processed):
    features = read_tsv(processed.out / "group/features.tsv").fillna({"session_id": ""})
    features = features.set_index(["participant_id", "session_id"])
    fa, thickness = features.filter(regex="^fa_"), features.filter(regex="^thickness_")
    runs = [read_tsv(path).fa for path in processed.out.glob("sub-01/ses-b/dwi/*_stats.tsv")]
    np.testing.assert_allclose(fa.loc["sub-01", "ses-b"], np.nanmean(runs, axis=0), rtol=1e-6)
    splenium = fa.filter(regex="(?i)splenium").squeeze()
    assert splenium["sub-01", "ses-b"] < 0.8 * splenium["sub-01", "ses-a"]
    assert fa.loc["sub-03", ""].isna().all() and thickness.loc["sub-03", ""].notna().sum() == 68
    assert thickness.loc["sub-01"].isna().all(axis=None)


def test_inputs_are_untouched_scratch_is_cleared_and_the_network_is_unused(processed):
    assert (contents(processed.bids), contents(processed.subjects)) == processed.before
    assert not (processed.out / ".adwf/work").exists() and not list(processed.out.rglob(".partial*"))
    assert not processed.guard.with_suffix(".py.log").exists()


def test_a_second_run_redoes_nothing(processed):
    def times():
        return {path: path.stat().st_mtime_ns for path in processed.out.glob("sub-*/**/*.*")} | {
            path: path.stat().st_mtime_ns for path in processed.out.glob("*.html")
        }

    before = times()
    # Without --fs-subjects-dir this time: what was read from there stays.
    again = adwf(processed.bids, processed.out, "participant")
    assert (
        again.returncode == 1
        and "already processed 3 diffusion scans and the anatomy of 1 visit" in again.stdout
    )
    assert times() == before


def test_check_agrees_with_the_run(processed):
    options = ["check", processed.bids, "--fs-subjects-dir", processed.subjects]
    summary, rows = adwf(*options), adwf(*options, "--list").stdout.splitlines()
    assert summary.returncode == 1
    assert read_json(processed.out / "sub-02/dwi/sub-02_status.json")["Reason"] in summary.stdout
    assert rows[0].split() == [
        "participant_id",
        "session_id",
        "diagnosis",
        "dwi",
        "t1",
        "thickness",
        "subfields",
        "csf",
        "apoe",
    ]
    assert [row.split()[3:6].count("True") for row in rows[1:]] == [1, 1, 0, 2, 1]


def test_pybids_loads_the_derivatives(processed):
    layout = pytest.importorskip("bids").BIDSLayout(processed.out, is_derivative=True, validate=False)
    assert layout.get_subjects() == ["01", "02", "03", "04"]
    maps = layout.get(
        subject="01", session="a", suffix="dwimap", space="MNI152NLin6Asym", extension=".nii.gz"
    )
    assert len(maps) == 6
    assert maps[0].get_metadata()["Sources"][0] == "bids:raw:sub-01/ses-a/dwi/sub-01_ses-a_dwi.nii.gz"


def test_the_bids_validator_finds_no_error(processed):
    assert validator_errors(processed.out) == []
