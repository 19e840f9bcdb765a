import pytest

from tests.dataset.builders import AP, PA, add_image, add_scan, scans_of


def reverse_of(root, stem):
    reverse = scans_of(root)[stem].reverse
    return reverse and reverse.file.path.name.partition(".")[0]


def test_opposite_scans_serve_each_other_run_by_run(tmp_path):
    for run in "12":
        add_scan(tmp_path, f"sub-1_dir-AP_run-{run}", AP)
        add_scan(tmp_path, f"sub-1_dir-PA_run-{run}", PA)
    assert reverse_of(tmp_path, "sub-1_dir-AP_run-2") == "sub-1_dir-PA_run-2_dwi"
    assert reverse_of(tmp_path, "sub-1_dir-PA_run-1") == "sub-1_dir-AP_run-1_dwi"


@pytest.mark.parametrize("other", [{}, {"PhaseEncodingAxis": "j"}, AP, {"PhaseEncodingDirection": "i"}])
def test_polarity_is_never_guessed_from_names(tmp_path, other):
    add_scan(tmp_path, "sub-1_dir-AP", AP)
    add_scan(tmp_path, "sub-1_dir-PA", other)
    assert reverse_of(tmp_path, "sub-1_dir-AP") is None
    assert reverse_of(tmp_path, "sub-1_dir-PA") is None


def test_another_session_never_serves(tmp_path):
    add_scan(tmp_path, "sub-1_ses-a", AP)
    add_scan(tmp_path, "sub-1_ses-b", PA)
    assert reverse_of(tmp_path, "sub-1_ses-a") is None


@pytest.mark.parametrize(
    "target",
    ["dwi/sub-1_dwi.nii.gz", ["bids::sub-1/dwi/sub-1_dwi.nii.gz"], ["func/x.nii", "dwi/sub-1_dwi.nii"]],
)
def test_intended_for_outranks_a_mere_neighbour(tmp_path, target):
    add_scan(tmp_path, "sub-1", AP)
    add_image(tmp_path, "fmap", "sub-1_dir-PA_epi", PA)
    add_image(tmp_path, "fmap", "sub-1_acq-z_dir-PA_epi", PA | {"IntendedFor": target})
    assert reverse_of(tmp_path, "sub-1") == "sub-1_acq-z_dir-PA_epi"


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("sub-1_dir-PA_epi", {"IntendedFor": "func/sub-1_task-rest_bold.nii.gz"}),
        ("sub-1_dir-PA_epi", {"B0FieldIdentifier": "bold"}),
        ("sub-1_acq-fMRI_dir-PA_epi", {}),
    ],
)
def test_a_field_map_of_other_scans_is_not_used(tmp_path, name, claim):
    add_scan(tmp_path, "sub-1", AP)
    add_image(tmp_path, "fmap", name, PA | claim)
    assert reverse_of(tmp_path, "sub-1") is None


def test_b0_field_source_is_binding(tmp_path):
    add_scan(tmp_path, "sub-1_dir-AP", AP | {"B0FieldSource": "second"})
    add_scan(tmp_path, "sub-1_dir-PA", PA)
    for run, identifier in (("1", "first"), ("2", ["other", "second"])):
        add_image(tmp_path, "fmap", f"sub-1_run-{run}_phasediff", {"B0FieldIdentifier": identifier})
        add_image(tmp_path, "fmap", f"sub-1_run-{run}_magnitude1")
    scan = scans_of(tmp_path)["sub-1_dir-AP"]
    assert scan.reverse is None
    assert scan.field_map.magnitude_file.name == "sub-1_run-2_magnitude1.nii.gz"


@pytest.mark.parametrize(
    ("present", "used"),
    [
        ("phasediff magnitude1 magnitude2", ["phasediff"]),
        ("phase1 phase2 magnitude1", ["phase1", "phase2"]),
        ("fieldmap magnitude", ["fieldmap"]),
        ("phasediff", None),
        ("phase1 magnitude1", None),
    ],
)
def test_each_kind_of_field_map_is_taken_when_complete(tmp_path, present, used):
    add_scan(tmp_path, "sub-1", AP)
    for suffix in present.split():
        add_image(tmp_path, "fmap", f"sub-1_{suffix}", {})
    field_map = scans_of(tmp_path)["sub-1"].field_map
    assert (field_map and [image.file.suffix for image in field_map.images]) == used


def test_the_real_pairs(real_data):
    paired = {
        stem: bool(scan.field_map) for stem, scan in scans_of(real_data / "dwi").items() if scan.reverse
    }
    assert paired == {"sub-xa30_ses-01_dir-AP": True, "sub-xa30_ses-01_dir-PA": True}
