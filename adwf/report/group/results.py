"""The results of every feature set and classifier, and the leakage audit."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from adwf.report import names
from adwf.report.group.folder import GroupFolder
from adwf.report.group.plots import Plot, name_rows
from adwf.report.page import Block, Cell, Figure, Paragraph, Table
from adwf.report.rows import Row, fixed, grouped, interval, number, p_value
from adwf.report.style import BLUE, INK, WHITE, shortened

_METRICS = {"balanced_accuracy": "Balanced accuracy", "auc": "AUC"}
_SHADES = LinearSegmentedColormap.from_list("shades", ["#f5f8fb", BLUE])


def _keys(folder: GroupFolder, row: Row) -> list[str]:
    return [folder.contrasts[row["contrast"]], names.CLASSIFIERS[row["classifier"]]]


def results_blocks(folder: GroupFolder) -> Iterator[Block]:
    yield _grid(folder)
    for contrast, title in folder.contrasts.items():
        for classifier, results in grouped(folder.rows("results", contrast=contrast), "classifier").items():
            yield Table(
                f"{title}, {names.CLASSIFIERS[classifier]}: every set, with 95% intervals",
                [
                    "Features",
                    "Best number",
                    "Accuracy",
                    f"Sensitivity to {results[0]['positive']}",
                    "Specificity",
                    *_METRICS.values(),
                ],
                [_result(row) for row in results],
                "results.tsv",
                folded=classifier != folder.classifiers[0],
            )
    yield Table(
        "The combined features against each other set, on the same people and folds",
        ["Contrast", "Classifier", "Against", "Metric", "Difference (95% interval)", "p", "p corrected"],
        [
            [
                *_keys(folder, row),
                names.feature_set(row["against"])
                + " (below 0.5, so taken as 0.5)" * (row["against_chance"] == "true"),
                _METRICS[row["metric"]],
                interval(row["difference"], row["low"], row["high"], "+"),
                p_value(row["p_value"]),
                p_value(row["p_corrected"]),
            ]
            for row in folder.rows("comparisons")
        ],
        "comparisons.tsv",
        labels=4,
        folded=True,
    )


def _result(row: Row) -> list[Cell]:
    total = fixed(row["n_features"], 0)
    cells = [
        names.feature_set(row["feature_set"]),
        f"{fixed(row['best_dimension'], 0)} of {total}" if row["best_dimension"] else f"all {total}",
        *(fixed(row[metric]) for metric in ("accuracy", "sensitivity", "specificity")),
        *(interval(row[metric], row[f"{metric}_low"], row[f"{metric}_high"]) for metric in _METRICS),
    ]
    return [Cell(text, mark="strong" * (row["feature_set"] == "combined")) for text in cells]


def _grid(folder: GroupFolder) -> Figure:
    results = folder.rows("results")
    sets = list(dict.fromkeys(row["feature_set"] for row in results))
    lines = list(dict.fromkeys(tuple(_keys(folder, row)) for row in results))
    scores = np.full((len(lines), len(sets)), np.nan)
    plot, (axes,) = Plot.of_panels(1, 1, 0.15 + 0.3 * len(lines))
    for row in results:
        line, column = lines.index(tuple(_keys(folder, row))), sets.index(row["feature_set"])
        score = scores[line, column] = number(row["balanced_accuracy"])
        axes.text(column, line, fixed(score), ha="center", va="center", color=WHITE if score > 0.87 else INK)
    axes.pcolormesh(
        np.arange(len(sets) + 1) - 0.5,
        np.arange(len(lines) + 1) - 0.5,
        scores,
        cmap=_SHADES,
        vmin=0.5,
        vmax=1,
        edgecolors=WHITE,
    )
    name_rows(axes, [", ".join(keys) if len(folder.classifiers) > 1 else keys[0] for keys in lines], 40)
    axes.set_xticks(
        range(len(sets)),
        [shortened(names.feature_set(name), max(110 // len(sets), 5)) for name in sets],
        size=8.5,
    )
    axes.tick_params(labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    caption = (
        "Darker is higher; 0.5 is chance. The best of many cells flatters: only the combined set is tested."
    )
    if "ad" in sets:
        caption += " AxD is the axial diffusivity."
    return Figure("results_grid", "Balanced accuracy of every feature set", caption, plot)


def leakage_blocks(folder: GroupFolder) -> Iterator[Block]:
    if audit := folder.rows("leakage"):
        yield Paragraph(
            "Choosing features on everyone before cross-validation lets the test people shape the model. "
            "This audit takes that shortcut on purpose, also with shuffled diagnoses, where an honest "
            "method scores 0.5. Only the nested figure is a result."
        )
        yield Table(
            "Balanced accuracy on the combined features.",
            [
                "Contrast",
                "Classifier",
                "Nested",
                "Shortcut",
                "Features kept",
                "Shortcut on shuffled labels: mean (range)",
                "Shuffles",
            ],
            [
                [
                    *_keys(folder, row),
                    Cell(fixed(row["nested"]), mark="strong"),
                    fixed(row["leaky"]),
                    row["leaky_dimension"],
                    interval(row["permuted_mean"], row["permuted_low"], row["permuted_high"]),
                    row["permutations"],
                ]
                for row in audit
            ],
            "leakage.tsv",
            labels=2,
        )
