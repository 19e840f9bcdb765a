"""hippodeep's outlines on the T1 image."""

from pathlib import Path

import numpy as np

from adwf.anatomy.hippocampus import LABELS
from adwf.diffusion.images import load
from adwf.report.page import Figure
from adwf.report.participant.canvas import WIDTH
from adwf.report.participant.slices import grid
from adwf.report.style import ORANGE, SKY

_COLOURS = {LABELS["lh"]: SKY, LABELS["rh"]: ORANGE}
# Slices are chosen by the share of the hippocampi that lies below, behind or to the left of them.
_SHARES = (0.15, 0.38, 0.62, 0.85)


def outline_figure(name: str, title: str, segmentation_file: Path, crop_file: Path) -> Figure:
    t1, whole = load(crop_file), load(segmentation_file)
    corner = np.linalg.solve(whole.affine, t1.affine)[:3, 3].round().astype(int)
    labels = whole.data[tuple(slice(start, start + n) for start, n in zip(corner, t1.shape, strict=True))]
    black, white = np.percentile(t1.data[::2, ::2, ::2], [1, 99.5])
    grey = (t1.data - black) * 255 / ((white - black) or 1)
    shown = labels > 0 if labels.any() else t1.data > t1.data.mean()
    canvas, rows = grid(t1.zooms * t1.shape, len(_SHARES), 6, 0, WIDTH)
    for plane, row in rows.items():
        for box, share in zip(row, _SHARES, strict=True):
            index = plane.slice_at(shown, share)
            canvas.picture(plane.cut(grey, index), *box)
            for label, colour in _COLOURS.items():
                canvas.outline(plane.cut(labels, index) == label, *box, stroke=colour, class_="overlay")
    caption = (
        "The blue line outlines the left hippocampus, and the orange line the right. Each should follow the "
        "grey matter in the floor of the ventricle's temporal horn, and should not include any of the dark "
        "fluid."
    )
    return Figure(name, title, caption, canvas, overlays=True)
