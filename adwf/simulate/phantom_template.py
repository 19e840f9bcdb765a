"""The average head from which every simulated person is warped, drawn from the FA template and its atlas."""

import csv
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import nibabel as nib
import numpy as np
from scipy import ndimage

from adwf.diffusion.settings import Atlas
from adwf.simulate.phantom_field import Field, grid_points, move

# The order of a symmetric tensor's six elements: xx, yy, zz, xy, xz, yz.
ROWS, COLUMNS = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]

_STORED_PER_FA = 210.0
_GROWTH_STEP = 1.0  # no point moves further than this, in mm, in a unit of time

# The right lateral ventricle in MNI space, from the frontal horn to the atrium.
_VENTRICLE_LINE = [(14, 24, 5), (7, 11, 13), (9, -6, 22), (16, -26, 23), (24, -42, 14), (30, -50, 5)]

# The axis along which a tract runs, by words in its name; the first match holds.
_TRACT_AXES = {
    0: ("callosum", "Pontine"),
    1: (
        "Anterior",
        "Middle",
        "thalamic",
        "Sagittal",
        "Cingulum",
        "Fornix",
        "fasciculus",
        "Retro",
        "External",
    ),
    2: ("",),
}


@dataclass(frozen=True)
class TemplateHead:
    """Fields over MNI space."""

    tissue: Field  # FA, the brain's share, the lateral ventricles' share
    fibres: Field  # the fibre direction's outer product with itself
    depth: Field  # mm beneath the brain's hull, negative outside
    growth: Field  # the velocity with which the ventricles swell
    ventricle_points: np.ndarray
    labels: np.ndarray
    labels_affine: np.ndarray
    names: dict[int, str]

    def labels_at(self, points: np.ndarray) -> np.ndarray:
        voxels = np.rint(move(np.linalg.inv(self.labels_affine), points)).astype(np.intp)
        return self.labels.ravel()[np.ravel_multi_index(tuple(voxels), self.labels.shape, mode="clip")]

    def growth_time(self, scale: float) -> float:
        """How long `growth` must flow to multiply the ventricles' volume by `scale`."""
        edge = 0.1  # of the small cube that is carried along at each point
        corners = np.hstack(
            [self.ventricle_points + edge * step[:, None] for step in np.eye(4, 3, dtype="f4")]
        )
        volumes = [1.0]
        while volumes[-1] < scale:
            corners += self.growth.at(corners + self.growth.at(corners) / 2)
            cubes = corners.reshape(3, 4, -1).T
            volumes.append(np.linalg.det((cubes[:, :3] - cubes[:, 3:]) / edge).mean())
        return float(np.interp(scale, volumes, np.arange(len(volumes))))


@cache
def template_head() -> TemplateHead:
    atlas = Atlas()
    template = nib.Nifti1Image.from_filename(atlas.template_file)
    label_image = nib.Nifti1Image.from_filename(atlas.labels_file)
    labels = np.ascontiguousarray(label_image.dataobj)
    with atlas.names_file.open(encoding="utf-8") as table:
        names = {int(row["index"]): row["name"] for row in csv.DictReader(table, delimiter="\t")}

    fa, affine = _halve(np.asarray(template.dataobj, np.float32) / _STORED_PER_FA, template.affine)
    points = grid_points(fa.shape, affine)
    brain = ndimage.gaussian_filter(ndimage.binary_fill_holes(fa > 0).astype(np.float32), 1.0)
    ventricles = _ventricles(fa, points)
    fibres = _fibres(fa, brain > 0.2, _tract_axes(names)[labels[::2, ::2, ::2]], affine)
    tissue = Field(np.stack([fa, brain, ventricles], axis=-1), affine)
    return TemplateHead(
        tissue=tissue,
        fibres=Field(fibres, affine),
        depth=_depth(brain, affine),
        growth=_growth(ventricles, affine),
        ventricle_points=_points_in_ventricles(tissue),
        labels=labels,
        labels_affine=label_image.affine,
        names=names,
    )


def _halve(volume: np.ndarray, affine: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    for axis in range(3):
        pairs = np.moveaxis(volume, axis, 0)
        volume = np.moveaxis((pairs[:-1:2] + pairs[1::2]) / 2, 0, axis)
    return np.ascontiguousarray(volume), affine @ nib.affines.from_matvec(2 * np.eye(3), np.full(3, 0.5))


def _gradient(volume: np.ndarray, affine: np.ndarray) -> np.ndarray:
    return np.array(np.gradient(volume, *np.diag(affine)[:3].tolist()))


def _ventricles(fa: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The isotropic voxels near the ventricles' centre line."""
    candidates = np.flatnonzero((fa.ravel() < 0.13) & (np.abs(points) < 64).all(axis=0))
    mirrored = points[:, candidates].T
    mirrored[:, 0] = np.abs(mirrored[:, 0])
    near = np.zeros(len(candidates), bool)
    for start, end in pairwise(np.array(_VENTRICLE_LINE)):
        along = np.clip((mirrored - start) @ (end - start) / np.sum((end - start) ** 2), 0, 1)
        near |= np.linalg.norm(mirrored - start - np.outer(along, end - start), axis=1) < 7.5
    ventricles = np.zeros(fa.shape, np.float32)
    ventricles.flat[candidates[near]] = 1
    return ventricles


def _points_in_ventricles(tissue: Field) -> np.ndarray:
    """Evenly spread, and off the grid's nodes so that they reach the walls."""
    points = np.mgrid[-40:40:1.7, -60:35:1.7, -5:35:1.7].reshape(3, -1).astype(np.float32)
    return points[:, tissue.at(points)[2] > 0.5]


def _tract_axes(names: dict[int, str]) -> np.ndarray:
    axes = np.full(max(names) + 1, -1)
    for index, name in names.items():
        axes[index] = next(axis for axis, words in _TRACT_AXES.items() if any(w in name for w in words))
    return axes


def _fibres(fa: np.ndarray, brain: np.ndarray, axes: np.ndarray, affine: np.ndarray) -> np.ndarray:
    """Fibres run where FA changes least, and near a named tract they favour its axis."""
    slope = _gradient(fa, affine)
    cost = np.zeros((int(brain.sum()), 3, 3), np.float32)
    for row, column in zip(ROWS, COLUMNS, strict=True):
        cost[:, column, row] = ndimage.gaussian_filter(slope[row] * slope[column], 2.0, truncate=2.5)[brain]
    cost /= np.trace(cost, axis1=1, axis2=2)[:, None, None] + 1e-12
    for axis in range(3):
        cost[:, axis, axis] -= 0.5 * ndimage.gaussian_filter(axes == axis, 1.0, output=np.float32)[brain]
    direction = np.linalg.eigh(cost).eigenvectors[:, :, 0]
    fibres = np.zeros((*fa.shape, 6), np.float32)
    fibres[..., :3] = 1 / 3
    fibres[brain] = direction[:, ROWS] * direction[:, COLUMNS]
    return fibres


def _depth(brain: np.ndarray, affine: np.ndarray) -> Field:
    margin = 6
    coarse, affine = _halve(brain, affine)
    hull = ndimage.gaussian_filter(np.pad(coarse, margin), 1.0) > 0.45
    voxels = np.where(
        hull, ndimage.distance_transform_edt(hull) - 0.5, 0.5 - ndimage.distance_transform_edt(~hull)
    )
    depth = ndimage.gaussian_filter(voxels * abs(affine[0, 0]), 0.7, output=np.float32)
    return Field(depth[..., None], affine @ nib.affines.from_matvec(np.eye(3), np.full(3, -margin)))


def _growth(ventricles: np.ndarray, affine: np.ndarray) -> Field:
    """Flow out of the ventricles, which thins the tissue around them and fades before the cortex."""
    coarse, affine = _halve(ventricles, affine)
    pressure = ndimage.gaussian_filter(coarse, 1.2) + 6 * ndimage.gaussian_filter(coarse, 3.5)
    velocity = -_gradient(pressure, affine)
    velocity *= _GROWTH_STEP / np.linalg.norm(velocity, axis=0).max()
    return Field(np.moveaxis(velocity, 0, -1), affine)
