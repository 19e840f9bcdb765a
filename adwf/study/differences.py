"""differences.tsv: how the two groups of a contrast differ in every feature."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from adwf.cohort.roles import Roles
from adwf.learn.differences import group_differences
from adwf.learn.sample import Sample
from adwf.study.design import Comparison


def first_visits(comparison: Comparison) -> tuple[np.ndarray, Sample]:
    """The row of each person's first visit, and those rows with the batch as further covariates."""
    sample = comparison.everything.sample
    rows = np.unique(sample.person, return_index=True)[1]
    people = sample.take(rows)
    if people.batch is None:
        return rows, people
    indicators = people.batch[:, None] == np.unique(people.batch)[1:]
    adjusts = np.vstack([people.adjusts, np.ones((indicators.shape[1], people.adjusts.shape[1]), bool)])
    return rows, replace(people, covariates=np.hstack([people.covariates, indicators]), adjusts=adjusts)


def differences_table(comparison: Comparison, roles: Roles) -> pd.DataFrame:
    """Each person gives their first visit.

    The model has the covariates and the batch that the study removes.
    """
    subject, people = comparison.everything, first_visits(comparison)[1]
    positive = people.outcome.strata() == 1
    known = [roles.known.get(column) for column in subject.columns]
    table = {
        "contrast": comparison.contrast.name,
        "feature": subject.columns,
        "family": [measure and measure.family.name for measure in known],
        "region": [measure and measure.region for measure in known],
    }
    for side, rows in (("positive", positive), ("reference", ~positive)):
        values = pd.DataFrame(people.features[rows])
        table |= {f"n_{side}": values.count(), f"mean_{side}": values.mean(), f"sd_{side}": values.std()}
    found = group_differences(people.features, positive, people.covariates, people.adjusts)
    q, tested = np.full(len(known), np.nan), ~np.isnan(found["p"])
    q[tested] = false_discovery_control(found["p"][tested]) if tested.any() else []
    return pd.DataFrame(table | found | {"q": q})
