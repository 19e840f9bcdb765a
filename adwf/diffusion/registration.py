"""Affine and diffeomorphic registration of FA to a template, by Greedy."""

import io
from typing import Any

import numpy as np
import SimpleITK as sitk
from picsl_greedy import Greedy3D

from adwf.diffusion.atlas import GRID_MM
from adwf.diffusion.images import Volume, bounding_box
from adwf.diffusion.interpolation import (
    enlarge,
    nearest_voxels,
    sample_linear,
    scaling,
    smooth,
    transform_points,
)
from adwf.diffusion.pose import find_pose
from adwf.diffusion.warp import Warp, grid_points

# One thread and a fixed seed make a run repeat exactly.
_COMMON = "-threads 1 -seed 1 -V 0 -float -i fixed moving -gm seen"
# The affine runs to convergence: stopped early, it turns rounding errors into changes of a percent.
AFFINE = "-a -dof 12 -m WNCC 2x2x2 -n 100 -jitter 0.3 -ia-identity"
DEFORMABLE = "-m WNCC 2x2x2 -n 20x30x16 -e 1x1x0.5 -s 1.6vox 0.55vox -wp 0"
AFFINE_MM = 8.0
DEFORMABLE_MM = 2.5
_DENOISE_MM = 1.5
_BLUR = 0.38  # a sampled and interpolated image's point spread, in voxels
_MARGIN = 3  # voxels of background around the template's brain


def tissue_fa(fa: Volume, mask: np.ndarray) -> Volume:
    """FA for registration alone: faded in the noisy rim of the mask, and lightly blurred against noise."""
    image = np.where(mask, np.nan_to_num(fa.data), 0).clip(0, 1) * np.clip(2 * smooth(mask, 0.8) - 1, 0.1, 1)
    return fa.like(smooth(image, _DENOISE_MM / fa.zooms))


def _as_itk(array: np.ndarray, spacing: float) -> sitk.Image:
    """ITK's axes run the other way round, and Greedy's matrices negate two of them."""
    image = sitk.GetImageFromArray(np.ascontiguousarray(array.T, np.float32))
    image.SetSpacing([spacing] * 3)
    return image


def _run_greedy(options: str, fixed: np.ndarray, moving: np.ndarray, seen: np.ndarray, spacing: float) -> Any:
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
    brain, corner = template.data[box], np.array([part.start for part in box])
    to_scan = find_pose(fa, template) @ template.affine @ scaling(1.0, corner)

    # The template is blurred to the scan's resolution. Left sharper, it squeezes the scan's tracts thin.
    scan_voxel_mm = np.linalg.norm(fa.affine[:3, :3].T @ to_scan[:3, :3], axis=0) / GRID_MM

    def align(options: str, spacing_mm: float) -> Any:
        step = spacing_mm / GRID_MM
        fixed = smooth(
            brain, np.hypot(_BLUR * np.maximum(scan_voxel_mm, spacing_mm), _DENOISE_MM) / GRID_MM, step
        )
        lacking_mm = _BLUR * np.sqrt(np.maximum(spacing_mm**2 - fa.zooms**2, 0))
        blurred = fa.like(smooth(fa.data, lacking_mm / fa.zooms))
        return _run_greedy(
            options, fixed, *_on_grid(blurred, fixed.shape, to_scan @ scaling(step)), spacing_mm
        )

    to_greedy = scaling(np.array([-GRID_MM, -GRID_MM, GRID_MM]))
    to_scan = to_scan @ np.linalg.inv(to_greedy) @ align(AFFINE, AFFINE_MM) @ to_greedy

    field = sitk.GetArrayFromImage(align(DEFORMABLE, DEFORMABLE_MM)).T / GRID_MM
    shift = np.stack(
        [enlarge(part, brain.shape, np.full(3, DEFORMABLE_MM / GRID_MM)) for part in field], axis=3
    )
    padding = [(part.start, size - part.stop) for part, size in zip(box, template.shape, strict=True)]
    voxels = grid_points(template.shape, scaling(1.0, -corner)) + np.pad(shift, [*padding, (0, 0)], "edge")
    return Warp(transform_points(to_scan, voxels.reshape(-1, 3)).reshape(voxels.shape), template.affine)
