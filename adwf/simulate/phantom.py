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
    dwi_file: Path
    bval_file: Path
    bvec_file: Path
    json_file: Path


@dataclass(frozen=True)
class Phantom:
    """A scan and its truth. The true maps show the head at rest, undistorted, on the acquired grid.

    Attributes
    ----------
    data, affine, bvals, bvecs, metadata
        What the scanner stores. `bvecs` is (volumes, 3) in FSL's convention, and knows nothing of motion.
    grid_affine
        Of the acquired grid; the same as `affine` without zero-filling.
    mask, ventricles, labels
        The brain with its stem and fluid, the lateral ventricles, and the JHU regions.
    tensors, fa, md
        The least-squares tensor of the noise-free lowest shell: xx, yy, zz, xy, xz, yz along the voxel axes,
        in mm2/s. A voxel holds one tissue tensor and free water, so the fit is exact where it has no water.
    water
        Free water's share of the b0 signal.
    template_mm
        Each voxel's position in MNI space, of shape (x, y, z, 3).
    transforms, motion
        (volumes, 4, 4), in the scanner's RAS millimetres. Tissue that rests at p shows in volume v at
        `transforms[v] @ p`, before susceptibility. `motion` is the rigid part, without the eddy currents.
    head_bvecs
        The gradients as the moved head met them: what a correction should turn `bvecs` into.
    field_hz
        Moves with the head, and shifts its signal by a further `field_hz * TotalReadoutTime` acquired voxels
        along the phase-encoding axis: to higher indices for `j`, to lower ones for `j-`.
    dropped
        (slices, volumes), true where a slice lost signal.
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
        """Write `<prefix>.nii.gz`, in 16-bit integers as scanners do, and its .bval, .bvec and .json."""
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
    """Move and distort a continuous head, and only then sample it and add noise, as a scanner does."""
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
