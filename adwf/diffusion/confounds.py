"""The table of head motion per volume."""

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

BRAIN_RADIUS_MM = 80.0


def rotations(transforms: np.ndarray) -> np.ndarray:
    """The rotation (n, 3, 3) nearest each affine transform."""
    left, _, right = np.linalg.svd(transforms[:, :3, :3])
    return left @ right


def rigid_parts(transforms: np.ndarray) -> np.ndarray:
    """The transforms without their scales and shears, which are the eddy currents."""
    rigid = transforms.copy()
    rigid[:, :3, :3] = rotations(transforms)
    return rigid


def rms_displacement(change: np.ndarray) -> np.ndarray:
    """Jenkinson's root mean square over a ball, from differences of transforms."""
    turned = (change[..., :3, :3] ** 2).sum(axis=(-2, -1))
    return np.sqrt(BRAIN_RADIUS_MM**2 / 5 * turned + (change[..., :3, 3] ** 2).sum(axis=-1))


def confounds_table(
    transforms: np.ndarray, bvals: np.ndarray, dropout_counts: np.ndarray | None
) -> pd.DataFrame:
    """`transforms` (n, 4, 4) lead from the first b0 to each volume, in mm about the brain's centre."""
    table = pd.DataFrame({"volume": np.arange(len(bvals)), "bval": bvals})
    table[["trans_x", "trans_y", "trans_z"]] = transforms[:, :3, 3]
    table[["rot_x", "rot_y", "rot_z"]] = Rotation.from_matrix(rotations(transforms)).as_rotvec()
    table["displacement"] = rms_displacement(transforms - np.eye(4))
    table["framewise_displacement"] = [np.nan, *rms_displacement(np.diff(transforms, axis=0))]
    table["dropout_slices"] = np.nan if dropout_counts is None else dropout_counts
    return table.round(6) + 0


def unknown_confounds(bvals: np.ndarray) -> pd.DataFrame:
    """The same columns for a series whose motion was corrected elsewhere."""
    table = confounds_table(np.tile(np.eye(4), (len(bvals), 1, 1)), bvals, None)
    table.loc[:, "trans_x":] = np.nan
    return table
