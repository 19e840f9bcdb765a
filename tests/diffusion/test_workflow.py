"""One scan through `init_dwi_wf`, in the forms and with the settings that users bring."""

from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from adwf.diffusion.atlas import load_regions
from adwf.diffusion.settings import Atlas
from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.interfaces import RegionMeans, RegisterToTemplate
from adwf.tables.region_names import read_region_names
from benchmarks.scans import median_change, median_dice, run_phantom, run_scan, stored, true_regional_fa
from tests.maps import METRICS


def test_regions_and_their_fa_match_the_truth(reference):
    phantom, run = reference
    assert list(run.stats) == ["index", "name", "coverage", *METRICS]
    assert median_dice(stored(run.regions.regions_file), phantom.labels) > 0.8
    assert median_change(true_regional_fa(phantom), run.stats.fa) < 3
    assert run.summary["Quality"]["registration_ok"]
    assert 16 < run.summary["Quality"]["snr"] < 26
    assert "not corrected" in run.summary["Notes"][0]


def test_template_maps_agree_with_the_regional_means_and_with_itk(reference):
    _, run = reference
    fa = nib.load(run.warp.template_files[0])
    assert fa.shape == (91, 109, 91)
    np.testing.assert_array_equal(fa.affine, [[-2, 0, 0, 90], [0, 2, 0, -126], [0, 0, 2, -72], [0, 0, 0, 1]])
    labels = stored(Atlas.labels_file)[::2, ::2, ::2]
    assert median_change(run.stats.fa, [fa.get_fdata()[labels == k].mean() for k in range(1, 51)]) < 1

    field = sitk.DisplacementFieldTransform(
        sitk.ReadImage(run.register.transform_file, sitk.sitkVectorFloat64)
    )
    by_itk = sitk.Resample(sitk.ReadImage(run.tensor.fa_file), sitk.ReadImage(fa.get_filename()), field)
    assert np.corrcoef(sitk.GetArrayFromImage(by_itk).T[labels > 0], fa.get_fdata()[labels > 0])[0, 1] > 0.99


def test_registration_repeats_to_the_byte(reference):
    _, run = reference
    again = RegisterToTemplate(fa_file=run.tensor.fa_file, mask_file=run.tensor.mask_file).run().outputs
    assert Path(again.transform_file).read_bytes() == Path(run.register.transform_file).read_bytes()


def test_the_atlas_names_its_sides_and_the_uncinate_rightly():
    regions = load_regions(Atlas.labels_file, read_region_names(Atlas.names_file))
    for row, name in enumerate(regions.table["name"]):
        x, y, z = regions.points[regions.rows == row].mean(axis=0)
        assert not name.endswith(("_R", "_L")) or (x > 0) == name.endswith("_R")
        assert "Uncinate" not in name or np.linalg.norm([abs(x) - 34, y, z + 16]) < 4
    assert regions.table["name"].str.contains("Uncinate").sum() == 2


@pytest.mark.parametrize("form", ["positive determinant", "sagittal order", "flipped b-vectors"])
def test_storage_order_and_flipped_vectors_change_nothing(reference, save_scan, tmp_path, form):
    phantom, expected = reference
    image, bvecs, metadata = (
        nib.load(expected.prepare.dwi_file),
        np.loadtxt(phantom.save("same").bvec_file).T,
        dict(phantom.metadata),
    )
    if form == "positive determinant":  # by FSL's rule the table stays as it is
        image = image.slicer[::-1]
    elif form == "sagittal order":
        image, bvecs = image.as_reoriented([[2, 1], [0, 1], [1, 1]]), bvecs[:, [1, 2, 0]]
        metadata |= {"PhaseEncodingDirection": "i", "SliceEncodingDirection": "j"}
    else:
        bvecs = bvecs * [1, -1, 1]
    run = run_scan(
        save_scan(image.get_fdata(dtype=np.float32), phantom.bvals, bvecs, image.affine)
        | {"metadata": metadata},
        tmp_path,
    )
    np.testing.assert_allclose(run.stats[list(METRICS)], expected.stats[list(METRICS)], rtol=1e-5)
    np.testing.assert_allclose(nib.load(run.tensor.fa_file).affine, image.affine, atol=1e-4)
    assert any("mirrored" in note for note in run.summary["Notes"]) == (form == "flipped b-vectors")


def test_a_zero_filled_scan_gives_the_values_of_its_acquired_grid(reference, spec, tmp_path):
    _, run = run_phantom(replace(spec, zero_fill=2), tmp_path)
    assert median_change(reference[1].stats.fa, run.stats.fa) < 1
    assert abs((run.stats.ldhs - reference[1].stats.ldhs).mean()) < 0.01


def test_an_atrophied_turned_head_with_thick_slices_and_odd_sizes(spec, tmp_path):
    hard = replace(spec, ventricle_scale=3, head_turn_deg=45, voxel_mm=(2.5, 2.5, 4.5), shape=(81, 83, 37))
    phantom, run = run_phantom(hard, tmp_path)
    assert median_dice(stored(run.regions.regions_file), phantom.labels) > 0.8


def test_a_partial_brain_has_no_values_where_it_is_cut(reference, spec, tmp_path):
    _, run = run_phantom(replace(spec, shape=(66, 72, 18), centre_mm=(0, 0, 20)), tmp_path)
    assert run.stats.fa.isna().equals(run.stats.coverage < 0.5)
    assert run.stats.fa[:2].isna().all() and run.stats.fa[2:5].notna().all()
    whole = run.stats.coverage > 0.99
    assert median_change(reference[1].stats.fa[whole], run.stats.fa[whole]) < 2


def test_zero_negative_and_missing_signal_enter_no_mean(reference, save_scan, tmp_path):
    phantom, expected = reference
    data, holes = phantom.data.round(), np.argwhere(phantom.labels == 5)[::12]
    for value, part in zip((0, -5, np.nan), np.array_split(holes, 3), strict=True):
        data[(*part.T, 0)] = value
    run = run_scan(
        save_scan(data, phantom.bvals, phantom.bvecs, phantom.affine) | {"metadata": phantom.metadata},
        tmp_path,
    )
    assert 0.85 < run.stats.coverage[4] < 0.97
    np.testing.assert_allclose(
        run.stats.loc[4, ["fa", "md"]].astype(float),
        expected.stats.loc[4, ["fa", "md"]].astype(float),
        rtol=0.03,
    )


def test_a_failed_registration_yields_no_values(reference, save_scan, tmp_path):
    phantom, _ = reference
    upside_down = np.diag([-1, 1, -1, 1]) @ phantom.affine
    run = run_scan(save_scan(phantom.data, phantom.bvals, phantom.bvecs, upside_down), tmp_path)
    assert not run.summary["Quality"]["registration_ok"]
    assert run.stats[list(METRICS)].isna().all(axis=None)


def test_denoising_reaches_the_tensor_and_never_ldh(spec, tmp_path):
    slab = replace(spec, shape=(60, 70, 12), centre_mm=(0, 0, 15), snr=10)
    phantom, plain = run_phantom(slab, tmp_path)
    _, cleaned = run_phantom(slab, tmp_path, denoise=True, unring=True)
    assert stored(cleaned.denoise.dwi_file)[0, 0].all()  # the air is still there, so nothing has resampled it
    np.testing.assert_array_equal(stored(cleaned.ldh.ldhs_file), stored(plain.ldh.ldhs_file))
    errors = [
        np.abs(stored(run.tensor.fa_file) - phantom.fa)[phantom.mask].mean() for run in (plain, cleaned)
    ]
    assert errors[1] < 0.9 * errors[0]


def test_the_saved_series_taken_as_preprocessed_gives_the_same_values(spec, tmp_path):
    _, first = run_phantom(spec, tmp_path, save_corrected=True)
    inputs = {
        "dwi_file": first.compress.dwi_file,
        "bval_file": first.prepare.bval_file,
        "bvec_file": first.correct.bvec_file,
        "mask_file": first.tensor.mask_file,
    }
    second = run_scan(inputs, tmp_path, preprocessed=True)
    assert median_change(first.stats.fa, second.stats.fa) < 0.5
    assert second.summary["Quality"]["mean_motion_mm"] is None


@pytest.mark.parametrize("method", ["NLLS", "RESTORE"])
def test_dipys_own_methods_run_end_to_end(spec, tmp_path, method):
    phantom, run = run_phantom(
        replace(spec, voxel_mm=5.0, shape=(40, 44, 8), centre_mm=(0, 0, 15)), tmp_path, fit_method=method
    )
    white = phantom.labels > 0
    assert np.corrcoef(stored(run.tensor.fa_file)[white], phantom.fa[white])[0, 1] > 0.7


def test_a_users_atlas_on_another_grid_keeps_left_and_right(reference):
    _, run = reference
    atlas = nib.as_closest_canonical(nib.load(Atlas.labels_file)).slicer[::2, ::2, ::2]
    labels = np.select([atlas.get_fdata() == 41, atlas.get_fdata() == 42], [700, 3]).astype(np.int16)
    nib.save(nib.Nifti1Image(labels, atlas.affine), "mine.nii")
    Path("mine.tsv").write_text("Index;Name\n0;background\n700;=right\n3;left\n")
    node = RegionMeans(
        fa_file=run.tensor.fa_file,
        transform_file=run.register.transform_file,
        labels_file="mine.nii",
        names_file="mine.tsv",
    )
    result = node.run().outputs
    assert read_tsv(result.stats_file)["name"].tolist() == ["=right", "left"]
    np.testing.assert_allclose(read_tsv(result.stats_file).fa, run.stats.fa[40:42], rtol=0.015)
    right = nib.affines.apply_affine(
        nib.load(result.regions_file).affine, np.argwhere(stored(result.regions_file) == 700)
    )
    assert right[:, 0].min() > 0

    Path("mine.tsv").write_text("index\tname\n3\tleft\n")
    with pytest.raises(InputError, match="label 700"):
        node.run()
