"""The skeleton, the values on it, and free water."""

from dataclasses import replace

import numpy as np
import pytest

from adwf.diffusion.atlas import template_at
from adwf.diffusion.free_water import fit_free_water
from adwf.diffusion.images import Volume
from adwf.diffusion.projection import project, whole_skeleton_values
from adwf.diffusion.settings import ONE_SHELL, Atlas
from adwf.diffusion.skeleton import find_skeleton, skeleton_of
from adwf.diffusion.tensor import design_matrix
from adwf.interfaces import FreeWater
from adwf.simulate import PhantomSpec, simulate_scan
from benchmarks.scans import run_phantom
from benchmarks.skeleton import by_dipy, md_moved_by_atrophy, water_errors


def sheet(normal, shift_mm=0.0):
    """FA that peaks at 0.8 on a plane, and each voxel's distance from that plane."""
    distance = (np.moveaxis(np.indices((40, 40, 40)), 0, 3) - 20) @ normal / np.linalg.norm(normal) - shift_mm
    return (0.1 + 0.7 * np.exp(-0.5 * (distance / 2.5) ** 2)).astype("f4"), distance.astype("f4")


@pytest.mark.parametrize("normal", [(1, 0, 0), (0, 1, 1), (1, -2, 0.5)])
def test_the_skeleton_lies_on_a_sheet_and_finds_it_again_when_it_has_moved(normal):
    skeleton = find_skeleton(Volume(sheet(normal)[0], np.eye(4)))
    inner = (np.abs(skeleton.points - 20) < 12).all(axis=1)
    assert inner.sum() > 400
    assert np.abs(sheet(normal)[1][tuple(skeleton.points[inner].astype(int).T)]).max() < 0.9
    fa, distance = sheet(normal, 3.0)
    found = project({"fa": fa, "distance": distance}, np.ones(fa.shape, bool), np.eye(4), skeleton, None)
    assert found["fa"][inner].min() > 0.72 and np.abs(found["distance"][inner]).max() < 1.2


def test_the_shipped_skeleton_is_the_templates():
    """After a change, `find_skeleton(template_at(Atlas.template_file, 1)).save(SHIPPED)` makes it again."""
    made, shipped = find_skeleton(template_at(Atlas.template_file, 1.0)), skeleton_of(Atlas.template_file)
    rows = [set(map(bytes, np.column_stack([s.voxels, s.across, s.reach, s.core]))) for s in (made, shipped)]
    np.testing.assert_array_equal(made.affine, shipped.affine)
    assert len(rows[0] ^ rows[1]) < 0.01 * len(rows[0])  # processors may break ties otherwise


def test_psmd_is_the_width_of_md_in_the_core_of_a_whole_brain():
    skeleton = skeleton_of(Atlas.template_file)
    md = np.where(skeleton.core, np.random.default_rng(0).normal(7e-4, 1e-4, len(skeleton.core)), 3e-3)
    assert whole_skeleton_values({"fa": md * 0, "md": md}, skeleton)["psmd"] == pytest.approx(
        3.29e-4, rel=0.01
    )
    half = np.where(skeleton.points[:, 2] > 10, md, np.nan)
    assert set(whole_skeleton_values({"fa": half, "md": half}, skeleton).values()) == {None}


def test_larger_ventricles_move_the_skeletons_md_half_as_much_at_most(reference, spec, tmp_path):
    healthy = reference[1]
    whole, skeleton = md_moved_by_atrophy(healthy, run_phantom(replace(spec, ventricle_scale=3), tmp_path)[1])
    assert skeleton < whole / 2
    assert (healthy.skeleton_stats.fa > healthy.stats.fa).mean() > 0.9
    assert 0.7e-3 < healthy.summary["Values"]["skeleton_mean_md"] < 0.8e-3  # white matter has 0.72


TWO_SHELLS = PhantomSpec(
    seed=41, voxel_mm=2.5, directions=20, b0s=2, bval=(1000.0, 2000.0), snr=30, free_water=0.2
)


def test_the_free_water_fit_inverts_the_formula_and_equals_dipys():
    phantom, random = simulate_scan(replace(TWO_SHELLS, voxel_mm=5.0)), np.random.default_rng(0)
    bvals, bvecs, shares = phantom.bvals, phantom.bvecs, np.linspace(0, 0.6, 7)
    tensor = np.array([1.5, 0.1, 0.4, 0, -0.1, 0.3])
    tissue = np.exp(design_matrix(bvals, bvecs)[:, :6] @ tensor)
    exact = 900 * (np.outer(1 - shares, tissue) + np.outer(shares, np.exp(-bvals * 3e-3)))
    valid = random.random(exact.shape) > 0.1
    found, tensors = fit_free_water(np.where(valid, exact, 1e6), bvals, bvecs, valid)
    np.testing.assert_allclose(found, shares, atol=1e-3)
    np.testing.assert_allclose(1000 * tensors, np.tile(tensor, (7, 1)), atol=3e-3)
    water, nothing = fit_free_water(np.array([900 * np.exp(-bvals * 3e-3), bvals * 0]), bvals, bvecs)[0]
    assert water == 1 and np.isnan(nothing)

    noisy = random.permutation(phantom.data[phantom.labels > 0])[:200]
    assert (
        np.mean(np.abs(fit_free_water(noisy, bvals, bvecs)[0] - by_dipy(noisy, bvals, bvecs).f) < 0.01) > 0.98
    )


def test_free_water_is_found_in_a_moving_head_and_leaves_the_tensor_on_its_shell(tmp_path):
    phantom, run = run_phantom(replace(TWO_SHELLS, motion_mm=1.5, motion_deg=1.5), tmp_path, free_water=True)
    assert max(water_errors(phantom, run)[:3]) < 0.05
    assert run.summary["Protocol"]["Shell"] == 1000 and run.summary["Protocol"]["Directions"] == 20
    assert run.stats.md.median() > 0.9e-3 and abs(run.stats.fwmd.median() - 0.72e-3) < 0.07e-3
    assert run.skeleton_stats.fw.notna().all() and len(run.warp.template_files) == 9


def test_one_shell_is_skipped_with_a_note(reference):
    run = reference[1]
    files = {port: getattr(run.correct, port) for port in ("dwi_file", "bvec_file", "mask_file")}
    outputs = FreeWater(**files, bval_file=run.prepare.bval_file).run().outputs
    assert outputs.details["Notes"] == [ONE_SHELL] and not outputs.fw_file
