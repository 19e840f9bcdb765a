"""differences.tsv: how the two groups of a contrast differ in every feature."""

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from adwf.cohort.roles import Roles
from adwf.learn.differences import group_differences
from adwf.study.design import Comparison


def differences_table(comparison: Comparison, roles: Roles) -> pd.DataFrame:
    """Each person gives their first visit.

    The model has the covariates and the batch that the study removes.
    """
    subject = comparison.everything
    people = subject.sample.take(np.unique(subject.sample.person, return_index=True)[1])
    positive, covariates, adjusts = people.outcome.strata() == 1, people.covariates, people.adjusts
    if people.batch is not None:
        indicators = people.batch[:, None] == np.unique(people.batch)[1:]
        covariates = np.hstack([covariates, indicators])
        adjusts = np.vstack([adjusts, np.ones((indicators.shape[1], adjusts.shape[1]), bool)])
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
    found = group_differences(people.features, positive, covariates, adjusts)
    q, tested = np.full(len(known), np.nan), ~np.isnan(found["p"])
    q[tested] = false_discovery_control(found["p"][tested]) if tested.any() else []
    return pd.DataFrame(table | found | {"q": q})
