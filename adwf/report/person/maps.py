"""Z-scores on the tracts and on the cortex, as SVG in which only the colours differ from person to person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import find_objects
from skimage.measure import approximate_polygon, find_contours

from adwf.report import brain_views as views
from adwf.report import names
from adwf.report.pixels import data_url
from adwf.report.rows import fixed
from adwf.report.style import FONTS, GREY, INK, legal_xml

REACH = 4  # the z-score of the darkest colour

_WIDTH, _MARGIN, _TOP, _FOOT = 960, 70, 20, 54
_SHADES = views.SIGNED_COLOURS(np.linspace(0, 1, 161), bytes=True)[:, :3]
_FILLS = [f"#{bytes(shade).hex()}" for shade in _SHADES]


class _Surface(NamedTuple):
    """`shapes` are SVG's definitions of the picture and of each region, by its `labels`."""

    shapes: str
    labels: Mapping[str, int]
    titles: Mapping[str, str]
    headings: Sequence[str]
    size: tuple[int, ...]


@cache
def _surface(name: str) -> _Surface:
    if name == "tracts":
        image, greys, labels = views.tract_slices()[0], views.template_greys(), views.tract_labels()
    else:
        (image, greys), labels = views.cortex_views(), views.CORTEX_LABELS
    rows, columns = image.shape
    shapes = [
        f'<image id="{name}" width="{columns}" height="{rows}" href="{data_url(255 * greys, "jpeg")}"/>'
    ]
    for label, box in enumerate(find_objects(image), 1):
        corner = np.array([box[0].start, box[1].start]) - 0.5
        borders = find_contours(np.pad(image[box] == label, 1), 0.5)
        points = ((approximate_polygon(border, 0.6) + corner)[:, ::-1].ravel() for border in borders)
        path = "".join(f"M{' '.join(f'{value:g}' for value in each)}Z" for each in points)
        shapes.append(f'<path id="{name}{label}" fill-rule="evenodd" d="{path}"/>')
    size = 'width="288" height="9" preserveAspectRatio="none"'
    shapes.append(f'<image id="{name}-scale" {size} href="{data_url(_SHADES[None])}"/>')
    titles = {region: escape(names.region(region)) for region in labels}
    headings = views.slice_titles("Height") if name == "tracts" else list(views.VIEWS)
    return _Surface("".join(shapes), labels, titles, headings, image.shape)


def regions_on(surface: str) -> Mapping[str, int]:
    return views.tract_labels() if surface == "tracts" else views.CORTEX_LABELS


def _text(x: float, y: float, text: str, anchor: str = "middle", colour: str = GREY) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>'


@dataclass(frozen=True)
class ZMap:
    """A strip for each family, by its label, with a z-score for each region that has one."""

    surface: Literal["tracts", "cortex"]
    strips: Mapping[str, Mapping[str, float]]

    def svg(self, title: str, stamp: str) -> str:
        name, surface, room = self.surface, _surface(self.surface), _WIDTH - _MARGIN
        scale = room / surface.size[1]
        step = scale * surface.size[0]
        bottom = _TOP + step * len(self.strips)
        parts = [f"<title>{escape(title)}</title><defs>{surface.shapes}</defs>"]
        for column, heading in enumerate(surface.headings):
            parts.append(_text(_MARGIN + room * (column + 0.5) / len(surface.headings), 14, heading))
        for row, (label, scores) in enumerate(self.strips.items()):
            for line, word in enumerate(label.split()):
                parts.append(_text(_MARGIN - 4, _TOP + step * (row + 0.5) + 15 * line, word, "end", INK))
            parts.append(f'<g transform="translate({_MARGIN} {_TOP + step * row:.1f}) scale({scale:.4f})">')
            parts.append(f'<use href="#{name}"/><g stroke="{GREY}" stroke-width="0.4">')
            for region, z in scores.items():
                fill = _FILLS[round((max(-1, min(z / REACH, 1)) + 1) / 2 * (len(_FILLS) - 1))]
                parts.append(
                    f'<use href="#{name}{surface.labels[region]}" fill="{fill}">'
                    f"<title>{surface.titles[region]}: z = {z:+.1f}</title></use>"
                )
            parts.append("</g></g>")
        parts.append(f'<use href="#{name}-scale" x="{_WIDTH / 2 - 144:.0f}" y="{bottom + 8:.0f}"/>')
        parts += [
            _text(_WIDTH / 2 + 144 * z / REACH, bottom + 32, fixed(z, 0)) for z in range(-REACH, REACH + 1, 2)
        ]
        parts.append(_text(_WIDTH / 2, bottom + 48, "z-score against the controls"))
        parts.append(
            _text(
                _WIDTH - 4,
                bottom + 48,
                ". ".join(filter(None, [stamp, "For research, not diagnosis"])),
                "end",
            )
        )
        size = f'viewBox="0 0 {_WIDTH} {bottom + _FOOT:.0f}" width="{_WIDTH}" height="{bottom + _FOOT:.0f}"'
        font = f'font-family="{", ".join(FONTS)}, sans-serif" font-size="13"'
        return legal_xml(
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" {size} {font}>{"".join(parts)}</svg>'
        )
