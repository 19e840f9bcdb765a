"""A simulated diffusion scan of a head, with the truth about it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np

from adwf.files import StrPath, atomic_path, write_json
from adwf.simulate import phantom_scanner as scanner
from adwf.simulate.phantom_field import Field, grid_points, move
from adwf.simulate.phantom_person import WATER_MD, WHITE_SIGNAL, Person
from adwf.simulate.phantom_spec import PhantomSpec
from adwf.simulate.phantom_template import COLUMNS, ROWS


class PhantomFiles(NamedTuple):
    """The files of a saved phantom.

    Attributes
    ----------
    dwi_file, bval_file, bvec_file, json_file : pathlib.Path
        The image, its b-values, its b-vectors and its BIDS sidecar.
    """

    dwi_file: Path
    bval_file: Path
    bvec_file: Path
    json_file: Path


@dataclass(frozen=True)
class Phantom:
    """A simulated diffusion scan, and the truth about it. `simulate_scan` makes one.

    The true maps show the head at rest and undistorted, on the acquired grid, whose shape is (x, y, z).

    Attributes
    ----------
    data : ndarray of shape (x * zero_fill, y * zero_fill, z, volumes)
        The images as the scanner stores them.
    affine : ndarray of shape (4, 4)
        From the voxel indices of `data` to the scanner's RAS coordinates, in mm.
    bvals : ndarray of shape (volumes,)
        The b-values, in s/mm².
    bvecs : ndarray of shape (volumes, 3)
        The gradient directions in FSL's convention, as the scanner records them: not adjusted for motion.
    metadata : dict
        The BIDS sidecar.
    grid_affine : ndarray of shape (4, 4)
        The affine of the acquired grid. Without zero-filling it equals `affine`.
    mask, ventricles : ndarray of bool, of shape (x, y, z)
        The brain, including its stem and fluid; and the lateral ventricles.
    labels : ndarray of int, of shape (x, y, z)
        The number of each voxel's region in the JHU atlas, or 0.
    tensors : ndarray of shape (x, y, z, 6)
        The least-squares tensor of the lowest shell without noise: xx, yy, zz, xy, xz and yz along the voxel
        axes, in mm²/s. A voxel holds one tissue tensor and free water, so the fit is exact where there is no
        water.
    fa, md : ndarray of shape (x, y, z)
        The fractional anisotropy of those tensors, and their mean diffusivity in mm²/s.
    water : ndarray of shape (x, y, z)
        The share of the b0 signal that comes from free water, from 0 to 1.
    template_mm : ndarray of shape (x, y, z, 3)
        Each voxel's position in MNI space, in mm.
    transforms : ndarray of shape (volumes, 4, 4)
        Head motion and eddy currents together, in the scanner's RAS mm. Tissue that rests at ``p`` appears
        in volume ``v`` at ``transforms[v] @ p``, before any susceptibility distortion.
    motion : ndarray of shape (volumes, 4, 4)
        The rigid part of `transforms`: head motion without the eddy currents.
    head_bvecs : ndarray of shape (volumes, 3)
        The gradient directions relative to the moved head. A correction should turn `bvecs` into these.
    field_hz : ndarray of shape (x, y, z)
        The susceptibility field, in Hz. It moves with the head, and shifts the signal by a further
        ``field_hz * TotalReadoutTime`` acquired voxels along the phase-encoding axis: towards higher indices
        for ``j``, and lower ones for ``j-``.
    dropped : ndarray of bool, of shape (z, volumes)
        True where a slice lost signal.
    """

    data: np.ndarray
    affine: np.ndarray
    bvals: np.ndarray
    bvecs: np.ndarray
    metadata: dict[str, str | float]
    grid_affine: np.ndarray
    mask: np.ndarray
    ventricles: np.ndarray
    labels: np.ndarray
    tensors: np.ndarray
    fa: np.ndarray
    md: np.ndarray
    water: np.ndarray
    template_mm: np.ndarray
    transforms: np.ndarray
    motion: np.ndarray
    head_bvecs: np.ndarray
    field_hz: np.ndarray
    dropped: np.ndarray

    def save(self, prefix: StrPath) -> PhantomFiles:
        """Write the scan as a NIfTI image of 16-bit integers, as scanners do, with its BIDS companions.

        Parameters
        ----------
        prefix : str or path-like
            The path without an extension, such as ``sub-01/dwi/sub-01_dwi``. Missing folders are created.

        Returns
        -------
        PhantomFiles
            The paths of the ``.nii.gz``, ``.bval``, ``.bvec`` and ``.json`` files.
        """
        files = PhantomFiles(*(Path(f"{prefix}.{end}") for end in ("nii.gz", "bval", "bvec", "json")))
        stored = np.empty(self.data.shape, np.int16, order="F")
        for volume in range(len(self.bvals)):
            stored[..., volume] = np.rint(np.minimum(self.data[..., volume], np.iinfo(np.int16).max))
        image = nib.Nifti1Image(stored, self.affine)
        image.set_qform(self.affine, "scanner")
        image.set_sform(self.affine, "scanner")
        image.header.set_xyzt_units("mm", "sec")
        with atomic_path(files.dwi_file) as partial:
            image.to_filename(partial)
        for target, table in ((files.bval_file, self.bvals[None]), (files.bvec_file, self.bvecs.T)):
            with atomic_path(target) as partial:
                np.savetxt(partial, table, fmt="%.8g")
        write_json(files.json_file, self.metadata)
        return files


def simulate_scan(spec: PhantomSpec) -> Phantom:
    """Simulate a diffusion scan of a head whose true maps and motion are known.

    The head is a continuous function of space. It is moved and distorted first, and only then sampled and
    given noise, as in a scanner. For the b-value b and the unit gradient g, the signal before noise is::

        S = S_water * exp(-b * 0.003 mm²/s) + S_tissue * exp(-b * g' D g)

    where D is the tissue's tensor. The noise is Rician. The same `spec` always gives the same scan.

    Parameters
    ----------
    spec : PhantomSpec
        The person, the protocol and the artefacts. `ADNI_SPEC` has the GE protocol of ADNI 2.

    Returns
    -------
    Phantom
        The scan and its truth.

    Examples
    --------
    >>> phantom = simulate_scan(PhantomSpec(voxel_mm=4.0, directions=12))
    >>> phantom.data.shape
    (50, 54, 39, 13)
    """
    person = Person(spec)
    tissue = person.tissue()
    shape = spec.grid_shape
    points = grid_points(shape, spec.affine)
    at_rest = tissue.at(points)

    bvals, bvecs = scanner.gradient_table(spec)
    voxel_axes = spec.affine[:3, :3] / spec.spacing
    gradients = bvecs @ voxel_axes.T
    motion = scanner.head_motion(spec, len(bvals))
    transforms = scanner.eddy_currents(spec, bvals, gradients) @ motion
    met = np.einsum("vji,vj->vi", motion[:, :3, :3], gradients)

    gain = scanner.coil_gain(spec, points)
    slice_gains = scanner.slice_gains(spec, bvals)
    random = spec.random("noise")
    stored_shape = np.multiply(shape, (spec.zero_fill, spec.zero_fill, 1))
    data = np.empty((*stored_shape, len(bvals)), np.float32, order="F")
    for volume, transform in enumerate(transforms):
        if volume == 0 or not np.array_equal(transform, transforms[volume - 1]):
            seen, pile_up = _view(spec, person, tissue, points, transform)
        signal = _signal(seen, bvals[volume], met[volume] @ person.turn) * pile_up * gain
        signal = signal.reshape(shape) * slice_gains[:, volume]
        data[..., volume] = scanner.reconstruct(signal, WHITE_SIGNAL / spec.snr, spec.zero_fill, random)

    template_points = person.to_template(points)
    mask, ventricles, labels = (part.reshape(shape) for part in person.anatomy(template_points))
    tensors = np.zeros((*shape, 6), np.float32)
    tensors[mask] = _true_tensors(at_rest[:, mask.ravel()], bvals, bvecs, gradients @ person.turn)
    shift_voxels = spec.distortion_mm * person.off_resonance(points) / spec.spacing[spec.encoding_axis]
    return Phantom(
        data=data,
        affine=scanner.stored_affine(spec),
        bvals=bvals,
        bvecs=bvecs,
        metadata=scanner.sidecar(spec),
        grid_affine=spec.affine,
        mask=mask,
        ventricles=ventricles,
        labels=labels * mask,
        tensors=tensors,
        fa=_anisotropy(tensors),
        md=tensors[..., :3].mean(axis=-1),
        water=(at_rest[0] / (at_rest[0] + at_rest[1] + 1e-6)).reshape(shape) * mask,
        template_mm=template_points.T.reshape(*shape, 3),
        transforms=transforms,
        motion=motion,
        head_bvecs=met @ voxel_axes,
        field_hz=(shift_voxels / spec.readout_s).reshape(shape).astype(np.float32),
        dropped=slice_gains < 1,
    )


def _view(
    spec: PhantomSpec, person: Person, tissue: Field, points: np.ndarray, transform: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The compartments that each voxel shows, and the gain from squeezing them into it."""
    to_rest = np.linalg.inv(transform)
    pile_up = np.float32(np.linalg.det(to_rest))
    if spec.distortion_mm:
        points, squeeze = scanner.undistort(
            spec, points, lambda seen: spec.distortion_mm * person.off_resonance(move(to_rest, seen))
        )
        pile_up = pile_up * squeeze
    return tissue.at(move(to_rest, points)), np.asarray(pile_up)


def _tensor_weights(directions: np.ndarray) -> np.ndarray:
    return directions[..., ROWS] * directions[..., COLUMNS] * (1, 1, 1, 2, 2, 2)


def _signal(compartments: np.ndarray, bval: float, direction: np.ndarray) -> np.ndarray:
    water, tissue = compartments[:2]
    decay = (bval * _tensor_weights(direction)).astype(np.float32) @ compartments[2:] / (tissue + 1e-6)
    return water * np.float32(np.exp(-bval * WATER_MD)) + tissue * np.exp(-decay)


def _true_tensors(
    compartments: np.ndarray, bvals: np.ndarray, bvecs: np.ndarray, head_directions: np.ndarray
) -> np.ndarray:
    bval = bvals[bvals > 0].min()
    shell = bvals == bval
    weighted = np.array([_signal(compartments, bval, direction) for direction in head_directions[shell]])
    diffusivities = np.log(compartments[:2].sum(axis=0) / weighted) / bval
    return (np.linalg.pinv(_tensor_weights(bvecs[shell])) @ diffusivities).T


def _anisotropy(tensors: np.ndarray) -> np.ndarray:
    diagonal, others = tensors[..., :3], 2 * np.sum(tensors[..., 3:] ** 2, axis=-1)
    spread = 3 * diagonal.var(axis=-1) + others
    return np.sqrt(1.5 * spread / (np.sum(diagonal**2, axis=-1) + others + 1e-30))
