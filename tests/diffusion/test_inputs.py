"""Gradient tables and images as users bring them."""

import gzip
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from adwf.diffusion.encoding import phase_encoding
from adwf.diffusion.fieldmap import hz_per_unit
from adwf.diffusion.gradients import read_gradients
from adwf.diffusion.images import load, load_mask
from adwf.diffusion.series import check_series, load_acquired
from adwf.errors import InputError
from adwf.interfaces import BrainMask, PrepareSeries
from adwf.simulate import simulate_scan
from benchmarks.scans import stored

DIRECTIONS = np.random.default_rng(0).normal(size=(8, 3))
BVECS = np.vstack([np.zeros(3), DIRECTIONS / np.linalg.norm(DIRECTIONS, axis=1, keepdims=True)])
BVALS = np.array([0] + [1000.0] * 8)
NOISE = np.random.default_rng(1).uniform(1, 100, (8, 8, 8, 9)).astype(np.float32)


def gradients_of(bvals, bvecs):
    np.savetxt("b", [bvals])
    np.savetxt("v", np.transpose(bvecs))
    return read_gradients("b", "v", len(bvals))


@pytest.mark.parametrize("b0", [0.1, 5, 10, 50])
@pytest.mark.parametrize("vector", [[1, 0, 0], [np.nan] * 3])
def test_a_b0_may_have_a_small_b_any_vector_and_any_place(b0, vector):
    found = gradients_of([*BVALS[1:5], b0, *BVALS[5:], b0], [*BVECS[1:5], vector, *BVECS[5:], vector])
    assert np.flatnonzero(~found.weighted).tolist() == [4, 9]
    assert not found.bvecs[[4, 9]].any()


@pytest.mark.parametrize(
    ("shells", "chosen"), [((2000, 1000), 1000), ((500, 1000, 2000), 1000), ((3000, 1500), 1500)]
)
def test_jittering_shells_are_clustered_and_the_low_one_is_used(shells, chosen):
    bvals = np.array([0, *(b + jitter for b in shells for jitter in (-5, 5) * 4)])
    found = gradients_of(bvals, np.vstack([BVECS[:1], *[BVECS[1:]] * len(shells)]))
    assert found.volumes.tolist() == [0, *np.flatnonzero(abs(bvals - chosen) < 10)]
    assert f"only b = {chosen}" in found.notes[0]


@pytest.mark.parametrize(
    "layout",
    [
        {"delimiter": "\t"},
        {"delimiter": ", "},
        {"newline": "\r\n"},
        {"fmt": "%.9E"},
        {"encoding": "utf-8-sig"},
    ],
)
@pytest.mark.parametrize("columns", [False, True])
def test_any_layout_gives_the_clean_table(layout, columns):
    np.savetxt("b", BVALS if columns else [BVALS], **layout)
    np.savetxt("v", BVECS if columns else BVECS.T, **layout)
    found = read_gradients("b", "v", 9)
    np.testing.assert_array_equal(found.bvals, BVALS)
    np.testing.assert_allclose(found.bvecs, BVECS, atol=1e-8)


def test_a_trace_volume_leaves_image_and_table(save_scan):
    data = np.concatenate([NOISE[..., :3], NOISE[..., :1] * 0 + 7, NOISE[..., 3:]], axis=3)
    result = (
        PrepareSeries(**save_scan(data, np.insert(BVALS, 3, 1000), np.insert(BVECS, 3, 0, axis=0)))
        .run()
        .outputs
    )
    np.testing.assert_array_equal(stored(result.dwi_file), NOISE)
    np.testing.assert_allclose(np.loadtxt(result.bvec_file).T, BVECS, atol=1e-8)
    assert result.details["VolumesUsed"] == [0, 1, 2, 4, 5, 6, 7, 8, 9]
    assert "Trace" in result.details["Notes"][0]


@pytest.mark.parametrize(
    ("data", "bvals", "bvecs", "message"),
    [
        (
            NOISE,
            BVALS,
            np.where(np.arange(9)[:, None] == 4, np.nan, BVECS),
            "bvec: the b-vector of diffusion-weighted volume 4",
        ),
        (NOISE, BVALS[:-1], BVECS, "bval: it holds 8 b-values, but the image has 9"),
        (NOISE, BVALS, BVECS[:-1], "bvec: it is a table of 3 x 8"),
        (NOISE[..., 0], BVALS, BVECS, "not a 4D"),
        (NOISE, BVALS, BVECS[[0, 1, 2, 3, 4, 5, 1, 2, 3]], "six independent"),
        (NOISE, BVALS * 0 + 1000, BVECS[[1, *range(1, 9)]], "no volume is a b0"),
        (NOISE, BVALS * 1e6, BVECS, "bval: .* s/m2. Divide"),
        (NOISE, BVALS / 1000, BVECS, "bval: .* ms/um2. Multiply"),
        (NOISE[:, :, :2], BVALS, BVECS, "2 voxels thick"),
    ],
)
def test_unusable_scans_are_refused_by_name(save_scan, data, bvals, bvecs, message):
    with pytest.raises(InputError, match=message):
        check_series(**save_scan(data, bvals, bvecs))


@pytest.mark.parametrize("name", ["scan.nii", "scan.nii.gz"])
def test_a_cut_off_file_is_refused(save_scan, name):
    files = save_scan(NOISE, BVALS, BVECS, name=name)
    path = Path(files["dwi_file"])
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match=f"{name}: .*cut off"):
        check_series(**files)


def test_damage_inside_a_file_is_refused_and_block_compression_is_not(save_scan):
    files = save_scan(NOISE, BVALS, BVECS)
    path = Path(files["dwi_file"])
    whole = gzip.decompress(path.read_bytes())
    path.write_bytes(gzip.compress(whole[:9000]) + gzip.compress(whole[9000:]))
    np.testing.assert_array_equal(stored(PrepareSeries(**files).run().outputs.dwi_file), NOISE)
    damaged = bytearray(gzip.compress(whole))
    damaged[-500] ^= 0xFF
    path.write_bytes(damaged)
    with pytest.raises(InputError, match="cannot be read"):
        PrepareSeries(**files).run()


def test_an_image_past_the_size_limit_is_refused_from_its_header():
    header = nib.Nifti1Header()
    header.set_data_shape((2000, 2000, 500, 9))
    Path("huge.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(InputError, match="more than adwf's limit"):
        load("huge.nii")


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_a_scan_without_a_brain_is_refused(save_scan, value):
    files = save_scan(np.full((30, 30, 30, 9), value, np.float32), BVALS, BVECS)
    with pytest.raises(InputError, match="no brain"):
        BrainMask(dwi_file=files["dwi_file"], bval_file=files["bval_file"]).run()


def test_scaled_integers_are_read_with_their_scale():
    nib.save(nib.Nifti1Image(NOISE, np.eye(4), dtype=np.int16), "scaled.nii.gz")
    np.testing.assert_allclose(load("scaled.nii.gz").data, NOISE, atol=0.01)


def test_a_mask_is_placed_by_its_affine_not_its_shape():
    mask = np.zeros((8, 8, 8), np.uint8)
    mask[:2] = 1
    nib.save(nib.Nifti1Image(NOISE, np.eye(4)), "scan.nii")
    mirrored = np.diag([-1.0, 1, 1, 1])
    mirrored[0, 3] = 6
    nib.save(nib.Nifti1Image(mask, mirrored), "mask.nii")
    assert np.flatnonzero(load_mask("mask.nii", load("scan.nii")).all(axis=(1, 2))).tolist() == [5, 6]


@pytest.mark.parametrize(
    "metadata", [{}, {"PhaseEncodingAxis": "j", "TotalReadoutTime": 0.05}, {"PhaseEncodingDirection": "j-"}]
)
def test_polarity_and_readout_are_never_guessed(metadata):
    assert phase_encoding(metadata, (96, 96, 60)) is None


@pytest.mark.parametrize(
    "timing",
    [
        {"TotalReadoutTime": 0.0495, "EstimatedTotalReadoutTime": 0.1},
        {"EffectiveEchoSpacing": 0.0005},
        {"EffectiveEchoSpacing": 0.0001, "ReconMatrixPE": 496},
        {"EstimatedTotalReadoutTime": 0.0495},
        {"EstimatedEffectiveEchoSpacing": 0.0005},
    ],
)
def test_the_readout_time_is_read_in_every_form(timing):
    assert phase_encoding({"PhaseEncodingDirection": "j-"} | timing, (80, 100, 60)).readout == pytest.approx(
        0.0495
    )


def test_a_field_map_in_hz_is_no_phase_even_with_echo_times():
    times = {"EchoTime1": 0.0044, "EchoTime2": 0.0067}
    assert hz_per_unit([times | {"Units": "Hz"}]) == (1, False)
    assert hz_per_unit([times | {"Units": "rad"}]) == (pytest.approx(1 / (2 * np.pi * 0.0023)), True)


def test_the_lengths_of_one_shells_vectors_scale_its_b_values_and_other_lengths_do_not():
    both = np.vstack([BVECS, BVECS[1:] * np.sqrt(0.5)])
    scaled, stated = (gradients_of([0, *[2000] * 8, *[b] * 8], both) for b in (2000, 1000))
    for found in (scaled, stated, gradients_of(BVALS, BVECS * 2), gradients_of(BVALS, BVECS.round(2))):
        np.testing.assert_allclose(found.bvals, BVALS)
        np.testing.assert_allclose(found.bvecs, BVECS, atol=0.01)
    assert "squared length" in scaled.notes[0] and scaled.volumes.tolist() == [0, *range(9, 17)]


@pytest.mark.parametrize(
    ("shells", "kept"), [((1000,), 1), ((500, 1000, 2000, 3000), 3), ((1000, 3000, 5000), 2)]
)
def test_free_water_takes_the_shells_up_to_2100_and_at_least_two(shells, kept):
    gradients_of([0, *np.repeat(shells, 8)], np.vstack([BVECS[:1], *[BVECS[1:]] * len(shells)]))
    assert set(read_gradients("b", "v", 1 + 8 * len(shells), free_water=True).bvals) == {0, *shells[:kept]}


@pytest.mark.parametrize("sidecar", [True, False])
@pytest.mark.parametrize("factor", [1, 2])
def test_zero_filling_is_found_by_sidecar_or_spectrum_and_undone(spec, sidecar, factor):
    acquired, filled = simulate_scan(spec), simulate_scan(replace(spec, zero_fill=factor))
    series = load_acquired(
        filled.save("scan").dwi_file, np.arange(13), filled.metadata if sidecar else {}, np.array([1, 2])
    )
    np.testing.assert_allclose(series.image.stored_affine, acquired.affine, atol=1e-4)
    difference = (series.image.stored(series.image.data) - acquired.data)[acquired.labels > 0]
    assert np.abs(difference).mean() < 0.02 * acquired.data[acquired.labels > 0].mean()
    assert bool(series.notes) == (factor > 1)


def test_no_real_scan_is_taken_for_zero_filled_until_it_is(real_data):
    from scipy.signal import resample

    for scan in sorted(real_data.glob("dwi/sub-*/*/dwi/*.nii.gz"))[1::3]:
        image = nib.load(scan)
        pair = np.asarray(image.dataobj[..., -3:-1], np.float32)
        filled = resample(resample(pair, 2 * pair.shape[0], axis=0), 2 * pair.shape[1], axis=1)
        for data in (pair, np.abs(filled).round()):
            nib.save(nib.Nifti1Image(data, np.eye(4)), "pair.nii")
            assert load_acquired("pair.nii", np.arange(2), {}, np.arange(2)).image.shape == pair.shape[:3], (
                scan.name
            )
