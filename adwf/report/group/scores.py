"""The predicted score of each person against the true one."""

import numpy as np
from matplotlib.lines import Line2D

from adwf.report.group.curves import contrast_panels
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Figure
from adwf.report.plots import CHANCE
from adwf.report.rows import estimate, grouped, numbers
from adwf.report.style import BLUE


def prediction_figure(folder: GroupFolder) -> Figure:
    visits = grouped(
        folder.rows("predictions", feature_set="combined"), "participant_id", "session_id", "label"
    )
    true, predicted = (
        [np.mean(numbers(rows, column)) for rows in visits.values()] for column in ("label", "predicted")
    )
    key = {"A held-out visit": Line2D([], [], color=BLUE, marker="o", linestyle="")}
    key["A perfect prediction"] = Line2D([], [], **CHANCE)
    plot, panels = contrast_panels(folder, key, 0.98, xlabel="True value", ylabel="Predicted value")
    ((contrast, axes),) = panels.items()
    many = len(true) > 1000
    axes.plot(true, predicted, "o", color=BLUE, ms=2 if many else 4, mew=0, alpha=0.6, rasterized=many)
    axes.plot(*[[min(true), max(true)]] * 2, **CHANCE)
    error = estimate(folder.combined(contrast, folder.classifiers[0]), "mae")
    axes.text(0.02, 0.98, f"Mean absolute error {error}", va="top", weight="bold", transform=axes.transAxes)
    caption = (
        "Each dot is one visit, predicted by models that had not seen that person and averaged over the "
        "repeats. The closer the dots lie to the dashed line, the better. Expect low scores to be predicted "
        "too high and high scores too low, because a model that is uncertain pulls its predictions towards "
        "the mean."
    )
    return Figure("predicted", "Predicted against true values", caption, plot)
