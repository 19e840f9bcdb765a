"""A smooth function of space, held as values on a grid."""

import numpy as np
from scipy import ndimage

from adwf.compiling import compiled


def move(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4 x 4 matrix to points of shape (3, n), in single precision."""
    transform = transform.astype(np.float32)
    return transform[:3, :3] @ points + transform[:3, 3:]


def grid_points(shape: tuple[int, ...], affine: np.ndarray) -> np.ndarray:
    """The voxels' positions, of shape (3, n), in C order."""
    return move(affine, np.indices(shape, dtype=np.float32).reshape(3, -1))


class Field:
    """Quadratic B-splines weighted by `values`, of shape (x, y, z, channels); zero beyond the grid.

    Unlike linear interpolation, this kernel has the same width wherever a point falls between the nodes, so
    a moved head is exactly as sharp as a still one.
    """

    def __init__(self, values: np.ndarray, affine: np.ndarray) -> None:
        self._values = np.ascontiguousarray(values, dtype=np.float32)
        self._occupied = ndimage.maximum_filter(self._values.any(axis=-1), size=3)  # air costs no time
        self._to_voxels = np.linalg.inv(affine)

    def at(self, points: np.ndarray) -> np.ndarray:
        """Values of shape (channels, n) at points of shape (3, n), in mm."""
        return _sum_splines(self._values, self._occupied, move(self._to_voxels, points))


@compiled(inline="always")
def _spline_weights(offset: np.float32) -> tuple[np.float32, np.float32, np.float32]:
    half = np.float32(0.5)
    return half * (half - offset) ** 2, np.float32(0.75) - offset**2, half * (half + offset) ** 2


@compiled(fastmath=True)
def _sum_splines(values: np.ndarray, occupied: np.ndarray, voxels: np.ndarray) -> np.ndarray:
    nx, ny, nz, channels = values.shape
    result = np.zeros((channels, voxels.shape[1]), np.float32)
    flat = values.ravel()
    step = np.uint64(channels)  # unsigned indices spare the check for negative ones
    for point in range(voxels.shape[1]):
        x, y, z = voxels[0, point], voxels[1, point], voxels[2, point]
        if not (0.5 < x < nx - 1.5 and 0.5 < y < ny - 1.5 and 0.5 < z < nz - 1.5):
            continue
        i, j, k = int(x + 0.5), int(y + 0.5), int(z + 0.5)
        if not occupied[i, j, k]:
            continue
        wx = _spline_weights(x - np.float32(i))
        wy = _spline_weights(y - np.float32(j))
        below, level, above = _spline_weights(z - np.float32(k))
        for channel in range(channels):
            total = np.float32(0)
            for a in range(3):
                for b in range(3):
                    at = np.uint64((((i + a - 1) * ny + j + b - 1) * nz + k) * channels + channel)
                    column = below * flat[at - step] + level * flat[at] + above * flat[at + step]
                    total += wx[a] * wy[b] * column
            result[channel, point] = total
    return result
