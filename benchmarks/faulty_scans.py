"""What becomes of faulty copies of real scans, and of a brain with severe disease. Nothing here is timed.

python -m benchmarks.faulty_scans [PARTICIPANT...]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
from scipy import ndimage

from adwf.simulate import PhantomSpec
from benchmarks.measure import print_table
from benchmarks.scans import median_change, real_scans, run_phantom, run_scan, scan_inputs

SEVERE = {"ventricle_scale": 4, "effect": 0.25, "effect_tracts": ("",), "motion_mm": 1.5, "motion_deg": 1.5}


def scaled(data, where, factor):
    data = data.copy()
    data[where] *= factor
    return data


def with_noise_volume(data):
    data = data.copy()
    data[..., 7] = np.random.default_rng(0).uniform(0, data.max() / 4, data.shape[:3])
    return data


def with_lost_b0_slices(data):
    middle = data.shape[2] // 2
    return scaled(data, np.s_[:, :, middle - 3 : middle + 3 : 2, 0], 0.4)


def overflowed(data):
    return (
        (data * (30_000 / np.percentile(data[..., 0], 98))).clip(0, 65_000).astype(np.uint16).view(np.int16)
    )


def moved(data, voxel_mm):
    data, half = data.copy(), data.shape[3] // 2
    data[..., half:] = ndimage.shift(data[..., half:], (round(10 / voxel_mm), 0, 0, 0), order=0)
    return data


def faults(data, bvals, bvecs, voxel_mm):
    """Each fault's name, image, b-values and vectors (3, n). The scan has one b0, which comes first."""
    weighted = np.arange(1, len(bvals))
    orders = {
        "shuffled vectors": np.random.default_rng(0).permutation(weighted),
        "vectors off by one": np.roll(weighted, 1),
    }
    for name, order in orders.items():
        yield name, data, bvals, bvecs[:, [0, *order]]
    yield "b-values halved", data, bvals / 2, bvecs
    images = {
        "a volume of noise": lambda: with_noise_volume(data),
        "a volume three times as bright": lambda: scaled(data, np.s_[..., 7], 3),
        "the b0 doubled": lambda: scaled(data, np.s_[..., 0], 2),
        "slices of the b0 lost": lambda: with_lost_b0_slices(data),
        "a ghost": lambda: 0.75 * data + 0.25 * np.roll(data, data.shape[1] // 2, 1),
        "30% drift": lambda: data * np.linspace(1, 0.7, len(bvals), dtype=np.float32),
        "16-bit overflow": lambda: overflowed(data),
        "10 mm of motion": lambda: moved(data, voxel_mm),
    }
    yield from ((name, make(), bvals, bvecs) for name, make in images.items())


def verdict(run):
    return "failed" if run.summary["Failure"] else ", ".join(run.summary["Flags"]) or "none"


def copies_of(scan, folder):
    inputs, image = scan_inputs(scan), nib.load(scan)
    clean, tables = (
        run_scan(inputs, folder),
        [np.loadtxt(inputs[f"{kind}_file"]) for kind in ("bval", "bvec")],
    )
    files = {
        "dwi_file": folder / "dwi.nii",
        "bval_file": folder / "dwi.bval",
        "bvec_file": folder / "dwi.bvec",
    }
    for name, data, bvals, bvecs in faults(image.get_fdata(dtype="f4"), *tables, image.header.get_zooms()[0]):
        nib.save(nib.Nifti1Image(data, image.affine), files["dwi_file"])
        np.savetxt(files["bval_file"], bvals)
        np.savetxt(files["bvec_file"], bvecs)
        run = run_scan(inputs | files, folder)
        changes = [
            "" if run.summary["Failure"] else median_change(clean.stats[m], run.stats[m])
            for m in ("fa", "md")
        ]
        yield scan.name[:-11], name, verdict(run), *changes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("participants", nargs="*", default=["prisma", "xa30", "toshiba"])
    with TemporaryDirectory() as name:
        folder = Path(name)
        rows = [
            row
            for each in parser.parse_args().participants
            for row in copies_of(real_scans(each)[-1], folder)
        ]
        for scan in real_scans("*"):
            rows.append((scan.name[:-11], "as it is", verdict(run_scan(scan_inputs(scan), folder)), "", ""))
        for seed, (voxel_mm, snr) in enumerate([(2.0, 12), (2.5, 20), (3.0, 20), (3.5, 30)]):
            _, run = run_phantom(PhantomSpec(seed=seed, voxel_mm=voxel_mm, snr=snr, **SEVERE), folder)
            rows.append((f"phantom, {voxel_mm} mm", "severe disease", verdict(run), "", ""))
    print_table(["Scan", "Fault", "Failed, or flags", "FA changes by %", "MD changes by %"], rows)


if __name__ == "__main__":
    main()
