"""Scales, axes and legends on a `Canvas`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from adwf.report.participant.canvas import Canvas
from adwf.report.style import FAINT, GREY

LEGEND_HEIGHT = 24


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Mapping[float, str]
    label: str = ""

    def share(self, values: Any) -> Any:
        return (np.asarray(values) - self.low) / (self.high - self.low)


def linear(values: Iterable[float], label: str = "", whole: bool = False) -> Scale:
    """Between round numbers around the finite `values`, which must differ. `whole` keeps to integers."""
    known = [value for value in values if math.isfinite(value)]
    rough = max((max(known) - min(known)) / 5, whole)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * (1 - 1e-9))
    first, last = math.floor(min(known) / step + 1e-9), math.ceil(max(known) / step - 1e-9)
    ticks = {i * step: f"{i * step:,.10g}".replace("-", "\N{MINUS SIGN}") for i in range(first, last + 1)}
    return Scale(first * step, last * step, ticks, label)


def rows_named(names: Sequence[str]) -> Scale:
    """Name i is at i, counted from the top."""
    return Scale(len(names) - 0.5, -0.5, dict(enumerate(names)))


class Axes:
    """Draws its frame at once. `x` and `y` turn values into positions on the canvas."""

    def __init__(self, canvas: Canvas, box: Box, x: Scale, y: Scale, title: str = "") -> None:
        self._canvas, self._box, self._x, self._y = canvas, box, x, y
        left, top, right, bottom = box.left, box.top, box.left + box.width, box.top + box.height
        for value, text in x.ticks.items():
            canvas.line([self.x(value)] * 2, [top, bottom], FAINT)
            canvas.text(self.x(value), bottom + 13, text, "middle", font_size=12)
        for value, text in y.ticks.items():
            canvas.line([left, right], [self.y(value)] * 2, FAINT)
            canvas.text(left - 7, self.y(value), text, "end", font_size=12)
        canvas.line([left, left, right], [top, bottom, bottom], GREY)
        canvas.text((left + right) / 2, bottom + 32, x.label, "middle", fill=GREY)
        canvas.text(-(top + bottom) / 2, left - 45, y.label, "middle", fill=GREY, transform="rotate(-90)")
        canvas.text(left, top - 15, title, font_weight="bold")

    def x(self, values: Any) -> Any:
        return self._box.left + self._box.width * self._x.share(values)

    def y(self, values: Any) -> Any:
        return self._box.top + self._box.height * (1 - self._y.share(values))

    def line(self, xs: Any, ys: Any, stroke: str, **style: Any) -> None:
        self._canvas.line(self.x(xs), self.y(ys), stroke, **style)

    def dot(self, x: float, y: float, colour: str, **style: Any) -> None:
        if math.isfinite(x + y):
            self._canvas.dot(self.x(x), self.y(y), colour, **style)

    def bar(self, x: float, height: float, colour: str) -> None:
        left, right, top = self.x(x - 0.4), self.x(x + 0.4), self.y(height)
        self._canvas.rect(left, top, right - left, self.y(0) - top, fill=colour)


def draw_legend(canvas: Canvas, x: float, styles: Mapping[str, Mapping[str, Any]]) -> None:
    """Across the top, from `x` on. A style holds the arguments of `Canvas.line` or of `Canvas.dot`."""
    y = LEGEND_HEIGHT / 2
    for name, style in styles.items():
        if "stroke" in style:
            canvas.line([x, x + 28], [y, y], **style)
        else:
            canvas.dot(x + 22, y, **style)
        canvas.text(x + 34, y, name)
        x += 52 + 7 * len(name)
