"""ROC curves, scores against the number of features, and permutation histograms: a panel a contrast."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from adwf.files import Row, number
from adwf.report import names
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Figure
from adwf.report.plots import CHANCE, WIDTH, Plot
from adwf.report.rows import fixed, grouped, numbers, p_equals
from adwf.report.style import COLOURS, GREY, INK, SKY, VERMILION, shortened

_DASHES = ("-", "--", "-.")
_BINS = np.linspace(-0.0125, 1.0125, 42).clip(0, 1)  # round scores, which are common, fall within bins

Styles = dict[str, dict[str, Any]]


def curve_figures(folder: GroupFolder) -> Iterator[Figure]:
    styles = _styles(list(grouped(folder.rows("results"), "feature_set")))
    for classifier in folder.classifiers:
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


def _panels(
    folder: GroupFolder, key: Mapping[str, Artist], shape: float, **labels: str
) -> tuple[Plot, dict[str, Axes]]:
    """A panel a contrast. `shape` is its height over its width."""
    columns = 3 if len(folder.contrasts) > 2 else 2
    plot, panels = Plot.of_panels(len(folder.contrasts), columns, shape * WIDTH / columns)
    plot.legend(key)
    for axes, title in zip(panels, folder.contrasts.values(), strict=True):
        axes.set(title=shortened(title, 36), **labels)
    return plot, dict(zip(folder.contrasts, panels, strict=True))


def _combined(folder: GroupFolder, contrast: str, classifier: str) -> Row:
    return folder.rows("results", contrast=contrast, classifier=classifier, feature_set="combined")[0]


def _roc(folder: GroupFolder, classifier: str, styles: Styles) -> Figure:
    plot, panels = _panels(
        folder, _key(folder, styles), 0.98, xlabel="False positive rate", ylabel="Sensitivity"
    )
    for contrast, rows in grouped(folder.rows("roc", classifier=classifier), "contrast").items():
        axes, curves = panels[contrast], grouped(rows, "feature_set")
        axes.plot([0, 1], [0, 1], **CHANCE)
        for name in filter(curves.__contains__, styles):
            axes.plot(numbers(curves[name], "fpr"), numbers(curves[name], "tpr"), **styles[name])
        area = f"Combined AUC {fixed(_combined(folder, contrast, classifier)['auc'])}"
        axes.text(0.98, 0.03, area, ha="right", weight="bold")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    caption = "Each curve is the mean of the folds' curves, and its area is the AUC in the tables."
    return Figure(f"roc_{classifier}", f"ROC curves, {names.classifier(classifier)}", caption, plot)


def _dimensions(folder: GroupFolder, classifiers: list[str], styles: Styles) -> Figure:
    styles = {name: style for name, style in styles.items() if name != "baseline"}
    labels = {"xlabel": "Features kept", "ylabel": f"Inner {folder.metric_label.lower()}"}
    plot, panels = _panels(folder, _key(folder, styles), 0.75, **labels)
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
        "The inner cross-validation of the elimination, averaged over the outer folds. It chooses the number "
        "of features, so its peak is no estimate of performance."
    )
    title = f"Score against the number of features, {names.classifier(*classifiers)}"
    return Figure(f"dimensions_{classifiers[0]}", title, caption, plot)


def _permutations(folder: GroupFolder, classifier: str) -> Figure:
    key = {"Shuffled labels": Patch(color=SKY), "True labels": Line2D([], [], color=VERMILION, linewidth=2)}
    plot, panels = _panels(folder, key, 0.62, xlabel=folder.metric_label, ylabel="Permutations")
    for contrast, rows in grouped(folder.rows("permutations", classifier=classifier), "contrast").items():
        axes, result = panels[contrast], _combined(folder, contrast, classifier)
        counts, _ = np.histogram(numbers(rows, folder.metric), _BINS)
        axes.stairs(counts, _BINS, fill=True, color=SKY)
        axes.axvline(number(result["tested_statistic"]), ymax=0.82, color=VERMILION, linewidth=2)
        plain, corrected = p_equals(result["p_value"]), p_equals(result["p_corrected"])
        remark = f"{fixed(result['tested_statistic'])}: {plain}, corrected {corrected}"
        axes.text(1, 1.13 * counts.max(), remark, ha="right", size=9)
        axes.set(xlim=(0, 1.02), ylim=(0, 1.3 * counts.max()))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    caption = (
        f"The whole nested procedure on the combined features, with {folder.run.study['permutations']:,} "
        "shuffles. The true labels get the same single run, so their score can differ from the tables'."
    )
    title = f"Permutation tests, {names.classifier(classifier)}"
    return Figure(f"permutations_{classifier}", title, caption, plot)
