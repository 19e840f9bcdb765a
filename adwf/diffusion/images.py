"""NIfTI files in and out. Arrays are turned to the axes nearest RAS, so no result depends on axis order."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib
from nibabel.arrayproxy import ArrayProxy
from nibabel.filebasedimages import ImageFileError
from nibabel.orientations import apply_orientation, inv_ornt_aff, io_orientation, ornt_transform
from nibabel.spatialimages import HeaderDataError

from adwf.errors import InputError
from adwf.files import StrPath, atomic_path

MAX_VALUES = 2_000_000_000  # the HCP's 7 T scans hold under a billion

_RAS = np.array([[0, 1], [1, 1], [2, 1]])
_READ_ERRORS: Any = (
    OSError,
    EOFError,
    ValueError,
    zlib.error,
    isal_zlib.error,
    ImageFileError,
    HeaderDataError,
)


@dataclass(frozen=True)
class Volume:
    """A 3D or 4D array in the axes nearest RAS. `orientation` is that of the file it came from."""

    data: np.ndarray
    affine: np.ndarray
    orientation: np.ndarray = field(default_factory=_RAS.copy)

    @classmethod
    def from_stored(cls, data: np.ndarray, affine: np.ndarray) -> Volume:
        orientation = io_orientation(affine)
        turned_affine = affine @ inv_ornt_aff(orientation, data.shape)
        return cls(apply_orientation(data, orientation), turned_affine, orientation)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape[:3]

    @cached_property
    def zooms(self) -> np.ndarray:
        # Rounded, so that a header's last digit cannot change a grid's size.
        return np.linalg.norm(self.affine[:3, :3], axis=0).round(4)

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[self.array_axis(axis)] for axis in range(3))

    @property
    def stored_affine(self) -> np.ndarray:
        return self.affine @ inv_ornt_aff(ornt_transform(_RAS, self.orientation), self.shape)

    @property
    def stored_axes(self) -> np.ndarray:
        """Row i is the file's voxel axis i, as a unit vector in this array's axes."""
        return np.eye(3)[self.orientation[:, 0].astype(int)] * self.orientation[:, 1:]

    def array_axis(self, stored_axis: int) -> int:
        return int(self.orientation[stored_axis, 0])

    def like(self, data: np.ndarray) -> Volume:
        return Volume(data, self.affine, self.orientation)

    def stored(self, data: np.ndarray) -> np.ndarray:
        """An array on this grid, in the axis order of the source file."""
        return apply_orientation(data, ornt_transform(_RAS, self.orientation))

    def series_in(self, mask: np.ndarray, volumes: np.ndarray) -> np.ndarray:
        """`data[mask][:, volumes]`, gathered a volume at a time, which is how the file lies in memory."""
        stored = self.stored(self.data)
        positions = np.arange(mask.size).reshape(stored.shape[:3], order="F")
        wanted = apply_orientation(positions, self.orientation)[mask]
        return np.array([stored[..., index].ravel(order="F")[wanted] for index in volumes]).T.copy()

    def filled(self, mask: np.ndarray, values: np.ndarray) -> np.ndarray:
        """An array on this grid with `values` in the mask and zero elsewhere."""
        whole = np.zeros((*self.shape, *values.shape[1:]), values.dtype)
        whole[mask] = values
        return whole

    def shares_grid(self, other: Volume) -> bool:
        return self.shape == other.shape and np.allclose(self.affine, other.affine, atol=1e-3)

    def save(self, path: StrPath, data: np.ndarray | None = None) -> str:
        """Write this array, or another on its grid, in the axis order of the source file."""
        return write_image(path, self.stored(self.data if data is None else data), self.stored_affine)


@contextmanager
def _reading(path: StrPath) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        cause = f"the image is cut off or cannot be read ({' '.join(str(error).split())})"
        raise InputError(
            path, cause, "Copy or download the file again, or convert it from DICOM again"
        ) from error


def open_image(path: StrPath) -> nib.Nifti1Image:
    """The header alone, checked for size and for a usable affine."""
    with _reading(path):
        image = nib.load(path)
        if not isinstance(image, nib.Nifti1Image) or image.ndim < 3:
            raise ValueError("it is not a NIfTI volume")
    if np.prod(image.shape, dtype=float) > MAX_VALUES:
        cause = f"its shape is {image.shape}, which is more than adwf's limit of {MAX_VALUES:,} values"
        raise InputError(path, cause, "Check the header, or crop the image")
    if image.get_data_dtype().kind not in "iuf":
        raise InputError(path, "its values are not real numbers", "Give the magnitude image")
    oriented = image.header["sform_code"] or image.header["qform_code"]
    if not (oriented and np.isfinite(image.affine).all() and abs(np.linalg.det(image.affine)) > 1e-6):
        cause = "its header gives no orientation, so left cannot be told from right"
        raise InputError(path, cause, "Convert it again, for example with dcm2niix")
    return image


def read_volumes(path: StrPath, indices: Iterable[int]) -> Iterator[np.ndarray]:
    """Stream 3D volumes as stored, so that a large series is never in memory twice."""
    image_class = type(open_image(path))
    with _reading(path), (igzip.open if str(path).endswith(".gz") else open)(path, "rb") as stream:
        image = image_class.from_stream(stream)
        series = cast(ArrayProxy, image.dataobj).reshape((*image.shape[:3], -1))
        for index in indices:
            yield np.asarray(series[..., index], dtype=np.float32)
        while stream.read(1 << 24):  # the checksum is at the end
            pass


def load(path: StrPath, dtype: type = np.float32) -> Volume:
    """The image, without axes of length one past the third."""
    image = open_image(path)
    count = int(np.prod(image.shape[3:]))
    if count == 1:
        (data,) = read_volumes(path, [0])
    elif str(path).endswith(".gz"):
        data = np.empty((*image.shape[:3], count), dtype, order="F")
        for index, volume in enumerate(read_volumes(path, range(count))):
            data[..., index] = volume
    else:
        with _reading(path):  # mapped, not copied
            data = np.asarray(image.dataobj, dtype).reshape((*image.shape[:3], count), order="F")
    return Volume.from_stored(data, image.affine)


def load_mask(path: StrPath, grid: Volume) -> np.ndarray:
    """A mask on `grid`, whatever grid and orientation the file has."""
    mask = load(path)
    if mask.data.ndim != 3:
        raise InputError(path, "a mask must be 3D", "Give a single volume")
    inside = mask.data > 0
    if not mask.shares_grid(grid):
        from scipy.ndimage import affine_transform

        to_mask = np.linalg.solve(mask.affine, grid.affine)
        inside = affine_transform(inside, to_mask, output_shape=grid.shape, order=0, mode="grid-constant")
    if not inside.any():
        raise InputError(
            path, "the mask covers no voxel of the scan", "Give a brain mask that is aligned with the scan"
        )
    return inside


def write_image(path: StrPath, data: np.ndarray, affine: np.ndarray, intent: str = "none") -> str:
    with atomic_path(path) as partial, partial.open("wb") as file:
        stream_image(file, data, affine, intent, compressed=str(path).endswith(".gz"))
    return str(path)


def stream_image(
    file: Any, data: np.ndarray, affine: np.ndarray, intent: str = "none", compressed: bool = True
) -> None:
    image = nib.Nifti1Image(data.view(np.uint8) if data.dtype == bool else data, affine)
    image.set_qform(affine, "aligned")
    image.header.set_xyzt_units("mm", "sec")
    image.header.set_intent(intent)
    # Equal images must give equal files: so no name or time, and not levels 1 or 2, whose bytes can vary.
    with igzip.IGzipFile("", "wb", 3, file, mtime=0) if compressed else nullcontext(file) as stream:
        image.to_stream(stream)


def bounding_box(mask: np.ndarray, margin: np.ndarray | int = 0) -> tuple[slice, ...]:
    """The box around a 3D mask, widened by `margin` voxels."""
    spans = (np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    return tuple(
        slice(max(span[0] - extra, 0), min(span[-1] + 1 + extra, size))
        for span, extra, size in zip(spans, np.broadcast_to(margin, 3), mask.shape, strict=True)
    )
