"""The table of head motion per volume."""

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from adwf.diffusion.gradients import cluster_shells
from adwf.diffusion.rigid import rigid_matrices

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


def without_eddy_currents(transforms: np.ndarray, bvals: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Rigid transforms, less the shifts and turns that follow the gradient: a head does not.

    Slow drift is fitted alongside. What random motion would explain by chance stays (James and Stein's rule).
    """
    steps = np.column_stack([transforms[:, :3, 3], Rotation.from_matrix(rotations(transforms)).as_rotvec()])
    for shell in cluster_shells(bvals):
        slow = np.column_stack([np.ones(len(shell)), shell])
        moves, gradients = (x - slow @ np.linalg.lstsq(slow, x)[0] for x in (steps[shell], vectors[shell]))
        slopes = np.linalg.lstsq(gradients, moves)[0]
        explained, left = (np.sum(x**2, axis=0) for x in (gradients @ slopes, moves - gradients @ slopes))
        by_chance = 3 * left / max(len(shell) - 5, 1)
        steps[shell] -= vectors[shell] @ slopes * np.clip(1 - by_chance / (explained + 1e-30), 0, 1)
    return rigid_matrices(steps)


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
