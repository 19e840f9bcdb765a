"""Susceptibility distortion from two b0s of opposite phase encoding.

The model is that of topup and HySCO: one smooth shift along the phase axis, opposite in the two images, with
signal piling up by its Jacobian, and a rigid movement between the scans.
"""

import numpy as np
from scipy.optimize import minimize

from adwf.diffusion.interpolation import (
    apply_separable,
    enlarge,
    gaussian_operator,
    nearest_voxels,
    sample_spline_gradient,
    scaling,
    smooth,
    transform_points,
    voxel_points,
)
from adwf.diffusion.mask import grow, local_brightness
from adwf.diffusion.motion import Head
from adwf.diffusion.rigid import rigid_from_mm, rigid_slope

# Image blur, grid spacing and knot spacing in mm, and the optimiser's evaluations.
LEVELS = ((6.0, 7.0, 21.0, 40), (3.0, 4.5, 11.0, 30), (1.0, 3.0, 6.0, 25))
STIFFNESS = 0.05
MIN_JACOBIAN = 0.2


def shift_from_reverse(
    b0: np.ndarray, head: Head, axis: int, reverse: np.ndarray, to_reverse: np.ndarray, ratio: float
) -> np.ndarray:
    """Per voxel of `b0`, how many mm along `axis` its tissue was displaced.

    `to_reverse` maps voxels of `b0` to those of `reverse`, whose displacement is `-ratio` times as large.
    """
    reverse_zooms = np.linalg.norm((head.to_mm @ np.linalg.inv(to_reverse))[:3, :3], axis=0)
    brightness = local_brightness(b0, head.mask, head.zooms, 20.0)
    shift, movement = np.zeros(b0.shape, np.float32), np.zeros(6)
    for blur_mm, spacing_mm, knot_mm, evaluations in LEVELS:
        step = np.maximum(spacing_mm / head.zooms, 1)
        mm_to_reverse = to_reverse @ np.linalg.inv(head.to_mm)
        images = head.blurred(b0, blur_mm), (smooth(reverse, blur_mm / reverse_zooms), mm_to_reverse)
        level = _Level(head, axis, ratio, step, knot_mm, images, brightness, smooth(shift, 0.4, step))
        start = np.concatenate([movement * level.movement_scale, np.zeros(level.knot_count)])
        options = {"maxfun": evaluations, "maxcor": 6}
        best = minimize(level.cost, start, jac=True, method="L-BFGS-B", options=options).x
        movement = best[:6] / level.movement_scale
        shift = shift + enlarge(level.update(best[6:]), b0.shape, step)
    return shift


class _Level:
    """The cost of a change to the shift, on one grid."""

    def __init__(
        self,
        head: Head,
        axis: int,
        ratio: float,
        step: np.ndarray,
        knot_mm: float,
        images: tuple[tuple[np.ndarray, np.ndarray], ...],
        brightness: np.ndarray,
        shift: np.ndarray,
    ) -> None:
        self.axis, self.ratio, self.images, self.shift = axis, ratio, images, shift
        self.spacing = (head.zooms * step).astype(np.float32)
        self.used = grow(smooth(head.mask, 0.5, step) > 0.5, 10.0, self.spacing)
        grid_to_mm = head.to_mm @ scaling(step)
        reverse, mm_to_reverse = images[1]
        indices = voxel_points(self.used)
        self.used[self.used] = nearest_voxels(reverse.shape, indices, mm_to_reverse @ grid_to_mm) >= 0
        self.points = transform_points(grid_to_mm, voxel_points(self.used))
        self.scale = 1 / smooth(brightness, 0.5, step)[self.used]
        forward, backward = (sample_spline_gradient(image, self.points, grid)[0] for image, grid in images)
        self.gain = forward.sum() / backward.sum()

        strides = knot_mm / self.spacing
        pairs = zip(shift.shape, strides, strict=True)
        kernels = [gaussian_operator(size, 0.6 * float(stride), float(stride)).T for size, stride in pairs]
        self.basis = [kernel / kernel.sum(axis=1, keepdims=True) for kernel in kernels]
        self.knots = tuple(kernel.shape[1] for kernel in kernels)
        self.knot_count = int(np.prod(self.knots))
        self.movement_scale = np.sqrt(self.knot_count) / 4  # it acts on every point, a knot on few

    def update(self, coefficients: np.ndarray) -> np.ndarray:
        return apply_separable(coefficients.reshape(self.knots), self.basis)

    def cost(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        axis, used = self.axis, self.used
        movement = parameters[:6] / self.movement_scale
        movement[axis] = 0  # it cannot be told from a constant field
        shift = self.shift + self.update(parameters[6:])
        stretch = _central_difference(shift, axis)[used] / self.spacing[axis]

        residual, by_shift, by_stretch = (np.zeros(len(self.points), np.float32) for _ in range(3))
        sides = (
            (1.0, self.scale, np.eye(4)),
            (-self.ratio, -self.gain * self.scale, rigid_from_mm(movement)),
        )
        for (image, mm_to_image), (sign, weight, moved) in zip(self.images, sides, strict=True):
            points = self.points.copy()
            points[:, axis] += sign * shift[used]
            values, gradient = sample_spline_gradient(image, points, mm_to_image @ moved)
            jacobian = np.maximum(1 + sign * stretch, MIN_JACOBIAN)
            slope = (gradient @ mm_to_image[:3, :3].astype(np.float32)) * (weight * jacobian)[:, None]
            residual += weight * values * jacobian
            by_shift += sign * slope[:, axis]
            by_stretch += sign * weight * values * (jacobian > MIN_JACOBIAN)

        root = np.sqrt(1 + residual**2)  # pseudo-Huber: bright fluid must not rule
        pull = residual / root
        total = float((root - 1).sum(dtype=float))
        force = np.zeros(shift.shape, np.float32)
        force[used] = pull * by_stretch / self.spacing[axis]
        force = -_central_difference(force, axis)
        force[used] += pull * by_shift
        for direction, spacing in enumerate(self.spacing):
            steps = np.diff(shift, axis=direction) / spacing
            total += 0.5 * STIFFNESS * float((steps**2).sum(dtype=float))
            force -= np.diff(steps, axis=direction, prepend=np.float32(0), append=np.float32(0)) * (
                STIFFNESS / spacing
            )

        by_movement = rigid_slope(points, slope * pull[:, None]) / self.movement_scale
        by_movement[axis] = 0
        by_knots = apply_separable(force, [np.ascontiguousarray(each.T) for each in self.basis])
        return total, np.concatenate([by_movement, by_knots.ravel()])


def _central_difference(field: np.ndarray, axis: int) -> np.ndarray:
    """Zero on the faces. Away from them, its transpose is its negative."""
    result = np.zeros_like(field)
    along = field.swapaxes(0, axis)
    result.swapaxes(0, axis)[1:-1] = (along[2:] - along[:-2]) / 2
    return result
