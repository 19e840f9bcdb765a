"""Scales, axes, legends and grids of panels."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from adwf.report.drawing.canvas import CHARACTER_WIDTH, FAINT, GREY, INK, WIDTH, Canvas, shortened

LEGEND_LINE = 22


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    def inset(self, left: float = 58, top: float = 30, right: float = 16, bottom: float = 46) -> "Box":
        """By default, with room for a title, ticks and labels."""
        return Box(self.left + left, self.top + top, self.width - left - right, self.height - top - bottom)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: Mapping[float, str]
    label: str = ""
    log: bool = False

    def share(self, values: Any) -> Any:
        change = np.log if self.log else np.asarray
        return (change(values) - change(self.low)) / (change(self.high) - change(self.low))


def linear(values: Iterable[float], label: str = "", whole: bool = False) -> Scale:
    """The scale between round numbers that holds the finite `values`. `whole` keeps ticks on integers."""
    known = [value for value in values if math.isfinite(value)] or [0.0]
    low, high = min(known), max(known)
    if high - low <= 1e-9 * abs(high):
        high = low + (abs(low) / 10 or 1)
    rough = max((high - low) / 5, whole)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    ticks = {
        index * step: f"{index * step:,.10g}".replace("-", "\N{MINUS SIGN}")
        for index in range(first, last + 1)
    }
    return Scale(first * step, last * step, ticks, label)


def logarithmic(highest: float, label: str) -> Scale:
    """For counts from one up."""
    highest = max(highest, 2)
    factors = (1, 2, 5) if highest <= 500 else (1,)
    ticks = (factor * 10**power for power in range(int(math.log10(highest)) + 1) for factor in factors)
    return Scale(1, highest, {tick: f"{tick:,}" for tick in ticks if tick <= highest}, label, log=True)


def categories(names: Sequence[str], width: float, downward: bool = False) -> Scale:
    """Name i is at i, and is shortened to `width`."""
    ends = (-0.5, len(names) - 0.5)
    low, high = ends[::-1] if downward else ends
    return Scale(low, high, {index: shortened(name, width) for index, name in enumerate(names)})


class Axes:
    """Draws its frame at once. `x` and `y` turn values into positions on the canvas."""

    def __init__(self, canvas: Canvas, box: Box, x: Scale, y: Scale, title: str = "") -> None:
        self.canvas, self.box, self.x_scale, self.y_scale = canvas, box, x, y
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
        canvas.text(left, top - 15, shortened(title, box.width), font_weight="bold")

    def x(self, values: Any) -> Any:
        return self.box.left + self.box.width * self.x_scale.share(values)

    def y(self, values: Any) -> Any:
        return self.box.top + self.box.height * (1 - self.y_scale.share(values))

    def line(self, xs: Any, ys: Any, stroke: str, **style: Any) -> None:
        self.canvas.line(self.x(xs), self.y(ys), stroke, **style)

    def dot(self, x: float, y: float, colour: str, **style: Any) -> None:
        if math.isfinite(x + y):
            self.canvas.dot(self.x(x), self.y(y), colour, **style)

    def bar(self, xs: Sequence[float], ys: Sequence[float], colour: str) -> None:
        (left, right), (top, bottom) = sorted(self.x(xs)), sorted(self.y(ys))
        self.canvas.rect(left, top, right - left, bottom - top, fill=colour)

    def guide(self, x: float | None = None, y: float | None = None) -> None:
        """A dashed line across the panel, such as the level of chance. With neither value, the diagonal."""
        xs = [self.x_scale.low, self.x_scale.high] if x is None else [x, x]
        ys = [self.y_scale.low, self.y_scale.high] if y is None else [y, y]
        self.line(xs, ys, INK, stroke_dasharray="3 4", stroke_opacity=0.5)


def panels(count: int, columns: int, height: float, top: float = 0) -> tuple[Canvas, list[Box]]:
    """A canvas with room for `count` panels below `top`."""
    width = WIDTH / columns
    boxes = [Box(i % columns * width, top + i // columns * height, width, height) for i in range(count)]
    return Canvas(top + math.ceil(count / columns) * height), boxes


class Legend:
    """A key across the top of a figure. A style is a line's attributes, or `Canvas.dot`'s or a `fill`."""

    def __init__(self, styles: Mapping[str, Mapping[str, Any]], left: float = 58) -> None:
        self._entries = []
        x, y = left, 12.0
        for name, style in styles.items():
            text = shortened(name, 420)
            width = 52 + CHARACTER_WIDTH * len(text)
            if x + width > WIDTH:
                x, y = left, y + LEGEND_LINE
            self._entries.append((x, y, text, style))
            x += width
        self.height = y + LEGEND_LINE / 2

    def draw(self, canvas: Canvas) -> None:
        for x, y, text, style in self._entries:
            if "stroke" in style:
                canvas.line([x, x + 28], [y, y], **style)
            elif "fill" in style:
                canvas.rect(x + 14, y - 6, 14, 12, **style)
            else:
                canvas.dot(x + 22, y, **style)
            canvas.text(x + 34, y, text)
