"""A first rigid guess of where the template lies in a scan, however the head is turned or cut off."""

from itertools import product

import numpy as np
from scipy.optimize import minimize

from adwf.diffusion.images import Volume
from adwf.diffusion.interpolation import (
    sample_spline,
    sample_spline_gradient,
    scaling,
    smooth,
    transform_points,
    voxel_points,
)
from adwf.diffusion.rigid import rigid_from_mm, rigid_matrices, rigid_slope

TURNS = np.radians([-48, -24, 0, 24, 48])
SLIDES_MM = (-36, -24, -12, 0, 12, 24, 36)
FINALISTS = 6
BACKGROUND = 0.02


def _centre(image: Volume) -> np.ndarray:
    return (image.affine @ [*np.argwhere(image.data > BACKGROUND).mean(axis=0), 1])[:3]


class _Match:
    """The correlation of scan and template, over the scan's field of view, at one scale."""

    def __init__(self, scan: Volume, template: Volume, blur_mm: float, spacing_mm: float) -> None:
        step = spacing_mm / scan.zooms
        near = smooth(scan.data > BACKGROUND, 6.0 / scan.zooms, step) > 0.1
        self.values = smooth(scan.data, blur_mm / scan.zooms, step)[near]
        self.values -= self.values.mean()
        self.values /= np.linalg.norm(self.values) + 1e-12
        to_centred = scaling(1.0, -_centre(scan)) @ scan.affine @ scaling(step)
        self.points = transform_points(to_centred, voxel_points(near))
        self.template = np.pad(smooth(template.data, blur_mm / template.zooms, 2.0), 2)
        self.to_template = np.linalg.inv(template.affine @ scaling(2.0, -4.0)) @ scaling(
            1.0, _centre(template)
        )

    def score(self, pose: np.ndarray) -> float:
        sampled = sample_spline(self.template, self.points, self.to_template @ pose)
        return float(sampled @ self.values / (sampled.std() * len(sampled) ** 0.5 + 1e-9))

    def refine(self, pose: np.ndarray) -> np.ndarray:
        to_template = self.to_template @ pose

        def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            sampled, gradient = sample_spline_gradient(
                self.template, self.points, to_template @ rigid_from_mm(parameters)
            )
            sampled -= sampled.mean()
            length = np.linalg.norm(sampled) + 1e-9
            fit = sampled @ self.values / length
            pull = (self.values - fit * sampled / length) / length
            return -100 * float(fit), -100 * rigid_slope(
                self.points, gradient * pull[:, None] @ to_template[:3, :3]
            )

        best = minimize(cost, np.zeros(6), jac=True, method="L-BFGS-B", options={"maxfun": 25, "ftol": 1e-4})
        return pose @ rigid_from_mm(best.x)


def find_pose(fa: Volume, template: Volume) -> np.ndarray:
    """The rigid matrix from the template's world to the scan's. FA is zero outside the brain."""
    rough, fine = _Match(fa, template, 5.0, 14.0), _Match(fa, template, 3.0, 7.0)
    # A slab's centre is not the brain's: slide it along the axis on which it is cut most.
    cut = [np.count_nonzero(fa.data.take([0, 1, -2, -1], axis) > BACKGROUND) for axis in range(3)]
    normal = fa.affine[:3, np.argmax(cut)] / fa.zooms[np.argmax(cut)]
    turns = rigid_matrices(np.array([[0, 0, 0, *turn] for turn in product(TURNS, repeat=3)]))
    poses = [turn @ scaling(1.0, slide * normal) for turn in turns for slide in SLIDES_MM]
    finalists = sorted(poses, key=rough.score)[-FINALISTS:]
    best = max((fine.refine(pose) for pose in [np.eye(4), *finalists]), key=fine.score)
    return scaling(1.0, _centre(fa)) @ np.linalg.inv(best) @ scaling(1.0, -_centre(template))
