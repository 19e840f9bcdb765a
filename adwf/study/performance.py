"""The figures of held-out predictions, as the columns of a table.

A study and an external validation share them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from adwf.learn.calibration import brier, calibration_slope
from adwf.learn.metrics import Estimate, Scored, wilson
from adwf.learn.outcomes import Outcome, TimeToEvent, TwoGroups


@dataclass(frozen=True)
class Performance:
    """`paired` are the folds in which people are compared with each other. `inflation` widens intervals."""

    outcome: Outcome
    person: np.ndarray
    scored: Scored
    paired: Scored
    probabilities: Scored
    inflation: float
    uneven_folds: bool = False

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        pairs = self.outcome.pair_estimates(self.paired, self.person, self.uneven_folds)
        return self.outcome.estimates(self.scored, self.person) | pairs

    def metric_columns(self, among: np.ndarray | slice = slice(None)) -> dict[str, Any]:
        """The people who are counted are those `among` the rows."""
        outcome, person = self.outcome.take(np.arange(len(self.person))[among]), self.person[among]
        people = outcome.people(person)
        columns = {"n": people.sum()} | {name: estimate.value for name, estimate in self.estimates.items()}
        for name, estimate in self.estimates.items():
            columns[f"{name}_low"], columns[f"{name}_high"] = estimate.interval(self.inflation)
        if isinstance(outcome, TimeToEvent):
            return columns | {"n_positive": outcome.event.sum(), "n_reference": (~outcome.event).sum()}
        return columns | ({"n_positive": people[1], "n_reference": people[0]} if outcome.calibrates else {})

    def further_columns(self) -> dict[str, Any]:
        """How good the probabilities are and, for groups, the confusion matrix."""
        outcome, person = self.outcome, self.person
        if isinstance(outcome, TwoGroups):
            people = outcome.people(person)
            columns = {"prevalence": people[1] / people.sum()} | self._probability_columns(outcome.positive)
            return columns | _error_columns(self.estimates, people, self.inflation)
        if isinstance(outcome, TimeToEvent):
            case, weights = outcome.status()
            columns = {"horizon": outcome.horizon, "prevalence": np.mean(case * weights)}
            return columns | self._probability_columns(case, weights)
        return {}

    def _probability_columns(
        self, positive: np.ndarray, standing: np.ndarray | None = None
    ) -> dict[str, Any]:
        """They are NaN for a model that gives no probabilities."""
        score = brier(self.probabilities, positive, self.person, standing)
        slope = calibration_slope(self.probabilities, positive, self.person, self.inflation, standing)
        columns = _with_interval("brier", score.value, *score.interval(self.inflation))
        return columns | _with_interval("calibration_slope", *slope)


def _with_interval(name: str, *figures: object) -> dict[str, Any]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))


def _error_columns(estimates: dict[str, Estimate], people: np.ndarray, inflation: float) -> dict[str, Any]:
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
