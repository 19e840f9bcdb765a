"""Finding a gradient table with one axis flipped. FA does not mind, but such vectors rotate wrongly."""

import numpy as np

from adwf.diffusion.gradients import quadratic_terms
from adwf.diffusion.images import Volume

MIN_EVIDENCE = 0.02
_PAIRS = {(0, 1): 1, (0, 2): 3, (1, 2): 4}  # where each off-diagonal element is among the quadratic terms


def flipped_axis(series: Volume, shell: np.ndarray, vectors: np.ndarray, mask: np.ndarray) -> int | None:
    """The axis along which the `vectors` of a `shell` are mirrored, if the aligned series clearly shows one.

    A tract changes least along its own direction, so each off-diagonal tensor element opposes that of the
    tensor field's structure tensor. A flip turns the sign of the two elements that involve its axis.
    """
    stride = tuple(slice(None, None, max(int(3.6 // zoom), 1)) for zoom in series.zooms)
    mask = mask[stride]
    if min(mask.shape) < 3:
        return None
    signal = series.data[stride][mask][:, shell].T
    signal = signal / np.maximum(signal.mean(axis=0), 1e-6)
    tensors = np.zeros((6, *mask.shape), np.float32)
    tensors[:, mask] = np.linalg.pinv(quadratic_terms(vectors)).astype(np.float32) @ (1 - signal)
    slopes = [np.gradient(tensors, axis=axis + 1)[:, mask] for axis in range(3)]
    agreement = {}
    for (i, j), element in _PAIRS.items():
        own, structure = tensors[element][mask], (slopes[i] * slopes[j]).sum(axis=0)
        agreement[i, j] = -(own @ structure) / (np.linalg.norm(own) * np.linalg.norm(structure) + 1e-12)
    for axis in range(3):
        if all((-value if axis in pair else value) > MIN_EVIDENCE for pair, value in agreement.items()):
            return axis
    return None
