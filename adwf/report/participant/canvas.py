"""A mosaic of slices as SVG, in which each voxel stays one pixel and the outlines can be hidden."""

from xml.etree import ElementTree

import numpy as np

from adwf.report.pixels import data_url
from adwf.report.style import BLACK, FONTS, GREY, WHITE, legal_xml

WIDTH = 960

_OUTLINE_WIDTH = 0.85


class Canvas:
    """White on black. Attributes are SVG's own, with `_` for `-`."""

    def __init__(self, height: float) -> None:
        self.height = height
        font = {"font-family": ", ".join((*FONTS, "sans-serif")), "font-size": "13", "fill": WHITE}
        self._root = ElementTree.Element("svg", font, xmlns="http://www.w3.org/2000/svg", role="img")
        self._title = self.add("title")
        self.add("rect", width=WIDTH, height=height, fill=BLACK)

    def add(self, tag: str, **attributes: str | float) -> ElementTree.Element:
        texts = (value if isinstance(value, str) else f"{value:.5g}" for value in attributes.values())
        names = (name.rstrip("_").replace("_", "-") for name in attributes)
        return ElementTree.SubElement(self._root, tag, dict(zip(names, texts, strict=True)))

    def text(self, x: float, y: float, text: str, anchor: str = "start", **attributes: str | float) -> None:
        """`y` is the height of the text's middle."""
        self.add("text", x=x, y=y, dy="0.35em", text_anchor=anchor, **attributes).text = text

    def picture(
        self, pixels: np.ndarray, x: float, y: float, width: float, height: float, **style: str
    ) -> None:
        """`pixels` are rows of grey or RGB values from 0 to 255."""
        box = {"x": x, "y": y, "width": width, "height": height}
        self.add("image", **box, preserveAspectRatio="none", href=data_url(pixels), **style)

    def grey_scale(self, centre: float, y: float, width: float, white: str) -> None:
        self.picture(np.linspace(0, 255, 64)[None], centre - width / 2, y - 4, width, 8)
        self.text(centre - width / 2 - 6, y, "0", "end")
        self.text(centre + width / 2 + 6, y, white)

    def outline(
        self, labels: np.ndarray, x: float, y: float, width: float, height: float, **style: str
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
            **style,
        )

    def svg(self, title: str, stamp: str = "") -> str:
        self._title.text, height = title, self.height + 18 * bool(stamp)
        if stamp:
            self.text(WIDTH - 4, height - 9, stamp, "end", fill=GREY, font_size=11)
        self._root.attrib.update(viewBox=f"0 0 {WIDTH} {height}", width=str(WIDTH), height=str(height))
        return legal_xml(ElementTree.tostring(self._root, "unicode"))


def _runs(flags: np.ndarray) -> list[list[int]]:
    """The row, first column and length of each run of true values."""
    steps = np.diff(np.pad(flags, [(0, 0), (1, 1)]).astype(np.int8))
    (rows, starts), (_, ends) = np.nonzero(steps == 1), np.nonzero(steps == -1)
    return np.column_stack([rows, starts, ends - starts]).tolist()
