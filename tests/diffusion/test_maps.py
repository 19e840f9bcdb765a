"""The tensor against DIPY and the scanner; LDH against its definition."""

from itertools import product

import nibabel as nib
import numpy as np
import pytest
from dipy.core.gradients import gradient_table
from dipy.reconst.dti import TensorModel, from_lower_triangular
from scipy.stats import rankdata

from adwf.diffusion.ldh import local_homogeneity
from adwf.diffusion.tensor import eigensystem, fit_tensors, residual_noise
from adwf.interfaces import LDH, BrainMask, TensorFit
from benchmarks.scans import scan_inputs, stored


def dipy_fit(signal, bvals, bvecs, method="WLS", **options):
    return TensorModel(gradient_table(bvals, bvecs=bvecs), fit_method=method, **options).fit(
        signal.astype(float)
    )


@pytest.mark.parametrize("method", ["WLS", "OLS", "NLLS", "RESTORE"])
def test_every_method_matches_dipy(reference, save_scan, method):
    phantom, _ = reference
    data = phantom.data[28:38, 30:38, 28:32]
    result = TensorFit(**save_scan(data, phantom.bvals, phantom.bvecs), fit_method=method).run().outputs
    signal = data[::-1].reshape(-1, 13)
    noise = (
        {"sigma": residual_noise(signal, signal > 0, phantom.bvals, phantom.bvecs)}
        if method == "RESTORE"
        else {}
    )
    expected = dipy_fit(data, phantom.bvals, phantom.bvecs, method, **noise)
    np.testing.assert_allclose(stored(result.fa_file), expected.fa, atol=1e-4)
    for metric in ("md", "ad", "rd"):
        np.testing.assert_allclose(
            stored(getattr(result, f"{metric}_file")), getattr(expected, metric), atol=1e-7
        )
    np.testing.assert_allclose(stored(result.color_fa_file), expected.color_fa * 255, atol=1)


def test_invalid_samples_are_left_out_of_the_fit(reference):
    phantom, _ = reference
    signal = phantom.data[phantom.labels == 4]
    keep = np.arange(13) != 5
    tensors = fit_tensors(signal * keep, phantom.bvals, phantom.bvecs, np.tile(keep, (len(signal), 1)))
    expected = dipy_fit(signal[:, keep], phantom.bvals[keep], phantom.bvecs[keep])
    np.testing.assert_allclose(eigensystem(tensors)[0], expected.evals, atol=1e-8)


def test_closed_form_eigenvalues_match_lapack():
    tensors = np.random.default_rng(0).normal(size=(500, 6))
    tensors[:3] = [[1, 0, 1, 0, 0, 1], [2, 0, 1, 0, 0, 1], [0] * 6]
    values, vectors = np.linalg.eigh(from_lower_triangular(tensors))
    found, principal = eigensystem(tensors)
    np.testing.assert_allclose(found, values[:, ::-1].clip(0), atol=1e-7)
    np.testing.assert_allclose(np.abs((principal * vectors[..., 2]).sum(axis=1))[3:], 1, atol=1e-6)


@pytest.mark.parametrize("direction", ["AP", "PA"])
def test_real_scans_match_dipy_and_the_scanner(real_data, direction):
    stem = f"sub-xa30_ses-01_dir-{direction}"
    files = scan_inputs(real_data / f"dwi/sub-xa30/ses-01/dwi/{stem}_dwi.nii.gz")
    del files["metadata"]
    files["mask_file"] = (
        BrainMask(dwi_file=files["dwi_file"], bval_file=files["bval_file"]).run().outputs.mask_file
    )
    result = TensorFit(**files).run().outputs
    mask, data = stored(result.mask_file) > 0, stored(files["dwi_file"])
    expected = dipy_fit(data[mask], np.loadtxt(files["bval_file"]), np.loadtxt(files["bvec_file"]).T)
    np.testing.assert_allclose(stored(result.fa_file)[mask], expected.fa, atol=1e-4)

    plain = TensorFit(**files, fit_method="OLS").run().outputs
    for ours, name in ((plain.fa_file, "FA"), (plain.md_file, "ADC")):
        theirs = stored(real_data / f"scanner-maps/{stem}_{name}.nii.gz").squeeze()
        both = mask & (theirs > 0) & (data > 0).all(axis=3)
        assert np.corrcoef(stored(ours)[both], theirs[both])[0, 1] >= 0.999


def brute_force_ldh(data, bvals, mask, size, valid):
    steps = [s for s in product((-1, 0, 1), repeat=3) if 0 < np.abs(s).sum() <= {7: 1, 19: 2, 27: 3}[size]]
    series = (
        np.log(data[..., bvals == 0].mean(axis=3, keepdims=True) / data[..., bvals > 0]) / bvals[bvals > 0]
    )
    result, padded = np.full((2, *mask.shape), np.nan), np.pad(mask, 1)
    for centre in np.argwhere(mask):
        voxels = tuple(np.array([centre, *(centre + steps)]).T)
        if padded[tuple(axis + 1 for axis in voxels)].all():
            ranks = rankdata(series[voxels][:, valid[voxels][:, bvals > 0].all(axis=0)], axis=1)
            n = ranks.shape[1]
            spearman = np.average(np.corrcoef(ranks)[0, 1:], weights=np.linalg.norm(steps, axis=1))
            kendall = 12 * ((ranks.sum(axis=0) - size * (n + 1) / 2) ** 2).sum() / (size**2 * (n**3 - n))
            result[(slice(None), *centre)] = spearman, kendall
    return result


@pytest.mark.parametrize("size", [7, 19, 27])
@pytest.mark.parametrize("jitter", [0, 5])
def test_ldh_matches_its_definition_with_ties_and_dropout(save_scan, size, jitter):
    random = np.random.default_rng(size)
    bvals = np.array([0, 0, *(1000 + jitter * random.integers(-1, 2, 14))], float)
    data = random.integers(1, 12, (7, 6, 8, 16)) + 40.0 * (bvals == 0)
    mask, valid = random.random(data.shape[:3]) > 0.02, np.ones(data.shape, np.uint8)
    valid[:, :, 3, 5] = valid[:, :, 4, 9] = 0
    files = save_scan(data, bvals, np.zeros((16, 3)))
    for name, array in (("mask.nii", mask.astype(np.uint8)), ("valid.nii", valid)):
        nib.save(nib.Nifti1Image(array, nib.load(files["dwi_file"]).affine), name)
    del files["bvec_file"]
    result = LDH(**files, mask_file="mask.nii", valid_file="valid.nii", neighborhood=size).run().outputs
    expected = brute_force_ldh(data, bvals, mask, size, valid > 0)
    assert np.isfinite(expected).sum() > 50
    np.testing.assert_allclose([stored(result.ldhs_file), stored(result.ldhk_file)], expected, atol=1e-5)


@pytest.mark.parametrize("size", [7, 27])
def test_ldh_is_one_for_identical_series_and_at_chance_for_noise(size):
    mask, bvals = np.ones((20, 20, 20), bool), np.array([0] + [1000.0] * 30)
    noise = np.random.default_rng(0).uniform(1, 2, (mask.size, 31))
    same = local_homogeneity(np.tile(noise[0], (mask.size, 1)), bvals, mask, size)
    np.testing.assert_allclose(np.nanmean(same, axis=(1, 2, 3)), [1, 1], atol=1e-5)
    chance = local_homogeneity(noise, bvals, mask, size)
    np.testing.assert_allclose(np.nanmean(chance, axis=(1, 2, 3)), [0, 1 / size], atol=0.005)
