"""The weights that make people and classes count equally."""

import numpy as np


def person_weights(person: np.ndarray) -> np.ndarray:
    """A weight per row; each person's sum to 1."""
    return 1.0 / np.bincount(person)[person]


def balance(weights: np.ndarray, positive: np.ndarray) -> np.ndarray:
    """Rescale `weights` (..., rows) so that each class has half of their sum."""
    total = weights.sum(axis=-1, keepdims=True)
    of_positive = (weights * positive).sum(axis=-1, keepdims=True)
    return weights * total / (2 * np.where(positive, of_positive, total - of_positive))
