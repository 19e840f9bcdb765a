"""ROC curves, scores against the number of features, and permutation histograms: a panel a contrast."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from adwf.files import number
from adwf.report.group.answer import below_chance
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Figure
from adwf.report.plots import CHANCE, WIDTH, Plot
from adwf.report.rows import estimate, fixed, grouped, numbers, p_equals
from adwf.report.style import COLOURS, GREY, INK, SKY, VERMILION, shortened

_BAND = 0.1
_DASHES = ("-", "--", "-.")
_BINS = np.linspace(-0.0125, 1.0125, 42).clip(0, 1)  # round scores, which are common, fall within bins

Styles = dict[str, dict[str, Any]]


def curve_figures(folder: GroupFolder) -> Iterator[Figure]:
    styles = _styles(list(grouped(folder.rows("results"), "feature_set")))
    for classifier in folder.classifiers if folder.outcome == "groups" else ():
        yield _roc(folder, classifier, styles)
    for classifiers in folder.alike_classifiers("curves"):
        yield _dimensions(folder, classifiers, styles)
    if folder.rows("permutations"):
        for classifier in folder.classifiers:
            yield _permutations(folder, classifier)


def _styles(sets: list[str]) -> Styles:
    """In the order of drawing, so that the combined set lies on top."""
    styles: Styles = {}
    for index, name in enumerate(name for name in sets if name not in ("combined", "baseline")):
        turn, colour = divmod(index, len(COLOURS))
        styles[name] = {"color": COLOURS[colour], "linewidth": 1, "linestyle": _DASHES[turn % len(_DASHES)]}
    if "baseline" in sets:
        styles["baseline"] = {"color": GREY, "linewidth": 1.5, "linestyle": ":"}
    return styles | {"combined": {"color": INK, "linewidth": 2.1}}


def _key(folder: GroupFolder, styles: Styles) -> dict[str, Artist]:
    return {folder.set_label(name): Line2D([], [], **style) for name, style in styles.items()}


def contrast_panels(
    folder: GroupFolder, key: Mapping[str, Artist], shape: float, **labels: str
) -> tuple[Plot, dict[str, Axes]]:
    """A panel a contrast. `shape` is its height over its width."""
    columns = 3 if len(folder.contrasts) > 2 else 2
    plot, panels = Plot.of_panels(
        len(folder.contrasts), min(columns, len(folder.contrasts)), shape * WIDTH / columns
    )
    if len(panels) == 1:  # else it would take the page's whole width
        panels[0].set_box_aspect(shape)
    plot.legend(key, centred=len(panels) == 1)
    for axes, title in zip(panels, folder.contrasts.values(), strict=True):
        axes.set(title=shortened(title, 36), **labels)
    return plot, dict(zip(folder.contrasts, panels, strict=True))


def _roc(folder: GroupFolder, classifier: str, styles: Styles) -> Figure:
    key = _key(folder, styles) | {"95% band": Patch(color=INK, alpha=_BAND, linewidth=0)}
    plot, panels = contrast_panels(
        folder, key, 0.98, xlabel="False positive rate (1 \N{MINUS SIGN} specificity)", ylabel="Sensitivity"
    )
    for contrast, rows in grouped(folder.rows("roc", classifier=classifier), "contrast").items():
        axes, curves = panels[contrast], grouped(rows, "feature_set")
        axes.plot([0, 1], [0, 1], **CHANCE)
        if "tpr_low" in rows[0]:  # an earlier release's results have no band
            fpr, low, high = (numbers(curves["combined"], name) for name in ("fpr", "tpr_low", "tpr_high"))
            axes.fill_between(fpr, low, high, color=INK, alpha=_BAND, linewidth=0)
        for name in filter(curves.__contains__, styles):
            axes.plot(numbers(curves[name], "fpr"), numbers(curves[name], "tpr"), **styles[name])
        area = f"AUC {estimate(folder.combined(contrast, classifier), 'auc')}"
        axes.text(0.98, 0.03, area, ha="right", weight="bold")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    caption = (
        "Each curve shows the share of patients who are found (sensitivity) against the share of the other "
        "group who are wrongly called patients, as the threshold varies. A good curve bends towards the top "
        "left corner, and the dashed diagonal is chance. The curves pool the held-out people of all folds. "
        "The band (a 95% interval at each point) and the AUC belong to the thick curve. The AUC is averaged "
        "over the folds, so it can differ a little from the area under that curve."
    )
    return Figure(
        f"roc_{classifier}",
        folder.titled("ROC curves", classifier),
        caption + below_chance(folder),
        plot,
    )


def _dimensions(folder: GroupFolder, classifiers: list[str], styles: Styles) -> Figure:
    styles = {name: style for name, style in styles.items() if name != "baseline"}
    labels = {"xlabel": "Features kept", "ylabel": f"Inner {folder.metric_label.lower()}"}
    plot, panels = contrast_panels(folder, _key(folder, styles), 0.75, **labels)
    everything = folder.rows("curves", classifier=classifiers[0])
    most, lowest = max(2, *numbers(everything, "n_features")), min(0.5, *numbers(everything, folder.metric))
    ticks = [factor * 10**power for power in range(7) for factor in (1, 3) if factor * 10**power <= most]
    for contrast, rows in grouped(everything, "contrast").items():
        axes, curves = panels[contrast], grouped(rows, "feature_set")
        axes.axhline(0.5, **CHANCE)
        for name in filter(curves.__contains__, styles):
            sizes, scores = numbers(curves[name], "n_features"), numbers(curves[name], folder.metric)
            axes.plot(sizes, scores, marker="." if len(sizes) == 1 else "", **styles[name])
        axes.set(xscale="log", xlim=(0.9, 1.1 * most), ylim=(lowest - 0.02, 1.02))
        axes.set_xticks(ticks, list(map(str, ticks)))
        axes.minorticks_off()
    caption = (
        "Features are dropped one at a time, and each curve shows how well those that remain classify the "
        "training people in an inner cross-validation, averaged over the outer folds. adwf keeps the number "
        "of features at which the score peaks. Because it was chosen as the best, the peak is too "
        "optimistic: do not report it as the model's performance."
    )
    title = folder.titled("Score against the number of features", *classifiers)
    return Figure(f"dimensions_{classifiers[0]}", title, caption, plot)


def _permutations(folder: GroupFolder, classifier: str) -> Figure:
    key = {"Shuffled labels": Patch(color=SKY), "True labels": Line2D([], [], color=VERMILION, linewidth=2)}
    plot, panels = contrast_panels(folder, key, 0.62, xlabel=folder.metric_label, ylabel="Number of shuffles")
    for contrast, rows in grouped(folder.rows("permutations", classifier=classifier), "contrast").items():
        axes, result = panels[contrast], folder.combined(contrast, classifier)
        null = numbers(rows, folder.metric)
        lowest = min(0, *null, number(result["tested_statistic"]))  # R2 has no floor
        bins = np.linspace(lowest, 1, 81) if lowest else _BINS
        counts, _ = np.histogram(null, bins)
        axes.stairs(counts, bins, fill=True, color=SKY)
        axes.axvline(number(result["tested_statistic"]), ymax=0.82, color=VERMILION, linewidth=2)
        plain, corrected = p_equals(result["p_value"]), p_equals(result["p_corrected"])
        remark = f"{fixed(result['tested_statistic'])}: {plain}, corrected {corrected}"
        axes.text(1, 1.13 * counts.max(), remark, ha="right", size=9)
        axes.set(xlim=(1.05 * lowest, 1.02), ylim=(0, 1.3 * counts.max()))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    caption = (
        f"The outcomes were shuffled between people {folder.run.study['permutations']:,} times, and each "
        "time the whole analysis of the combined features was repeated. The histogram shows these scores, "
        "which are due to chance alone. The orange line is the score with the true outcomes, and should lie "
        "to the right of the histogram. Like each shuffle, it comes from a single run of cross-validation, "
        "so it can differ from the score in the tables."
    )
    title = folder.titled("Permutation tests", classifier)
    return Figure(f"permutations_{classifier}", title, caption, plot)
