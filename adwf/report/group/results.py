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
    for contrast, title in folder.contrasts.items():
        for classifier, results in grouped(folder.rows("results", contrast=contrast), "classifier").items():
            caption = f"{folder.titled(title, classifier)}: every set, with 95% intervals."
            caption += below_chance(folder)
            rows = (_result(folder, row) for row in results)
            yield Table.of(caption, rows, "results.tsv", folded=classifier != folder.classifiers[0])
    caption = "The combined features against each other set, on the same people and folds"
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
    name_columns(axes, list(map(folder.set_label, sets)), 110, size=8.5)
    axes.tick_params(labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    caption = (
        f"Darker is higher; {folder.words.chance:g} is chance. The best of many cells flatters: only the "
        "combined set is tested."
    )
    if "ad" in sets:
        caption += " AxD is the axial diffusivity."
    return Figure(
        "results_grid", f"{folder.metric_label} of every feature set", caption + below_chance(folder), plot
    )


def leakage_blocks(folder: GroupFolder) -> Iterator[Block]:
    if audit := folder.rows("leakage"):
        yield Paragraph(
            "Choosing features on everyone before cross-validation lets the test people shape the model. "
            "This audit takes that shortcut on purpose, also with shuffled diagnoses, where an honest "
            "method scores 0.5. Only the nested figure is a result."
        )
        rows = (_audit(folder, row) for row in audit)
        yield Table.of("Balanced accuracy on the combined features.", rows, "leakage.tsv", labels=2)


def _audit(folder: GroupFolder, row: Row) -> dict[str, object]:
    shuffled = interval(row["permuted_mean"], row["permuted_low"], row["permuted_high"])
    return _keys(folder, row) | {
        "Nested": Cell(fixed(row["nested"]), mark="strong"),
        "Shortcut": fixed(row["leaky"]),
        "Features kept": row["leaky_dimension"],
        "Shortcut on shuffled labels: mean (range)": shuffled,
        "Shuffles": row["permutations"],
    }
