"""Columns that alone all but give the diagnosis, which real markers of this disease do not."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from adwf.cohort.roles import numbers_in
from adwf.phrases import listing
from adwf.study.aims import Aim

_SUSPECT_AUC = 0.95


def giveaway_notes(visits: pd.DataFrame, used: Mapping[str, bool], contrast: Aim) -> list[str]:
    """`used` has the columns to look at, and whether each is a feature."""
    people = visits.drop_duplicates("participant_id")
    table = pd.DataFrame({c: found for c in used if (found := numbers_in(people[c])) is not None})
    if table.empty:
        return []
    positive = contrast.outcome(people).strata() == 1
    a, b = table[positive].count(), table[~positive].count()
    auc = (table.rank()[positive].sum() - a * (a + 1) / 2) / (a * b)
    auc = auc.where(auc > 0.5, 1 - auc)
    by_chance = np.sqrt((a + b + 1) / (12 * a * b)) * (1 + np.sqrt(2 * np.log(table.shape[1])))
    found = auc[(auc >= _SUSPECT_AUC) & (auc - 0.5 > by_chance)]
    endings = {
        True: (
            "is used as a feature. If it records the diagnosis or follows from it, the accuracy is too "
            "high: list the features without it after --features."
        ),
        False: "is not used as a feature, so it does not affect the results.",
    }
    return [
        f"In {contrast.title}, {'one column' if len(names) == 1 else 'each of these columns'} separates the "
        f"groups almost perfectly on its own: {listing(names)}. {'It' if len(names) == 1 else 'Each'} "
        f"{ending}"
        for is_used, ending in endings.items()
        if (
            names := [
                f"{name} (AUC {area:.2f})" for name, area in found.items() if used[str(name)] == is_used
            ]
        )
    ]
