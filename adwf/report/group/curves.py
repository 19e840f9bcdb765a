"""ROC curves, scores against the number of features, and the permutations' histograms: a panel a contrast."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from adwf.report import names
from adwf.report.drawing.axes import Axes, Box, Legend, linear, logarithmic, panels
from adwf.report.drawing.canvas import COLOURS, GREY, INK, SKY, VERMILION, Canvas
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Figure
from adwf.report.rows import Row, fixed, grouped, number, numbers, p_equals

_COLUMNS = 3
_DASHES = (None, "7 3", "2 2")
_BINS = np.linspace(-0.0125, 1.0125, 42).clip(0, 1)  # round scores, which are common, fall within bins

Style = dict[str, Any]


def curve_figures(folder: GroupFolder) -> Iterator[Figure]:
    styles = _styles(list(dict.fromkeys(row["feature_set"] for row in folder.rows("results"))))
    for classifier in folder.classifiers:
        yield _roc(folder, classifier, styles)
    for classifier in folder.classifiers:
        yield _dimensions(folder, classifier, styles)
    if folder.rows("permutations"):
        for classifier in folder.classifiers:
            yield _permutations(folder, classifier)


def _styles(sets: list[str]) -> dict[str, Style]:
    """In the order of drawing, so that the combined set lies on top."""
    styles: dict[str, Style] = {}
    for index, name in enumerate(name for name in sets if name not in ("combined", "baseline")):
        turn, colour = divmod(index, len(COLOURS))
        dashes = _DASHES[turn % len(_DASHES)]
        styles[name] = {"stroke": COLOURS[colour], "stroke_width": 1.3, "stroke_dasharray": dashes}
    if "baseline" in sets:
        styles["baseline"] = {"stroke": GREY, "stroke_width": 2, "stroke_dasharray": "2 3"}
    return styles | {"combined": {"stroke": INK, "stroke_width": 2.8}}


def _panels(folder: GroupFolder, styles: dict[str, Style], height: float) -> tuple[Canvas, dict[str, Box]]:
    legend = Legend({names.feature_set(name): style for name, style in styles.items()})
    canvas, boxes = panels(len(folder.contrasts), _COLUMNS, height, legend.height)
    legend.draw(canvas)
    return canvas, {contrast: box.inset() for contrast, box in zip(folder.contrasts, boxes, strict=True)}


def _combined(folder: GroupFolder, contrast: str, classifier: str) -> Row:
    return folder.rows("results", contrast=contrast, classifier=classifier, feature_set="combined")[0]


def _roc(folder: GroupFolder, classifier: str, styles: dict[str, Style]) -> Figure:
    canvas, boxes = _panels(folder, styles, 322)
    scales = linear([0, 1], "False positive rate"), linear([0, 1], "Sensitivity")
    for contrast, rows in grouped(folder.rows("roc", classifier=classifier), "contrast").items():
        axes, curves = (
            Axes(canvas, boxes[contrast], *scales, folder.contrasts[contrast]),
            grouped(rows, "feature_set"),
        )
        axes.guide()
        for name, style in styles.items():
            curve = curves.get(name, [])
            axes.line(numbers(curve, "fpr"), numbers(curve, "tpr"), **style)
        area = f"Combined AUC {fixed(_combined(folder, contrast, classifier)['auc'])}"
        canvas.text(axes.x(0.98), axes.y(0.05), area, "end", font_weight="bold", font_size=12)
    caption = "Each curve is the mean of the folds' curves, and its area is the AUC in the tables."
    return Figure(f"roc_{classifier}", f"ROC curves, {names.CLASSIFIERS[classifier]}", caption, canvas)


def _dimensions(folder: GroupFolder, classifier: str, styles: dict[str, Style]) -> Figure:
    styles = {name: style for name, style in styles.items() if name != "baseline"}
    canvas, boxes = _panels(folder, styles, 260)
    everything = folder.rows("curves", classifier=classifier)
    across = logarithmic(max(numbers(everything, "n_features")), "Features kept")
    up = linear([0.5, 1, *numbers(everything, "balanced_accuracy")], "Inner balanced accuracy")
    for contrast, rows in grouped(everything, "contrast").items():
        axes, curves = (
            Axes(canvas, boxes[contrast], across, up, folder.contrasts[contrast]),
            grouped(rows, "feature_set"),
        )
        axes.guide(y=0.5)
        for name, style in styles.items():
            sizes, scores = (
                numbers(curves.get(name, []), column) for column in ("n_features", "balanced_accuracy")
            )
            axes.line(sizes, scores, **style)
            if len(sizes) == 1:
                axes.dot(sizes[0], scores[0], style["stroke"], radius=2.5)
    caption = (
        "The inner cross-validation of the elimination, averaged over the outer folds. It chooses the "
        "number of features, so its peak is no estimate of performance."
    )
    title = f"Score against the number of features, {names.CLASSIFIERS[classifier]}"
    return Figure(f"dimensions_{classifier}", title, caption, canvas)


def _permutations(folder: GroupFolder, classifier: str) -> Figure:
    key: dict[str, Style] = {
        "Shuffled labels": {"fill": SKY},
        "True labels": {"stroke": VERMILION, "stroke_width": 2.5},
    }
    canvas, boxes = _panels(folder, key, 220)
    for contrast, rows in grouped(folder.rows("permutations", classifier=classifier), "contrast").items():
        counts, _ = np.histogram(numbers(rows, "balanced_accuracy"), _BINS)
        result, up = (
            _combined(folder, contrast, classifier),
            linear([0, 1.35 * counts.max()], "Permutations", whole=True),
        )
        axes = Axes(
            canvas, boxes[contrast], linear([0, 1], "Balanced accuracy"), up, folder.contrasts[contrast]
        )
        for index in np.flatnonzero(counts):
            axes.bar(_BINS[index : index + 2].tolist(), [0, counts[index]], SKY)
        axes.line([number(result["tested_statistic"])] * 2, [0, 0.8 * up.high], **key["True labels"])
        plain, corrected = p_equals(result["p_value"]), p_equals(result["p_corrected"])
        remark = f"{fixed(result['tested_statistic'])}: {plain}, corrected {corrected}"
        canvas.text(axes.x(1), axes.y(0.91 * up.high), remark, "end", font_size=12)
    caption = (
        f"The whole nested procedure on the combined features, with {folder.run['Study']['permutations']:,} "
        "shuffles. The true labels get the same single run, so their score can differ a little from the "
        "tables'."
    )
    return Figure(
        f"permutations_{classifier}", f"Permutation tests, {names.CLASSIFIERS[classifier]}", caption, canvas
    )
