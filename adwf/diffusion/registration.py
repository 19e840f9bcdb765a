"""Affine and diffeomorphic registration of FA to a template, by Greedy."""

import io

import numpy as np
import SimpleITK as sitk
from picsl_greedy import Greedy3D

from adwf.diffusion.atlas import GRID_MM
from adwf.diffusion.images import Volume, bounding_box
from adwf.diffusion.interpolation import nearest_voxels, sample_linear, scaling, smooth, transform_points
from adwf.diffusion.pose import find_pose
from adwf.diffusion.warp import Warp, grid_points

# One thread and a fixed seed make a run repeat exactly.
_COMMON = "-threads 1 -seed 1 -V 0 -float -i fixed moving -gm seen"
AFFINE = "-a -dof 12 -m WNCC 2x2x2 -n 30x15 -jitter 0.3 -ia-identity"
DEFORMABLE = "-m WNCC 2x2x2 -n 40x30x10 -s 2.0vox 0.7vox -wp 0"
_MARGIN = 3  # voxels of background around the template's brain


def tissue_fa(fa: np.ndarray, md: np.ndarray | None, mask: np.ndarray) -> np.ndarray:
    """FA faded out where MD shows fluid, whose FA is noise, and in the noisy rim of the mask."""
    image = np.where(mask, np.nan_to_num(fa), 0).clip(0, 1)
    if md is not None:
        relative = np.nan_to_num(md) / max(np.nanmedian(md[mask]), 1e-12)
        image *= np.clip((3.0 - relative) / 1.5, 0.05, 1)
    return (image * np.clip(2 * smooth(mask, 0.8) - 1, 0.1, 1)).astype(np.float32)


def _as_itk(array: np.ndarray, spacing: float) -> sitk.Image:
    """ITK's axes run the other way round, and Greedy's matrices negate two of them."""
    image = sitk.GetImageFromArray(np.ascontiguousarray(array.T, np.float32))
    image.SetSpacing([spacing] * 3)
    return image


def _run_greedy(
    options: str, fixed: np.ndarray, moving: np.ndarray, seen: np.ndarray, spacing: float
) -> object:
    greedy = Greedy3D()
    images = {"fixed": fixed, "moving": moving, "seen": seen}
    inputs = {name: _as_itk(array, spacing) for name, array in images.items()}
    greedy.execute(f"{_COMMON} {options} -o result", result=None, out=io.StringIO(), **inputs)
    return greedy["result"]


def _on_grid(scan: Volume, shape: tuple[int, ...], to_world: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scan on another grid, and where that grid is within its field of view."""
    points = grid_points(shape, np.linalg.solve(scan.affine, to_world)).reshape(-1, 3)
    values = sample_linear(np.ascontiguousarray(scan.data[..., None]), points, np.eye(4))
    return values.reshape(shape), (nearest_voxels(scan.shape, points, np.eye(4)) >= 0).reshape(shape)


def register_to_template(fa: Volume, template: Volume) -> Warp:
    """`fa` comes from `tissue_fa`, and `template` from `atlas.template_grid`."""
    box = bounding_box(template.data > 0.05, _MARGIN)
    fixed = np.ascontiguousarray(template.data[box])
    corner = np.array([part.start for part in box])
    to_scan = find_pose(fa, template) @ template.affine @ scaling(1.0, corner)

    halved = smooth(fixed, 0.8, 2.0)
    blurred = fa.like(smooth(fa.data, 0.6 * GRID_MM / fa.zooms))
    matrix = _run_greedy(
        AFFINE, halved, *_on_grid(blurred, halved.shape, to_scan @ scaling(2.0)), 2 * GRID_MM
    )
    to_greedy = scaling(np.array([-GRID_MM, -GRID_MM, GRID_MM]))
    to_scan = to_scan @ np.linalg.inv(to_greedy) @ np.asarray(matrix) @ to_greedy

    field = _run_greedy(DEFORMABLE, fixed, *_on_grid(fa, fixed.shape, to_scan), GRID_MM)
    shift = sitk.GetArrayFromImage(field).transpose(2, 1, 0, 3) / GRID_MM
    padding = [(part.start, size - part.stop) for part, size in zip(box, template.shape, strict=True)]
    voxels = grid_points(template.shape, scaling(1.0, -corner)) + np.pad(shift, [*padding, (0, 0)], "edge")
    return Warp(transform_points(to_scan, voxels.reshape(-1, 3)).reshape(voxels.shape), template.affine)
