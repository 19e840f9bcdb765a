"""The tables of a finished study."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from adwf.learn import metrics
from adwf.learn.final import FinalFit
from adwf.learn.metrics import Estimate
from adwf.learn.permutation import corrected_p_values, holm, p_values
from adwf.learn.sample import class_sizes
from adwf.learn.validation import Outcome
from adwf.study.design import Comparison, Design
from adwf.study.features import OTHER
from adwf.study.schedule import Findings
from adwf.study.settings import BASELINE, COMBINED

TABLES = (
    "results",
    "predictions",
    "auc_predictions",
    "roc",
    "curves",
    "top_features",
    "recurring_regions",
    "comparisons",
    "permutations",
    "leakage",
    "left_out",
)
_KEYS = ["contrast", "feature_set", "classifier"]
_COMPARISON_COLUMNS = (
    "contrast classifier feature_set against metric difference low high p_value p_corrected against_chance"
)


def metric_columns(
    estimates: dict[str, Estimate], positive: np.ndarray, person: np.ndarray, inflation: float
) -> dict[str, Any]:
    patients, controls = class_sizes(positive, person)
    columns: dict[str, Any] = {"n": patients + controls} | {
        name: estimates[name].value for name in metrics.METRICS
    }
    for name in metrics.METRICS:
        columns[f"{name}_low"], columns[f"{name}_high"] = estimates[name].interval(inflation)
    return columns | {"n_positive": patients, "n_reference": controls}


@dataclass(frozen=True)
class _Cell:
    """One row of the results: a contrast, a feature set and a classifier."""

    comparison: Comparison
    feature_set: str
    classifier: str
    outcomes: list[Outcome]
    auc_outcomes: list[Outcome]
    final: FinalFit | None
    uneven_folds: bool

    def table(self, **columns: Any) -> pd.DataFrame:
        keys = self.comparison.contrast.name, self.feature_set, self.classifier
        return pd.DataFrame(dict(zip(_KEYS, keys, strict=True)) | columns)

    def _scored(self, outcomes: list[Outcome]) -> tuple[metrics.Scored, np.ndarray, np.ndarray]:
        sample = self.comparison.sets[self.feature_set].sample
        return [(outcome.fold.rows, outcome.scores) for outcome in outcomes], sample.positive, sample.person

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        area = metrics.auc(*self._scored(self.auc_outcomes or self.outcomes), self.uneven_folds)
        return metrics.accuracies(*self._scored(self.outcomes)) | {"auc": area}

    def result(self) -> pd.DataFrame:
        contrast, sample = self.comparison.contrast, self.comparison.sets[self.feature_set].sample
        return self.table(
            **metric_columns(self.estimates, sample.positive, sample.person, metrics.CROSS_VALIDATED),
            positive=[contrast.positive],
            reference=contrast.reference,
            n_features=len(self.comparison.sets[self.feature_set].columns),
            best_dimension=len(self.final.trained.columns) if self.final else np.nan,
            median_dimension=np.median([len(outcome.columns) for outcome in self.outcomes]),
        )

    def predictions(self, outcomes: list[Outcome]) -> pd.DataFrame:
        contrast, sample = self.comparison.contrast, self.comparison.sets[self.feature_set].sample
        rows = np.concatenate([outcome.fold.rows for outcome in outcomes])
        scores = np.concatenate([outcome.scores for outcome in outcomes])
        harmonised = np.concatenate([outcome.harmonised for outcome in outcomes])
        sizes = [len(outcome.scores) for outcome in outcomes]
        return self.table(
            repeat=np.repeat([outcome.fold.repeat + 1 for outcome in outcomes], sizes),
            fold=np.repeat([outcome.fold.index + 1 for outcome in outcomes], sizes),
            participant_id=self.comparison.visits["participant_id"].to_numpy()[rows],
            session_id=self.comparison.visits["session_id"].to_numpy()[rows],
            label=np.where(sample.positive[rows], contrast.positive, contrast.reference),
            predicted=np.where(scores > 0, contrast.positive, contrast.reference),
            score=scores,
            harmonised=None if sample.batch is None else np.where(harmonised, "true", "false"),
        )

    def roc(self) -> pd.DataFrame:
        fpr, tpr = metrics.mean_roc(*self._scored(self.auc_outcomes or self.outcomes), self.uneven_folds)
        return self.table(fpr=fpr, tpr=tpr)

    def curve(self) -> pd.DataFrame:
        curves = np.array([outcome.curve for outcome in self.outcomes])
        sizes = np.arange(1, curves.shape[1] + 1)
        return self.table(n_features=sizes, balanced_accuracy=curves.mean(axis=0), sd=curves.std(axis=0))

    def top_features(self, family_of: dict[str, str]) -> pd.DataFrame:
        assert self.final
        columns, top = self.comparison.sets[self.feature_set].columns, self.final.top_columns
        names = [columns[index] for index in top]
        families = [None if family_of[name] == OTHER else family_of[name] for name in names]
        chosen = np.bincount(
            np.concatenate([outcome.columns for outcome in self.outcomes]), minlength=len(columns)
        )
        return self.table(
            rank=np.arange(1, len(top) + 1),
            feature=names,
            family=families,
            region=[
                name.partition("_")[2] if family else name
                for name, family in zip(names, families, strict=True)
            ],
            weight=self.final.top_weights,
            selected=np.where(np.isin(top, self.final.trained.columns), "true", "false"),
            frequency=chosen[top] / len(self.outcomes),
        )


def _cells(design: Design, findings: list[Findings]) -> list[_Cell]:
    cells = []
    for comparison, found in zip(design.comparisons, findings, strict=True):
        for name in comparison.sets:
            for classifier in design.study.classifiers:
                outcomes = [
                    by_classifier[classifier] for _, by_classifier in sorted(found.outcomes[name].items())
                ]
                parts = outcomes[: len(comparison.folds)], outcomes[len(comparison.folds) :]
                final = found.final[name].get(classifier)
                cells.append(_Cell(comparison, name, classifier, *parts, final, design.study.cv == "site"))
    return cells


def study_tables(design: Design, findings: list[Findings]) -> dict[str, pd.DataFrame]:
    """The tables that apply, by their names in `TABLES`."""
    cells = _cells(design, findings)
    eliminated = [cell for cell in cells if cell.feature_set != BASELINE]
    parts = {
        "results": [cell.result() for cell in cells],
        "predictions": [cell.predictions(cell.outcomes) for cell in cells],
        "auc_predictions": [cell.predictions(cell.auc_outcomes) for cell in cells if cell.auc_outcomes],
        "roc": [cell.roc() for cell in cells],
        "curves": [cell.curve() for cell in eliminated],
        "top_features": [cell.top_features(design.features.family_of) for cell in eliminated],
        "left_out": [comparison.left_out for comparison in design.comparisons],
    }
    tables = {name: pd.concat(pieces, ignore_index=True) for name, pieces in parts.items() if pieces}
    tables["recurring_regions"] = _recurring_regions(tables["top_features"])
    tables["comparisons"] = _paired_comparisons(cells)

    results = tables["results"].assign(tested_statistic=np.nan, permutations=design.study.permutations)
    for name in ("p_corrected", "p_value"):
        results.insert(results.columns.get_loc("auc") + 1, name, np.nan)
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


def _paired_comparisons(cells: list[_Cell]) -> pd.DataFrame:
    """`combined` against each other set. Holm's correction runs over those others."""
    groups: dict[tuple[str, str], dict[str, _Cell]] = defaultdict(dict)
    for cell in cells:
        groups[cell.comparison.contrast.name, cell.classifier][cell.feature_set] = cell
    rows = []
    for keys, by_set in groups.items():
        combined = by_set.pop(COMBINED)
        sets = combined.comparison.sets
        others = [name for name in by_set if name == BASELINE or sets[name].columns != sets[COMBINED].columns]
        for metric in ("balanced_accuracy", "auc"):
            tests = [
                metrics.paired_difference(
                    combined.estimates[metric], by_set[n].estimates[metric].at_least_chance()
                )
                for n in others
            ]
            corrected = holm(np.array([test[-1] for test in tests]))
            for name, test, p in zip(others, tests, corrected, strict=True):
                below = "true" if by_set[name].estimates[metric].value < 0.5 else "false"
                rows.append((*keys, COMBINED, name, metric, *test, p, below))
    return pd.DataFrame(rows, columns=_COMPARISON_COLUMNS.split())


def _null_distributions(design: Design, statistics: list[np.ndarray]) -> pd.DataFrame:
    rows = [
        (comparison.contrast.name, classifier, number, value)
        for comparison, table in zip(design.comparisons, statistics, strict=True)
        for classifier, values in zip(design.study.classifiers, table[1:].T, strict=True)
        for number, value in enumerate(values, 1)
    ]
    return pd.DataFrame(rows, columns=["contrast", "classifier", "permutation", "balanced_accuracy"])


def _leakage(design: Design, findings: list[Findings], combined: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for found in findings:
        for classifier in design.study.classifiers:
            (leaky, dimension), *others = (by[classifier] for _, by in sorted(found.shortcuts.items()))
            null = [accuracy for accuracy, _ in others]
            rows.append((leaky, dimension, np.mean(null), min(null), max(null), len(null)))
    names = ["leaky", "leaky_dimension", "permuted_mean", "permuted_low", "permuted_high", "permutations"]
    nested = combined[["contrast", "classifier"]].assign(nested=combined["balanced_accuracy"])
    return nested.join(pd.DataFrame(rows, combined.index, names))
