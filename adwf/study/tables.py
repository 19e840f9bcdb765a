"""The tables of a finished study."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from adwf.cohort import Cohort
from adwf.learn import metrics
from adwf.learn.calibration import calibration_bins
from adwf.learn.learners import Explained
from adwf.learn.outcomes import TimeToEvent, TwoGroups
from adwf.learn.permutation import corrected_p_values, holm, p_values
from adwf.learn.risk_curves import curves_by_risk, risk_bins
from adwf.learn.roc import roc_curve
from adwf.learn.validation import HeldOut, scored
from adwf.measures import Measure
from adwf.study.conversion import Conversion
from adwf.study.covariates import FeatureSet
from adwf.study.design import Comparison, Design
from adwf.study.differences import differences_table
from adwf.study.flow import flow_table
from adwf.study.performance import Performance
from adwf.study.schedule import Findings
from adwf.study.settings import BASELINE, COMBINED
from adwf.study.subgroups import subgroup_rows

_KEYS = ["contrast", "feature_set", "classifier"]
_COMPARISON_COLUMNS = (
    "contrast classifier feature_set against metric difference low high p_value p_corrected against_chance"
)


@dataclass(frozen=True)
class _Result:
    """One row of the results. `paired` are further folds, where the scheme's own hold no pair to order."""

    comparison: Comparison
    feature_set: str
    classifier: str
    held_out: list[HeldOut]
    paired: list[HeldOut]
    final: Explained | None
    uneven_folds: bool

    @property
    def subject(self) -> FeatureSet:
        return self.comparison.sets[self.feature_set]

    def table(self, **columns: Any) -> pd.DataFrame:
        keys = self.comparison.contrast.name, self.feature_set, self.classifier
        return pd.DataFrame(dict(zip(_KEYS, keys, strict=True)) | columns)

    @cached_property
    def performance(self) -> Performance:
        return Performance(
            self.comparison.outcome,
            self.subject.sample.person,
            scored(self.held_out),
            scored(self.paired or self.held_out),
            [(each.fold.rows, each.probabilities) for each in self.held_out],
            metrics.CROSS_VALIDATED,
            self.uneven_folds,
        )

    def result(self) -> pd.DataFrame:
        return self.table(
            **self.performance.metric_columns(),
            positive=[self.comparison.contrast.positive],
            reference=self.comparison.contrast.reference or None,
            n_features=len(self.subject.columns),
            best_dimension=len(self.final.trained.columns) if self.final else np.nan,
            median_dimension=np.median([fold.size for fold in self.held_out]),
            **self.performance.further_columns(),
        )

    def predictions(self, folds: list[HeldOut]) -> pd.DataFrame:
        rows, scores = map(np.concatenate, zip(*scored(folds), strict=True))
        harmonised = np.concatenate([each.harmonised for each in folds])
        sizes = [len(each.scores) for each in folds]
        table = self.table(
            repeat=np.repeat([each.fold.repeat + 1 for each in folds], sizes),
            fold=np.repeat([each.fold.index + 1 for each in folds], sizes),
            participant_id=self.comparison.visits["participant_id"].to_numpy()[rows],
            session_id=self.comparison.visits["session_id"].to_numpy()[rows],
            **self.comparison.outcome.predictions(rows, scores),
            harmonised=None if self.subject.sample.batch is None else np.where(harmonised, "true", "false"),
        )
        if not self.comparison.outcome.calibrates:
            return table
        return table.assign(
            probability=np.concatenate([each.probabilities for each in folds]),
            prevalence=np.repeat(
                [each.calibration.prevalence if each.calibration else np.nan for each in folds], sizes
            ),
        )

    def curves(self) -> dict[str, pd.DataFrame]:
        """The tables that this outcome's figures are drawn from."""
        outcome, person = self.comparison.outcome, self.subject.sample.person
        scores = [(each.fold.rows, each.common_scores) for each in self.paired or self.held_out]
        probabilities, found = self.performance.probabilities, {}
        if isinstance(outcome, TwoGroups):
            found["roc"] = roc_curve(scores, outcome.positive, person)
            if all(each.calibration for each in self.held_out):
                found["calibration"] = calibration_bins(probabilities, outcome.positive, person)
        elif isinstance(outcome, TimeToEvent):
            found["survival"] = curves_by_risk(scores, outcome)
            found["calibration"] = risk_bins(probabilities, outcome)
        return {name: self.table(**columns) for name, columns in found.items()}

    def subgroups(self) -> Iterator[pd.DataFrame]:
        for row in subgroup_rows(self.comparison, self.held_out, self.paired or self.held_out):
            yield self.table(**row)

    def curve(self) -> pd.DataFrame:
        curves = np.array([fold.curve for fold in self.held_out])
        inner = {self.comparison.outcome.metric: curves.mean(axis=0), "sd": curves.std(axis=0)}
        return self.table(n_features=np.arange(1, curves.shape[1] + 1), **inner)

    def top_features(self, measures: dict[str, Measure]) -> pd.DataFrame:
        assert self.final
        columns, top = self.subject.columns, self.final.top_columns
        names = [columns[index] for index in top]
        chosen = np.bincount(np.concatenate([fold.leading for fold in self.held_out]), minlength=len(columns))
        return self.table(
            rank=np.arange(1, len(top) + 1),
            feature=names,
            family=[measures[name].family.name if name in measures else None for name in names],
            region=[(name in measures and measures[name].region) or name for name in names],
            weight=self.final.top_weights,
            selected=np.where(np.isin(top, self.final.trained.columns), "true", "false"),
            frequency=chosen[top] / len(self.held_out),
        )


def _results(design: Design, findings: list[Findings]) -> list[_Result]:
    cells = []
    for comparison, found in zip(design.comparisons, findings, strict=True):
        for name, classifier in product(comparison.sets, design.learner.names):
            folds = [by_classifier[classifier] for _, by_classifier in sorted(found.held_out[name].items())]
            parts = folds[: len(comparison.folds)], folds[len(comparison.folds) :]
            _, final = found.final[name].get(classifier, (None, None))
            cells.append(_Result(comparison, name, classifier, *parts, final, design.study.cv == "site"))
    return cells


def study_tables(cohort: Cohort, design: Design, findings: list[Findings]) -> dict[str, pd.DataFrame]:
    """The tables that apply, by their names."""
    cells = _results(design, findings)
    parts = {
        "results": [cell.result() for cell in cells],
        "predictions": [cell.predictions(cell.held_out) for cell in cells],
        "auc_predictions": [cell.predictions(cell.paired) for cell in cells if cell.paired],
        "subgroups": [part for cell in cells if cell.feature_set == COMBINED for part in cell.subgroups()],
        "differences": [differences_table(each, design.features.roles) for each in design.comparisons],
        "flow": [flow_table(cohort, comparison) for comparison in design.comparisons],
        "curves": [cell.curve() for cell in cells if cell.held_out[0].curve is not None],
        "top_features": [cell.top_features(design.features.roles.known) for cell in cells if cell.final],
        "left_out": [comparison.left_out for comparison in design.comparisons],
    }
    for cell in cells:
        for name, curve in cell.curves().items():
            parts.setdefault(name, []).append(curve)
    if isinstance(aim := design.comparisons[0].contrast, Conversion):
        parts["conversion"] = [aim.labels(design.comparisons[0].visits)]
    tables = {name: pd.concat(pieces, ignore_index=True) for name, pieces in parts.items() if pieces}
    if "top_features" in tables:
        tables["recurring_regions"] = _recurring_regions(tables["top_features"])
    tables["comparisons"] = _paired_comparisons(cells)

    results = tables["results"].assign(tested_statistic=np.nan, permutations=design.study.permutations)
    for name in ("p_corrected", "p_value"):
        results.insert(results.columns.get_loc([*cells[0].performance.estimates][-1]) + 1, name, np.nan)
    combined = results["feature_set"] == COMBINED
    if design.study.permutations:
        statistics = [
            np.concatenate([t for _, t in sorted(found.permutations.items())]) for found in findings
        ]
        results.loc[combined, "tested_statistic"] = np.concatenate([table[0] for table in statistics])
        results.loc[combined, "p_value"] = np.concatenate(
            [p_values(table[0], table[1:]) for table in statistics]
        )
        results.loc[combined, "p_corrected"] = corrected_p_values(statistics).ravel()
        tables["permutations"] = _null_distributions(design, statistics)
    if design.study.audit_leakage:
        tables["leakage"] = _leakage(design, findings, results[combined])
    return tables | {"results": results}


def _recurring_regions(top: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            classifier,
            region,
            hits["contrast"].nunique(),
            *(", ".join(hits[c].unique()) for c in ("contrast", "feature")),
        )
        for (classifier, region), hits in top[top["feature_set"] == COMBINED].groupby(
            ["classifier", "region"]
        )
    ]
    table = pd.DataFrame(rows, columns=["classifier", "region", "n_contrasts", "contrasts", "features"])
    return table[table["n_contrasts"] > 1].sort_values(["classifier", "n_contrasts"], ascending=[True, False])


def _paired_comparisons(cells: list[_Result]) -> pd.DataFrame:
    """`combined` against each other set. Holm's correction runs over those others."""
    groups: dict[tuple[str, str], dict[str, _Result]] = defaultdict(dict)
    for cell in cells:
        groups[cell.comparison.contrast.name, cell.classifier][cell.feature_set] = cell
    rows = []
    for keys, by_set in groups.items():
        combined = by_set.pop(COMBINED)
        sets = combined.comparison.sets
        others = [name for name in by_set if name == BASELINE or sets[name].columns != sets[COMBINED].columns]
        ours = combined.performance.estimates
        for metric in dict.fromkeys([combined.comparison.outcome.metric, *ours.keys() & {"auc", "mae"}]):
            theirs = [by_set[name].performance.estimates[metric] for name in others]
            tests = [metrics.paired_difference(ours[metric], each.at_least_chance()) for each in theirs]
            corrected = holm(np.array([test[-1] for test in tests]))
            for name, test, p, other in zip(others, tests, corrected, theirs, strict=True):
                rows.append((*keys, COMBINED, name, metric, *test, p, str(other.below_chance).lower()))
    return pd.DataFrame(rows, columns=_COMPARISON_COLUMNS.split())


def _null_distributions(design: Design, statistics: list[np.ndarray]) -> pd.DataFrame:
    rows = [
        (comparison.contrast.name, classifier, number, value)
        for comparison, table in zip(design.comparisons, statistics, strict=True)
        for classifier, values in zip(design.learner.names, table[1:].T, strict=True)
        for number, value in enumerate(values, 1)
    ]
    return pd.DataFrame(rows, columns=["contrast", "classifier", "permutation", design.metric])


def _leakage(design: Design, findings: list[Findings], combined: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for found in findings:
        for classifier in design.learner.names:
            (leaky, dimension), *others = (by[classifier] for _, by in sorted(found.shortcuts.items()))
            null = [accuracy for accuracy, _ in others]
            rows.append((leaky, dimension, np.mean(null), min(null), max(null), len(null)))
    names = ["leaky", "leaky_dimension", "permuted_mean", "permuted_low", "permuted_high", "permutations"]
    nested = combined[["contrast", "classifier"]].assign(nested=combined["balanced_accuracy"])
    return nested.join(pd.DataFrame(rows, combined.index, names))
