"""A visit's T1 images to its hippocampal volumes and head size, by hippodeep, and judging the result."""

import csv
import os
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from adwf.anatomy.hippodeep import ENVIRONMENT, HippodeepCopy
from adwf.anatomy.regions import HEMISPHERES
from adwf.anatomy.subject import write_tables
from adwf.diffusion import images
from adwf.diffusion.images import Volume
from adwf.errors import InputError

LABELS = {"lh": 1, "rh": 2}

_SIDES = {"lh": "left", "rh": "right"}
# Wide enough for the severest atrophy, which is no reason to fail a scan.
_HIPPOCAMPUS_MM3 = (600, 6500)
_HEAD_CM3 = (800, 2600)
_LEAST_SYMMETRY = 0.6
# Where the image ends in brain. A section of the brain stem is smaller than either. Past the second,
# hippodeep misplaces the brain, and a healthy hippocampus can come out as small as in dementia.
_FLAGGED_CUT_CM2, _FAILED_CUT_CM2 = 20, 60
_HALF_FILLED = 128  # hippodeep's masks run from 0 to 255
_CONTEXT_MM = 20
_REMEDY = "Convert the scan again, or remove it from the dataset"


class HippodeepError(RuntimeError):
    """hippodeep failed, or ended without its outputs."""


@dataclass(frozen=True)
class Segmentation:
    """Of one image. The volumes, in mm3, are hippodeep's own. `cut_cm2` is where the image ends in brain."""

    t1: Volume
    labels: np.ndarray
    volumes: dict[str, float]
    head: float
    cut_cm2: float

    def failure(self) -> str:
        if not any(self.volumes.values()):
            return "hippodeep found no hippocampus"
        for side, volume in self.volumes.items():
            if not _HIPPOCAMPUS_MM3[0] <= volume <= _HIPPOCAMPUS_MM3[1]:
                return f"the {_SIDES[side]} hippocampus measures {volume:.0f} mm³, which is implausible"
        if not _HEAD_CM3[0] <= self.head / 1000 <= _HEAD_CM3[1]:
            return f"the head size is {self.head / 1000:.0f} cm³, which is implausible"
        if self.cut_cm2 > _FAILED_CUT_CM2:
            return "too much of the brain is cut off at the edge of the T1 image"
        return ""

    def flags(self) -> dict[str, str]:
        flags = {}
        if (share := min(self.volumes.values()) / max(self.volumes.values())) < _LEAST_SYMMETRY:
            flags["asymmetry"] = f"One hippocampus has only {share:.0%} of the other's volume."
        if self.cut_cm2 > _FLAGGED_CUT_CM2:
            flags["coverage"] = (
                "The T1 image cuts off a little of the brain, so its volumes may be too small."
            )
        return flags


def measure_visit(t1_files: Sequence[Path], program: HippodeepCopy, folder: Path) -> dict[str, Any]:
    """The outputs of `init_hippodeep_wf`, by port. The values are the means over the images that pass."""
    outputs: dict[str, Any] = {"segmentation_files": [], "crop_files": []}
    passed, failures, flags = [], [], dict[str, str]()
    for number, path in enumerate(t1_files, 1):
        found = segment(path, program, folder)
        outputs["segmentation_files"].append(found.t1.save(folder / f"dseg{number}.nii.gz", found.labels))
        outputs["crop_files"].append(_crop(found).save(folder / f"crop{number}.nii.gz"))
        if failure := found.failure():
            failures.append(f"{failure} ({path.name})")
        else:
            passed.append(found.volumes | {"head": found.head})
            flags |= found.flags()
    means = {key: statistics.fmean(each[key] for each in passed) for key in (passed[0] if passed else ())}
    if passed and failures:
        flags["images_left_out"] = (
            f"Not every T1 image of this visit was used, because {'; '.join(failures)}."
        )
    outputs["summary"] = {
        "HippodeepVersion": program.version,
        "SubfieldAtlas": None,
        "IntracranialVolume": means.get("head"),
        "HippocampusVolume": {side: means.get(side) for side in HEMISPHERES},
        "Notes": [f"The values are the means over {len(passed)} T1 images."] * (len(passed) > 1),
        "Flags": flags,
        "Failure": "" if passed else "; ".join(failures),
    }
    volumes = {(side, "Hippocampus"): means.get(side, np.nan) for side in HEMISPHERES}
    return outputs | write_tables({"hippodeep": volumes}, folder)


def segment(t1_file: Path, program: HippodeepCopy, folder: Path) -> Segmentation:
    t1 = _load_t1(t1_file)
    # hippodeep writes beside its input, edits the whole path to name its outputs, and reads the qform alone.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        images.write_image(Path(scratch, "T1w.nii"), t1.stored(t1.data), t1.stored_affine)
        _run(program, "T1w.nii", table := Path(scratch, "T1w_hippoLR_volumes.csv"), t1_file)
        (row,) = csv.DictReader(table.read_text().splitlines())
        masks = {name: Path(scratch, f"T1w_{name}.nii.gz") for name in ("mask_L", "mask_R", "brain_mask")}
        labels = np.zeros_like(t1.data, np.uint8)
        for side, name in (("lh", "mask_L"), ("rh", "mask_R")):
            labels[_on_grid_of(t1, masks[name]) >= _HALF_FILLED] = LABELS[side]
        scanned = images.bounding_box(t1.data != 0)  # without any padding
        cut_cm2 = _cut_cm2(_on_grid_of(t1, masks["brain_mask"])[scanned] > 0, t1.zooms)
    volumes = {"lh": float(row["hippoL"]), "rh": float(row["hippoR"])}
    return Segmentation(t1, labels, volumes, float(row["eTIV"]), cut_cm2)


def check_t1(path: Path) -> None:
    """What its header alone shows."""
    shape = images.open_image(path).shape
    if np.prod(shape[3:]) > 1 or min(shape[:3]) < 2:
        raise InputError(
            path, f"a T1 image must have three dimensions, but this one has the shape {shape}", _REMEDY
        )


def _load_t1(path: Path) -> Volume:
    check_t1(path)
    t1 = images.load(path)
    if not np.isfinite(t1.data).all():  # one such voxel would spread through the whole image
        t1 = t1.like(np.nan_to_num(t1.data, posinf=0, neginf=0))
    if not np.ptp(t1.data):
        raise InputError(path, "the image is blank", _REMEDY)
    return t1


def _run(program: HippodeepCopy, image: str, table: Path, t1_file: Path) -> None:
    """hippodeep also ends with status 0 when it passes over an image."""
    ended = subprocess.run(
        program.command(image),
        cwd=table.parent,
        env=ENVIRONMENT | os.environ,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if ended.returncode or not table.exists():
        lines = ended.stdout.decode(errors="replace").strip().splitlines() or ["it printed no message"]
        said = next((line for line in reversed(lines) if "Error" in line), lines[-1]).strip()
        raise HippodeepError(
            f"hippodeep gave no volumes for {t1_file} (exit status {ended.returncode}: {said})"
        )


def _on_grid_of(t1: Volume, mask_file: Path) -> np.ndarray:
    """By the order of its voxels, which is the staged image's. Its header has lost any shear."""
    (stored,) = images.read_volumes(mask_file, [0])
    return Volume.from_stored(stored, t1.stored_affine).data


def _cut_cm2(mask: np.ndarray, zooms: np.ndarray) -> float:
    """The largest area that the mask takes up on a face of the image."""
    faces = ((axis, np.moveaxis(mask, axis, 0)[end]) for axis in range(3) for end in (0, -1))
    return float(max(face.sum() * zooms.prod() / zooms[axis] for axis, face in faces) / 100)


def _crop(found: Segmentation) -> Volume:
    """The image around the hippocampi, for the report. All of it, if the reader must see what went wrong."""
    if found.failure() or not found.labels.any():
        return found.t1
    box = images.bounding_box(found.labels > 0, (_CONTEXT_MM // found.t1.zooms).astype(int))
    affine = found.t1.affine.copy()
    affine[:, 3] = affine @ [*(span.start for span in box), 1]
    return Volume(found.t1.data[box], affine)
