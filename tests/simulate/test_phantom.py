import math
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from dipy.core.gradients import gradient_table
from dipy.io.gradients import read_bvals_bvecs
from dipy.reconst.dti import TensorModel
from nibabel.affines import apply_affine
from scipy import ndimage

from adwf.errors import InputError
from adwf.files import read_json
from adwf.simulate import PhantomSpec, simulate_scan
from adwf.simulate.phantom_field import Field

CLEAN = PhantomSpec(seed=1, directions=12, snr=math.inf)


@pytest.fixture(scope="module")
def still():
    return simulate_scan(CLEAN)


def fit(data, bvals, bvecs, mask):
    return TensorModel(gradient_table(bvals, bvecs=bvecs), fit_method="OLS").fit(data, mask=mask)


def put_back(scan, volume):
    to_voxels = np.linalg.inv(scan.affine) @ scan.transforms[volume] @ scan.affine
    gain = np.linalg.det(scan.transforms[volume])
    return gain * ndimage.affine_transform(scan.data[..., volume], to_voxels, order=3)


def test_dipy_finds_the_true_tensors(still):
    found = fit(still.data, still.bvals, still.bvecs, still.mask)
    np.testing.assert_allclose(found.fa, still.fa, atol=1e-3)
    np.testing.assert_allclose(found.md, still.md, atol=1e-6)
    np.testing.assert_allclose(found.lower_triangular()[..., [0, 2, 5, 1, 3, 4]], still.tensors, atol=1e-6)


def test_the_head_is_lifelike(still):
    assert 1200 < still.mask.sum() * 27 / 1000 < 1700
    assert set(np.unique(still.labels)) == set(range(51))
    assert 0.4 < still.fa[still.labels > 0].mean() < 0.6
    assert np.median(still.md[still.ventricles]) > 2e-3
    right_tract = apply_affine(still.affine, np.argwhere(still.labels == 41))
    assert right_tract[:, 0].min() > 0


@pytest.mark.parametrize("turn", [0, 45])
def test_the_callosum_crosses_the_head_however_it_is_turned(turn):
    scan = simulate_scan(replace(CLEAN, head_turn_deg=turn))
    middle = (scan.labels == 4) & (np.abs(scan.template_mm[..., 0]) < 3)
    directions = fit(scan.data, scan.bvals, scan.bvecs, middle).evecs[middle][..., 0] * (-1, 1, 1)
    across = [math.cos(math.radians(turn)), math.sin(math.radians(turn)), 0]
    assert np.median(np.abs(directions @ across)) > 0.97


def test_the_true_transforms_and_gradients_undo_motion(still):
    moved = simulate_scan(replace(CLEAN, motion_mm=3, motion_deg=8, eddy=0.02))
    np.testing.assert_array_equal(moved.fa, still.fa)
    restored = np.stack([put_back(moved, volume) for volume in range(13)], axis=-1)
    white = still.labels > 0

    def error(data, bvecs):
        tensors = fit(data, moved.bvals, bvecs, white).lower_triangular()[..., [0, 2, 5, 1, 3, 4]]
        return np.abs(tensors - still.tensors)[white].mean()

    assert error(restored, moved.head_bvecs) < 0.5 * error(restored, moved.bvecs)
    assert error(restored, moved.head_bvecs) < 0.15 * error(moved.data, moved.bvecs)


def test_moved_volumes_are_as_sharp_as_still_ones():
    scan = simulate_scan(replace(CLEAN, b0s=8, directions=6, motion_mm=1.5, motion_deg=2))
    sharpness = [np.sum(ndimage.laplace(scan.data[:, :, 14:, volume]) ** 2) for volume in range(8)]
    np.testing.assert_allclose(sharpness, sharpness[0], rtol=0.05)


def test_motion_leaves_the_noise_alone_and_a_new_session_draws_it_afresh():
    noisy = replace(CLEAN, snr=20)
    first, moved, later = map(simulate_scan, (noisy, replace(noisy, motion_mm=2), replace(noisy, session=1)))
    air = np.s_[:4, :4, -10:]
    np.testing.assert_array_equal(first.data[air], moved.data[air])
    np.testing.assert_array_equal(first.fa, later.fa)
    assert abs(np.corrcoef(first.data[air].ravel(), later.data[air].ravel())[0, 1]) < 0.1
    rayleigh_mean = np.median(first.data[..., 0][first.labels > 0]) / 20 * math.sqrt(math.pi / 2)
    assert first.data[air].mean() == pytest.approx(rayleigh_mean, rel=0.06)


def test_people_differ(still):
    other = simulate_scan(replace(CLEAN, seed=2))
    assert 2 < np.linalg.norm(other.template_mm - still.template_mm, axis=-1)[still.mask].mean() < 8


def test_ventricles_grow_to_the_volume_asked_for_without_folding(still):
    old = simulate_scan(replace(CLEAN, ventricle_scale=3))
    assert old.ventricles.sum() / still.ventricles.sum() == pytest.approx(3, rel=0.07)
    assert old.mask.sum() == pytest.approx(still.mask.sum(), rel=0.01)
    jacobian = np.stack(np.gradient(old.template_mm, -3, 3, 3, axis=(0, 1, 2)), axis=-1)
    assert np.linalg.det(jacobian[old.mask]).min() > 0


@pytest.mark.parametrize(("encoding", "axis", "sign"), [("j", 1, 1), ("j-", 1, -1), ("i", 0, 1)])
def test_the_true_field_undoes_distortion(still, encoding, axis, sign):
    scan = simulate_scan(replace(CLEAN, directions=6, distortion_mm=8, phase_encoding=encoding))
    shift = sign * scan.field_hz * scan.metadata["TotalReadoutTime"]
    voxels = np.indices(shift.shape, dtype=float)
    voxels[axis] += shift
    restored = ndimage.map_coordinates(scan.data[..., 0], voxels) * (1 + np.gradient(shift, axis=axis))
    before, after = (np.mean((b0 - still.data[..., 0]) ** 2) for b0 in (scan.data[..., 0], restored))
    assert after < 0.15 * before  # the rest is interpolation at sharp edges


def test_dropout_is_where_the_truth_says(still):
    scan = simulate_scan(replace(CLEAN, dropout=0.05))
    kept = scan.data.sum(axis=(0, 1)) / (still.data.sum(axis=(0, 1)) + 1e-9)
    filled = still.data.any(axis=(0, 1))
    assert scan.dropped.any() and not scan.dropped[:, 0].any()
    np.testing.assert_array_equal((kept < 0.51)[filled], scan.dropped[filled])


def test_zero_filling_keeps_the_acquired_voxels_where_they_were():
    spec = replace(CLEAN, snr=20, shape=(45, 56, 8), voxel_mm=(4, 4, 6), bval=(1000, 2000))
    acquired, stored = simulate_scan(spec), simulate_scan(replace(spec, zero_fill=2))
    assert stored.data.shape == (90, 112, 8, 25)
    np.testing.assert_allclose(stored.data[::2, ::2], acquired.data, atol=0.01)
    np.testing.assert_allclose(
        apply_affine(stored.affine, (6, 8, 2)), apply_affine(acquired.affine, (3, 4, 2))
    )


def test_disease_touches_only_the_named_tracts(still):
    sick = simulate_scan(replace(CLEAN, effect=0.2, effect_tracts=("Splenium",)))
    splenium, genu = still.labels == 5, still.labels == 3
    assert 0.78 < sick.fa[splenium].mean() / still.fa[splenium].mean() < 0.87
    assert sick.md[splenium].mean() > 1.05 * still.md[splenium].mean()
    np.testing.assert_array_equal(sick.fa[genu], still.fa[genu])


def test_coil_bias_changes_the_signal_but_not_the_decay(still):
    biased = simulate_scan(replace(CLEAN, coil_bias=0.7))
    gain = biased.data[still.mask] / still.data[still.mask]
    assert gain.max() / gain.min() > 2
    assert np.ptp(gain, axis=1).max() < 1e-4


def test_saved_files_read_back(still, tmp_path):
    files = still.save(tmp_path / "new" / "sub-1.5_dwi")
    image = nib.load(files.dwi_file)
    np.testing.assert_allclose(image.get_fdata(), still.data, atol=0.5)
    np.testing.assert_allclose(image.affine, still.affine)
    bvals, bvecs = read_bvals_bvecs(str(files.bval_file), str(files.bvec_file))
    np.testing.assert_allclose(bvals[:, None] * bvecs, still.bvals[:, None] * still.bvecs, atol=1e-4)
    assert read_json(files.json_file)["Manufacturer"] == "Simulated"


def test_a_field_is_scipys_quadratic_spline():
    random = np.random.default_rng(0)
    values = random.random((9, 10, 11, 2))
    values[:5] = 0
    voxels = random.uniform(1, 7, (3, 200))
    expected = [ndimage.map_coordinates(values[..., c], voxels, order=2, prefilter=False) for c in range(2)]
    found = Field(values, np.diag([2.0, 2, 2, 1])).at(2 * voxels.astype(np.float32))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    "choice",
    [{"directions": 5}, {"ventricle_scale": 9}, {"shape": (900, 900, 900)}, {"effect_tracts": ("Nowhere",)}],
)
def test_what_cannot_be_simulated_is_named(choice):
    with pytest.raises(InputError, match=next(iter(choice))):
        simulate_scan(PhantomSpec(**choice))
