"""What the simulated scanner does to a head: gradients, motion, distortion, gain, noise and zero-filling."""

from collections.abc import Callable

import nibabel as nib
import numpy as np
from scipy import fft
from scipy.spatial.transform import Rotation

from adwf.simulate.phantom_field import move
from adwf.simulate.phantom_spec import PhantomSpec

_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
_BRAIN_RADIUS_MM = 75.0


def gradient_table(spec: PhantomSpec) -> tuple[np.ndarray, np.ndarray]:
    """b-values, and (n, 3) vectors along the voxel axes: a spiral over the half sphere for each shell."""
    shells = np.atleast_1d(spec.bval).astype(float)
    height = np.tile(np.arange(spec.directions) + 0.5, len(shells)) / spec.directions
    angle = _GOLDEN_ANGLE * np.arange(len(height))
    radius = np.sqrt(1 - height**2)
    vectors = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])
    vectors[1::2] *= -1  # over the whole sphere, so that eddy currents average out as in a good protocol
    bvals = np.concatenate([np.zeros(spec.b0s), np.repeat(shells, spec.directions)])
    return bvals, np.vstack([np.zeros((spec.b0s, 3)), vectors])


def head_motion(spec: PhantomSpec, volumes: int) -> np.ndarray:
    """A rigid 4 x 4 matrix for each volume, turning about the middle of the brain."""
    draws = spec.random("motion").uniform(-1, 1, (volumes, 6))
    draws[0] = 0
    motion = np.tile(np.eye(4), (volumes, 1, 1))
    motion[:, :3, :3] = Rotation.from_euler("xyz", spec.motion_deg * draws[:, 3:], degrees=True).as_matrix()
    motion[:, :3, 3] = spec.motion_mm * draws[:, :3]
    return motion


def encoding_direction(spec: PhantomSpec) -> np.ndarray:
    """The unit vector, in the scanner's space, along which a positive field shifts the signal."""
    return spec.encoding_sign * spec.affine[:3, spec.encoding_axis] / spec.spacing[spec.encoding_axis]


def eddy_currents(spec: PhantomSpec, bvals: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """A 4 x 4 matrix for each volume: shear, scale and shift along one axis, linear in the gradient."""
    random = spec.random("eddy")
    coupling = np.column_stack([np.eye(3) + random.normal(0, 0.2, (3, 3)), random.normal(0, 25, 3)])
    fields = spec.eddy * np.sqrt(bvals / 1000)[:, None] * gradients @ coupling
    return np.eye(4) + np.append(encoding_direction(spec), 0)[:, None] * fields[:, None, :]


def undistort(
    spec: PhantomSpec, points: np.ndarray, shift_mm: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Where each voxel's signal came from and how it piles up, if signal at x moves by `shift_mm(x)`."""
    axis, shape = spec.encoding_axis, spec.grid_shape
    shift = spec.encoding_sign * shift_mm(points).reshape(shape) / spec.spacing[axis]
    lines = np.moveaxis(shift, axis, -1)
    # The lines are laid end to end, well apart, so that one interpolation inverts them all.
    apart = shape[axis] + 2 * np.abs(lines).max() + 1
    voxels = np.arange(shape[axis]) + apart * np.arange(lines[..., 0].size)[:, None]
    landed = np.maximum.accumulate(voxels.ravel() + lines.ravel())
    back = np.moveaxis(np.interp(voxels, landed, lines.ravel()).reshape(lines.shape), -1, axis)
    pile_up = np.maximum(1 - np.gradient(back, axis=axis), 0)
    sources = points - np.outer(spec.affine[:3, axis], back.ravel())
    return sources.astype(np.float32), pile_up.ravel().astype(np.float32)


def coil_gain(spec: PhantomSpec, points: np.ndarray) -> np.ndarray:
    """Bright near the coil's elements, the rear ones most; it stays put when the head moves."""
    x, y, z = move(np.diag([1 / _BRAIN_RADIUS_MM] * 3 + [1]), points)
    return np.exp(spec.coil_bias * np.minimum(x**2 + y**2 + 0.15 * x - 0.3 * y + 0.2 * z, 1.5))


def slice_gains(spec: PhantomSpec, bvals: np.ndarray) -> np.ndarray:
    """The share of the signal that each slice of each volume keeps, of shape (slices, volumes)."""
    chance, kept = spec.random("dropout").random((2, spec.grid_shape[2], len(bvals)), np.float32)
    return np.where((chance < spec.dropout) & (bvals > 0), 0.1 + 0.4 * kept, 1)


def reconstruct(signal: np.ndarray, noise: float, zero_fill: int, random: np.random.Generator) -> np.ndarray:
    """The magnitude of a volume with complex noise, after padding each slice's spectrum with zeros."""
    image = signal.astype(np.complex64)
    if noise:
        image += noise * random.standard_normal((*signal.shape, 2), np.float32).view(np.complex64)[..., 0]
    if zero_fill > 1:
        spectrum = np.zeros(np.multiply(signal.shape, (zero_fill, zero_fill, 1)), np.complex64)
        acquired = (np.rint(fft.fftfreq(size, 1 / size)).astype(int) for size in signal.shape[:2])
        spectrum[np.ix_(*acquired)] = fft.fft2(image, axes=(0, 1), norm="forward")
        image = fft.ifft2(spectrum, axes=(0, 1), norm="forward", overwrite_x=True)
    return np.abs(image)


def stored_affine(spec: PhantomSpec) -> np.ndarray:
    """Zero-filling keeps the first voxel where it was."""
    return spec.affine @ nib.affines.from_matvec(np.diag([1 / spec.zero_fill, 1 / spec.zero_fill, 1]))


def sidecar(spec: PhantomSpec) -> dict[str, str | float]:
    lines = spec.grid_shape[spec.encoding_axis]
    return {
        "Manufacturer": "Simulated",
        "ManufacturersModelName": "adwf phantom",
        "PhaseEncodingDirection": spec.phase_encoding,
        "TotalReadoutTime": spec.readout_s,
        "AcquisitionMatrixPE": lines,
        "ReconMatrixPE": lines * spec.zero_fill,
    }
