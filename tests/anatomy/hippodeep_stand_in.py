"""A stand-in for hippodeep. It takes the brightest voxels for the hippocampi, and any others for the head.

It keeps the real script's manners: it asks for four threads, reads the qform alone, passes over a path with
`_mask` in it, and writes beside its input under names that it makes from the whole path.
"""

import os
import sys
from pathlib import Path

import nibabel as nib
import numpy as np

BRIGHT = 200
TORCH = "threads = []\ndef set_num_threads(count):\n    threads.append(count)\n"


def install(home, monkeypatch):
    """Also puts a stand-in for PyTorch on Python's path, here and in the processes that a test starts."""
    (home / "torchparams").mkdir(parents=True)
    for name in ("hippodeep", "params_head_00075_00000", "paramsaffineta_00079_00000"):
        (home / f"torchparams/{name}.pt").write_text("placeholder")
    (home / "hippodeep.py").write_text(Path(__file__).read_text())
    (library := home.with_name("library")).mkdir(exist_ok=True)
    (library / "torch.py").write_text(TORCH)
    monkeypatch.syspath_prepend(library)
    monkeypatch.setenv("PYTHONPATH", str(library), prepend=os.pathsep)
    return home


def write_head(path, left=12, right=16, axes="RAS", kept=np.s_[:], padded=False, radius=18):
    """Voxels of 4 mm. Each hippocampus is 2 x 2 voxels across, and `left` or `right` voxels long."""
    data = 100 * (np.linalg.norm(np.indices((40, 40, 40)) - 19.5, axis=0) < radius).astype(np.int16)
    data[12:14, 10 : 10 + left, 14:16] = data[26:28, 10 : 10 + right, 14:16] = BRIGHT
    data = np.pad(data[:, :, kept], [(0, 0), (0, 0), (5 * padded, 0)])
    image = nib.Nifti1Image(data, nib.affines.from_matvec(4 * np.eye(3), [-78] * 3))
    turn = nib.orientations.ornt_transform(*map(nib.orientations.axcodes2ornt, ("RAS", axes)))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.as_reoriented(turn).to_filename(path)
    return path


def main(name):
    import torch

    torch.set_num_threads(4)
    assert torch.threads == [1], "it would take more cores than it was given"
    assert os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] == "1", "PyTorch would refuse the old weights"
    if os.environ.get("STAND_IN_FAULT") == "crash":
        raise ValueError("attempt to get argmax of an empty sequence")
    if "_mask" in name or os.environ.get("STAND_IN_FAULT") == "passes over":
        return print(" *** Error: can't open file. Skip\nDone")
    image = nib.load(name)
    affine, data = image.get_qform(), image.get_fdata()
    assert image.header["qform_code"] and np.isfinite(data).all()
    on_the_left = np.tensordot(affine[0, :3], np.indices(data.shape), 1) + affine[0, 3] < 0
    bright = data >= BRIGHT
    masks = {
        "brain_mask": data > 0,
        "mask_L": 255 * (bright & on_the_left),
        "mask_R": 255 * (bright & ~on_the_left),
    }
    plain = name.replace(".nii.gz", ".nii")
    for ending, mask in masks.items():
        nib.Nifti1Image(mask.astype(np.uint8), affine).to_filename(plain.replace(".nii", f"_{ending}.nii.gz"))
    volumes = (f"{np.count_nonzero(mask) * abs(np.linalg.det(affine)):4.0f}" for mask in masks.values())
    Path(plain.replace(".nii", "_hippoLR_volumes.csv")).write_text(
        f"eTIV,hippoL,hippoR\n{','.join(volumes)}\n"
    )


if __name__ == "__main__":
    main(sys.argv[1])
