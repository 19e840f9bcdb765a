"""Seeded two-class problems."""

import numpy as np

from adwf.learn.outcomes import TwoGroups
from adwf.learn.sample import Sample

AWKWARD = (
    "duplicate rows",
    "conflicting rows",
    "constant",
    "collinear",
    "low rank",
    "binary",
    "one positive",
)


def problem(rows, columns, seed=0, effect=0.8):
    rng = np.random.default_rng(seed)
    positive = rng.permutation(np.arange(rows) < 0.4 * rows)
    features = rng.normal(size=(rows, columns))
    features[positive, :3] += effect
    return features, positive


def awkward_problem(kind, seed):
    """Features, labels, costs and a number of features to stop at."""
    rng = np.random.default_rng([seed, AWKWARD.index(kind)])
    rows, columns = rng.choice([6, 15, 40, 90, 330]), rng.choice([2, 5, 20, 60])
    features, positive = problem(rows, columns, seed, effect=rng.choice([0, 1, 5]))
    if kind.endswith("rows"):
        source = rng.integers(rows // 2, size=rows)
        features = features[source]
        if kind == "duplicate rows" and 0 < positive[source].sum() < rows:
            positive = positive[source]
    elif kind == "constant":
        features[:, rng.random(columns) < 0.6] = 3.3
    elif kind == "collinear":
        features = features[:, rng.integers(columns // 2 + 1, size=columns)] * rng.choice([-1, 1, 2], columns)
    elif kind == "low rank":
        features = features[:, :2] @ rng.normal(size=(2, columns)) + 1e-6 * features
    elif kind == "binary":
        features = (features > 0.5).astype(float)
    else:
        positive = np.arange(rows) == 2
    costs = rng.choice([0.01, 1, 10]) * np.where(
        positive, rng.choice([1, (~positive).sum() / positive.sum()]), 1
    )
    return features, positive, costs, int(rng.integers(1, columns + 1))


def clinic(people=40, columns=12, seed=0):
    """A sample with repeated visits, gaps, two covariates and three sites."""
    rng = np.random.default_rng(seed)
    features, positive = problem(people, columns, seed)
    person = np.repeat(np.arange(people), rng.integers(1, 4, people))
    features = features[person] + 0.2 * rng.normal(size=(len(person), columns))
    features[rng.random(features.shape) < 0.03] = np.nan
    covariates = np.column_stack([rng.normal(70, 8, people), rng.integers(2, size=people)])
    sites = np.array(["a", "b", "c"])[np.arange(people) % 3]
    return Sample(
        features,
        TwoGroups(positive[person]),
        person,
        covariates[person],
        np.ones((2, columns), bool),
        sites[person],
    )
