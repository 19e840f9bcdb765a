"""What is redone, what is kept, and what is never reused."""

import os
import shutil
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from adwf.anatomy.settings import AnatSettings
from adwf.dataset.index import Selection
from adwf.derivatives.description import describe_derivatives
from adwf.diffusion.settings import Atlas, DwiSettings
from adwf.errors import InputError
from adwf.files import read_json, write_json
from adwf.run import tasks
from adwf.run.audit import audit_derivatives
from adwf.run.plan import Request, plan_dataset
from adwf.simulate.freesurfer import write_subject
from tests.dataset.builders import AP, PA, add_scan, finish, plan, put, to_do

PAIR = ["sub-1_dir-AP", "sub-1_dir-PA"]
ALL = [*PAIR, "sub-2"]


@pytest.fixture
def bids(tmp_path):
    for stem, metadata in zip(ALL, (AP, PA, {"PatientName": "Doe", "EchoTime": float("nan")}), strict=True):
        add_scan(tmp_path / "bids", stem, metadata)
    return tmp_path / "bids"


@pytest.fixture
def out(bids):
    finish(bids, bids.parent / "out")
    return bids.parent / "out"


def test_a_copy_of_both_folders_redoes_nothing(bids, out, tmp_path):
    assert to_do(bids, out) == []
    copies = [
        shutil.copytree(folder, tmp_path / "copy" / folder.name, copy_function=shutil.copy)
        for folder in (bids, out)
    ]
    assert to_do(*copies) == []


def test_changed_content_is_seen_under_the_same_size_and_time(bids, out):
    path = bids / "sub-2/dwi/sub-2_dwi.bvec"
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("x" * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert to_do(bids, out) == ["sub-2"]


def test_a_changed_partner_redoes_only_the_scans_that_use_it(bids, out):
    put(bids, "sub-1/dwi/sub-1_dir-PA_dwi.nii.gz", "changed")
    assert to_do(bids, out) == PAIR
    finish(bids, out, correct_distortion=False)
    put(bids, "sub-1/dwi/sub-1_dir-PA_dwi.nii.gz", "changed again")
    assert to_do(bids, out, correct_distortion=False) == ["sub-1_dir-PA"]


def test_changed_inherited_metadata_redoes_its_scans(bids, out):
    put(bids, "dir-AP_dwi.json", {"AcquisitionMatrixPE": 64})
    assert to_do(bids, out) == PAIR


@pytest.mark.parametrize(
    "change",
    [{"neighborhood": 27}, {"fit_method": "OLS"}, {"engine": "fsl"}, {"engine": "dipy"}, {"denoise": True}],
)
def test_changed_settings_redo(bids, out, change):
    assert to_do(bids, out, **change) == ALL


def test_a_new_algorithm_redoes_scans_but_the_group_level_takes_the_old_ones(bids, out, monkeypatch):
    monkeypatch.setattr(tasks, "ALGORITHM_VERSION", 10**6)
    assert to_do(bids, out) == ALL
    assert audit_derivatives(bids, out, Selection()) == []


def test_an_atlas_counts_by_content_and_replaces_the_old_files(bids, out, tmp_path):
    own_file = put(out, "sub-2/dwi/sub-2_desc-manual_mask.nii.gz")
    atlas = replace(Atlas(), name="mine", names_file=put(tmp_path, "names.tsv"))
    finish(bids, out, atlas=atlas)
    assert [path.name for path in out.glob("sub-2/dwi/*stats.tsv")] == ["sub-2_atlas-mine_stats.tsv"]
    assert own_file.exists()
    put(tmp_path, "names.tsv", "other names")
    assert to_do(bids, out, atlas=atlas) == ALL


def test_the_corrected_series_is_made_when_first_asked_for_and_then_kept(bids, out):
    assert len(finish(bids, out, save_corrected=True)) == 3
    assert to_do(bids, out) == to_do(bids, out, save_corrected=True) == []


def test_a_deleted_output_is_made_again(bids, out):
    (out / "sub-2/dwi/sub-2_model-ldh_param-ldhs_dwimap.nii.gz").unlink()
    assert to_do(bids, out) == ["sub-2"]


def test_results_outlive_dropped_content_but_missing_content_is_named(bids, out, tmp_path):
    path = bids / "sub-2/dwi/sub-2_dwi.nii.gz"
    path.unlink()
    path.symlink_to("../../.git/annex/objects/absent")
    assert len(plan(bids, out).done) == 3
    assert audit_derivatives(bids, out, Selection()) == []
    with pytest.raises(InputError, match="datalad get"):
        plan(bids, tmp_path / "new").tasks[-1].fingerprint()


def test_the_group_level_refuses_stale_results_and_names_waiting_scans(bids, out):
    add_scan(bids, "sub-3")
    assert "sub-3" in audit_derivatives(bids, out, Selection())[0]
    put(bids, "sub-2/dwi/sub-2_dwi.bval", "mended")
    with pytest.raises(InputError, match="input files of sub-2 have changed"):
        audit_derivatives(bids, out, Selection())


def test_a_removed_scan_is_an_orphan_but_an_unselected_one_is_not(bids, out):
    assert plan_dataset(Request(bids, out, DwiSettings(), None, Selection(("2",)))).orphans == []
    (bids / "sub-1/dwi/sub-1_dir-PA_dwi.nii.gz").unlink()
    assert [outputs.stem for outputs in plan(bids, out).orphans] == ["sub-1_dir-PA"]


def test_a_refusal_removes_results_and_the_report_and_success_removes_the_refusal(bids, out):
    outputs, report = plan(bids, out).done[-1], put(out, "sub-2.html")
    outputs.record("refused", "why")
    assert list(outputs.folder.iterdir()) == [outputs.status] and not report.exists()
    finish(bids, out)
    assert outputs.sidecar.exists() and not outputs.status.exists()


def test_a_sidecar_keeps_no_personal_metadata(out):
    assert "Doe" not in (out / "sub-2/dwi/sub-2_dwimap.json").read_text()


def test_a_newer_format_is_refused_and_left_alone(bids, out):
    sidecar = out / "sub-2/dwi/sub-2_dwimap.json"
    write_json(sidecar, read_json(sidecar) | {"FormatVersion": 99})
    with pytest.raises(InputError, match="newer adwf"):
        plan(bids, out)


@pytest.mark.parametrize(
    ("selection", "name"), [(Selection(("9",)), "sub-9"), (Selection((), ("z",)), "ses-z")]
)
def test_an_unknown_label_is_named(bids, out, selection, name):
    with pytest.raises(InputError, match=name):
        plan_dataset(Request(bids, out, DwiSettings(), None, selection))


def test_outputs_never_go_among_inputs_or_other_results(bids, tmp_path):
    put(tmp_path, "qsiprep/dataset_description.json", {"GeneratedBy": [{"Name": "qsiprep"}]})
    (tmp_path / "link").symlink_to(bids)
    for folder in (
        bids,
        tmp_path / "link",
        bids / "sub-1" / "out",
        tmp_path / "qsiprep",
        put(tmp_path, "file"),
    ):
        with pytest.raises(InputError, match="separate output folder"):
            Request(bids, folder, None, None)
    describe_derivatives(bids, own := bids / "derivatives" / "adwf")
    assert Request(bids, own, None, None).out_dir == own


def test_a_selection_never_changes_which_visit_a_freesurfer_folder_belongs_to(tmp_path):
    for stem in ("sub-1_ses-a", "sub-1_ses-b", "sub-2_ses-a"):
        add_scan(tmp_path / "bids", stem)
    for seed, name in enumerate(("sub-1", "2", "sub-3")):
        write_subject(tmp_path / "subjects" / name, seed=seed)
    anat = AnatSettings(subjects_dir=tmp_path / "own", existing_dir=tmp_path / "subjects")

    def stems(**selection):
        request = Request(tmp_path / "bids", tmp_path / "out", None, anat, Selection(**selection))
        return [task.outputs.stem for task in plan_dataset(request).tasks]

    assert stems() == ["sub-1", "sub-2_ses-a", "sub-3"]
    assert stems(sessions=("b",)) == []
    assert [stems(batch=(task, 3)) for task in (1, 2, 3)] == [["sub-1", "sub-3"], ["sub-2_ses-a"], []]


def test_a_withdrawn_result_is_not_lost_and_archived_images_withdraw_nothing(bids, out):
    sidecar = out / "sub-2/dwi/sub-2_dwimap.json"
    content = sidecar.read_bytes()
    shutil.rmtree(bids / "sub-2/dwi")
    (orphan,) = plan(bids, out).orphans
    orphan.forget()
    assert not sidecar.exists() and sidecar.with_suffix(".withdrawn").read_bytes() == content
    shutil.rmtree(bids / "sub-1/dwi")
    assert plan(bids, out).orphans == audit_derivatives(bids, out, Selection()) == []


def test_the_group_level_names_results_of_people_who_left_the_dataset(bids, out):
    shutil.rmtree(bids / "sub-2")
    assert audit_derivatives(bids, out, Selection())[0].startswith(
        f"The results of sub-2 are used, although {bids} has no folder"
    )


def test_results_from_qsiprep_may_be_grouped_with_the_raw_datasets_tables(bids, tmp_path):
    add_scan(tmp_path / "qsiprep", "sub-2_space-ACPC_desc-preproc")
    finish(tmp_path / "qsiprep", tmp_path / "out")
    assert audit_derivatives(bids, tmp_path / "out", Selection()) == []


@pytest.mark.parametrize(
    ("bvals", "skipped"), [([0], True), ([0, 5, 0, 1000], True), ([0] + [1000] * 6, False)]
)
def test_a_few_reversed_volumes_are_no_failed_scan(bids, tmp_path, bvals, skipped):
    data = np.ones((2, 2, 2, len(bvals))).squeeze()
    nib.save(nib.Nifti1Image(data, np.eye(4)), bids / "sub-1/dwi/sub-1_dir-PA_dwi.nii.gz")
    put(bids, "sub-1/dwi/sub-1_dir-PA_dwi.bval", " ".join(map(str, bvals)))
    found = plan(bids, tmp_path / "out")
    assert [(outputs.stem, ending.status) for outputs, ending in found.unusable.items()] == [
        ("sub-1_dir-PA", "skipped")
    ] * skipped
    assert found.tasks[0].inputs()["reverse_file"].name == "sub-1_dir-PA_dwi.nii.gz"


def test_a_change_to_any_part_of_a_split_scan_redoes_it(tmp_path):
    bids, out = tmp_path / "bids", tmp_path / "out"
    later = [add_scan(bids, f"sub-01_run-{run}", {"MultipartID": "a"}) for run in (1, 2)][1]
    finish(bids, out)
    assert to_do(bids, out) == []
    later.write_text("converted again")
    assert to_do(bids, out) == ["sub-01_run-1"]
