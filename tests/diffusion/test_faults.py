"""Faulty scans are repaired, failed or flagged, and sick brains are not."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

from adwf.diffusion.confounds import rms_displacement, without_eddy_currents
from adwf.diffusion.gradients import Gradients
from adwf.diffusion.misfit import judge_fit
from adwf.diffusion.rigid import rigid_matrices
from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.interfaces import CheckFit, PrepareSeries, RegionMeans, RegisterToTemplate
from adwf.simulate import PhantomSpec, simulate_scan
from benchmarks import faulty_scans
from benchmarks.faulty_scans import SEVERE, scaled
from benchmarks.scans import median_change, real_scans, run_phantom, run_scan, scan_inputs, stored


@pytest.fixture(scope="module")
def still():
    return simulate_scan(PhantomSpec(seed=31, voxel_mm=3.5, directions=24, b0s=2, coil_bias=0.5))


@pytest.fixture
def prepare(still, save_scan):
    def run(data, bvals=still.bvals, bvecs=still.bvecs):
        return PrepareSeries(**save_scan(data, bvals, bvecs, still.affine, "scan.nii")).run().outputs

    return run


def judged(phantom, data=None, bvals=None, bvecs=None):
    signal = (phantom.data if data is None else data)[phantom.mask & (phantom.water < 0.5)]
    tables = phantom.bvals if bvals is None else bvals, phantom.bvecs if bvecs is None else bvecs
    slices = np.argwhere(phantom.mask & (phantom.water < 0.5))[:, 2]
    return judge_fit(signal, None, Gradients(np.arange(signal.shape[1]), *tables), slices)


def test_a_clean_scan_passes_untouched(still, prepare, reference):
    prepared, misfit = prepare(still.data), judged(still)
    np.testing.assert_array_equal(stored(prepared.dwi_file), still.data)
    assert not (prepared.details["Flags"] or prepared.details["Failures"])
    assert misfit.kept.all() and not (misfit.remarks.flags or misfit.remarks.failures)
    assert reference[1].summary["Failure"] == ""


@pytest.mark.parametrize("seed", range(5))
def test_vectors_in_another_order_fail_and_turned_ones_do_not(still, seed):
    random = np.random.default_rng(seed)
    shuffled = still.bvecs[[0, 1, *2 + random.permutation(24)]]
    assert "does not fit the images" in judged(still, bvecs=shuffled).remarks.failures[0]
    turned = still.bvecs @ np.linalg.qr(random.normal(size=(3, 3)))[0]
    assert judged(still, bvecs=turned).remarks.quality["gradient_fit"] > 0.97


@pytest.mark.parametrize("fault", ["noise", "bright", "dark", "blank"])
def test_a_faulty_volume_is_left_out_before_correction(still, prepare, fault):
    factor = {"bright": 3, "dark": 0.6, "blank": 0}.get(fault)
    prepared = prepare(
        faulty_scans.with_noise_volume(still.data)
        if fault == "noise"
        else scaled(still.data, np.s_[..., 7], factor)
    )
    np.testing.assert_array_equal(stored(prepared.dwi_file), np.delete(still.data, 7, axis=3))
    np.testing.assert_allclose(np.loadtxt(prepared.bvec_file).T, np.delete(still.bvecs, 7, axis=0), atol=1e-6)
    assert (
        7 not in prepared.details["VolumesUsed"] and ": 7." in prepared.details["Flags"]["volumes_left_out"]
    )


def test_too_many_faulty_volumes_fail_the_scan(still, prepare):
    assert "too many volumes" in prepare(scaled(still.data, np.s_[..., 3::3], 3)).details["Failures"][0]


def test_a_striped_volume_is_left_out_after_correction(still, save_scan):
    stripes = 1 + 0.5 * np.sin(np.arange(still.data.shape[1], dtype="f4"))[:, None]
    files = save_scan(
        scaled(still.data, np.s_[..., 9], stripes), still.bvals, still.bvecs, still.affine, "scan.nii"
    )
    nib.save(nib.Nifti1Image(still.mask.astype("u1"), still.affine), "mask.nii")
    checked = (
        CheckFit(**files, mask_file="mask.nii", preparation={"VolumesUsed": list(range(1, 27))}).run().outputs
    )
    assert np.flatnonzero(~stored(checked.valid_file).any(axis=(0, 1, 2))).tolist() == [9]
    assert checked.usable and set(range(1, 27)) - set(checked.details["VolumesUsed"]) == {10}
    assert read_tsv(checked.residuals_file).set_index("volume").mean(axis=1).idxmax() == 9


def test_a_b0_with_lost_slices_goes_and_the_last_one_takes_the_scan_along(still):
    data = faulty_scans.with_lost_b0_slices(still.data)
    one_left = judged(still, data)
    assert np.flatnonzero(~one_left.kept).tolist() == [0] and not one_left.remarks.failures
    alone = judged(still, np.delete(data, 1, axis=3), still.bvals[1:], still.bvecs[1:])
    assert "every b0" in alone.remarks.failures[0]


@pytest.mark.parametrize(("factor", "fails"), [(0.5, False), (2, False), (0.2, True), (10, True)])
def test_wrong_b_values_are_flagged_and_impossible_ones_fail(still, factor, fails):
    remarks = judged(still, bvals=still.bvals * factor).remarks
    assert (bool(remarks.failures), "diffusivity" in remarks.flags) == (fails, not fails)


@pytest.mark.parametrize("last", [0.7, 1.2])
def test_drift_is_undone(still, prepare, last):
    prepared = prepare(still.data * np.linspace(1, last, 26, dtype="f4"))
    left = stored(prepared.dwi_file)[still.mask].mean(axis=0) / still.data[still.mask].mean(axis=0)
    assert "drift" in prepared.details["Flags"] and np.abs(left - 1).max() < 0.03


def test_drift_is_carried_back_to_a_b0_long_before_the_shell(still, prepare):
    """Another shell, which is not used, lies between them."""
    order = np.r_[0, 2:26, 2:26]
    bvals = still.bvals[order] * np.repeat([1, 3, 1], [1, 24, 24])
    prepared = prepare(
        still.data[..., order] * np.linspace(1, 0.7, 49, dtype="f4"), bvals, still.bvecs[order]
    )
    left = stored(prepared.dwi_file)[still.mask].mean(axis=0) / still.data[still.mask][:, order[:25]].mean(
        axis=0
    )
    assert np.abs(left - 1).max() < 0.06


def test_an_overflow_is_undone(still, prepare):
    wrapped = faulty_scans.overflowed(still.data)
    assert wrapped.min() < 0
    np.testing.assert_array_equal(stored(prepare(wrapped).dwi_file), wrapped.view(np.uint16))


def test_what_cannot_be_undone_is_flagged(still, prepare):
    ghosts = (
        0.8 * still.data + 0.2 * np.roll(still.data, still.data.shape[axis] // 2, axis) for axis in (0, 1)
    )
    faults = [*(("ghost", data) for data in ghosts), ("saturated", still.data.clip(0, 2500))]
    for flag, data in [*faults, ("uneven_b0", scaled(still.data, np.s_[..., 0], 1.5))]:
        assert list(prepare(data).details["Flags"]) == [flag]


@pytest.mark.parametrize(("first", "gain"), [([0], 1), ([0, *range(2, 14)], 1.4), (list(range(14)), 0.7)])
def test_parts_are_joined_at_one_brightness(still, first, gain):
    rest, parts = np.setdiff1d(np.arange(26), first), []
    for name, volumes, factor in (("a", first, 1), ("b", rest, gain)):
        data = still.data[..., volumes] * factor
        part = replace(still, data=data, bvals=still.bvals[volumes], bvecs=still.bvecs[volumes])
        parts.append(part.save(name)[:3])
    joined = PrepareSeries(
        **dict(zip(("dwi_file", "bval_file", "bvec_file"), parts[0], strict=True)), later_parts=parts[1:]
    )
    outputs, order = joined.run().outputs, [*first, *rest]
    found, expected = (
        data[still.mask].mean(axis=0) for data in (stored(outputs.dwi_file), still.data[..., order])
    )
    np.testing.assert_allclose(found, expected, rtol=0.03 if first[-1] == len(first) - 1 > 0 else 0.003)
    np.testing.assert_allclose(np.loadtxt(outputs.bvec_file).T, still.bvecs[order], atol=1e-6)

    replace(part, data=part.data[1:]).save("b")
    with pytest.raises(InputError, match=r"b\.nii\.gz: .*another voxel grid"):
        joined.run()


def test_motion_leaves_out_what_follows_the_gradient(still):
    random = np.random.default_rng(0)
    drift = np.outer(np.linspace(0, 1, 26), [6, 0, 0, 0.02, 0, 0])
    eddy = still.bvecs @ (random.normal(size=(3, 6)) * [0, 2, 0, 0.01, 0, 0.01])
    found = without_eddy_currents(rigid_matrices(drift + eddy), still.bvals, still.bvecs)
    np.testing.assert_allclose(found, rigid_matrices(drift), atol=1e-6)
    restless = rigid_matrices(random.normal(size=(26, 6)) * np.repeat([1, 0.02], 3))
    kept = without_eddy_currents(restless, still.bvals, still.bvecs)
    steps = [rms_displacement(np.diff(each, axis=0)).mean() for each in (kept, restless)]
    assert 0.9 < steps[0] / steps[1] < 1.05


def test_a_failed_scan_has_maps_and_no_values(reference, save_scan, tmp_path):
    phantom = reference[0]
    shuffled = phantom.bvecs[[0, *1 + np.random.default_rng(0).permutation(12)]]
    run = run_scan(save_scan(phantom.data, phantom.bvals, shuffled, phantom.affine), tmp_path)
    assert "gradient table" in run.summary["Failure"] and stored(run.tensor.fa_file).any()
    assert run.stats.fa.isna().all() and run.skeleton_stats.fa.isna().all()
    assert set(run.summary["Values"].values()) == {None}


def test_severe_disease_does_not_fail(tmp_path):
    summary = run_phantom(PhantomSpec(seed=32, directions=12, **SEVERE), tmp_path)[1].summary
    assert not summary["Failure"] and summary["Flags"].keys() <= {"motion"}


@pytest.mark.parametrize("name", ["fa", "md"])
def test_a_native_map_without_its_transform_is_refused(reference, name):
    run = reference[1]
    with pytest.raises(InputError, match=rf"{name}\.nii\.gz: this map is not in the space of the atlas"):
        RegionMeans(**{f"{name}_file": getattr(run.tensor, f"{name}_file")}).run()
    registered = nib.load(run.warp.template_files[name == "md"])
    nib.save(registered.slicer[8:-8, 8:-8, 2:-10] if name == "fa" else registered, "registered.nii")
    stats = read_tsv(RegionMeans(**{f"{name}_file": "registered.nii"}).run().outputs.stats_file)
    assert median_change(run.stats[name], stats[name]) < 1.5


def test_real_eddy_currents_are_not_motion_and_a_real_drift_is(real_data, tmp_path):
    canon, drifting = (
        run_scan(scan_inputs(real_scans(n)[0]), tmp_path).summary for n in ("canon61", "bangalore")
    )
    assert canon["Quality"]["mean_motion_mm"] < 0.4 and not canon["Flags"]
    assert drifting["Quality"]["max_displacement_mm"] > 5 and list(drifting["Flags"]) == ["motion"]
    assert not (canon["Failure"] or drifting["Failure"])


def test_a_real_table_that_is_off_by_one_fails(real_data, tmp_path):
    inputs = scan_inputs(real_scans("prisma")[0])
    np.savetxt("shifted.bvec", np.loadtxt(inputs["bvec_file"])[:, [0, *np.roll(np.arange(1, 21), 1)]])
    assert (
        "gradient table"
        in run_scan(inputs | {"bvec_file": tmp_path / "shifted.bvec"}, tmp_path).summary["Failure"]
    )


def test_a_map_without_anisotropy_is_refused(still):
    nib.save(nib.Nifti1Image(still.mask * np.float32(1e-6), still.affine), "flat.nii")
    with pytest.raises(InputError, match=r"flat\.nii: FA is almost zero"):
        RegisterToTemplate(fa_file="flat.nii").run()
