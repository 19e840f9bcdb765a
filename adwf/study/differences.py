"""differences.tsv: how every feature goes with the groups, the score or the time to conversion."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from adwf.cohort.roles import Roles
from adwf.learn.differences import group_differences, hazard_ratios
from adwf.learn.outcomes import Number, TimeToEvent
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
    keys = feature_keys(comparison.everything.columns, roles)
    table = {"contrast": comparison.contrast.name, **keys, **_associations(comparison)}
    return pd.DataFrame(table).assign(q=lambda found: q_values(found["p"].to_numpy()))


def feature_keys(columns: list[str], roles: Roles) -> dict[str, Any]:
    """The columns that name the features in a table with a row for each."""
    known = [roles.known.get(column) for column in columns]
    return {
        "feature": columns,
        "family": [measure and measure.family.name for measure in known],
        "region": [measure and measure.region for measure in known],
    }


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's, over the tests that could be made."""
    q, tested = np.full(len(p), np.nan), ~np.isnan(p)
    q[tested] = false_discovery_control(p[tested]) if tested.any() else []
    return q


def _associations(comparison: Comparison) -> dict[str, Any]:
    people = first_visits(comparison)[1]
    features, outcome = people.features, people.outcome
    if isinstance(outcome, Number):
        deviation = outcome.values.std(ddof=1)
        found = group_differences(features, outcome.values / deviation, people.covariates, people.adjusts)
        return _described(features, "") | {"slope": found.pop("difference") / deviation} | found
    positive = outcome.event if isinstance(outcome, TimeToEvent) else outcome.strata() == 1
    table = _described(features[positive], "_positive") | _described(features[~positive], "_reference")
    if isinstance(outcome, TimeToEvent):
        sample = comparison.everything.sample
        found = hazard_ratios(features, outcome, sample.covariates, sample.adjusts, sample.batch)
        return (
            table | {f"hazard_ratio{end}": np.exp(found[f"d{end}"]) for end in ("", "_low", "_high")} | found
        )
    found = group_differences(features, positive, people.covariates, people.adjusts)
    return table | {name: values for name, values in found.items() if name != "r"}


def _described(features: np.ndarray, ending: str) -> dict[str, pd.Series]:
    values = pd.DataFrame(features)
    return {f"n{ending}": values.count(), f"mean{ending}": values.mean(), f"sd{ending}": values.std()}
