"""Datasets of placeholder files, for what depends on names and JSON alone."""

import json
from pathlib import Path

from adwf.dataset.index import index_dataset
from adwf.diffusion.settings import DwiSettings
from adwf.run.plan import Request, plan_dataset
from tests.maps import METRICS

AP = {"PhaseEncodingDirection": "j-", "TotalReadoutTime": 0.05}
PA = {"PhaseEncodingDirection": "j", "TotalReadoutTime": 0.05}
SUMMARY = {
    "Protocol": {
        "Manufacturer": None,
        "Model": None,
        "Shell": 1000,
        "Directions": 30,
        "VoxelSize": [2, 2, 2],
    },
    "VolumesUsed": [],
    "Notes": [],
    "DistortionCorrection": "none",
    "Quality": {},
}


def put(root, name, content=None):
    """`name` goes where its entities say; a dict is written as JSON."""
    path = Path(root, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content) if isinstance(content, dict) else content or name)
    return path


def add_image(root, datatype, name, metadata=None, extension=".nii.gz"):
    folder = Path(*(part for part in name.split("_") if part.startswith(("sub-", "ses-"))), datatype)
    if metadata is not None:
        put(root, f"{folder / name}.json", metadata)
    return put(root, f"{folder / name}{extension}")


def add_scan(root, stem, metadata=None, extension=".nii.gz"):
    for gradients in (".bval", ".bvec"):
        add_image(root, "dwi", f"{stem}_dwi", extension=gradients)
    return add_image(root, "dwi", f"{stem}_dwi", metadata, extension)


def scans_of(root, *selection):
    return {scan.stem: scan for visit in index_dataset(root, *selection).visits for scan in visit.scans}


def plan(bids, out, **settings):
    return plan_dataset(Request(bids, out, DwiSettings(**settings), None))


def to_do(bids, out, **settings):
    return [task.outputs.stem for task in plan(bids, out, **settings).tasks]


def placeholders(file):
    """What the outputnode of `init_dwi_wf` gives, with this file at every port."""
    names = (*METRICS, "color_fa", "mask", "regions", "stats", "confounds", "transform")
    results = {f"{name}_file": file for name in (*names, "corrected", "corrected_bval", "corrected_bvec")}
    return results | {"template_files": [file] * 6, "summary": SUMMARY, "versions": {}}


def finish(bids, out, **settings):
    """Publish a placeholder for every output of every task."""
    tasks = plan(bids, out, **settings).tasks
    for task in tasks:
        task.publish(placeholders(put(out.parent, "result")), task.fingerprint())
    return [task.outputs for task in tasks]
