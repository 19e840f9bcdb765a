"""subgroups.tsv: the held-out performance within each sex and each site."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from adwf.learn.calibration import brier
from adwf.learn.metrics import CROSS_VALIDATED, Scored
from adwf.learn.outcomes import TwoGroups
from adwf.learn.validation import HeldOut, scored
from adwf.study.design import Comparison
from adwf.study.performance import Performance


def subgroup_rows(
    comparison: Comparison, held_out: list[HeldOut], paired: list[HeldOut]
) -> Iterator[dict[str, Any]]:
    """A fold holds too few of a subgroup, so their AUC or C-index is over a whole repeat of the `paired`
    folds.
    """
    visits, outcome, person = comparison.visits, comparison.outcome, comparison.everything.sample.person
    probabilities = [(each.fold.rows, each.probabilities) for each in held_out]
    repeats = [_as_one(list(folds)) for _, folds in groupby(paired, lambda each: each.fold.repeat)]
    for variable in (name for name in ("sex", "site") if name in visits and visits[name].nunique() > 1):
        for level in sorted(visits[variable].dropna().unique()):
            member = (visits[variable] == level).to_numpy()
            if scores := _among(member, scored(held_out)):
                chances = _among(member, probabilities)
                found = Performance(
                    outcome, person, scores, _among(member, repeats), chances, CROSS_VALIDATED
                )
                if isinstance(outcome, TwoGroups):
                    found.estimates["brier"] = brier(chances, outcome.positive, person)
                yield {"variable": [variable], "level": level} | found.metric_columns(member)


def _as_one(folds: list[HeldOut]) -> tuple[np.ndarray, np.ndarray]:
    rows = np.concatenate([each.fold.rows for each in folds])
    return rows, np.concatenate([each.common_scores for each in folds])


def _among(member: np.ndarray, folds: Scored) -> Scored:
    return [(rows[member[rows]], values[member[rows]]) for rows, values in folds if member[rows].any()]
