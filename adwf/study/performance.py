"""The figures of held-out predictions, as the columns of a table.

A study and an external validation share them.
"""

from typing import Any

import numpy as np

from adwf.learn.calibration import brier, calibration_slope
from adwf.learn.metrics import Estimate, Scored, wilson


def metric_columns(estimates: dict[str, Estimate], people: np.ndarray, inflation: float) -> dict[str, Any]:
    """`people` counts the reference and the positive class."""
    columns = {"n": people.sum()} | {name: estimate.value for name, estimate in estimates.items()}
    for name, estimate in estimates.items():
        columns[f"{name}_low"], columns[f"{name}_high"] = estimate.interval(inflation)
    return columns | {"n_positive": people[1], "n_reference": people[0]}


def _with_interval(name: str, *figures: object) -> dict[str, Any]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))


def error_columns(estimates: dict[str, Estimate], people: np.ndarray, inflation: float) -> dict[str, Any]:
    """The confusion matrix in people, as a mean over repeats, and the predictive values."""
    references, positives = people
    found, cleared = np.nan_to_num(
        [estimates["sensitivity"].value * positives, estimates["specificity"].value * references]
    )
    missed, alarmed = positives - found, references - cleared
    columns = {
        "true_positives": found,
        "false_negatives": missed,
        "false_positives": alarmed,
        "true_negatives": cleared,
    }
    for name, right, called in (("ppv", found, found + alarmed), ("npv", cleared, cleared + missed)):
        share = right / called if called > 1e-9 else np.nan
        columns |= _with_interval(
            name, share, *map(float, wilson(np.array(share), max(called, 1e-9) / inflation))
        )
    return columns


def probability_columns(
    probabilities: Scored, positive: np.ndarray, person: np.ndarray, inflation: float
) -> dict[str, Any]:
    """They are NaN for a model that gives no probabilities."""
    score = brier(probabilities, positive, person)
    slope = calibration_slope(probabilities, positive, person, inflation)
    return _with_interval("brier", score.value, *score.interval(inflation)) | _with_interval(
        "calibration_slope", *slope
    )
