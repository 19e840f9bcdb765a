"""An SVG drawing. Importing Matplotlib would take longer than writing a participant's whole report."""

import base64
import html
import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from adwf.report.style import FONTS, GREY, INK, WHITE, legal_xml

WIDTH = 960

_OUTLINE_WIDTH = 0.85

Attribute = str | float | None


def _escaped(value: Attribute) -> str:
    return html.escape(legal_xml(value)) if isinstance(value, str) else f"{value:.5g}"


def _element(tag: str, content: str, attributes: dict[str, Attribute]) -> str:
    pairs = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escaped(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{pairs}>{content}</{tag}>" if content else f"<{tag}{pairs}/>"


class Canvas:
    """Attributes are SVG's own, with `_` for `-`. All text is escaped here, and nowhere else."""

    def __init__(self, height: float, width: float = WIDTH, background: str = WHITE) -> None:
        self.width, self.height = width, height
        self._elements: list[str] = []
        self.rect(0, 0, width, height, fill=background)

    def add(self, tag: str, **attributes: Attribute) -> None:
        self._elements.append(_element(tag, "", attributes))

    def text(self, x: float, y: float, text: str, anchor: str = "start", **attributes: Attribute) -> None:
        """`y` is the height of the text's middle."""
        placed: dict[str, Attribute] = {"x": x, "y": y, "dy": "0.35em", "text_anchor": anchor}
        self._elements.append(_element("text", _escaped(text), placed | attributes))

    def rect(self, x: float, y: float, width: float, height: float, **attributes: Attribute) -> None:
        self.add("rect", x=x, y=y, width=width, height=height, **attributes)

    def line(self, xs: Iterable[float], ys: Iterable[float], stroke: str, **attributes: Attribute) -> None:
        """A line through the points that are known."""
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True) if x == x and y == y)
        self.add("polyline", points=points, fill="none", stroke=stroke, **attributes)

    def dot(self, x: float, y: float, colour: str, radius: float = 4, hollow: bool = False) -> None:
        fill = WHITE if hollow else colour
        self.add("circle", cx=x, cy=y, r=radius, fill=fill, stroke=colour, stroke_width=1.6)

    def picture(self, pixels: np.ndarray, x: float, y: float, width: float, height: float) -> None:
        """`pixels` are rows of grey or RGB values from 0 to 255."""
        png = io.BytesIO()
        Image.fromarray(np.clip(pixels, 0, 255).round().astype(np.uint8)).save(png, "PNG")
        source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        self.add("image", x=x, y=y, width=width, height=height, preserveAspectRatio="none", href=source)

    def outline(
        self, labels: np.ndarray, x: float, y: float, width: float, height: float, **attributes: Attribute
    ) -> None:
        """The borders between unequal pixels of `labels`, which lie as a `picture` in that box would."""
        padded = np.pad(labels, 1)
        across = _runs(padded[1:, 1:-1] != padded[:-1, 1:-1])
        down = _runs((padded[1:-1, 1:] != padded[1:-1, :-1]).T)
        path = [f"M{start} {row}h{length}" for row, start, length in across]
        path += [f"M{column} {start}v{length}" for column, start, length in down]
        rows, columns = labels.shape
        self.add(
            "path",
            d="".join(path),
            transform=f"translate({x:.2f} {y:.2f}) scale({width / columns:.5f} {height / rows:.5f})",
            fill="none",
            stroke_linecap="square",
            stroke_width=_OUTLINE_WIDTH * np.sqrt(labels.size / (width * height)),
            **attributes,
        )

    def svg(self, title: str, stamp: str = "") -> str:
        height, content = self.height, f"<title>{_escaped(title)}</title>{''.join(self._elements)}"
        if stamp:
            height += 18
            place: dict[str, Attribute] = {"x": self.width - 4, "y": height - 5, "text_anchor": "end"}
            content += _element("text", _escaped(stamp), place | {"fill": GREY, "font_size": 11})
        document: dict[str, Attribute] = {
            "xmlns": "http://www.w3.org/2000/svg",
            "viewBox": f"0 0 {self.width:g} {height:g}",
            "width": self.width,
            "height": height,
            "role": "img",
            "font_family": ", ".join((*FONTS, "sans-serif")),
            "font_size": 13,
            "fill": INK,
        }
        return _element("svg", content, document)


def _runs(flags: np.ndarray) -> list[list[int]]:
    """The row, first column and length of each run of true values."""
    steps = np.diff(np.pad(flags, [(0, 0), (1, 1)]).astype(np.int8))
    (rows, starts), (_, ends) = np.nonzero(steps == 1), np.nonzero(steps == -1)
    return np.column_stack([rows, starts, ends - starts]).tolist()
