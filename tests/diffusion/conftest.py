import nibabel as nib
import numpy as np
import pytest

from adwf.simulate import PhantomSpec
from benchmarks.scans import run_phantom


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def spec():
    return PhantomSpec(seed=11, directions=12, motion_mm=2, motion_deg=2, eddy=0.01, coil_bias=0.5)


@pytest.fixture(scope="session")
def reference(spec, tmp_path_factory):
    """A simulated scan and its run through the default workflow."""
    return run_phantom(spec, tmp_path_factory.mktemp("reference"))


@pytest.fixture
def save_scan(tmp_path):
    def save(data, bvals, bvecs, affine=None, name="scan.nii.gz"):
        files = {
            key: str(tmp_path / file)
            for key, file in (("dwi_file", name), ("bval_file", "bval"), ("bvec_file", "bvec"))
        }
        nib.save(
            nib.Nifti1Image(data, np.diag([-2.0, 2, 2, 1]) if affine is None else affine), files["dwi_file"]
        )
        np.savetxt(files["bval_file"], [bvals])
        np.savetxt(files["bvec_file"], np.transpose(bvecs))
        return files

    return save
