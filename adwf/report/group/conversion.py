"""How the people of low, middle and high held-out risk went on to convert."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from matplotlib.lines import Line2D

from adwf.files import Row, number
from adwf.phrases import counted
from adwf.report.group.folder import GroupFolder
from adwf.report.group.outcomes import PROBABILITY_FIGURES
from adwf.report.page import Block, Figure, Paragraph, Table
from adwf.report.plots import CHANCE, Plot
from adwf.report.rows import estimate, fixed, grouped, numbers
from adwf.report.style import BLUE, GREY, VERMILION

_COLOURS = {"low": BLUE, "middle": GREY, "high": VERMILION}
_STEPS = (1, 3, 6, 12, 24, 48, 96, 1200)  # months between the marks of the axis


def conversion_blocks(folder: GroupFolder) -> Iterator[Block]:
    result = folder.rows("results", feature_set="combined")[0]
    horizon, share = number(result["horizon"]), number(result["prevalence"])
    people = folder.rows("conversion")
    labels = Counter(row["progression"] for row in people)
    reverted = sum(row["reverted"] == "true" for row in people)
    yield Paragraph(
        f"Within {horizon:g} months, {labels['progressive']:,} people converted (progressive), and "
        f"{labels['stable']:,} were seen at that time or later without having converted (stable). The other "
        f"{labels['']:,} are neither, because their diagnosis at that time is unknown. "
        + f"The diagnosis of {counted(reverted, 'person', 'people')} returned to an earlier stage. "
        * bool(reverted)
        + "Each person's label is in conversion.tsv."
    )
    yield _curves(grouped(folder.rows("survival", feature_set="combined"), "risk"), horizon)
    cells = {
        "Share who convert": f"{share:.0%}",
        "Brier score": estimate(result, "brier"),
        "Brier score of guessing": fixed(share * (1 - share)),
        "Calibration slope": estimate(result, "calibration_slope"),
    }
    caption = (
        f"How good the predicted probabilities of converting within {horizon:g} months are, with 95% "
        f"intervals. {PROBABILITY_FIGURES}"
    )
    yield Table.of(caption, [cells], "results.tsv", labels=0)


def _curves(curves: dict[str, list[Row]], horizon: float) -> Figure:
    plot = Plot(4.6)
    axes, counts = plot.figure.subplots(2, sharex=True, height_ratios=[5, 1])
    last = max(number(rows[-1]["months"]) for rows in curves.values())
    marks = np.arange(0, last + 1e-9, next(step for step in _STEPS if last / step <= 10))
    for place, (risk, rows) in enumerate(curves.items()):
        months, colour = numbers(rows, "months"), _COLOURS[risk]
        axes.step(months, numbers(rows, "event_free"), where="post", color=colour, linewidth=1.8)
        band = numbers(rows, "low"), numbers(rows, "high")
        axes.fill_between(months, *band, step="post", color=colour, alpha=0.12, linewidth=0)
        followed = np.r_[numbers(rows, "at_risk"), 0][np.searchsorted(months, marks)]
        for month, people in zip(marks, followed, strict=True):
            counts.text(month, place, f"{people:,.0f}", ha="center", va="center", color=colour)
    axes.axvline(horizon, **CHANCE)
    axes.set(
        ylim=(-0.02, 1.02), xlim=(-0.03 * last, 1.03 * last), xticks=marks, ylabel="Share not yet converted"
    )
    axes.tick_params(labelbottom=True)
    axes.set_xlabel("Months since the starting visit")
    counts.set(ylim=(len(curves) - 0.5, -0.5), title="People still followed")
    counts.set_axis_off()
    plot.legend({f"{risk.capitalize()} risk": Line2D([], [], color=_COLOURS[risk]) for risk in curves}, 3)
    caption = (
        "People are split into thirds by the risk that a model predicted for them without having seen them. "
        "Each curve shows the share who have not yet converted, and its band is the 95% interval at each "
        "time. With a good model, the high-risk curve falls soonest and the curves lie far apart. The dashed "
        "line marks the time for which the risk is predicted. Do not apply a log-rank test to these curves: "
        "its p-value would be too small, because each person helped to train the others' models. Use the "
        "permutation test instead."
    )
    return Figure("kaplan_meier", "Kaplan-Meier curves by predicted risk", caption, plot)
