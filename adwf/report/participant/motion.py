"""The chart of a scan's head motion and slice dropout."""

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from adwf.files import Row
from adwf.report.participant.charts import Chart, round_limits
from adwf.report.plots import Plot, report_style
from adwf.report.rows import numbers
from adwf.report.style import BLUE, GREEN, INK, VERMILION

_LINES: dict[str, dict[str, Any]] = {
    "x": {"color": BLUE},
    "y": {"color": VERMILION, "linestyle": "--"},
    "z": {"color": GREEN, "linestyle": ":"},
    "from the first b0": {"color": INK},
    "from the volume before": {"color": BLUE, "linestyle": "", "marker": "o", "markersize": 2.5},
}
# Each panel's unit, and the range that it shows at least.
_PANELS = {
    "Translation": ("mm", -2, 2),
    "Rotation": ("degrees", -2, 2),
    "Displacement": ("mm", 0, 4),
    "Dropout": ("slices", 0, 3),
}


def motion_chart(confounds: list[Row]) -> Chart:
    volumes, dropped = np.arange(len(confounds)), np.array(numbers(confounds, "dropout_slices"))
    series = [
        {axis: np.array(numbers(confounds, f"trans_{axis}")) for axis in "xyz"},
        {axis: np.degrees(numbers(confounds, f"rot_{axis}")) for axis in "xyz"},
        {"from the first b0": np.array(numbers(confounds, "displacement"))},
    ]
    steps = numbers(confounds, "framewise_displacement")
    shown = [*(np.concatenate(list(lines.values())) for lines in series), dropped]
    shown[2] = np.append(shown[2], steps)
    limits = [
        round_limits([*least, *values]) for (_, *least), values in zip(_PANELS.values(), shown, strict=True)
    ]
    remark = "" if np.nansum(dropped) else "Not looked for" if np.isnan(dropped).all() else "None found"
    chart = Chart(*_panels(len(volumes), tuple(limits), remark))
    for panel, lines in enumerate(series):
        for name, values in lines.items():
            chart.add(panel, volumes, values, linewidth=1.2, **_LINES[name])
    chart.add_dots(2, np.column_stack([volumes, steps]), BLUE, 3.5)
    tops = np.column_stack([volumes, dropped])[dropped > 0]
    width = min(8, 220 / len(volumes))
    chart.add_segments(3, tops * [1, 0], tops, color=VERMILION, linewidth=width, solid_capstyle="butt")
    return chart


@lru_cache(maxsize=32)
@report_style()
def _panels(volumes: int, limits: tuple[tuple[float, float], ...], remark: str) -> tuple[Plot, list[Axes]]:
    plot = Plot(3.9, constrained=False)
    margins = {"left": 0.06, "right": 0.985, "top": 0.84, "bottom": 0.13, "hspace": 0.55, "wspace": 0.15}
    panels = list(plot.figure.subplots(2, 2, gridspec_kw=margins).flat)
    for axes, (title, (unit, *_)), ylim in zip(panels, _PANELS.items(), limits, strict=True):
        axes.set(ylabel=unit, xlim=(-0.5, volumes - 0.5), ylim=ylim)
        axes.set_title(title, y=1)  # a given height spares Matplotlib measuring every tick label
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=unit == "slices", steps=[1, 2, 5, 10]))
    for axes in panels[2:]:
        axes.set_xlabel("Volume")
    panels[3].text(0.5, 0.5, remark, ha="center", va="center", transform=panels[3].transAxes)
    plot.legend({name: Line2D([], [], **style) for name, style in _LINES.items()}, len(_LINES))
    return plot, panels
