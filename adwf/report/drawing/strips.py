"""Groups of values as strips of dots."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np

from adwf.report.drawing.axes import Axes, Box, Scale, categories
from adwf.report.drawing.canvas import COLOURS, INK, Canvas

_GOLDEN = 0.6180339887  # its multiples spread dots evenly, and alike on every run


def strip_plot(
    canvas: Canvas, box: Box, groups: Mapping[str, Sequence[float]], scale: Scale, title: str = ""
) -> None:
    """Beside each strip, its mean and standard deviation."""
    axes = Axes(canvas, box, categories(list(groups), box.width / len(groups)), scale, title)
    for index, (group, colour) in enumerate(zip(groups.values(), cycle(COLOURS))):
        values = np.array(group, float)[np.isfinite(group)]
        xs = axes.x(index - 0.3 + 0.44 * ((np.arange(len(values)) * _GOLDEN + 0.5) % 1))
        # One path of round-capped points is far lighter than a circle each.
        points = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in zip(xs, axes.y(values), strict=True))
        size = 6 if len(values) < 100 else 3
        canvas.add(
            "path", d=points, stroke=colour, stroke_width=size, stroke_linecap="round", stroke_opacity=0.75
        )
        if len(values) > 1:
            spread = np.clip(values.mean() + np.array([-1, 1]) * values.std(ddof=1), scale.low, scale.high)
            axes.line([index + 0.27] * 2, spread, INK, stroke_width=1.4)
            axes.dot(index + 0.27, values.mean(), INK, radius=2.4)
