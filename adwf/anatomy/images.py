"""T1 images as recon-all takes them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from adwf.errors import InputError

_REMEDY = "Convert the scan again, or remove it from the dataset"


def _load(path: Path) -> Any:
    try:
        image = nib.squeeze_image(nib.Nifti1Image.from_image(nib.load(path)))
    except (OSError, EOFError, ValueError, nib.filebasedimages.ImageFileError) as error:
        raise InputError(path, f"it cannot be read as an image ({error})", _REMEDY) from error
    if image.ndim != 3:
        raise InputError(
            path, f"a T1 image must have three dimensions, but this one has the shape {image.shape}", _REMEDY
        )
    return image


def matching_images(t1_files: Sequence[Path]) -> list[Any]:
    """The first image and those with its matrix and voxel size: recon-all can average no others."""
    first, *others = map(_load, t1_files)
    zooms = first.header.get_zooms()
    alike = [
        i for i in others if i.shape == first.shape and np.allclose(i.header.get_zooms(), zooms, atol=1e-3)
    ]
    return [first, *alike]


def is_wide(t1_files: Sequence[Path]) -> bool:
    """Whether the field of view is over 256 mm, which recon-all refuses without -cw256."""
    image = _load(t1_files[0])
    return bool(np.max(np.multiply(image.shape, image.header.get_zooms())) > 256.001)


def stage_images(t1_files: Sequence[Path], folder: Path) -> list[Path]:
    """Three-dimensional copies under plain names."""
    staged = []
    for number, image in enumerate(matching_images(t1_files), 1):
        try:
            data = np.asanyarray(image.dataobj)
        except (OSError, EOFError, ValueError) as error:
            raise InputError(
                t1_files[0].parent, f"the file of a T1 image in this folder is incomplete ({error})", _REMEDY
            ) from error
        staged.append(folder / f"T1w{number}.nii.gz")
        nib.Nifti1Image(data, image.affine, image.header).to_filename(staged[-1])
    return staged
