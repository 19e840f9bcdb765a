"""Running one scan through the diffusion workflow or its correction, for accuracy checks and tests."""

import json
import logging
import os
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import nibabel as nib
import numpy as np

from adwf.diffusion.correction import correct_series
from adwf.diffusion.images import Volume
from adwf.diffusion.interpolation import transform_points, voxel_points
from adwf.diffusion.mask import series_mask
from adwf.diffusion.motion import Head
from adwf.diffusion.series import vectors_to_array_axes
from adwf.diffusion.settings import DwiSettings
from adwf.files import read_tsv
from adwf.simulate import simulate_scan
from adwf.workflows import init_dwi_wf


def real_scans(participant):
    return sorted(Path(os.environ["ADWF_TEST_DATA"]).glob(f"dwi/sub-{participant}/*/dwi/*.nii.gz"))


def scan_inputs(dwi_file):
    """The workflow's inputs for an image with its tables and sidecar beside it."""
    dwi_file = Path(dwi_file).absolute()
    stem = str(dwi_file).removesuffix(".gz").removesuffix(".nii")
    sidecar = Path(f"{stem}.json")
    metadata = json.loads(sidecar.read_text()) if sidecar.exists() else {}
    return {
        "dwi_file": str(dwi_file),
        "bval_file": f"{stem}.bval",
        "bvec_file": f"{stem}.bvec",
        "metadata": metadata,
    }


def reverse_inputs(dwi_file):
    scan = scan_inputs(dwi_file)
    return {
        "reverse_file": scan["dwi_file"],
        "reverse_bval_file": scan["bval_file"],
        "reverse_metadata": scan["metadata"],
    }


def run_scan(inputs, folder, **settings):
    """The outputs of every node by its name, with `stats`, `skeleton_stats` and `summary` read already."""
    logging.getLogger("nipype.workflow").setLevel(logging.ERROR)
    workflow = init_dwi_wf(DwiSettings(**settings))
    workflow.base_dir = workflow.config["execution"]["crashdump_dir"] = mkdtemp(dir=folder)
    workflow.inputs.inputnode.trait_set(**inputs)
    nodes = (node for node in workflow.run("Linear") if "cleaned_" not in node.fullname)
    run = SimpleNamespace(**{node.name: node.result.outputs for node in nodes})
    run.skeleton_stats = read_tsv(run.skeleton.skeleton_file)
    run.stats, run.summary = read_tsv(run.regions.stats_file), run.summary.summary
    return run


def run_phantom(spec, folder, **settings):
    phantom = simulate_scan(spec)
    files = phantom.save(Path(mkdtemp(dir=folder)) / "phantom_dwi")
    return phantom, run_scan(scan_inputs(files.dwi_file), folder, **settings)


def stored(path):
    return np.asarray(nib.load(path).dataobj)


def correct_phantom(phantom):
    """The correction, and each volume's mean distance in mm from the true positions within the brain."""
    image = Volume.from_stored(phantom.data, phantom.affine)
    mask = series_mask(image.data, phantom.bvals > 0, image.zooms)
    vectors = vectors_to_array_axes(phantom.bvecs, image)
    corrected = correct_series(image, phantom.bvals, vectors, mask, phantom.metadata)
    to_world = image.affine @ np.linalg.inv(Head.around(mask, image.zooms).to_mm)
    errors = to_world @ corrected.motion.transforms @ np.linalg.inv(to_world) - phantom.transforms
    points = transform_points(phantom.affine, voxel_points(phantom.mask))
    return corrected, np.array([np.linalg.norm(transform_points(e, points), axis=1).mean() for e in errors])


def median_dice(found, truth):
    labels = np.unique(truth[truth > 0])
    overlap = [
        2 * np.sum((found == k) & (truth == k)) / (np.sum(found == k) + np.sum(truth == k)) for k in labels
    ]
    return float(np.median(overlap))


def median_change(first, second):
    """The median over regions of the relative difference, in percent."""
    return float(100 * np.nanmedian(np.abs(np.asarray(second) / np.asarray(first) - 1)))


def true_regional_fa(phantom):
    return np.array([phantom.fa[phantom.labels == label].mean() for label in range(1, 51)])
