"""Regions picked out on a picture of the brain."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from adwf.report.drawing.axes import Box
from adwf.report.drawing.canvas import CHARACTER_WIDTH, WHITE, Canvas

_TAG_HEIGHT = 16


class Mark(NamedTuple):
    region: str
    colour: str
    tag: str


def tag_regions(canvas: Canvas, box: Box, regions: Iterable[tuple[Mark, np.ndarray]]) -> None:
    """Put each tag on its region's pixels, near their middle and if possible clear of the other tags."""
    taken: list[tuple[float, float, float]] = []
    for mark, pixels in regions:
        rows, columns = np.nonzero(pixels)
        if not len(rows):
            continue
        xs = box.left + (columns + 0.5) * box.width / pixels.shape[1]
        ys = box.top + (rows + 0.5) * box.height / pixels.shape[0]
        width = max(_TAG_HEIGHT, 6 + 0.9 * CHARACTER_WIDTH * len(mark.tag))
        cost = np.hypot(xs - xs.mean(), ys - ys.mean())
        for x, y, other in taken:
            overlap = np.minimum((width + other) / 2 + 1 - abs(xs - x), _TAG_HEIGHT + 1 - abs(ys - y))
            cost += 100 * overlap.clip(0)
        x, y = xs[cost.argmin()], ys[cost.argmin()]
        taken.append((x, y, width))
        corner = x - width / 2, y - _TAG_HEIGHT / 2
        canvas.rect(*corner, width, _TAG_HEIGHT, rx=8, fill=WHITE, fill_opacity=0.9, stroke=mark.colour)
        canvas.text(x, y, mark.tag, "middle", font_size=11, font_weight="bold")
