"""adwf's hippocampal volumes against hippodeep's own, under other axis orders, rotation and noise.

    python -m benchmarks.hippocampus HIPPODEEP_DIR T1_IMAGE...

The images may be NIfTI or MGZ. Each takes about two minutes.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.spatial.transform import Rotation

from adwf.anatomy.hippodeep import ENVIRONMENT, HippodeepCopy, find_hippodeep
from adwf.anatomy.settings import AnatSettings
from adwf.derivatives.records import AnatomyRecord
from adwf.run.execute import run_task, write_report
from adwf.run.plan import Request, plan_dataset
from adwf.workflows.runner import GraphRunner


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _nifti(data: np.ndarray, affine: np.ndarray) -> nib.Nifti1Image:
    image = nib.Nifti1Image(data, affine)
    image.set_qform(affine, "scanner")
    return image


def own_volumes(program: HippodeepCopy, image: nib.Nifti1Image) -> tuple[list[float], float]:
    """Head size, left and right from the script as its manual runs it, and the CPU seconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        image.to_filename(Path(folder, "t1.nii.gz"))
        before = _children_seconds()
        command = [sys.executable, "-B", program.home / "hippodeep.py", "t1.nii.gz"]
        subprocess.run(command, cwd=folder, env=ENVIRONMENT | os.environ, capture_output=True, check=True)
        return pd.read_csv(Path(folder, "t1_hippoLR_volumes.csv")).iloc[
            0
        ].tolist(), _children_seconds() - before


def reordered(image: nib.Nifti1Image, axes: str) -> nib.Nifti1Image:
    turn = nib.orientations.ornt_transform(
        nib.io_orientation(image.affine), nib.orientations.axcodes2ornt(axes)
    )
    return image.as_reoriented(turn)


def centres_mm(labels: nib.Nifti1Image) -> list[float]:
    """How far to the right the middle of each label lies."""
    voxels = (np.argwhere(np.asarray(labels.dataobj) == label).mean(axis=0) for label in (1, 2))
    return [float(nib.affines.apply_affine(labels.affine, voxel)[0]) for voxel in voxels]


def variants(image: nib.Nifti1Image) -> Iterator[tuple[str, nib.Nifti1Image]]:
    yield "as stored", image
    for axes in ("RAS", "PSL"):
        yield "axis order", reordered(image, axes)
    data, random = image.get_fdata(dtype=np.float32), np.random.default_rng(0)
    centre, axes = (np.array(data.shape) - 1) / 2, image.affine[:3, :3]
    tilt = nib.affines.from_matvec(Rotation.from_rotvec([10, 10, 10], degrees=True).as_matrix())
    yield "tilted header", _nifti(data, tilt @ image.affine)
    for degrees in (*(10 * np.eye(3)), [-6, 6, -6]):
        turn = np.linalg.solve(axes, Rotation.from_rotvec(degrees, degrees=True).as_matrix() @ axes)
        yield "rotation", _nifti(ndimage.affine_transform(data, turn, centre - turn @ centre), image.affine)
    for share in (0.01, 0.03, 0.05):
        real, imaginary = random.normal(0, share * data[data > data.mean()].mean(), (2, *data.shape))
        yield f"{share:.0%} noise", _nifti(np.hypot(data + real, imaginary).astype(np.float32), image.affine)


def through_adwf(program: HippodeepCopy, image: nib.Nifti1Image) -> dict[str, float]:
    """As a worker of the participant level does it, with the report."""
    with tempfile.TemporaryDirectory() as folder:
        bids, out = Path(folder, "bids"), Path(folder, "out")
        (bids / "sub-1/anat").mkdir(parents=True)
        image.to_filename(bids / "sub-1/anat/sub-1_T1w.nii.gz")
        own, children = time.process_time(), _children_seconds()
        (task,) = plan_dataset(Request(bids, out, None, AnatSettings(out, hippodeep_dir=program.home))).tasks
        endings = run_task(task, GraphRunner(), Path(folder, "work"), True), write_report(out, "sub-1")
        seconds = {"adwf_s": time.process_time() - own, "hippodeep_s": _children_seconds() - children}
        if problems := [ending for ending in endings if ending.status != "done"]:
            sys.exit(str(problems[0]))
        record = AnatomyRecord.read(task.outputs.sidecar)
        left, right = centres_mm(nib.load(task.outputs.images("sub-1_T1w")[0]))
    volumes = {"head": record.intracranial_volume, **record.hippocampus_volume}
    return volumes | seconds | {"apart_mm": right - left, "flags": len(record.flags)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("hippodeep_dir", type=Path)
    parser.add_argument("images", type=Path, nargs="+")
    args = parser.parse_args()
    program, rows = find_hippodeep(args.hippodeep_dir), []
    for path in args.images:
        stored = nib.load(path)
        image = _nifti(np.asarray(stored.dataobj), stored.affine)
        expected, seconds = own_volumes(program, image)
        print(f"{path}: hippodeep alone gives {expected} in {seconds:.1f} CPU seconds", flush=True)
        for name, variant in variants(image):
            found = through_adwf(program, variant)
            for key, volume in zip(("head", "lh", "rh"), expected, strict=True):
                found[key] = 100 * (found[key] / volume - 1)
            rows.append({"image": str(path), "variant": name} | found)
    table = pd.DataFrame(rows)
    table.loc[0, "adwf_s"] = np.nan  # a process's first scan also imports the libraries
    print("The volumes are in percent off hippodeep's own. apart_mm is positive if left is on the left.")
    print(table.drop(columns="image").groupby("variant", sort=False).agg(["min", "max"]).round(2).to_string())
    errors = table.melt(["image", "variant"], ["lh", "rh"]).assign(value=lambda rows: rows["value"].abs())
    print("How far each hippocampus moved, in percent:")
    within = ("within 1.5%", lambda values: (values <= 1.5).sum())
    print(errors.groupby("variant", sort=False)["value"].agg(["count", within, "median", "max"]).round(2))
    print(errors.pivot_table("value", "image", "variant", "max", sort=False).round(1).to_string())


if __name__ == "__main__":
    main()
