"""Each stage on a real FSL, against a phantom's truth. Skipped without one; some minutes with one."""

from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine
from scipy.spatial.transform import Rotation

from adwf.diffusion.images import Volume, load
from adwf.diffusion.warp import Warp
from adwf.files import read_tsv
from adwf.interfaces.fsl import FslCorrection, FslRegistration, FslTensorFit, commands, space
from adwf.simulate import PhantomSpec, simulate_scan

pytestmark = pytest.mark.usefixtures("real_fsl")

SPEC = PhantomSpec(voxel_mm=4, shape=(49, 55, 39), directions=14, snr=40)


def right_handed(scan):
    """The same scan stored as RAS. By FSL's rule its b-vectors stay as they are."""
    flip = nib.affines.from_matvec(np.diag([-1, 1, 1]), [scan.data.shape[0] - 1, 0, 0])
    return replace(scan, data=scan.data[::-1], affine=scan.affine @ flip)


def series_files(scan, name="scan"):
    files = scan.save(Path("inputs", name).absolute())
    return {"dwi_file": files.dwi_file, "bval_file": files.bval_file, "bvec_file": files.bvec_file}


def save_truth(scan, name):
    return Volume.from_stored(getattr(scan, name), scan.grid_affine).save(
        Path(f"inputs/{name}.nii.gz").absolute()
    )


@pytest.mark.parametrize("store", [lambda scan: scan, right_handed], ids=["LAS", "RAS"])
def test_motion_and_gradients_are_recovered(store):
    scan = simulate_scan(replace(SPEC, motion_mm=3, motion_deg=6))
    outputs = FslCorrection(**series_files(store(scan)), metadata=scan.metadata).run().outputs
    before, after = (
        np.linalg.norm(bvecs - scan.head_bvecs, axis=1).mean()
        for bvecs in (scan.bvecs, np.loadtxt(outputs.bvec_file).T)
    )
    assert after < 0.3 * before
    confounds = read_tsv(outputs.confounds_file)
    turns = Rotation.from_matrix(scan.motion[:, :3, :3]).as_rotvec()
    assert np.abs(confounds.filter(like="rot_") - turns).mean(axis=None) < 0.015
    assert np.abs(confounds.filter(like="trans_") - scan.motion[:, :3, 3]).mean(axis=None) < 0.8
    mask, truth = load(outputs.mask_file).data > 0, scan.mask[::-1]
    assert mask[truth].mean() > 0.97 and mask.sum() < 1.35 * truth.sum()  # bet errs on the large side


def test_topup_undoes_distortion_on_an_odd_grid():
    spec = replace(SPEC, voxel_mm=5, shape=(39, 45, 31), distortion_mm=8, phase_encoding="i-")
    scan, other = simulate_scan(spec), simulate_scan(replace(spec, phase_encoding="i", session=1))
    reverse = series_files(other, "reverse")
    outputs = FslCorrection(
        **series_files(right_handed(scan)),
        metadata=scan.metadata | {"PhaseEncodingDirection": "i"},
        reverse_file=reverse["dwi_file"],
        reverse_bval_file=reverse["bval_file"],
        reverse_metadata=other.metadata,
    ).run()
    truth = simulate_scan(replace(spec, distortion_mm=0)).data[::-1, ..., 0]
    before = np.mean((scan.data[::-1, ..., 0] - truth) ** 2)
    assert np.mean((load(outputs.outputs.dwi_file).data[..., 0] - truth) ** 2) < 0.5 * before


@pytest.mark.parametrize("method", ["WLS", "OLS"])
def test_dtifit_finds_the_true_tensors(method):
    scan = simulate_scan(replace(SPEC, snr=1e4, head_turn_deg=30))
    inputs = series_files(right_handed(scan)) | {"mask_file": save_truth(scan, "mask"), "fit_method": method}
    outputs = FslTensorFit(**inputs).run().outputs
    white = scan.labels > 0
    assert np.abs(load(outputs.fa_file).data[::-1] - scan.fa)[white].mean() < 0.005
    assert np.abs(load(outputs.md_file).data[::-1] - scan.md)[white].mean() < 5e-6
    callosum = (scan.labels == 4) & (np.abs(scan.template_mm[..., 0]) < 4)
    red, green, _ = np.median(load(outputs.color_fa_file).data[::-1][callosum], axis=0)
    assert np.degrees(np.arctan2(green, red)) == pytest.approx(30, abs=8)


def test_the_registration_finds_the_true_warp():
    scan = simulate_scan(replace(SPEC, voxel_mm=3, shape=None, head_turn_deg=20))
    found = FslRegistration(fa_file=save_truth(scan, "fa"), mask_file=save_truth(scan, "mask")).run()
    white = scan.labels > 0
    positions = Warp.load(found.outputs.transform_file).to_scan(scan.template_mm[white])
    assert np.linalg.norm(positions - apply_affine(scan.affine, np.argwhere(white)), axis=1).mean() < 1.5


def test_movement_parameters_mean_what_they_do_in_fsl():
    """eddy shares this convention with topup, which can also write the matrices."""
    scan = simulate_scan(replace(SPEC, voxel_mm=7, shape=(28, 32, 22), b0s=2, motion_mm=3, motion_deg=5))
    b0s = Volume.from_stored(scan.data[..., :2], scan.affine)
    np.savetxt("acqp.txt", [[0, 1, 0, 0.05], [0, -1, 0, 0.05]])
    topup = commands.TOPUP(in_file=b0s.save("b0s.nii.gz"), encoding_file="acqp.txt", args="--rbmout=moved")
    topup.inputs.regrid = 0  # its other grid has another middle
    found = space.read_eddy_parameters(topup.run().outputs.out_movpar, b0s)[1]
    written = np.loadtxt("moved_02.mat")
    assert not np.allclose(found, np.eye(4), atol=0.01)
    np.testing.assert_allclose(found, written, atol=1e-3)
