"""Matplotlib figures in the report's style. They bypass pyplot, so a user's session is untouched."""

import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from adwf.report.style import COLOURS, FAINT, FONTS, GREY, INK, legal_xml, shortened

WIDTH = 10.0  # inches
CHANCE: dict[str, Any] = {"color": INK, "alpha": 0.5, "linewidth": 0.8, "linestyle": (0, (3, 4))}

_STYLE = {
    "font.sans-serif": list(FONTS),
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "svg.fonttype": "none",
    "axes.edgecolor": GREY,
    "axes.labelcolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": "medium",
    "axes.titleweight": "bold",
    "grid.color": FAINT,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "figure.constrained_layout.w_pad": 0.08,
}
NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_RASTER_DPI = 170
_GOLDEN = 0.6180339887  # its multiples spread dots evenly, and alike on every run


@contextmanager
def report_style() -> Iterator[None]:
    """In place of whatever the user's matplotlibrc says, until the block ends."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the reader's browser draws the text
        yield


class Plot:
    """A figure of the report's width. `height` is in inches."""

    def __init__(self, height: float, constrained: bool = True) -> None:
        self.figure = Figure((WIDTH, height), layout="constrained" if constrained else None)

    @classmethod
    def of_panels(cls, count: int, columns: int, height: float) -> tuple[Plot, list[Axes]]:
        """`height` is that of a row of panels."""
        rows = math.ceil(count / columns)
        plot = cls(0.3 + rows * height)
        grid = plot.figure.add_gridspec(rows, columns)
        return plot, [plot.figure.add_subplot(grid[index]) for index in range(count)]

    def legend(self, key: Mapping[str, Artist], columns: int = 0, centred: bool = False) -> None:
        labels = [shortened(label, 56) for label in key]
        columns = columns or min(len(labels), max(100 // (7 + max(map(len, labels))), 2))
        place: Any = f"outside upper {'center' if centred else 'left'}"
        self.figure.legend(list(key.values()), labels, loc=place, ncols=columns)

    def svg(self, title: str, stamp: str = "") -> str:
        if stamp or self.figure.get_supxlabel():
            self.figure.supxlabel(stamp, x=0.995, ha="right", color=GREY, size=8)
        text, metadata = io.StringIO(), NO_METADATA | {"Title": title}
        with matplotlib.rc_context({"svg.hashsalt": title}):  # identifiers that repeat, and differ by figure
            self.figure.savefig(text, format="svg", dpi=_RASTER_DPI, metadata=metadata)
        return legal_xml("<svg" + text.getvalue().partition("<svg")[2])


def name_rows(axes: Axes, names: Sequence[str], length: int = 64) -> None:
    """Name i is at height i, counted from the top."""
    axes.set_yticks(range(len(names)), [shortened(name, length) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def name_columns(axes: Axes, names: Sequence[str], room: int, **style: Any) -> None:
    """The names share `room` characters."""
    axes.set_xticks(range(len(names)), [shortened(n, max(room // len(names), 5)) for n in names], **style)


def strip_plot(axes: Axes, groups: Mapping[str, Sequence[float]], room: int) -> None:
    """A strip of dots a group, beside its mean and standard deviation."""
    size = 4 if max(map(len, groups.values()), default=0) < 200 else 2
    for index, (group, colour) in enumerate(zip(groups.values(), cycle(COLOURS))):
        values = np.array(group, float)[np.isfinite(group)]
        spread = (np.arange(len(values)) * _GOLDEN + 0.5) % 1
        axes.plot(index - 0.3 + 0.44 * spread, values, "o", color=colour, ms=size, mew=0, alpha=0.75)
        if len(values) > 1:
            axes.errorbar(index + 0.27, values.mean(), values.std(ddof=1), fmt="o", color=INK, ms=3, lw=1)
    name_columns(axes, list(groups), room)
    axes.set_xlim(-0.5, len(groups) - 0.5)
    axes.grid(False, axis="x")
