"""The DIPY engine runs DIPY, and its results are right by a phantom's truth."""

import numpy as np
import pytest
from dipy.core.gradients import gradient_table
from dipy.reconst.dti import TensorModel
from nibabel.affines import apply_affine
from scipy.spatial.transform import Rotation

from adwf.diffusion.warp import Warp
from adwf.files import read_tsv
from adwf.interfaces import DipyTensorFit
from adwf.simulate import PhantomSpec, simulate_scan
from benchmarks.scans import median_change, run_phantom, stored, true_regional_fa

SPEC = PhantomSpec(seed=5, voxel_mm=3.5, directions=12, motion_mm=3, motion_deg=5, head_turn_deg=10, snr=40)


def test_the_whole_engine_finds_the_brain_the_motion_and_the_regions(tmp_path):
    phantom, run = run_phantom(SPEC, tmp_path, engine="dipy")
    mask = stored(run.tensor.mask_file) > 0
    assert mask[phantom.labels > 0].mean() > 0.97 and mask.sum() < 1.35 * phantom.mask.sum()

    vectors = phantom.bvecs, np.loadtxt(run.correct.bvec_file).T
    before, after = (np.linalg.norm(each - phantom.head_bvecs, axis=1).mean() for each in vectors)
    assert after < 0.4 * before
    confounds, turns = read_tsv(run.correct.confounds_file), Rotation.from_matrix(phantom.motion[:, :3, :3])
    assert np.abs(confounds.filter(like="rot_") - turns.as_rotvec()).mean(axis=None) < 0.015
    assert np.abs(confounds.filter(like="trans_") - phantom.motion[:, :3, 3]).mean(axis=None) < 0.8

    white = phantom.labels > 0
    positions = Warp.load(run.register.transform_file).to_scan(phantom.template_mm[white])
    assert np.linalg.norm(positions - apply_affine(phantom.affine, np.argwhere(white)), axis=1).mean() < 2.5
    assert run.summary["Quality"]["registration_ok"]
    assert median_change(true_regional_fa(phantom), run.stats.fa) < 15


@pytest.mark.parametrize("method", ["WLS", "OLS"])
def test_its_tensor_is_fitted_by_dipy(monkeypatch, method):
    files = simulate_scan(PhantomSpec(voxel_mm=6, directions=12)).save("scan")
    table, data = gradient_table(str(files.bval_file), bvecs=str(files.bvec_file)), stored(files.dwi_file)
    expected, fit, fits = TensorModel(table, fit_method=method).fit(data), TensorModel.fit, []
    monkeypatch.setattr(TensorModel, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    inputs = {port: getattr(files, port).absolute() for port in ("dwi_file", "bval_file", "bvec_file")}
    outputs = DipyTensorFit(**inputs, fit_method=method).run().outputs
    fitted = stored(outputs.mask_file) > 0
    np.testing.assert_allclose(stored(outputs.fa_file)[fitted], expected.fa[fitted], atol=1e-5)
    assert fits and fitted.mean() > 0.9
