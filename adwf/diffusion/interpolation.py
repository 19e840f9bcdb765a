"""Sampling volumes between their voxels. Volumes are C-ordered float32; points are (n, 3) voxel indices."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numba import njit

from adwf.compiling import compiled

OVERSAMPLING = 2
_PAD = 2  # oversampled voxels beyond each face, for the spline's support


def apply_separable(volume: np.ndarray, operators: Sequence[np.ndarray]) -> np.ndarray:
    """Apply one (new, old) matrix along each axis. At these sizes BLAS beats both FFTs and filters."""
    result = np.ascontiguousarray(volume, np.float32)
    # In the order that takes the fewest operations: whatever shrinks the array first, or enlarges it last.
    for axis in sorted((2, 1, 0), key=lambda axis: 1 / volume.shape[axis] - 1 / len(operators[axis])):
        before, after, matrix = result.shape[:axis], result.shape[axis + 1 :], operators[axis]
        if after:
            result = (matrix @ result.reshape(*before, result.shape[axis], -1)).reshape(*before, -1, *after)
        else:
            result = (result.reshape(-1, result.shape[2]) @ matrix.T).reshape(*before, -1)
    return result


@lru_cache(maxsize=64)
def gaussian_operator(size: int, sigma: float, step: float = 1.0) -> np.ndarray:
    """Gaussian means centred every `step` voxels from the first, to the last voxel or just beyond."""
    centres = np.arange(int(np.ceil((size - 1) / step - 1e-6)) + 1) * step
    exponent = -0.5 * ((np.minimum(centres, size - 1)[:, None] - np.arange(size)) / max(sigma, 1e-3)) ** 2
    weights = np.exp(exponent - exponent.max(axis=1, keepdims=True))
    weights[weights < 1e-6] = 0  # denormal numbers are slow
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def smooth(volume: np.ndarray, sigma: np.ndarray | float, step: np.ndarray | float = 1.0) -> np.ndarray:
    """Gaussian smoothing, sampled every `step` voxels; both are in voxels, per axis or for all."""
    settings = zip(volume.shape, np.broadcast_to(sigma, 3), np.broadcast_to(step, 3), strict=True)
    return apply_separable(volume, [gaussian_operator(n, float(s), float(d)) for n, s, d in settings])


def enlarge(field: np.ndarray, shape: tuple[int, ...], step: np.ndarray) -> np.ndarray:
    """Back from the grid of `smooth(..., step)` to the full one, trilinearly."""
    tents = (
        np.maximum(1 - np.abs(np.arange(size)[:, None] / stride - np.arange(coarse)), 0).astype(np.float32)
        for size, coarse, stride in zip(shape, field.shape, step, strict=True)
    )
    return apply_separable(field, list(tents))


@lru_cache(maxsize=16)
def _oversampling_operator(size: int) -> np.ndarray:
    """From samples to the finer cubic spline coefficients of their Fourier series.

    A ramp is split off first, so that the ends meet without an edge to ring. The period is odd, because an
    even one, like a mirrored series, loses its highest frequency in a shift and so correlates the noise.
    """
    samples, period = np.eye(size), size | 1
    slope = (samples[-1] - samples[0]) / max(size - 1, 1)
    level = (samples - np.outer(np.arange(size), slope))[np.arange(period) % size]
    frequencies = 2 * np.pi * np.fft.fftfreq(period)
    fine = np.arange(-_PAD, OVERSAMPLING * (size - 1) + 1 + _PAD) / OVERSAMPLING
    spline_response = (2 + np.cos(frequencies / OVERSAMPLING)) / 3
    waves = np.exp(1j * np.outer(fine, frequencies)) / (spline_response * period)
    return ((waves @ np.fft.fft(level, axis=0)).real + np.outer(fine, slope)).astype(np.float32)


def sample_fourier(volume: np.ndarray, points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Band-limited values at `transform @ points`: noise stays white, so motion does not raise LDH."""
    to_fine = np.diag([OVERSAMPLING] * 3 + [1.0])
    to_fine[:3, 3] = _PAD
    fine = apply_separable(volume, [_oversampling_operator(size) for size in volume.shape])
    return sample_spline(fine, points, to_fine @ transform)


@njit(inline="always")
def _moved(points: np.ndarray, n: int, transform: np.ndarray, axis: int) -> float:
    row = transform[axis]
    return row[0] * points[n, 0] + row[1] * points[n, 1] + row[2] * points[n, 2] + row[3]


@njit(inline="always")
def _spline_taps(position: float, size: int) -> tuple:
    """Four indices, their cubic B-spline weights and the weights' derivatives."""
    clamped = min(max(position, 0.0), size - 1.0)
    cell = int(clamped)
    t, one, half, sixth = np.float32(clamped - cell), np.float32(1), np.float32(0.5), np.float32(1 / 6)
    s = one - t
    first, last = s * s * s * sixth, t * t * t * sixth
    second = np.float32(2 / 3) - t * t + half * t * t * t
    slope = np.float32(1.5) * t * t - t - t
    u = np.uint64  # unsigned indices spare Numba its test for negative ones
    return (
        (u(max(cell - 1, 0)), u(cell), u(min(cell + 1, size - 1)), u(min(cell + 2, size - 1))),
        (first, second, one - first - second - last, last),
        (-half * s * s, slope, half * (s * s - t * t) - slope, half * t * t),
    )


@njit(inline="always")
def _dot(weights: tuple, a: float, b: float, c: float, d: float) -> float:
    return weights[0] * a + weights[1] * b + weights[2] * c + weights[3] * d


@compiled(fastmath=True)
def sample_spline(volume: np.ndarray, points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """The cubic B-spline with `volume` as coefficients, at `transform @ points`; constant past the faces."""
    values = np.empty(len(points), np.float32)
    for n in range(len(points)):
        xs, wx, _ = _spline_taps(_moved(points, n, transform, 0), volume.shape[0])
        ys, wy, _ = _spline_taps(_moved(points, n, transform, 1), volume.shape[1])
        zs, wz, _ = _spline_taps(_moved(points, n, transform, 2), volume.shape[2])
        total = np.float32(0)
        for i in range(4):
            for j in range(4):
                x, y = xs[i], ys[j]
                a, b, c, d = (
                    volume[x, y, zs[0]],
                    volume[x, y, zs[1]],
                    volume[x, y, zs[2]],
                    volume[x, y, zs[3]],
                )
                total += wx[i] * wy[j] * _dot(wz, a, b, c, d)
        values[n] = total
    return values


@compiled(fastmath=True)
def sample_spline_gradient(
    volume: np.ndarray, points: np.ndarray, transform: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `sample_spline`, with the gradient (n, 3) along the volume's voxel axes."""
    values, gradient = np.empty(len(points), np.float32), np.empty((len(points), 3), np.float32)
    for n in range(len(points)):
        xs, wx, dx = _spline_taps(_moved(points, n, transform, 0), volume.shape[0])
        ys, wy, dy = _spline_taps(_moved(points, n, transform, 1), volume.shape[1])
        zs, wz, dz = _spline_taps(_moved(points, n, transform, 2), volume.shape[2])
        total = along_x = along_y = along_z = np.float32(0)
        for i in range(4):
            for j in range(4):
                x, y = xs[i], ys[j]
                a, b, c, d = (
                    volume[x, y, zs[0]],
                    volume[x, y, zs[1]],
                    volume[x, y, zs[2]],
                    volume[x, y, zs[3]],
                )
                line = _dot(wz, a, b, c, d)
                total += wx[i] * wy[j] * line
                along_x += dx[i] * wy[j] * line
                along_y += wx[i] * dy[j] * line
                along_z += wx[i] * wy[j] * _dot(dz, a, b, c, d)
        values[n], gradient[n, 0], gradient[n, 1], gradient[n, 2] = total, along_x, along_y, along_z
    return values, gradient


@compiled()
def nearest_voxels(shape: tuple[int, ...], points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """The flat C index of the voxel that holds each `transform @ point`; -1 outside the field of view."""
    indices = np.empty(len(points), np.int64)
    for n in range(len(points)):
        x = _moved(points, n, transform, 0) + 0.5
        y = _moved(points, n, transform, 1) + 0.5
        z = _moved(points, n, transform, 2) + 0.5
        inside = 0 <= x < shape[0] and 0 <= y < shape[1] and 0 <= z < shape[2]
        indices[n] = (int(x) * shape[1] + int(y)) * shape[2] + int(z) if inside else -1
    return indices


@compiled()
def sample_linear(channels: np.ndarray, points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """Trilinear values (n, c) of an (x, y, z, c) array, constant past the faces.

    NaN voxels take no part, and a point whose nearest voxel is NaN is NaN.
    """
    values = np.empty((len(points), channels.shape[3]), np.float32)
    nx, ny, nz = channels.shape[:3]
    for n in range(len(points)):
        x = min(max(_moved(points, n, transform, 0), 0.0), nx - 1.0)
        y = min(max(_moved(points, n, transform, 1), 0.0), ny - 1.0)
        z = min(max(_moved(points, n, transform, 2), 0.0), nz - 1.0)
        xs, wx = (int(x), min(int(x) + 1, nx - 1)), (1 - x + int(x), x - int(x))
        ys, wy = (int(y), min(int(y) + 1, ny - 1)), (1 - y + int(y), y - int(y))
        zs, wz = (int(z), min(int(z) + 1, nz - 1)), (1 - z + int(z), z - int(z))
        for c in range(channels.shape[3]):
            if np.isnan(channels[int(x + 0.5), int(y + 0.5), int(z + 0.5), c]):
                values[n, c] = np.nan
                continue
            total = share = 0.0
            for i in range(2):
                for j in range(2):
                    for k in range(2):
                        value = channels[xs[i], ys[j], zs[k], c]
                        if not np.isnan(value):
                            total += wx[i] * wy[j] * wz[k] * value
                            share += wx[i] * wy[j] * wz[k]
            values[n, c] = total / share
    return values


def voxel_points(mask: np.ndarray) -> np.ndarray:
    """The indices of a mask's voxels, in C order, in the form the samplers take."""
    return np.ascontiguousarray(np.argwhere(mask), np.float32)


def scaling(zooms: np.ndarray | float, origin: np.ndarray | float = 0.0) -> np.ndarray:
    """The 4x4 matrix of `point * zooms + origin`."""
    matrix = np.diag([*np.broadcast_to(zooms, 3), 1.0])
    matrix[:3, 3] = origin
    return matrix


def transform_points(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    matrix = transform.astype(np.float32)
    return np.ascontiguousarray(points @ matrix[:3, :3].T + matrix[:3, 3], np.float32)
