"""FSL's coordinates. It gets only left-handed images, in which they are voxel indices times voxel sizes."""

from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.spatial.transform import Rotation

from adwf.diffusion.confounds import rigid_parts
from adwf.diffusion.images import Volume
from adwf.files import StrPath


def left_handed(image: Volume, slice_axis: int = 2) -> Volume:
    """The same array, to be saved with a negative determinant and with this array axis last."""
    axes = [*(axis for axis in range(3) if axis != slice_axis), slice_axis]
    turned = Volume(image.data, image.affine, np.column_stack([axes, [1, 1, 1]]))
    if np.linalg.det(turned.stored_affine) < 0:
        return turned
    return Volume(image.data, image.affine, np.column_stack([axes, [-1, 1, 1]]))


def fsl_to_world(image: Volume) -> np.ndarray:
    """From FSL's millimetres in a `left_handed` image to the scanner's."""
    affine = image.stored_affine
    return affine @ np.diag([*1 / nib.affines.voxel_sizes(affine), 1])


def read_flirt_log(log_file: StrPath) -> np.ndarray:
    """eddy_correct's matrices, inverted so that each leads from the reference to its volume."""
    blocks = Path(log_file).read_text().split("Final result:")[1:]
    return np.linalg.inv(np.array([block.split()[:16] for block in blocks], float).reshape(-1, 4, 4))


def read_eddy_parameters(parameter_file: StrPath, image: Volume) -> np.ndarray:
    """eddy's movements as matrices from the reference to each volume.

    A row starts with three shifts and three angles. FSL turns clockwise, about the middle of the image.
    """
    parameters = np.loadtxt(parameter_file, ndmin=2)
    middle = np.abs(image.stored_axes) @ ((np.array(image.shape) - 1) * image.zooms / 2)
    transforms = np.tile(np.eye(4), (len(parameters), 1, 1))
    transforms[:, :3, :3] = Rotation.from_euler("XYZ", -parameters[:, 3:6]).as_matrix()
    transforms[:, :3, 3] = parameters[:, :3] + middle - transforms[:, :3, :3] @ middle
    return transforms


def about_brain(transforms: np.ndarray, mask: Volume) -> np.ndarray:
    """The rigid part of FSL's matrices, in millimetres along the array's axes from the brain's centre."""
    centred = nib.affines.from_matvec(np.diag(mask.zooms), -np.argwhere(mask.data).mean(axis=0) * mask.zooms)
    change = centred @ np.linalg.solve(mask.affine, fsl_to_world(mask))
    return rigid_parts(change @ transforms @ np.linalg.inv(change))
