"""Regions of the JHU atlas, seen through the FA template from three sides."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from adwf.diffusion.images import bounding_box, load
from adwf.diffusion.settings import Atlas
from adwf.report.drawing.axes import Box, Legend
from adwf.report.drawing.canvas import GREY, WIDTH, Canvas, rgb
from adwf.report.drawing.marks import Mark, tag_regions
from adwf.report.drawing.planes import PLANES, Plane, upright
from adwf.report.rows import read_rows

_PIXELS_PER_MM = 1.5  # the atlas and the template share a 1 mm grid
_OPACITY = 0.55


@cache
def tract_names() -> dict[str, int]:
    return {row["name"]: int(row["index"]) for row in read_rows(Atlas.names_file)}


@cache
def _projections() -> dict[Plane, tuple[np.ndarray, np.ndarray]]:
    """Per plane, the template's shadow in grey, and each label's as a stack of masks."""
    template = load(Atlas.template_file).data
    box = bounding_box(template > 0.05 * template.max(), 2)
    template, labels = template[box], load(Atlas.labels_file).data[box].astype(int)
    voxels = np.nonzero(labels)
    projections = {}
    for plane in PLANES:
        depth = upright(template.sum(axis=plane.axis))
        shadows = np.zeros((*depth.shape[::-1], labels.max() + 1), bool)
        shadows[*(voxels[axis] for axis in range(3) if axis != plane.axis), labels[voxels]] = True
        projections[plane] = 255 - 85 * np.sqrt(depth / depth.max()), upright(shadows)
    return projections


def draw_tracts(marks: Sequence[Mark], legend: Legend) -> Canvas:
    """The first marks lie on top."""
    height = _PIXELS_PER_MM * max(len(grey) for grey, _ in _projections().values())
    canvas = Canvas(legend.height + height + 8)
    legend.draw(canvas)
    for column, (plane, (grey, shadows)) in enumerate(_projections().items()):
        tall, wide = _PIXELS_PER_MM * np.array(grey.shape)
        box = Box(
            WIDTH * (column + 0.5) / len(PLANES) - wide / 2,
            legend.height + 4 + (height - tall) / 2,
            wide,
            tall,
        )
        regions = [(mark, shadows[..., tract_names()[mark.region]]) for mark in marks]
        pixels = np.dstack([grey] * 3)
        for mark, inside in reversed(regions):
            pixels[inside] += _OPACITY * (rgb(mark.colour) - pixels[inside])
        canvas.picture(pixels, *box)
        for mark, inside in reversed(regions):
            canvas.outline(inside, *box, stroke=mark.colour, stroke_width=0.9)
        tag_regions(canvas, box, regions)
        for side, x in zip(plane.sides, (box.left - 8, box.left + wide + 8), strict=True):
            canvas.text(x, box.top + tall / 2, side, "middle", fill=GREY)
    return canvas
