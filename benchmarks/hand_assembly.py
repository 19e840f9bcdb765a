"""The hand assembly that adwf is timed against. `diffusion_peers` runs it in a process of its own.

Usage: python -m benchmarks.hand_assembly DWI BVAL BVEC FOLDER
FOLDER holds mask.nii and template.nii, and receives stages.json: the CPU seconds of each stage.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import nibabel as nib
import numpy as np

Stages = dict[str, Callable[[], object]]


def hand_assembly(dwi_file: str, bval_file: str, bvec_file: str) -> Stages:
    """The fastest single tool found for each stage. It gets its mask for free and never resamples."""
    from picsl_greedy import Greedy3D
    from scipy.stats import rankdata

    image = nib.load(dwi_file)
    data = np.asarray(image.dataobj, np.float32)
    weighted = np.loadtxt(bval_file) > 50

    def greedy(arguments: str) -> None:
        Greedy3D().execute(f"-threads 1 -V 0 {arguments}")

    def motion() -> None:
        nib.Nifti1Image(data[..., np.argmin(weighted)], image.affine).to_filename("b0.nii")
        for volume in np.flatnonzero(weighted):
            nib.Nifti1Image(data[..., volume], image.affine).to_filename("volume.nii")
            greedy("-a -dof 12 -m NMI -i b0.nii volume.nii -ia-identity -n 40x20x0 -o a.mat")

    def tensor() -> None:
        fit = ["dwi2tensor", "-iter", "1", "-mask", "mask.nii", "-fslgrad", bvec_file, bval_file, dwi_file]
        maps = "tensor2metric -fa fa.nii -adc md.nii -ad ad.nii -rd rd.nii".split()  # noqa: SIM905
        for command in (fit, maps):
            subprocess.run([*command, "tensor.nii", "-nthreads", "0", "-quiet"], check=True)

    def ldh() -> tuple[np.ndarray, np.ndarray]:
        ranks = rankdata(data[..., weighted], axis=-1).astype(np.float32)
        count = ranks.shape[-1]
        ranks -= (count + 1) / 2
        unit = ranks / (np.linalg.norm(ranks, axis=-1, keepdims=True) + 1e-12)
        steps = [(step, axis) for axis in range(3) for step in (-1, 1)]
        spearman = sum(np.sum(unit * np.roll(unit, *step), axis=-1) for step in steps) / 6
        totals = ranks + sum(np.roll(ranks, *step) for step in steps)
        return spearman, 12 * np.sum(totals**2, axis=-1) / (49 * (count**3 - count))

    def registration() -> None:
        greedy("-a -dof 12 -m NCC 2x2x2 -i template.nii fa.nii -ia-image-centers -n 60x30x0 -o a.mat")
        greedy("-m NCC 2x2x2 -i template.nii fa.nii -it a.mat -n 80x40x15 -o warp.nii")

    return {"motion": motion, "tensor": tensor, "LDH": ldh, "registration": registration}


def main(dwi_file: str, bval_file: str, bvec_file: str, folder: str) -> None:
    os.chdir(folder)
    stages = hand_assembly(dwi_file, bval_file, bvec_file)
    seconds = {}
    for name, stage in stages.items():
        before = sum(os.times()[:4])  # with finished children
        stage()
        seconds[name] = sum(os.times()[:4]) - before
    Path("stages.json").write_text(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
