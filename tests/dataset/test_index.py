import os
import string
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adwf.dataset.index import Selection, index_dataset
from adwf.dataset.names import parse_name
from adwf.errors import InputError
from tests.dataset.builders import AP, PA, add_image, add_scan, plan, put, scans_of


def test_inherited_files_apply_and_the_nearest_wins(tmp_path):
    put(tmp_path, "dwi.json", {"A": "root", "B": "root", "C": "root"})
    put(tmp_path, "acq-x_dwi.json", {"B": "root x"})
    put(tmp_path, "acq-y_dwi.json", {"A": "another acquisition"})
    put(tmp_path, "sub-1/sub-1_dwi.json", {"C": "participant"})
    put(tmp_path, "dwi.bvec")
    bval, bvec = put(tmp_path, "dwi.bval"), put(tmp_path, "sub-1/ses-a/sub-1_ses-a_dwi.bvec")
    add_image(tmp_path, "dwi", "sub-1_ses-a_acq-x_dwi", {"D": "own"})

    scan = scans_of(tmp_path)["sub-1_ses-a_acq-x"]

    assert scan.image.metadata == {"A": "root", "B": "root x", "C": "participant", "D": "own"}
    assert (scan.image.bval_file, scan.bvec_file) == (bval, bvec)


def test_two_equally_near_gradient_files_are_refused(tmp_path):
    for name in ("acq-x_dwi.bval", "dir-AP_dwi.bval", "dwi.bvec"):
        put(tmp_path, name)
    add_image(tmp_path, "dwi", "sub-1_acq-x_dir-AP_dwi")
    assert "both acq-x_dwi.bval and dir-AP_dwi.bval" in str(scans_of(tmp_path)["sub-1_acq-x_dir-AP"].problem)


def test_the_real_scans_are_found_as_pybids_finds_them(real_data):
    layout = pytest.importorskip("bids").BIDSLayout(real_data / "dwi", validate=False)
    scans = scans_of(real_data / "dwi").values()
    assert sorted(str(scan.path) for scan in scans) == layout.get(
        suffix="dwi", extension=".nii.gz", return_type="file"
    )
    for scan in scans:
        assert scan.image.metadata == layout.get_metadata(scan.path)
        assert str(scan.bvec_file) == layout.get_bvec(str(scan.path))


def test_only_the_magnitude_of_a_complex_scan_is_taken(tmp_path):
    add_scan(tmp_path, "sub-1").unlink()
    magnitude = add_image(tmp_path, "dwi", "sub-1_part-mag_dwi", extension=".nii")
    for other in ("sub-1_part-phase_dwi", "sub-1_sbref", "sub-1_ADC"):
        add_image(tmp_path, "dwi", other)
    put(tmp_path, "sub-1/dwi/._sub-1_part-mag_dwi.nii")
    assert {stem: (scan.path, scan.problem) for stem, scan in scans_of(tmp_path).items()} == {
        "sub-1": (magnitude, None)
    }


def test_sessions_runs_and_lone_modalities_each_stand_alone(tmp_path):
    for stem in ("sub-1_ses-a_run-1", "sub-1_ses-a_run-2", "sub-1_ses-b", "sub-2"):
        add_scan(tmp_path, stem)
    for name in ("sub-1_ses-b_T1w", "sub-1_ses-b_FLAIR", "sub-1_ses-c_T1w"):
        add_image(tmp_path, "anat", name)
    found = [(visit.stem, len(visit.scans), len(visit.t1_files)) for visit in index_dataset(tmp_path).visits]
    assert found == [("sub-1_ses-a", 2, 0), ("sub-1_ses-b", 1, 1), ("sub-1_ses-c", 0, 1), ("sub-2", 1, 0)]


def test_one_of_a_thousand_participants_is_indexed_alone(tmp_path, monkeypatch):
    for number in range(1000):
        (tmp_path / f"sub-{number}" / "dwi").mkdir(parents=True)
    add_scan(tmp_path, "sub-7")
    listed, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    assert list(scans_of(tmp_path, Selection(participants=("7",)))) == ["sub-7"]
    assert listed == [tmp_path, tmp_path / "sub-7", tmp_path / "sub-7" / "dwi"]


@pytest.mark.parametrize("batches", [1, 3, 9])
def test_batches_take_every_participant_once(tmp_path, batches):
    stems = [f"sub-{number}_ses-{session}" for number in range(7) for session in "ab"]
    for stem in stems:
        add_scan(tmp_path, stem)
    shares = [scans_of(tmp_path, Selection(batch=(index, batches))) for index in range(1, batches + 1)]
    assert sorted(stem for share in shares for stem in share) == stems


def test_qsiprep_scans_come_with_their_mask(tmp_path):
    native = add_scan(tmp_path, "sub-1_ses-a_space-ACPC_desc-preproc")
    mask = add_image(tmp_path, "dwi", "sub-1_ses-a_space-ACPC_desc-brain_mask")
    add_scan(tmp_path, "sub-1_ses-a_space-MNI152NLin2009cAsym_desc-preproc")
    add_image(tmp_path, "dwi", "sub-1_ses-a_space-ACPC_dwiref")
    add_image(tmp_path, "anat", "sub-1_space-ACPC_desc-preproc_T1w")
    put(tmp_path, "sub-1.html")

    (visit,) = index_dataset(tmp_path).visits

    assert [(s.stem, s.path, s.mask_file, s.preprocessed) for s in visit.scans] == [
        ("sub-1_ses-a", native, mask, True)
    ]
    assert plan(tmp_path, tmp_path / "out").tasks[0].settings.preprocessed


@pytest.mark.parametrize(
    ("extension", "content", "cause"),
    [
        (".json", '{"EchoTime": 0.1,}', "not valid JSON"),
        (".json", "[1]", "not a JSON object"),
        (".nii", "a second copy", "is another file of the same scan"),
        (".bval", None, "no .bval file"),
    ],
)
def test_a_bad_scan_is_refused_alone(tmp_path, extension, content, cause):
    add_scan(tmp_path, "sub-1_run-2")
    spoiled = add_scan(tmp_path, "sub-1_run-1").with_name(f"sub-1_run-1_dwi{extension}")
    spoiled.write_text(content) if content else spoiled.unlink()
    scans = scans_of(tmp_path)
    assert cause in str(scans["sub-1_run-1"].problem)
    assert scans["sub-1_run-2"].problem is None


def test_a_sidecar_with_a_byte_order_mark_is_read(tmp_path):
    add_scan(tmp_path, "sub-1")
    (tmp_path / "dwi.json").write_text('{"Manufacturer": "Zürich"}', encoding="utf-8-sig")
    assert scans_of(tmp_path)["sub-1"].image.metadata == {"Manufacturer": "Zürich"}


def test_misfiled_and_misnamed_things_are_never_passed_over_silently(tmp_path):
    put(tmp_path, "sub-1/dwi/sub-2_dwi.nii.gz")
    put(tmp_path, "sub-002_S_0001/dwi/sub-002_S_0001_dwi.nii.gz")
    put(tmp_path, "sub-3/dwi/DTI_30dir.nii.gz")
    put(tmp_path, "sub-4/dwi/sub-4_dti.nii.gz")
    dataset = index_dataset(tmp_path)
    assert [Path(problem.source).name for problem in dataset.problems] == [
        "sub-002_S_0001",
        "sub-2_dwi.nii.gz",
    ]
    assert "DTI_30dir.nii.gz" in dataset.notes[0] and "sub-4" in dataset.notes[1]


def test_a_folder_without_participants_is_refused(tmp_path):
    with pytest.raises(InputError, match="no sub-<label> folder"):
        plan(tmp_path, tmp_path / "out")


_keys = st.text(string.ascii_lowercase, min_size=1, max_size=4)
_labels = st.text(string.ascii_letters + string.digits, min_size=1, max_size=6)


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(st.dictionaries(_keys, _labels, min_size=1), _labels, st.sampled_from([".nii", ".nii.gz", ".json"]))
def test_a_name_parses_back_to_its_parts(entities, suffix, extension):
    stem = "_".join(f"{key}-{label}" for key, label in entities.items())
    file = parse_name(Path(f"{stem}_{suffix}{extension}"))
    assert (file.entities, file.suffix, file.extension, file.stem()) == (entities, suffix, extension, stem)


def test_runs_that_share_a_multipart_id_are_one_scan_unless_they_were_encoded_otherwise(tmp_path):
    split = {"MultipartID": "dwi"} | AP
    for run, metadata in {2: split, 10: split, 3: split | PA, 4: split | {"EchoTime": 0.1}, 5: AP}.items():
        add_scan(tmp_path, f"sub-01_run-{run}", metadata)
    found = scans_of(tmp_path)
    parts = {stem[-1]: [part.stem for part in scan.later_parts] for stem, scan in found.items()}
    assert parts == {"2": ["sub-01_run-10"], "3": [], "4": [], "5": []}
    assert found["sub-01_run-3"].reverse.file.entities["run"] == "2"

    (tmp_path / "sub-01/dwi/sub-01_run-10_dwi.bvec").unlink()
    assert "run-10" in str(scans_of(tmp_path)["sub-01_run-2"].problem)
