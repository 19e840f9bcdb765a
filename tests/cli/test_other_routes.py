"""Other ways in agree with the plain command: Python, other plugins, QSIPrep's layout, a user's atlas."""

import shutil
import signal

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nipype import Function, Node, Workflow

from adwf.anatomy.settings import AnatSettings
from adwf.cli.nipype_run import run_workflow
from adwf.dataset.index import Selection
from adwf.diffusion.settings import Atlas
from adwf.files import read_json, read_tsv, write_tsv
from adwf.workflows import init_dataset_wf
from benchmarks.datasets import contents
from tests.cli.running import adwf, scan_files, validator_errors


def test_init_dataset_wf_gives_the_commands_files_and_then_has_nothing_to_do(processed, tmp_path):
    out = tmp_path / "out"

    def build():
        workflow = init_dataset_wf(processed.bids, out, selection=Selection(("01",), ("a",)))
        workflow.base_dir = str(tmp_path)
        return workflow

    build().run()
    made = {name for name in contents(out) if name.startswith("sub-")}
    assert len(made) == 18 and made <= set(contents(processed.out))
    stats = "sub-01/ses-a/dwi/sub-01_ses-a_atlas-JHU_stats.tsv"
    assert np.nanmedian(np.abs(read_tsv(out / stats).fa / read_tsv(processed.out / stats).fa - 1)) < 0.01
    (gather,) = build().run().nodes
    assert gather.result.outputs.out == [str(out / "sub-01/ses-a/dwi/sub-01_ses-a_dwimap.json")]


def test_init_dataset_wf_reads_freesurfer_and_warns_of_what_it_leaves_out(processed, tmp_path):
    anat = AnatSettings(subjects_dir=tmp_path / "out/sourcedata/freesurfer", existing_dir=processed.subjects)
    with pytest.warns(UserWarning, match="FreeSurfer"):
        workflow = init_dataset_wf(processed.bids, tmp_path / "out", dwi=None, anat=anat)
    workflow.base_dir = str(tmp_path)
    workflow.run()
    assert contents(tmp_path / "out/sub-03/anat") == contents(processed.out / "sub-03/anat")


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


def test_multiproc_does_not_hang_on_a_killed_worker(tmp_path):
    workflow = Workflow("doomed")
    source = f"def die():\n    import os\n    os.kill(os.getpid(), {signal.SIGKILL:d})"
    workflow.add_nodes([Node(Function(function=source), name="die")])
    with pytest.raises(RuntimeError, match="terminated abruptly"):
        run_workflow(workflow, tmp_path, "MultiProc", {})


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
