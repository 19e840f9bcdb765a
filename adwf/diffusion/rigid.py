"""Rigid transforms, and aligning two images of different contrast."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.transform import Rotation

from adwf.diffusion.correlation import LocalCorrelation
from adwf.diffusion.interpolation import apply_separable, sample_spline, sample_spline_gradient

HEAD_RADIUS_MM = 50.0  # turns radians into millimetres, so that optimisers see one scale
REACH_MM = 5.0
_WINDOW = 0.55  # standard deviation, in grid nodes
_FLAT = 0.03  # less contrast than this, relative to the local mean, is noise


def rigid_matrices(parameters: np.ndarray) -> np.ndarray:
    """4x4 matrices from (..., 6): a translation in mm, then a rotation vector in radians."""
    flat = np.atleast_2d(parameters).astype(float)
    matrices = np.tile(np.eye(4), (len(flat), 1, 1))
    matrices[:, :3, :3] = Rotation.from_rotvec(flat[:, 3:]).as_matrix()
    matrices[:, :3, 3] = flat[:, :3]
    return matrices.reshape(*parameters.shape[:-1], 4, 4)


def rigid_from_mm(parameters: np.ndarray) -> np.ndarray:
    """As `rigid_matrices`, with the rotation given as millimetres at the head's radius."""
    return rigid_matrices(parameters / np.repeat([1, HEAD_RADIUS_MM], 3))


def rigid_slope(points: np.ndarray, forces: np.ndarray) -> np.ndarray:
    """A cost's derivative by the parameters of `rigid_from_mm`, from its derivative at each point."""
    moments = (points.T @ forces).astype(float)
    torque = (moments - moments.T)[[1, 2, 0], [2, 0, 1]]
    return np.concatenate([forces.sum(axis=0, dtype=float), torque / HEAD_RADIUS_MM])


def align_contrasts(
    used: np.ndarray,
    points: np.ndarray,
    values: np.ndarray,
    moving: np.ndarray,
    mm_to_moving: np.ndarray,
    opposed: bool = False,
) -> tuple[np.ndarray, float]:
    """The rigid M, near identity, at which `moving` sampled at `mm_to_moving @ M @ points` best fits
    `values`, and that fit.

    `points`, in mm about the head's centre, are the `used` nodes of a regular grid. The fit is the squared
    correlation in a small window round each, so neither the sign of the contrast nor coil bias matters.
    With `opposed`, only windows that are bright in one image where the other is dark count.
    """
    windows = [
        np.exp(-0.5 * (np.subtract.outer(*[np.arange(size)] * 2) / _WINDOW) ** 2) for size in used.shape
    ]
    windows = [np.where(window > 1e-4, window, 0).astype(np.float32) for window in windows]
    nodes = np.flatnonzero(used)

    def window_sums(terms: np.ndarray) -> np.ndarray:
        grid = np.zeros(used.size, np.float32)
        grid[nodes] = terms
        return apply_separable(grid.reshape(used.shape), windows).ravel()[nodes]

    count = window_sums(np.ones(len(nodes)))
    fixed_floor, floor = (
        (_FLAT * window_sums(each) / count) ** 2 + 1e-12
        for each in (values, sample_spline(moving, points, mm_to_moving))
    )
    correlation = LocalCorrelation(values, window_sums, window_sums, (fixed_floor, floor), -opposed)

    def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        sampled, gradient = sample_spline_gradient(moving, points, mm_to_moving @ rigid_from_mm(parameters))
        fit, pull = correlation(sampled)
        forces = (gradient * pull[:, None]) @ mm_to_moving[:3, :3].astype(np.float32)
        return -100 * fit / len(nodes), -100 * rigid_slope(points, forces) / len(nodes)

    options = {"maxfun": 30, "ftol": 1e-5, "gtol": 1e-2}
    best = minimize(
        cost, np.zeros(6), jac=True, method="L-BFGS-B", bounds=[(-REACH_MM, REACH_MM)] * 6, options=options
    )
    return rigid_from_mm(best.x), -best.fun
