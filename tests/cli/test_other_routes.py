"""Other ways in agree with the plain command: other plugins, QSIPrep's layout, a user's atlas."""

import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from adwf.diffusion.settings import Atlas
from adwf.files import read_json, read_tsv, write_tsv
from benchmarks.datasets import contents
from tests.cli.running import adwf, finish, scan_files, start, validator_errors, wait_for


def test_multiproc_gives_the_same_files(one_scan, processed, tmp_path):
    run = adwf(
        one_scan,
        tmp_path / "out",
        "participant",
        "--nipype-plugin",
        "MultiProc",
        "--work-dir",
        tmp_path / "w",
    )
    assert run.returncode == 0, run.stdout
    assert scan_files(contents(tmp_path / "out"), "sub-01") == scan_files(
        contents(processed.out), "sub-01_ses-a"
    )
    assert list((tmp_path / "w").iterdir()) == []


def test_multiproc_does_not_hang_on_a_killed_worker(one_scan, tmp_path):
    run = start(one_scan, tmp_path, "participant", "--nipype-plugin", "MultiProc")
    wait_for(lambda: any(tmp_path.glob(".adwf/work/*/*/dwi_wf/*/correct/_inputs.pklz")), run)
    forked = [child for child in run.children(recursive=True) if "--multiprocessing-fork" in child.cmdline()]
    next(child for child in forked if child.ppid() != run.pid).kill()
    lost = finish(run)
    assert lost.returncode == 2 and "memory" in lost.stdout
    assert read_json(tmp_path / "sub-01/dwi/sub-01_status.json")["Status"] == "failed"


def test_qsiprep_input_with_an_atlas_of_ones_own(one_scan, processed, tmp_path):
    bids, out, stem = tmp_path / "qsiprep", tmp_path / "out", "sub-01_space-ACPC_desc"
    (folder := bids / "sub-01/dwi").mkdir(parents=True)
    for extension in ("nii.gz", "bval", "bvec"):
        shutil.copy(
            one_scan / f"sub-01/dwi/sub-01_dwi.{extension}", folder / f"{stem}-preproc_dwi.{extension}"
        )
    earlier = processed.out / "sub-01/ses-a/dwi"
    mask = nib.load(
        shutil.copy(earlier / "sub-01_ses-a_desc-brain_mask.nii.gz", folder / f"{stem}-brain_mask.nii.gz")
    )
    jhu = nib.load(Atlas.labels_file)
    splenium = np.asarray(jhu.dataobj) == 5
    nib.save(nib.Nifti1Image(300 * splenium.astype(np.int16), jhu.affine), tmp_path / "labels.nii.gz")
    write_tsv(tmp_path / "names.tsv", pd.DataFrame({"index": [300], "name": ["back"]}))
    atlas = [
        "--atlas-labels",
        tmp_path / "labels.nii.gz",
        "--atlas-names",
        tmp_path / "names.tsv",
        "--atlas-name",
        "own",
    ]

    run = adwf(bids, out, "all", *atlas, "--save-corrected")

    assert run.returncode == 0, run.stdout
    folder = out / "sub-01/dwi"
    assert read_json(folder / "sub-01_dwimap.json")["Settings"]["preprocessed"]
    series = [
        nib.load(path).get_fdata()
        for path in (folder / "sub-01_desc-preproc_dwi.nii.gz", one_scan / "sub-01/dwi/sub-01_dwi.nii.gz")
    ]
    inside = mask.get_fdata() > 0
    np.testing.assert_allclose(series[0][inside], series[1][inside], rtol=1e-5)
    expected = read_tsv(earlier / "sub-01_ses-a_atlas-JHU_stats.tsv").fa[4]
    assert read_tsv(out / "group/features.tsv").fa_back[0] == pytest.approx(expected, rel=0.05)
    assert validator_errors(out) == []
