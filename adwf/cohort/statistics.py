"""How the diagnoses differ in demographics, in clinical scores, and in how they were scanned."""

import warnings
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import scipy  # loads scipy.stats only when a test is run

from adwf.cohort.labels import order_labels
from adwf.tables.headings import METHOD_COLUMNS

SCORES = ("mmse", "cdr", "cdr_sb")
SIGNIFICANCE = 0.05
MAX_GROUPS = 20

_DRAWS = 9999
_QUALITY_MEASURES = ["mean_motion_mm", "dropout_percent", "snr", "euler_number"]
_ACQUISITION = (
    "scan_failed",
    "site",
    "scanner",
    "protocol",
    "field_strength",
    "distortion_correction",
    *METHOD_COLUMNS,
)
_SCORE_TEST_COLUMNS = "score group_a group_b n_a n_b mean_a mean_b sd_a sd_b t p_value"


def first_visits(frame: pd.DataFrame) -> pd.DataFrame:
    """Each person's earliest labelled visit: people are the unit of every test here."""
    if "diagnosis" not in frame or frame["diagnosis"].nunique() > MAX_GROUPS:
        return pd.DataFrame(columns=["participant_id", "diagnosis"])
    return frame[frame["diagnosis"].notna()].drop_duplicates("participant_id")


def _groups(people: pd.DataFrame, column: str) -> dict[str, pd.Series]:
    labels = order_labels(people["diagnosis"])
    return {label: people.loc[people["diagnosis"] == label, column].dropna() for label in labels}


def _test(test: Callable[..., Any], samples: list[pd.Series], **options: Any) -> tuple[float, float]:
    samples = [sample for sample in samples if len(sample) > 1]
    if len(samples) < 2 or pd.concat(samples).nunique() < 2:
        return np.nan, np.nan
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a CDR of 0 in every control is expected
        statistic, p_value = test(*(sample.to_numpy(float) for sample in samples), **options)
    return float(statistic), float(p_value)


def _compare_numbers(
    people: pd.DataFrame, column: str, name: str, test: Callable[..., Any]
) -> dict[str, Any]:
    groups = _groups(people, column)
    decimals = 2 if people[column].abs().max() < 20 else 1
    if 0 < (deviation := people[column].std()) < 0.1:  # a ratio, or a transformed scale
        decimals = int(1 - np.floor(np.log10(deviation)))
    cells = {
        label: f"{found.mean():.{decimals}f}" + (f" ({found.std():.{decimals}f})" if len(found) > 1 else "")
        for label, found in groups.items()
        if len(found)
    }
    statistic, p_value = _test(test, list(groups.values()))
    return {"variable": column, **cells, "test": name, "statistic": statistic, "p_value": p_value}


def _compare_counts(people: pd.DataFrame, column: str) -> dict[str, Any]:
    counts = pd.crosstab(people[column], people["diagnosis"])
    cells = {
        label: " / ".join(f"{level} {count}" for level, count in counts[label].items() if count)
        if len(counts) <= 6
        else f"{(counts[label] > 0).sum()} different"
        for label in counts
    }
    name, statistic, p_value = "chi-squared", np.nan, np.nan
    if min(counts.shape) > 1:
        statistic, p_value, _, expected = scipy.stats.chi2_contingency(counts, correction=False)
        if expected.min() < 5:  # too few for the chi-squared distribution
            tables = scipy.stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0)
            draws = (tables.rvs(_DRAWS // 9) for _ in range(9))
            hits = sum(
                (((d - expected) ** 2 / expected).sum(axis=(1, 2)) >= statistic - 1e-9).sum() for d in draws
            )
            name, p_value = "chi-squared, Monte Carlo", (1 + hits) / (1 + _DRAWS)
    return {"variable": column, **cells, "test": name, "statistic": statistic, "p_value": p_value}


def _known(people: pd.DataFrame, columns: Any) -> list[str]:
    return [column for column in columns if column in people and people[column].notna().any()]


def _table(people: pd.DataFrame, rows: list[dict[str, Any]]) -> pd.DataFrame:
    columns = ["variable", *order_labels(people["diagnosis"]), "test", "statistic", "p_value"]
    return pd.DataFrame(rows, columns=list(dict.fromkeys(columns)))


def demographics(frame: pd.DataFrame, markers: Sequence[str] = ()) -> pd.DataFrame:
    """A column a diagnosis: mean (SD) with an ANOVA, or counts with a chi-squared test.

    The fluid `markers` come last.
    """
    people = first_visits(frame)
    if people.empty:
        return pd.DataFrame()
    rows: list[dict[str, Any]] = [{"variable": "n", **people["diagnosis"].value_counts().astype(str)}]
    if "apoe_e4_carrier" in people:
        people = people.assign(apoe_e4_carrier=people["apoe_e4_carrier"].map({0: "no", 1: "yes"}))
    for column in _known(people, ("age", "sex", "education", *SCORES, "apoe_e4_carrier", *markers)):
        counted = column in ("sex", "apoe_e4_carrier")
        rows.append(
            _compare_counts(people, column)
            if counted
            else _compare_numbers(people, column, "ANOVA", scipy.stats.f_oneway)
        )
    return _table(people, rows)


def clinical_scores(frame: pd.DataFrame) -> pd.DataFrame:
    """The values behind `score_tests`, a row a person."""
    people = first_visits(frame)
    scores = _known(people, SCORES)
    return people[["participant_id", "diagnosis", *scores]] if scores else pd.DataFrame()


def score_tests(frame: pd.DataFrame) -> pd.DataFrame:
    """Welch's t-test of MMSE and CDR between every two diagnoses; t is for group a minus group b."""
    people, rows = first_visits(frame), []
    for score in _known(people, SCORES):
        for (label_a, a), (label_b, b) in combinations(_groups(people, score).items(), 2):
            t, p_value = _test(scipy.stats.ttest_ind, [a, b], equal_var=False)
            rows.append(
                (score, label_a, label_b, len(a), len(b), a.mean(), b.mean(), a.std(), b.std(), t, p_value)
            )
    return pd.DataFrame(rows, columns=_SCORE_TEST_COLUMNS.split())


def confounds(frame: pd.DataFrame, quality: pd.DataFrame) -> pd.DataFrame:
    """Whether motion, failed scans, site, scanner, protocol or FreeSurfer differs between diagnoses."""
    people = first_visits(frame)
    if people["diagnosis"].nunique() < 2:
        return pd.DataFrame()
    people = people[["participant_id", "diagnosis", *_known(people, _ACQUISITION)]]
    if not quality.empty:
        people = _with_scans(people, quality)
    rows = [
        _compare_numbers(people, c, "Kruskal-Wallis", scipy.stats.kruskal)
        for c in _known(people, _QUALITY_MEASURES)
    ]
    rows += [_compare_counts(people, c) for c in _known(people, _ACQUISITION) if people[c].nunique() > 1]
    table = _table(people, rows)
    return table.assign(differs=table["p_value"] < SIGNIFICANCE)


def _with_scans(people: pd.DataFrame, quality: pd.DataFrame) -> pd.DataFrame:
    """Add the figures of each person's scans in use, and the people whose only scans failed."""
    by_person = quality[quality["status"] == "used"].groupby("participant_id")
    scans = by_person[_QUALITY_MEASURES].mean().join(by_person["distortion_correction"].first())
    tried = quality[quality["status"].isin(["used", "failed", "refused"])]
    failed = (
        (tried["status"] != "used").groupby(tried["participant_id"]).any().map({True: "yes", False: "no"})
    )
    lost = first_visits(tried[~tried["participant_id"].isin(people["participant_id"])])
    people = pd.concat([people, lost[["participant_id", "diagnosis"]]], ignore_index=True)
    return people.join(scans, on="participant_id").join(failed.rename("scan_failed"), on="participant_id")


def confound_notes(table: pd.DataFrame) -> list[str]:
    return [
        f"{row['variable']} differs between the diagnoses ({row['test']}, p = {row['p_value']:.2g}). "
        "A classifier could pick up this difference instead of the disease."
        for row in table.to_dict("records")
        if row["differs"]
    ]
