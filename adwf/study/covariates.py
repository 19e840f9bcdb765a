"""The columns that a study removes from the features, and those that make up its baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from adwf.cohort.matrix import categories_in, covariate_matrix, feature_matrix
from adwf.learn.learners import Learner
from adwf.learn.sample import Sample


@dataclass(frozen=True)
class FeatureSet:
    """A covariate with `categories` has a column of `sample.covariates` for each but the first."""

    columns: list[str]
    covariates: list[str]
    categories: dict[str, list[str]]
    sample: Sample
    learner: Learner


def covariate_phrase(name: str) -> str:
    """As the methods paragraph names it."""
    return "head size (for volumes)" if name == "icv" else name


def adjusted_set(
    visits: pd.DataFrame,
    sample: Sample,
    columns: list[str],
    wanted: list[str],
    volumes: list[str],
    learner: Learner,
) -> FeatureSet:
    """Head size adjusts volumes alone, and a covariate that is itself a feature is left as it is."""
    adjustable = ~np.isin(columns, wanted)
    masks = {name: adjustable & np.isin(columns, volumes) if name == "icv" else adjustable for name in wanted}
    covariates = [name for name, mask in masks.items() if mask.any()]
    categories = categories_in(visits, covariates)
    matrix, sources = covariate_matrix(visits, covariates, categories)
    adjusts = np.array([masks[name] for name in sources], bool).reshape(len(sources), len(columns))
    return FeatureSet(
        columns, covariates, categories, replace(sample, covariates=matrix, adjusts=adjusts), learner
    )


def baseline_set(visits: pd.DataFrame, like: Sample, baseline: Sequence[str], learner: Learner) -> FeatureSet:
    """The columns as they are, all kept: what can be told without the features."""
    named = [name for name in baseline if name in ("sex", "site") or name in categories_in(visits, [name])]
    table = pd.get_dummies(visits[list(baseline)], columns=named, dtype=float)
    values = feature_matrix(table.assign(participant_id=visits["participant_id"]), list(table))
    # Dozens of sites must not drown the age.
    family = np.array(
        [next((name for name in named if column.startswith(f"{name}_")), column) for column in table]
    )
    sample = replace(
        like, features=values, adjusts=np.zeros((0, values.shape[1]), bool), batch=None, family=family
    )
    return FeatureSet(list(table), [], {}, sample, learner.keeping(values.shape[1]))
