"""The default diffusion engine against phantoms' truth, repeated scans and ANTs. Nothing here is timed.

python -m benchmarks.diffusion_accuracy [CHECK...] [--ants-python PYTHON]

The checks on real scans read the folder that ADWF_TEST_DATA names.
"""

import subprocess
from dataclasses import replace

import nibabel as nib
import numpy as np
from scipy import ndimage

from adwf.diffusion.settings import Atlas
from adwf.interfaces import LDH
from adwf.simulate import PhantomSpec, simulate_scan
from benchmarks.measure import run_checks
from benchmarks.scans import (
    correct_phantom,
    median_change,
    median_dice,
    real_scans,
    reverse_inputs,
    run_phantom,
    run_scan,
    scan_inputs,
    stored,
    true_regional_fa,
)

SEEDS = (101, 102, 103)

ANTS_SYN = """
import sys, ants
fa, template, labels = (ants.image_read(name) for name in sys.argv[1:4])
found = ants.registration(ants.resample_image(template, (2, 2, 2)), fa, "SyN")
back = {"transformlist": found["invtransforms"], "whichtoinvert": [True, False]}
ants.apply_transforms(fa, labels, interpolator="nearestNeighbor", **back).to_file(sys.argv[4])
"""


def motion(folder, options):
    for directions in (12, 32):
        specs = [
            PhantomSpec(seed=s, directions=directions, motion_mm=3, motion_deg=3, eddy=0.02) for s in SEEDS
        ]
        errors = [float(correct_phantom(simulate_scan(spec))[1][1:].mean()) for spec in specs]
        yield f"Residual displacement, {directions} directions, worst phantom (mm)", max(errors)


def shift_a_third(dwi_file, folder):
    """The scan's inputs with a third of its weighted volumes moved by up to two voxels on each axis."""
    image, random = nib.load(dwi_file), np.random.default_rng(0)
    data = image.get_fdata(dtype=np.float32)
    for index in random.choice(np.arange(1, data.shape[3]), data.shape[3] // 3, replace=False):
        data[..., index] = ndimage.shift(data[..., index], random.integers(-2, 3, 3), order=0)
    nib.save(nib.Nifti1Image(data, image.affine), folder / "shifted.nii")
    return scan_inputs(dwi_file) | {"dwi_file": str(folder / "shifted.nii")}


def shifted(folder, options):
    for participant in ("bangalore", "prisma", "toshiba"):
        scan = real_scans(participant)[0]
        still, moved = (
            run_scan(each, folder).stats.fa for each in (scan_inputs(scan), shift_a_third(scan, folder))
        )
        yield (
            f"Median change of regional FA when a third of sub-{participant} is shifted (%)",
            median_change(still, moved),
        )


def retest(folder, options):
    """Distortion is left uncorrected, so that the pairs of opposite phase encoding differ all they can."""
    for participant in ("prisma", "xa30", "uih", "toshiba", "canon61"):
        runs = [run_scan(scan_inputs(scan), folder) for scan in real_scans(participant)]
        columns = {metric: [run.stats[metric] for run in runs] for metric in ("fa", "md", "ldhs", "ldhk")}
        columns |= {
            f"skeleton {metric}": [run.skeleton_stats[metric] for run in runs] for metric in ("fa", "md")
        }
        for metric, values in columns.items():
            variation = 100 * np.std(values, axis=0, ddof=1) / np.mean(values, axis=0)
            median, high = np.nanpercentile(variation, [50, 90])
            name = f"sub-{participant} {metric}: variation at median, 90th percentile (%); regions n/a"
            yield name, f"{median:.2f}, {high:.2f}; {np.isnan(variation).sum()}"


def b0_difference_left(scans, sources, folder):
    """The squared difference of two b0s in the brain after correction, as a share of that before."""
    runs = [run_scan(scan_inputs(scan) | extra, folder) for scan, extra in zip(scans, sources, strict=True)]
    brain = np.logical_or(*(stored(run.correct.mask_file) for run in runs))
    before, after = (
        np.sum(np.subtract(*(stored(getattr(run, step).dwi_file)[..., 0] for run in runs))[brain] ** 2.0)
        for step in ("prepare", "correct")
    )
    return float(after / before)


def field_map_inputs(scan):
    (phase,) = (scan.parent.parent / "fmap").glob("*phasediff.nii.gz")
    return {
        "fieldmap_files": [str(phase)],
        "fieldmap_metadata": [scan_inputs(phase)["metadata"]],
        "magnitude_file": str(phase).replace("phasediff", "magnitude1"),
    }


def distortion(folder, options):
    scans = real_scans("xa30")
    name = "Squared AP-PA difference left in sub-xa30, by the"
    yield f"{name} reverse scan", b0_difference_left(scans, [reverse_inputs(s) for s in scans[::-1]], folder)
    yield f"{name} field map", b0_difference_left(scans, [field_map_inputs(s) for s in scans], folder)


def atrophy(folder, options):
    cases = {
        "2 mm": {"voxel_mm": 2.0},
        "3 mm": {"voxel_mm": 3.0},
        "2x2x5 mm, turned 45 degrees": {"voxel_mm": (2.0, 2.0, 5.0), "head_turn_deg": 45},
    }
    for name, changes in cases.items():
        ours, theirs, bias = [], [], []
        for seed in SEEDS:
            phantom, run = run_phantom(PhantomSpec(seed=seed, ventricle_scale=3, **changes), folder)
            ours.append(median_dice(stored(run.regions.regions_file), phantom.labels))
            bias.append(median_change(true_regional_fa(phantom), run.stats.fa))
            if options.ants_python:
                files = [run.tensor.fa_file, Atlas.template_file, Atlas.labels_file, folder / "ants.nii"]
                subprocess.run([options.ants_python, "-c", ANTS_SYN, *files], check=True)
                theirs.append(median_dice(stored(folder / "ants.nii"), phantom.labels))
        yield f"Ventricles x3, {name}: median Dice, worst phantom", min(ours)
        if theirs:
            yield f"Ventricles x3, {name}: the same for ANTs SyN, best phantom", max(theirs)
        yield f"Ventricles x3, {name}: regional FA off its truth at the median, worst phantom (%)", max(bias)


def regional_truth(folder, options):
    for voxel_mm in (2.0, 3.0):
        runs = [run_phantom(PhantomSpec(seed=seed, voxel_mm=voxel_mm), folder) for seed in SEEDS]
        worst = max(median_change(true_regional_fa(phantom), run.stats.fa) for phantom, run in runs)
        yield f"Regional FA off its truth at the median, {voxel_mm:g} mm, worst phantom (%)", worst


def motion_shifts(spec, folder):
    """How far 2 mm and 2 degrees of motion, and the pipeline itself, move white matter's values."""
    phantom, still = run_phantom(spec, folder)
    _, moved = run_phantom(replace(spec, motion_mm=2, motion_deg=2), folder)
    shifts = {
        metric: float((moved.stats[metric] - still.stats[metric]).mean()) for metric in ("ldhs", "ldhk", "fa")
    }
    raw = LDH(
        dwi_file=still.prepare.dwi_file, bval_file=still.prepare.bval_file, mask_file=still.correct.mask_file
    )
    change = stored(still.ldh.ldhs_file) - stored(raw.run(cwd=folder).outputs.ldhs_file)
    return shifts | {"still": float(np.nanmean(change[phantom.labels > 0]))}


def false_biomarker(folder, options):
    for voxel_mm, directions in ((2.0, 32), (3.0, 20)):
        found = [
            motion_shifts(PhantomSpec(seed=s, voxel_mm=voxel_mm, directions=directions), folder)
            for s in SEEDS
        ]
        for key in found[0]:
            what = (
                "LDHs of a still scan against unresampled" if key == "still" else f"Shift of {key} by motion"
            )
            yield (
                f"{what}, {voxel_mm:g} mm, worst phantom",
                f"{max((each[key] for each in found), key=abs):+.4f}",
            )


if __name__ == "__main__":
    checks = motion, shifted, retest, distortion, regional_truth, atrophy, false_biomarker
    run_checks(__doc__, checks, ants_python="a Python with ANTsPy, which needs an older SciPy than adwf's")
