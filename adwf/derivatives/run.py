"""The records of a study's run."""

# ruff: noqa: RUF012 (msgspec copies these defaults)

from typing import Any, Literal

from msgspec import Struct

from adwf.derivatives.records import Record


class ContrastRecord(Struct, rename="pascal"):
    """For conversion, the people are those who converted and the censored. A score has no `reference`."""

    name: str
    positive: str
    reference: str
    positive_people: int
    reference_people: int
    visits: int
    folds: int
    repeats: int
    permutation_folds: int | None
    feature_sets: dict[str, int]
    adjusted: list[str]
    batch: str | None
    permuted_within: str | None
    baseline: list[str]
    horizon: float | None = None


class RunRecord(Record, omit_defaults=False):
    """run.json, which is written last and vouches for its `files`.

    `metric` is the one that was tested, and `controls` names the group behind any z-scores.
    """

    kind = "run"

    status: Literal["done", "stopped"]
    reason: str | None = None
    fingerprint: dict[str, str] = {}
    contrasts: list[ContrastRecord] = []
    metric: str = "balanced_accuracy"
    controls: str = ""
    unused_columns: list[str] = []
    notes: list[str] = []
    methods: str = ""
    references: list[str] = []
    study: dict[str, Any] = {}
    versions: dict[str, str] = {}
    files: list[str] = []


class PermutationRecord(Record):
    """The tested statistic of a block of permutations: a row each, and a column a classifier."""

    kind = "permutations"

    statistics: list[list[float]]
