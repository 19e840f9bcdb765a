"""Motion, eddy currents, dropout and susceptibility against a phantom's truth."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

from adwf.diffusion.images import Volume
from adwf.diffusion.interpolation import sample_fourier, sample_spline, sample_spline_gradient, voxel_points
from adwf.diffusion.mask import series_mask
from adwf.diffusion.motion import Head
from adwf.diffusion.rigid import rigid_matrices
from adwf.diffusion.series import vectors_to_fsl
from adwf.diffusion.susceptibility import plan_susceptibility
from adwf.simulate import PhantomSpec, simulate_scan
from benchmarks.diffusion_accuracy import distortion, motion_shifts, shift_a_third
from benchmarks.scans import correct_phantom, median_change, real_scans, run_scan, scan_inputs, stored


def turned(phantom, array):
    return Volume.from_stored(array, phantom.affine)


def test_the_spline_and_its_gradient_match_scipy():
    random = np.random.default_rng(0)
    volume, points = random.random((9, 8, 7), np.float32), random.uniform(1, 5, (50, 3)).astype(np.float32)

    def expected(at):
        return ndimage.map_coordinates(volume.astype(float), at.T, prefilter=False)

    values, gradient = sample_spline_gradient(volume, points, np.eye(4))
    np.testing.assert_allclose(
        [values, sample_spline(volume, points, np.eye(4))], [expected(points)] * 2, atol=1e-5
    )
    slopes = [(expected(points + step) - expected(points - step)) / 2e-4 for step in np.eye(3) * 1e-4]
    np.testing.assert_allclose(gradient.T, slopes, atol=1e-4)


def test_resampling_keeps_noise_white():
    random, inner = np.random.default_rng(0), np.pad(np.ones((40, 40, 40), bool), 8)
    correlations = []
    for _ in range(10):
        move = rigid_matrices(random.uniform(-1, 1, 6) * np.repeat([1, 0.03], 3))
        noise = sample_fourier(random.normal(size=inner.shape), voxel_points(inner), move).reshape(40, 40, 40)
        correlations.append(np.mean(noise[1:] * noise[:-1]) / noise.var())
    assert abs(np.mean(correlations)) < 0.01


@pytest.mark.parametrize("changes", [{"directions": 12}, {"directions": 30, "b0s": 3, "phase_encoding": "i"}])
def test_motion_and_eddy_currents_are_found_and_vectors_turn(changes):
    phantom = simulate_scan(PhantomSpec(seed=21, motion_mm=3, motion_deg=3, eddy=0.02, **changes))
    corrected, errors = correct_phantom(phantom)
    assert errors[1:].mean() < 0.3
    found = vectors_to_fsl(corrected.vectors, turned(phantom, phantom.data))
    assert (
        np.abs(found - phantom.head_bvecs).max()
        < 0.006
        < np.abs(phantom.bvecs - phantom.head_bvecs).max() / 4
    )


def test_the_mask_keeps_the_brainstem_and_leaves_out_a_bright_neck(spec):
    phantom = simulate_scan(replace(spec, neck_signal=1.0, coil_bias=1.0, ventricle_scale=3))
    mask = turned(phantom, phantom.data).stored(correct_phantom(phantom)[0].mask)
    assert mask[(phantom.labels > 0) | phantom.ventricles].mean() > 0.999
    assert not mask[~ndimage.binary_dilation(phantom.mask, iterations=4)].any()


def test_a_blank_volume_and_a_blank_slice_cost_only_themselves(reference):
    phantom, data = reference[0], reference[0].data.copy()
    data[..., 4] = data[:, :, 30] = 0
    corrected, errors = correct_phantom(replace(phantom, data=data))
    assert np.delete(errors, 4).max() < 0.5
    assert turned(phantom, data).stored(corrected.mask)[phantom.labels > 0].mean() > 0.99
    assert not corrected.valid[..., 4].any()


def test_dropped_slices_are_kept_out_of_the_maps(spec, tmp_path):
    clean, lossy = (simulate_scan(replace(spec, directions=30, dropout=share)) for share in (0, 0.04))
    runs = [
        run_scan(scan_inputs(phantom.save(name).dwi_file), tmp_path)
        for name, phantom in (("a", clean), ("b", lossy))
    ]
    # Not zero: the brain's end slices darken when a tilt takes them half out of it. See the next test.
    assert runs[0].summary["Quality"]["dropout_percent"] < 0.5
    assert 2.5 < runs[1].summary["Quality"]["dropout_percent"] < 5.5
    assert median_change(runs[0].stats.fa, runs[1].stats.fa) < 0.7
    assert abs((runs[1].stats.ldhs - runs[0].stats.ldhs).mean()) < 0.01


@pytest.mark.parametrize("seed", [11, 13])
def test_false_dropout_takes_motion_and_stays_in_the_small_slices_at_the_ends(spec, seed):
    moving = replace(spec, seed=seed, directions=30)
    assert not correct_phantom(simulate_scan(replace(moving, motion_mm=0, motion_deg=0)))[0].dropped.any()
    phantom = simulate_scan(moving)
    image = turned(phantom, phantom.data)
    areas = series_mask(image.data, phantom.bvals > 0, image.zooms).sum(axis=(0, 1))
    large = areas[areas > 0] > areas.max() / 4
    assert large.mean() > 0.7 and not correct_phantom(phantom)[0].dropped[:, large].any()


def test_motion_makes_no_false_biomarker(tmp_path):
    shifts = motion_shifts(PhantomSpec(seed=22), tmp_path)
    assert max(abs(shifts[key]) for key in ("ldhs", "ldhk", "still")) < 0.01
    assert abs(shifts["fa"]) < 0.005


def field_map_sources(phantom, kind):
    def save(name, data):
        nib.save(nib.Nifti1Image(data.astype(np.float32), phantom.affine), f"{name}.nii")
        return f"{name}.nii"

    def phase(seconds, offset=0.0):
        return np.angle(np.exp(1j * (2 * np.pi * phantom.field_hz * seconds + offset)))

    files, metadata = {
        "fieldmap": ([save("hz", phantom.field_hz * 2 * np.pi)], [{"Units": "rad/s"}]),
        "phasediff": ([save("diff", phase(0.02) * 4096 / np.pi)], [{"EchoTime1": 0.005, "EchoTime2": 0.025}]),
        "phases": (
            [save("p1", phase(0.005, 1)), save("p2", phase(0.015, 1))],
            [{"EchoTime": 0.005}, {"EchoTime": 0.015}],
        ),
    }[kind]
    magnitude = save("magnitude", phantom.mask * np.exp(-1000 * phantom.md))
    return {"fieldmap_files": files, "fieldmap_metadata": metadata, "magnitude_file": magnitude}


@pytest.mark.parametrize(
    ("kind", "encoding"),
    [("reverse", "j"), ("reverse", "i-"), ("fieldmap", "i"), ("phasediff", "j-"), ("phases", "j")],
)
def test_the_susceptibility_shift_matches_the_truth(kind, encoding):
    spec = PhantomSpec(seed=23, directions=6, distortion_mm=8, phase_encoding=encoding)
    phantom = simulate_scan(spec)
    if kind == "reverse":
        opposite = simulate_scan(
            replace(spec, phase_encoding=encoding[0] + "-" * (len(encoding) == 1), session=1)
        )
        files = opposite.save("reverse")
        sources = {
            "reverse_file": files.dwi_file,
            "reverse_bval_file": files.bval_file,
            "reverse_metadata": opposite.metadata,
        }
    else:
        sources = field_map_sources(phantom, kind)
    image, mask = turned(phantom, phantom.data), turned(phantom, phantom.mask).data
    estimate = plan_susceptibility(image, phantom.metadata, sources).estimate
    shift = estimate(
        image.like(image.data[..., 0]), image.data[..., 1:].mean(axis=3), Head.around(mask, image.zooms)
    )
    sign = (-1 if encoding.endswith("-") else 1) * (
        -1 if encoding.startswith("i") else 1
    )  # stored x runs leftward
    truth = turned(phantom, phantom.field_hz).data * spec.readout_s * 3 * sign
    assert np.sqrt(np.mean((shift - truth)[mask] ** 2)) < 0.3 * np.sqrt(np.mean(truth[mask] ** 2))


def test_a_bad_or_parallel_second_scan_is_noted_and_not_used(reference, tmp_path):
    phantom, _ = reference
    (tmp_path / "broken.nii.gz").write_bytes(b"nothing")
    same = phantom.save("same")
    for file, reason in ((tmp_path / "broken.nii.gz", "unusable"), (same.dwi_file, "opposite")):
        sources = {"reverse_file": file, "reverse_metadata": phantom.metadata}
        plan = plan_susceptibility(turned(phantom, phantom.data), phantom.metadata, sources)
        assert plan.estimate is None and reason in plan.notes[0]


def test_real_ap_and_pa_agree_after_correction(real_data, tmp_path):
    assert all(share < 0.5 for _, share in distortion(tmp_path, None))


def test_shifting_a_third_of_a_real_scan_changes_little(real_data, tmp_path):
    scan = real_scans("toshiba")[1]
    still, moved = (
        run_scan(inputs, tmp_path) for inputs in (scan_inputs(scan), shift_a_third(scan, tmp_path))
    )
    assert median_change(still.stats.fa, moved.stats.fa) < 1.5
    assert np.isfinite(stored(moved.tensor.fa_file)).all()
