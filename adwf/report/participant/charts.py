"""Matplotlib charts of one participant. Axes take far longer to draw than data, so people share them."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from adwf.report.plots import NO_METADATA, Plot, report_style

_POINTS_PER_INCH = 72


def round_limits(values: Iterable[float]) -> tuple[float, float]:
    """Round numbers around the finite values, so that most people get the same."""
    known = [value for value in values if np.isfinite(value)]
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(min(known), max(known))
    return float(ticks[0]), float(ticks[-1])


@lru_cache(maxsize=64)
def _empty_svg(plot: Plot, title: str, stamp: str) -> str:
    with report_style():
        return plot.svg(title, stamp)


@dataclass
class Chart:
    """Lines over the `panels` of a plot that has a fixed layout, and that is never changed."""

    plot: Plot
    panels: Sequence[Axes]
    lines: list[Line2D] = field(default_factory=list)

    def add(self, panel: int, xs: Any, ys: Any, **style: Any) -> None:
        transform = self.panels[panel].transData
        self.lines.append(Line2D(xs, ys, transform=transform, figure=self.plot.figure, **style))

    def add_segments(self, panel: int, starts: Any, ends: Any, **style: Any) -> None:
        """From each (x, y) of `starts` to that of `ends`."""
        gaps = np.full(np.shape(starts), np.nan)
        self.add(panel, *np.stack([starts, ends, gaps], axis=1).reshape(-1, 2).T, **style)

    def add_dots(self, panel: int, points: np.ndarray, color: str, size: float) -> None:
        """As the round ends of one broken line, which is quicker to write than markers."""
        self.add_segments(panel, points, points, color=color, linewidth=size, solid_capstyle="round")

    def svg(self, title: str, stamp: str = "") -> str:
        axes, text = _empty_svg(self.plot, title, stamp), io.StringIO()
        self.plot.figure.set_dpi(_POINTS_PER_INCH)
        renderer = RendererSVG(*self.plot.figure.bbox.size, text, metadata=NO_METADATA)
        with matplotlib.rc_context({"path.simplify": False}):  # it would take the dots out of a long line
            for line in self.lines:
                line.draw(renderer)
        renderer.finalize()
        return axes.removesuffix("</svg>\n") + text.getvalue().partition("</defs>")[2]
