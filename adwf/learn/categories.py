"""Categories as columns of a linear model, for studies and for the scikit-learn transformers alike."""

from collections.abc import Sequence

import numpy as np


def indicators(cells: np.ndarray, categories: Sequence[str]) -> np.ndarray:
    """A column of 0 and 1 for each category but the first. A cell of no category gives a row of NaN."""
    marks = cells[:, None] == np.array(categories, object)
    return np.where(marks.any(axis=1, keepdims=True), marks[:, 1:], np.nan)
