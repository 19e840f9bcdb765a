"""What the combined features get right and wrong: counts, predictive values, calibration and subgroups."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from adwf.files import Row, number
from adwf.report import names
from adwf.report.group.conversion import conversion_blocks
from adwf.report.group.curves import contrast_panels
from adwf.report.group.folder import GroupFolder
from adwf.report.group.outcomes import PROBABILITY_FIGURES
from adwf.report.group.scores import prediction_figure
from adwf.report.page import Block, Cell, Figure, Table
from adwf.report.plots import CHANCE
from adwf.report.rows import estimate, fixed, grouped, numbers
from adwf.report.style import BLUE


def error_blocks(folder: GroupFolder) -> Iterator[Block]:
    results = folder.rows("results", feature_set="combined")
    labels = 1 + (len(folder.classifiers) > 1)
    if folder.outcome == "score":
        yield prediction_figure(folder)
    elif folder.outcome == "conversion":
        yield from conversion_blocks(folder)
    elif "brier" in results[0]:  # results of the first release have none
        yield from _group_tables(folder, results, labels)
    for classifier in folder.classifiers:
        if folder.rows("calibration", classifier=classifier):
            yield _calibration(folder, classifier)
    rows = [_subgroup(folder, row) for row in folder.rows("subgroups")]
    caption = (
        "Performance in each subgroup, with 95% intervals. Look for a subgroup in which the model does "
        "clearly worse."
    )
    yield Table.of(caption, rows, "subgroups.tsv", labels=labels + 1, folded=len(rows) > 16)


def _group_tables(folder: GroupFolder, results: list[Row], labels: int) -> Iterator[Block]:
    caption = (
        "The confusion matrix: how many people of each true group were assigned to each group. The counts "
        "are averaged over the repeats of the validation, so they need not be whole numbers."
    )
    yield Table.of(
        caption,
        (line for row in results for line in _confusion(folder, row)),
        "results.tsv",
        labels=labels + 1,
    )
    caption = (
        "How far the predictions can be trusted, with 95% intervals. The positive predictive value is the "
        "share of those called patients who really are, and the negative predictive value is the same for "
        "the other group. These values and the probabilities hold only where patients are as common as in "
        f"this study. {PROBABILITY_FIGURES}"
    )
    yield Table.of(caption, (_figures(folder, row) for row in results), "results.tsv", labels=labels)


def _keys(folder: GroupFolder, row: Row) -> dict[str, Any]:
    keys = {folder.subject: Cell(folder.contrasts[row["contrast"]], mark="name")}
    return keys | ({"Classifier": names.classifier(row["classifier"])} if len(folder.classifiers) > 1 else {})


def _confusion(folder: GroupFolder, row: Row) -> Iterator[dict[str, str]]:
    alone = len(folder.contrasts) == 1
    first, second = (
        folder.group(row[side]) if alone else f"the {word} group"
        for side, word in (("positive", "first"), ("reference", "second"))
    )
    for side, as_patients, as_reference in (
        ("positive", "true_positives", "false_negatives"),
        ("reference", "false_positives", "true_negatives"),
    ):
        yield _keys(folder, row) | {
            "True group": folder.group(row[side]),
            f"Predicted as {first}": fixed(row[as_patients], 1),
            f"Predicted as {second}": fixed(row[as_reference], 1),
            "All": row[f"n_{side}"],
        }


def _figures(folder: GroupFolder, row: Row) -> dict[str, str]:
    share = number(row["prevalence"])
    return _keys(folder, row) | {
        "Share of patients": f"{share:.0%}",
        "Positive predictive value": estimate(row, "ppv"),
        "Negative predictive value": estimate(row, "npv"),
        "Brier score": estimate(row, "brier"),
        "Brier score of guessing": fixed(share * (1 - share)),
        "Calibration slope": estimate(row, "calibration_slope"),
    }


def _subgroup(folder: GroupFolder, row: Row) -> dict[str, str]:
    level = names.SEXES.get(row["level"]) if row["variable"] == "sex" else None
    cells = _keys(folder, row) | {
        "Subgroup": level or f"{names.variable(row['variable'])} {row['level']}",
        "People": folder.words.people.format(**row),
    }
    if folder.outcome != "groups":
        return cells | {label: estimate(row, metric) for metric, label in folder.words.metrics.items()}
    return cells | {
        "Sensitivity": estimate(row, "sensitivity"),
        "Specificity": estimate(row, "specificity"),
        "AUC": estimate(row, "auc"),
        "Brier score": fixed(row["brier"]),
    }


def _calibration(folder: GroupFolder, classifier: str) -> Figure:
    key = {"Held-out people, with 95% intervals": Line2D([], [], color=BLUE, marker="o")}
    key["Perfect calibration"] = Line2D([], [], **CHANCE)
    whom = "of patients" if folder.outcome == "groups" else "who converted"
    plot, panels = contrast_panels(
        folder, key, 0.98, xlabel="Predicted probability", ylabel=f"Observed share {whom}"
    )
    bins = folder.rows("calibration", classifier=classifier, feature_set="combined")
    for contrast, rows in grouped(bins, "contrast").items():
        axes, result = panels[contrast], folder.combined(contrast, classifier)
        predicted, observed, low, high = (
            np.array(numbers(rows, c)) for c in ("predicted", "observed", "low", "high")
        )
        axes.plot([0, 1], [0, 1], **CHANCE)
        axes.vlines(predicted, low, high, BLUE, linewidth=1)
        axes.plot(predicted, observed, "o-", color=BLUE, linewidth=1, markersize=5)
        axes.text(0.02, 0.98, f"Slope {estimate(result, 'calibration_slope')}", va="top", weight="bold")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    caption = (
        "People are sorted by their predicted probability and split into groups of equal size. Each dot "
        f"compares one group's mean prediction with the share {whom} in it. Where the dots follow the dashed "
        "diagonal, the probabilities can be taken at face value."
    )
    return Figure(f"calibration_{classifier}", folder.titled("Calibration", classifier), caption, plot)
