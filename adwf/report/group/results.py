"""The results of every feature set and classifier, and the leakage audit."""

from collections.abc import Iterator

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from adwf.files import Row, number
from adwf.report import names
from adwf.report.group.answer import below_chance
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Cell, Figure, Paragraph, Table
from adwf.report.plots import Plot, name_columns, name_rows
from adwf.report.rows import decimals_for, estimate, fixed, grouped, interval, p_value
from adwf.report.style import BLUE, INK, WHITE

_SHADES = LinearSegmentedColormap.from_list("shades", ["#f5f8fb", BLUE])


def _keys(folder: GroupFolder, row: Row) -> dict[str, str]:
    keys = {folder.subject: folder.contrasts[row["contrast"]]}
    return keys | ({"Classifier": names.classifier(row["classifier"])} if folder.outcome == "groups" else {})


def results_blocks(folder: GroupFolder) -> Iterator[Block]:
    if {row["feature_set"] for row in folder.rows("results")} - {"combined", "baseline"}:
        yield _grid(folder)
    yield Paragraph(
        "A separate model was trained on each set of features. The row in bold is the main result, from all "
        "the features combined."
        + " Accuracy is the share of all people who were classified correctly. Sensitivity is that share "
        "among the patients, and specificity is that share in the other group."
        * (folder.outcome == "groups")
        + below_chance(folder)
    )
    for contrast, title in folder.contrasts.items():
        for classifier, results in grouped(folder.rows("results", contrast=contrast), "classifier").items():
            caption = (
                f"{folder.titled(title, classifier)}: the results of each feature set, with 95% intervals."
            )
            rows = (_result(folder, row) for row in results)
            yield Table.of(caption, rows, "results.tsv", folded=classifier != folder.classifiers[0])
    caption = "The combined set's result minus that of each other set, on the same people and folds"
    differences = (_difference(folder, row) for row in folder.rows("comparisons"))
    yield Table.of(
        caption, differences, "comparisons.tsv", labels=3 + (folder.outcome == "groups"), folded=True
    )


def _result(folder: GroupFolder, row: Row) -> dict[str, Cell]:
    total, best = fixed(row["n_features"], 0), row["best_dimension"]
    used = f"{fixed(best, 0)} of {total}" if best not in ("", row["n_features"]) else f"all {total}"
    cells = {
        "Set": folder.set_label(row["feature_set"]),
        "Features used": "" if row["feature_set"] == "baseline" else used,
    }
    if folder.outcome == "groups":
        cells["Accuracy"] = fixed(row["accuracy"])
        cells[f"Sensitivity to {folder.group(row['positive'])}"] = fixed(row["sensitivity"])
        cells["Specificity"] = fixed(row["specificity"])
    cells |= {label: estimate(row, metric) for metric, label in folder.words.metrics.items()}
    return {
        key: Cell(text, mark="strong" * (row["feature_set"] == "combined")) for key, text in cells.items()
    }


def _difference(folder: GroupFolder, row: Row) -> dict[str, str]:
    remark = f" (below {folder.words.chance:g}, so taken as {folder.words.chance:g})" * (
        row["against_chance"] == "true"
    )
    decimals = decimals_for(number(row["high"]) - number(row["low"]), 2) if row["metric"] == "mae" else 2
    return _keys(folder, row) | {
        "Against": folder.set_label(row["against"]) + remark,
        "Metric": folder.words.metrics[row["metric"]],
        "Difference (95% interval)": interval(row["difference"], row["low"], row["high"], "+", decimals),
        "p": p_value(row["p_value"]),
        "p corrected": p_value(row["p_corrected"]),
    }


def _grid(folder: GroupFolder) -> Figure:
    results = folder.rows("results")
    sets = list(dict.fromkeys(row["feature_set"] for row in results))
    lines = list(dict.fromkeys(tuple(_keys(folder, row).values()) for row in results))
    scores = np.full((len(lines), len(sets)), np.nan)
    plot, (axes,) = Plot.of_panels(1, 1, 0.15 + 0.3 * len(lines))
    for row in results:
        line, column = lines.index(tuple(_keys(folder, row).values())), sets.index(row["feature_set"])
        score = scores[line, column] = number(row[folder.metric])
        dark = 1 - score < 0.26 * (1 - folder.words.chance)
        axes.text(column, line, fixed(score), ha="center", va="center", color=WHITE if dark else INK)
    edges = (np.arange(size + 1) - 0.5 for size in scores.T.shape)
    axes.pcolormesh(*edges, scores, cmap=_SHADES, vmin=folder.words.chance, vmax=1, edgecolors=WHITE)
    name_rows(axes, [", ".join(keys) if len(folder.classifiers) > 1 else keys[0] for keys in lines], 40)
    name_columns(axes, list(map(folder.set_label, sets)), 120, size=8.5)
    axes.tick_params(labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    caption = (
        f"Darker cells are better, and {folder.words.chance:g} is chance. Only the combined set is tested "
        "against chance. Do not report the best cell as your result, because the best of many is partly "
        "luck."
    )
    if {"fa", "md", "ad", "rd", "ldhs", "ldhk"} & set(sets):
        caption += f" {names.MAP_KEY}"
    return Figure("results_grid", f"{folder.metric_label} of every feature set", caption, plot)


def leakage_blocks(folder: GroupFolder) -> Iterator[Block]:
    if audit := folder.rows("leakage"):
        yield Paragraph(
            "If features are chosen on everyone before cross-validation, the test people help to shape the "
            "model, and the accuracy comes out too high. This is called leakage. The audit takes that "
            "shortcut on purpose, with the true diagnoses and with shuffled ones. On shuffled diagnoses a "
            "sound method scores 0.5, so anything above that is leakage. Report only the nested result, for "
            "which the features were chosen inside each training fold."
        )
        rows = (_audit(folder, row) for row in audit)
        yield Table.of(
            "Balanced accuracy of the combined features, with and without the shortcut.",
            rows,
            "leakage.tsv",
            labels=2,
        )


def _audit(folder: GroupFolder, row: Row) -> dict[str, object]:
    shuffled = interval(row["permuted_mean"], row["permuted_low"], row["permuted_high"])
    return _keys(folder, row) | {
        "Nested": Cell(fixed(row["nested"]), mark="strong"),
        "Shortcut": fixed(row["leaky"]),
        "Features kept": row["leaky_dimension"],
        "Shortcut on shuffled labels: mean (range)": shuffled,
        "Shuffles": row["permutations"],
    }
