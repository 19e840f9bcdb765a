"""The records of a study's run."""

from typing import Any, Literal

from msgspec import Struct

from adwf.derivatives.records import Record


class ContrastRecord(Struct, rename="pascal"):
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


class RunRecord(Record, omit_defaults=False):
    """run.json, which is written last and vouches for its `files`. `metric` is the one that was tested."""

    kind = "run"

    status: Literal["done", "stopped"]
    reason: str | None = None
    fingerprint: dict[str, str] = {}
    contrasts: list[ContrastRecord] = []
    metric: str = "balanced_accuracy"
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
