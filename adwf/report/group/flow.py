"""The flow diagram: who was in the tables, who was left out and why, and who was analysed."""

from typing import Any

from matplotlib.axes import Axes

from adwf.files import Row
from adwf.phrases import counted
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Figure
from adwf.report.plots import Plot
from adwf.report.rows import grouped
from adwf.report.style import FAINT, GREY, WHITE, shortened

_MOST_REASONS = 6
_LINE: dict[str, Any] = {"color": GREY, "linewidth": 1}


def flow_figure(folder: GroupFolder) -> Figure:
    contrasts = grouped(folder.rows("flow"), "contrast")
    lines = min(max(map(len, contrasts.values())) - 3, _MOST_REASONS + 1)
    columns = min(len(contrasts), 3)
    plot, panels = Plot.of_panels(len(contrasts), columns, 1.75 + 0.17 * lines)
    for axes, (contrast, steps) in zip(panels, contrasts.items(), strict=True):
        axes.set(title=shortened(folder.contrasts[contrast], 36) * (columns > 1), xlim=(0, 1), ylim=(0, 1))
        axes.set_axis_off()
        _draw(folder, axes, grouped(steps, "stage"), columns)
    caption = (
        "How many people were in the tables, how many were left out and why, and how many were analysed. "
        "Each person who was left out is counted once, under the first reason that applies to them."
    )
    if folder.outcome == "conversion":
        caption += " Censored people are those who had not converted by their last diagnosis."
    return Figure("flow", "Who was analysed", caption, plot)


def _draw(folder: GroupFolder, axes: Axes, stages: dict[str, list[Row]], columns: int) -> None:
    unit, room = (0.12, 70) if columns == 1 else (0.22, 100 // columns)

    def box(x: float, y: float, text: str, fill: str = FAINT, side: str = "center") -> None:
        frame = {"boxstyle": "round,pad=0.45", "facecolor": fill, "edgecolor": GREY, "linewidth": 0.8}
        axes.text(x, y, text, ha=side, va="center", size=9, linespacing=1.35, bbox=frame, in_layout=False)

    def people(row: Row) -> str:
        return counted(int(row["people"]), "person", "people")

    spine = 0.45 if columns == 1 else 1.5 * unit
    box(spine, 0.9, f"{people(stages['start'][0])} in the tables")
    axes.plot([spine, spine], [0.9, 0.27], **_LINE)
    places = (spine - 0.9 * unit, spine + 1.1 * unit) if stages["analysed"][1:] else (spine,)
    for x, row in zip(places, stages["analysed"], strict=True):
        axes.plot([spine, x, x], [0.27, 0.27, 0.11], **_LINE)
        box(x, 0.11, f"{shortened(folder.group(row['who']), 18)}\n{people(row)}")
    if left_out := stages.get("left out"):
        lines = [f"{int(row['people']):,}: {shortened(row['who'], room)}" for row in left_out[:_MOST_REASONS]]
        if others := sum(int(row["people"]) for row in left_out[_MOST_REASONS:]):
            lines.append(f"{others:,}: other reasons")
        axes.plot([spine, spine + 0.3 * unit], [0.56, 0.56], **_LINE)
        box(spine + 0.3 * unit, 0.56, "\n".join(["Left out", *lines]), WHITE, "left")
