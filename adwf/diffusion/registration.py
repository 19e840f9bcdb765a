"""Affine, then diffeomorphic registration of FA to a template, by local correlation.

The warp grows by small smooth steps, each composed with those before it, as in Greedy (Yushkevich et al.
2016). It is kept on a grid half as fine as the images', which is what makes it several times quicker.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize

from adwf.diffusion.atlas import GRID_MM
from adwf.diffusion.correlation import LocalCorrelation
from adwf.diffusion.images import Volume, bounding_box
from adwf.diffusion.interpolation import (
    apply_separable,
    enlarge,
    gaussian_operator,
    nearest_voxels,
    sample_linear,
    sample_spline,
    sample_spline_gradient,
    scaling,
    smooth,
    transform_points,
)
from adwf.diffusion.pose import find_pose
from adwf.diffusion.rigid import HEAD_RADIUS_MM
from adwf.diffusion.warp import Warp, grid_points


@dataclass(frozen=True)
class Stage:
    """The spacing of the images and of the warp's knots, the number of steps, and the length of the first."""

    spacing_mm: float
    knot_mm: float
    steps: int
    step_mm: float


AFFINE_MM = 8.0
STAGES = (Stage(8.0, 10.0, 15, 3.0), Stage(5.0, 10.0, 25, 2.5), Stage(2.5, 5.0, 16, 1.0))
_WINDOW, _STEP_BLUR = 1.1, 1.3  # standard deviations, in the images' spacing
_WARP_BLUR = 0.39  # the same in knots; after every step, so that the warp cannot fold
_FLAT = 0.007  # less contrast in FA than this is noise
_DENOISE_MM = 1.5
_BLUR = 0.39  # the point spread, in voxels, of sampling an image, and that of interpolating it
_MARGIN = 3  # voxels of background around the template's brain


def tissue_fa(fa: Volume, mask: np.ndarray) -> Volume:
    """FA for registration alone: faded in the noisy rim of the mask, and lightly blurred against noise."""
    image = np.where(mask, np.nan_to_num(fa.data), 0).clip(0, 1) * np.clip(2 * smooth(mask, 0.8) - 1, 0.1, 1)
    return fa.like(smooth(image, _DENOISE_MM / fa.zooms))


class _Pair:
    """The template's brain on a grid, and the scan at the same sharpness. Positions are in mm."""

    def __init__(self, fa: Volume, brain: np.ndarray, mm_to_scan: np.ndarray, spacing_mm: float) -> None:
        # The template is blurred to the scan's resolution. Left sharper, it squeezes the scan's tracts thin.
        voxel_mm = np.linalg.norm(fa.affine[:3, :3].T @ mm_to_scan[:3, :3], axis=0)
        blur_mm = np.hypot(_BLUR * np.hypot(np.maximum(voxel_mm, spacing_mm), voxel_mm), _DENOISE_MM)
        fixed = smooth(brain, blur_mm / GRID_MM, spacing_mm / GRID_MM)
        self.moving = smooth(fa.data, _BLUR * np.sqrt(np.maximum(spacing_mm**2 - fa.zooms**2, 0)) / fa.zooms)
        self.shape, self.to_voxels = fixed.shape, np.linalg.solve(fa.affine, mm_to_scan)
        self.points = grid_points(self.shape, scaling(spacing_mm)).reshape(-1, 3)
        in_view = (nearest_voxels(fa.shape, self.points, self.to_voxels) >= 0).reshape(self.shape)
        windows = [gaussian_operator(size, _WINDOW, 2.0) for size in self.shape]
        back = [np.ascontiguousarray(each.T) for each in windows]
        self.correlation = LocalCorrelation(
            fixed,
            lambda values: apply_separable(values * in_view, windows),
            lambda sums: apply_separable(sums, back) * in_view,
            floors=(_FLAT**2, _FLAT**2),
            sign=1,
        )


def _affine(pair: _Pair) -> np.ndarray:
    """The change of positions that fits best. It runs to convergence, so that rounding errors do not grow."""
    to_unit = scaling(1 / HEAD_RADIUS_MM, -pair.points.mean(axis=0) / HEAD_RADIUS_MM)
    levers = np.column_stack([transform_points(to_unit, pair.points), np.ones(len(pair.points), np.float32)])

    def change(parameters: np.ndarray) -> np.ndarray:
        return np.eye(4) + np.append(parameters, np.zeros(4)).reshape(4, 4) @ to_unit

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        sampled, gradient = sample_spline_gradient(
            pair.moving, pair.points, pair.to_voxels @ change(parameters)
        )
        fit, pull = pair.correlation(sampled.reshape(pair.shape))
        slope = pair.to_voxels[:3, :3].T @ ((gradient * pull.reshape(-1, 1)).T @ levers)
        return -fit / 100, -slope.ravel() / 100

    options = {"maxfun": 60, "ftol": 1e-6}
    return change(minimize(cost, np.zeros(12), jac=True, method="L-BFGS-B", options=options).x)


def _each(operation: Callable[..., np.ndarray], field: np.ndarray, *arguments: Any) -> np.ndarray:
    """On the three parts of a field (x, y, z, 3)."""
    return np.stack([operation(field[..., axis], *arguments) for axis in range(3)], axis=3)


def _deform(pair: _Pair, stage: Stage, shift: np.ndarray, knot_mm: float) -> np.ndarray:
    """Refine a `shift` in mm that has knots `knot_mm` apart. The result is on the stage's knots."""
    stride = np.full(3, stage.knot_mm / stage.spacing_mm)
    shape = smooth(pair.correlation.fixed, 1.0, stride).shape
    knots = grid_points(shape, scaling(stage.knot_mm)).reshape(-1, 3)
    shift = sample_linear(shift, knots, scaling(1 / knot_mm)).reshape(*shape, 3)
    for length in np.linspace(1, 0.5, stage.steps, dtype=np.float32) * stage.step_mm:
        points = pair.points + _each(enlarge, shift, pair.shape, stride).reshape(-1, 3)
        warped = sample_spline(pair.moving, points, pair.to_voxels).reshape(pair.shape)
        pull = pair.correlation(warped)[1]
        step = np.column_stack(
            [smooth(pull * slope, _STEP_BLUR, stride).ravel() for slope in np.gradient(warped)]
        )
        sizes = np.sqrt(np.einsum("ij,ij->i", step, step))
        step *= (length / np.maximum(sizes, np.percentile(sizes, 99.5) + np.float32(1e-20)))[:, None]
        composed = step + sample_linear(shift, knots + step, scaling(1 / stage.knot_mm))
        shift = _each(smooth, composed.reshape(shift.shape), _WARP_BLUR)
    return shift


def register_to_template(fa: Volume, template: Volume) -> Warp:
    """`fa` comes from `tissue_fa`, and `template` from `atlas.template_grid`."""
    box = bounding_box(template.data > 0.05, _MARGIN)
    brain, corner = template.data[box], np.array([part.start for part in box])
    mm_to_scan = find_pose(fa, template) @ template.affine @ scaling(1 / GRID_MM, corner)
    mm_to_scan = mm_to_scan @ _affine(_Pair(fa, brain, mm_to_scan, AFFINE_MM))
    shift, knot_mm = np.zeros((1, 1, 1, 3), np.float32), 1.0
    for stage in STAGES:
        shift = _deform(_Pair(fa, brain, mm_to_scan, stage.spacing_mm), stage, shift, knot_mm)
        knot_mm = stage.knot_mm
    shift = _each(enlarge, shift, brain.shape, np.full(3, knot_mm / GRID_MM))
    padding = [(part.start, size - part.stop) for part, size in zip(box, template.shape, strict=True)]
    mm = grid_points(template.shape, scaling(GRID_MM, -GRID_MM * corner)) + np.pad(
        shift, [*padding, (0, 0)], "edge"
    )
    return Warp(transform_points(mm_to_scan, mm.reshape(-1, 3)).reshape(mm.shape), template.affine)
