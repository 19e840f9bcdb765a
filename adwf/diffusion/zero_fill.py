"""Finding and undoing zero-filling, which would otherwise pass for homogeneous tissue in LDH."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from adwf.diffusion.encoding import phase_axis, positive_number

MIN_FACTOR = 1.5
MAX_FACTOR = 4.5


def shape_by_sidecar(
    shape: tuple[int, ...], zooms: np.ndarray, metadata: Mapping[str, Any]
) -> tuple[int, ...] | None:
    """The acquired matrix, or None where the sidecar does not give it."""
    lines = positive_number(metadata, "AcquisitionMatrixPE")
    if not lines:
        return None
    in_plane = np.argsort(zooms.round(3), kind="stable")[:2]  # zero-filled voxels are finer than slices
    axis = phase_axis(metadata)
    stored: float = shape[axis] if axis in in_plane and axis is not None else min(shape[a] for a in in_plane)
    if len({shape[a] for a in in_plane}) == 1:  # a square image may be padded beyond the phase field of view
        stored *= min((positive_number(metadata, "PercentPhaseFOV") or 100) / 100, 1)
    factor = stored / lines
    if not MIN_FACTOR <= factor <= MAX_FACTOR:
        return shape
    return tuple(round(size / factor) if a in in_plane else size for a, size in enumerate(shape))


def shape_by_spectrum(first: np.ndarray, second: np.ndarray) -> tuple[int, ...]:
    """The acquired matrix from two weighted volumes: their difference is noisy, so its spectrum is full."""
    from scipy.ndimage import uniform_filter

    # Only where there is signal: the magnitude of pure noise spreads beyond the acquired band.
    difference = (first - second) * uniform_filter(first + second, 7).astype(np.float64)
    sizes = []
    for axis, size in enumerate(first.shape):
        power = np.abs(np.fft.rfft(np.moveaxis(difference, axis, -1))) ** 2
        sizes.append(_band_edge(power.sum(axis=(0, 1)), size))
    # Scanners zero-fill whole slices; one smooth axis alone is just a smooth image.
    filled = sum(acquired < size for acquired, size in zip(sizes, first.shape, strict=True))
    return tuple(sizes) if filled >= 2 else first.shape


def _band_edge(power: np.ndarray, size: int) -> int:
    width = max(size // 32, 2)
    edges = range(max(int(size / MAX_FACTOR / 2), 12), int(size / MIN_FACTOR / 2) + 1)
    if not edges or not power.all():
        return size
    drops = [power[k - width : k].mean() / power[k + 1 : k + 1 + width].mean() for k in edges]
    # The weighting blurs the cliff by a bin or two; its middle is where half the power is left.
    cliff = edges[int(np.argmax(drops))]
    inner = np.median(power[cliff - 3 * width : cliff - 1])
    if max(drops) < 4 or power[cliff + width :].mean() > 0.05 * inner:
        return size
    edge = min(range(cliff - 2, cliff + 2), key=lambda k: abs(power[k] / inner - 0.4))
    halved = size % 2 == 0 and min(abs(size - 4 * edge), abs(size - 4 * cliff)) <= 4
    return size // 2 if halved else min(2 * edge, int(size / MIN_FACTOR))


def to_acquired_grid(volume: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Cut the empty outer spectrum. The first voxel's centre stays where it is."""
    for axis, (stored, acquired) in enumerate(zip(volume.shape, shape, strict=True)):
        if stored != acquired:
            spectrum = np.fft.rfft(np.eye(stored, dtype=np.float32))[:, : acquired // 2 + 1]
            if acquired % 2 == 0:
                spectrum[:, -1] *= 2  # both ends of the band fall on this bin
            operator = np.fft.irfft(spectrum, acquired) * np.float32(acquired / stored)
            volume = np.moveaxis(np.tensordot(volume, operator, (axis, 0)), -1, axis)
    return volume
