"""The group report's figures of regions in the colour of a value."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from skimage.segmentation import find_boundaries

from adwf.report.brain_views import (
    CORTEX_LABELS,
    SIGNED_COLOURS,
    SLICES_MM,
    VIEWS,
    cortex_views,
    slice_titles,
    template_greys,
    tract_labels,
    tract_slices,
)
from adwf.report.plots import Plot
from adwf.report.style import GREY, WHITE

_D = "Group difference, d"
_TAG_BOX = {"boxstyle": "round,pad=0.15,rounding_size=0.6", "fc": WHITE, "ec": GREY, "lw": 0.6}
_TAG: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "size": 7,
    "weight": "bold",
    "bbox": _TAG_BOX,
    "zorder": 2000,
}


class Painting(NamedTuple):
    """A value for each region that has one, and `tags` to write on some of them."""

    title: str
    values: Mapping[str, float]
    tags: Mapping[str, str]


def _tag_places(regions: Mapping[str, np.ndarray], size: float) -> Iterator[tuple[str, int]]:
    """For each region, the index of one of its 2D points: near their middle, and clear of earlier tags."""
    taken: list[np.ndarray] = []
    for region, points in regions.items():
        cost = np.linalg.norm(points - points.mean(axis=0), axis=1)
        for place in taken:
            cost += 100 * (size - abs(points - place)).min(axis=1).clip(0)
        taken.append(points[cost.argmin()])
        yield region, int(cost.argmin())


def _with_scale(height: float, reach: float, label: str) -> tuple[Plot, ScalarMappable]:
    """A plot with a colour bar from -`reach` to `reach` in its lowest 0.6 inches."""
    plot, scale = Plot(height, constrained=False), ScalarMappable(Normalize(-reach, reach), SIGNED_COLOURS)
    bar = plot.figure.colorbar(
        scale, plot.figure.add_axes((0.35, 0.4 / height, 0.3, 0.1 / height)), orientation="horizontal"
    )
    bar.set_label(label, labelpad=1)
    bar.set_ticks([-reach, -reach / 2, 0, reach / 2, reach])
    return plot, scale


def draw_strips(
    strips: Sequence[tuple[str, np.ndarray, np.ndarray]],
    reach: float,
    label: str,
    headings: Sequence[str] = (),
) -> tuple[Plot, list[Axes]]:
    """Each strip has a title, its greys from 0 to 1, and values to paint over them where they are not NaN."""
    rows, columns = strips[0][1].shape
    strip, margin, panels = 9.4 * rows / columns, 0.05 + 0.04 * (max(len(each[0]) for each in strips) > 5), []
    plot, scale = _with_scale(height := 0.85 + strip * len(strips), reach, label)
    for row, (title, grey, values) in enumerate(strips):
        axes = plot.figure.add_axes(
            (margin, 1 - (0.25 + strip * (row + 1)) / height, 0.99 - margin, strip / height)
        )
        painted = np.where(np.isnan(values)[..., None], grey[..., None], scale.to_rgba(values)[..., :3])
        axes.imshow(painted, interpolation="none")
        axes.set_axis_off()
        axes.text(
            -0.005,
            0.5,
            title.replace(" ", "\n"),
            ha="right",
            va="center",
            weight="bold",
            transform=axes.transAxes,
        )
        panels.append(axes)
    for column, heading in enumerate(headings := headings or slice_titles()):
        x = margin + (0.99 - margin) * (column + 0.5) / len(headings)
        plot.figure.text(x, 1 - 0.2 / height, heading, ha="center", color=GREY)
    return plot, panels


def _painted(painting: Painting, labels: np.ndarray, label_of: Mapping[str, int]) -> np.ndarray:
    values = np.full(max(label_of.values()) + 1, np.nan)
    values[[label_of[region] for region in painting.values]] = list(painting.values.values())
    return values[labels]


def _tags(
    painting: Painting, labels: np.ndarray, label_of: Mapping[str, int], width: int, size: float
) -> Iterator[tuple[str, int, int]]:
    """Each tag with its place, in the panel of this `width` that shows most of its region."""
    places = {region: np.argwhere(labels == label_of[region])[:, ::-1] for region in painting.tags}
    places = {r: at[at[:, 0] // width == np.bincount(at[:, 0] // width).argmax()] for r, at in places.items()}
    for region, index in _tag_places(places, size):
        x, y = places[region][index]
        yield painting.tags[region], x, y


def draw_tracts(paintings: Sequence[Painting], reach: float, label: str = _D) -> Plot:
    """A strip of slices for each painting."""
    labels = tract_slices()[0]
    strips = [(each.title, template_greys(), _painted(each, labels, tract_labels())) for each in paintings]
    (plot, panels), width = draw_strips(strips, reach, label), labels.shape[1] // len(SLICES_MM)
    for axes, painting in zip(panels, paintings, strict=True):
        for tag, x, y in _tags(painting, labels, tract_labels(), width, 18):
            axes.annotate(  # beside the region, which may be smaller than its tag
                tag,
                (x, y),
                (x + np.copysign(17, x % width - width / 2), y),
                arrowprops={"arrowstyle": "-", "lw": 0.6, "shrinkA": 0, "shrinkB": 0},
                **_TAG,
            )
    return plot


def draw_cortex(painting: Painting, reach: float, label: str = _D) -> Plot:
    labels, greys = cortex_views()
    # Without grey borders, a pale region would vanish into the page.
    inside = np.where(find_boundaries(labels, mode="inner"), 0, labels)
    strip = "", greys, _painted(painting, inside, CORTEX_LABELS)
    plot, (axes,) = draw_strips([strip], reach, label, list(VIEWS))
    for tag, x, y in _tags(painting, labels, CORTEX_LABELS, labels.shape[1] // len(VIEWS), 28):
        axes.text(x, y, tag, **_TAG)
    return plot
