"""The ROC curve of held-out scores, with a confidence band."""

import numpy as np

from adwf.learn.metrics import Scored, wilson
from adwf.learn.weights import person_weights

_MOST_POINTS = 200


def roc_curve(scored: Scored, positive: np.ndarray, person: np.ndarray) -> dict[str, np.ndarray]:
    """One threshold runs over all folds, so their scores must share a scale. Everyone counts once.

    The band joins the corners of each point's Wilson intervals for the two rates. At each point, that is
    about a 95% interval with the variance doubled, as for the other figures of a cross-validation.
    """
    rows, scores = (np.concatenate(arrays) for arrays in zip(*scored, strict=True))
    weights, step = person_weights(person[rows]), np.unique(-scores, return_inverse=True)[1]
    counts = [
        np.r_[0.0, np.bincount(step, weights * side).cumsum()] for side in (~positive[rows], positive[rows])
    ]
    if not all(count[-1] for count in counts):
        return {name: np.zeros(0) for name in ("fpr", "tpr", "tpr_low", "tpr_high")}
    fpr, tpr = (count / count[-1] for count in counts)
    (fpr_low, fpr_high), (tpr_low, tpr_high) = (wilson(count / count[-1], count[-1]) for count in counts)
    low = np.r_[0.0, tpr_low][np.searchsorted(fpr_high, fpr, "right")]
    high = tpr_high[np.searchsorted(fpr_low, fpr + 1e-12, "right") - 1]
    kept = np.unique(np.searchsorted(fpr + tpr, np.linspace(0, 2, _MOST_POINTS)).clip(max=len(fpr) - 1))
    kept = np.union1d(kept, [len(fpr) - 1])
    curve = {"fpr": fpr, "tpr": tpr, "tpr_low": np.minimum(low, tpr), "tpr_high": np.maximum(high, tpr)}
    return {name: rates[kept] for name, rates in curve.items()}
