"""A scan's maps in three planes, on their own voxel grid."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adwf.diffusion.images import bounding_box, load
from adwf.measures import MapFamily
from adwf.report.names import MAP_KEY
from adwf.report.page import Figure
from adwf.report.participant.canvas import WIDTH, Canvas
from adwf.report.style import ORANGE, SKY

_OUTLINED_FA = 0.8
_COLOUR_GAIN = 1.5
_DIRECTIONS = ("Left to right (red)", "Front to back (green)", "Up and down (blue)")
_LARGEST_SLICE = 184
_MARGIN = 20
_GAP = 6

# Slices are chosen by the share of the brain that lies below them, which suits a partial brain too.
_MOSAIC_SHARES = (0.08, 0.3, 0.5, 0.7, 0.9)
_MIDDLE_SHARES = {"Axial": 0.55, "Coronal": 0.55, "Sagittal": 0.45}


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


class Plane(NamedTuple):
    """Of a volume whose axes are nearest RAS. `axis` is the one looked along; `sides` are left and right."""

    name: str
    axis: int
    sides: str

    def cut(self, volume: np.ndarray, index: int) -> np.ndarray:
        """A slice, as the rows and columns of a picture."""
        return volume.take(index, self.axis).swapaxes(0, 1)[::-1]

    def slice_at(self, mask: np.ndarray, share: float) -> int:
        """The slice that has this share of the mask below it."""
        below = np.moveaxis(mask, self.axis, 0).sum(axis=(1, 2)).cumsum()
        return int(np.searchsorted(below, share * below[-1]))


PLANES = (Plane("Axial", 2, "LR"), Plane("Coronal", 1, "LR"), Plane("Sagittal", 0, "PA"))


class Brain:
    """A scan's volumes by their ports, cut down to the box around its mask and a margin."""

    def __init__(self, ports: Mapping[str, Path], shown: Iterable[str], margin_mm: float = 0.0) -> None:
        mask = load(ports["mask_file"])
        box = bounding_box(mask.data > 0, 2 + (margin_mm // mask.zooms).astype(int))
        self.mask, self.zooms = mask.data[box] > 0, mask.zooms
        self.volumes = {port: np.nan_to_num(load(ports[f"{port}_file"]).data[box]) for port in shown}

    def slice_at(self, plane: Plane, share: float) -> int:
        return plane.slice_at(self.mask, share)

    def middle(self, plane: Plane) -> int:
        return self.slice_at(plane, _MIDDLE_SHARES[plane.name])

    @property
    def size_mm(self) -> np.ndarray:
        return self.zooms * self.mask.shape


def slice_figures(stem: str, ports: dict[str, Path], maps: list[MapFamily]) -> Iterator[Figure]:
    brain = Brain(ports, ["regions", "color_fa", *(each.name for each in maps)])
    yield Figure(
        f"{stem}_desc-outlines_dwi",
        "Mask and regions on this scan's FA",
        "The grey image is fractional anisotropy (FA), in which white-matter tracts are bright. The blue "
        "line is the brain mask. The maps are zero outside it, so check that no part of the brain is "
        "missing. The orange lines are the atlas's regions. They should follow the bright tracts; if they do "
        "not, the registration went wrong. The brain's left is on the left.",
        mosaic(
            brain,
            brain.volumes["fa"] * 255 / _OUTLINED_FA,
            {SKY: brain.mask, ORANGE: brain.volumes["regions"]},
        ),
        overlays=True,
    )
    yield Figure(
        f"{stem}_desc-colorfa_dwi",
        "Colour FA",
        "The colours show the main direction of diffusion, and the grey columns show each colour alone. The "
        "corpus callosum should be red (left to right), and the internal capsule blue (up and down). If they "
        "are not, two axes of the b-vectors are swapped.",
        _colour(brain),
    )
    yield Figure(
        f"{stem}_desc-maps_dwi",
        "The maps",
        f"{MAP_KEY} Diffusivities are in 10⁻³ mm²/s, and LDH has no value at the edge of the mask. Look for "
        "stripes, holes and bright rims, which point to artefacts. The grey scales are the same for "
        "everyone."
        + " FW is the share of the signal that comes from free water, and FAt and MDt are the FA and MD "
        "of the tissue alone." * any(each.name == "fw" for each in maps),
        _maps(brain, maps),
    )


def grid(
    size_mm: np.ndarray, columns: int, top: float, bottom: float, largest: float = _LARGEST_SLICE
) -> tuple[Canvas, dict[Plane, list[Box]]]:
    """A row a plane, all at one scale."""
    pitch = (WIDTH - 2 * _MARGIN) / columns
    scale = min(pitch - _GAP, largest) / size_mm.max()
    boxes = {}
    for plane in PLANES:
        width, height = np.delete(size_mm, plane.axis) * scale
        lefts = _MARGIN + pitch * np.arange(columns) + (pitch - width) / 2
        boxes[plane] = [Box(left, top, width, height) for left in lefts]
        top += height + _GAP
    canvas = Canvas(round(top + bottom))
    for plane, row in boxes.items():
        for side, x in zip(plane.sides, (12, WIDTH - 12), strict=True):
            canvas.text(x, row[0].top + row[0].height / 2, side, "middle")
    return canvas, boxes


def mosaic(brain: Brain, grey: np.ndarray, outlines: Mapping[str, np.ndarray]) -> Canvas:
    """`grey` runs from 0 to 255, and `outlines` are label images by their colours."""
    canvas, boxes = grid(brain.size_mm, len(_MOSAIC_SHARES), _GAP, 0)
    for plane, row in boxes.items():
        for box, share in zip(row, _MOSAIC_SHARES, strict=True):
            index = brain.slice_at(plane, share)
            canvas.picture(plane.cut(grey, index), *box)
            for colour, labels in outlines.items():
                canvas.outline(plane.cut(labels, index), *box, stroke=colour, class_="overlay")
    return canvas


def _colour(brain: Brain) -> Canvas:
    canvas, boxes = grid(brain.size_mm, 1 + len(_DIRECTIONS), 28, 0)
    for plane, row in boxes.items():
        colour = plane.cut(brain.volumes["color_fa"], brain.middle(plane)) * _COLOUR_GAIN
        for box, pixels in zip(row, (colour, *np.moveaxis(colour, 2, 0)), strict=True):
            canvas.picture(pixels, *box)
    head_columns(canvas, row, ("Colour FA", *_DIRECTIONS))
    return canvas


def head_columns(canvas: Canvas, row: list[Box], titles: Iterable[str]) -> None:
    for box, title in zip(row, titles, strict=True):
        canvas.text(box.left + box.width / 2, 15, title, "middle", font_weight="bold")


def _maps(brain: Brain, maps: list[MapFamily]) -> Canvas:
    canvas, boxes = grid(brain.size_mm, len(maps), 28, 26)
    for column, family in enumerate(maps):
        for plane, row in boxes.items():
            section = plane.cut(brain.volumes[family.name], brain.middle(plane))
            canvas.picture(section * 255 / family.white, *row[column])
        centre, y = row[column].left + row[column].width / 2, canvas.height - 14
        canvas.grey_scale(
            centre, y, min(80, WIDTH / len(maps) - 56), f"{family.white * family.shown_factor:g}"
        )
    head_columns(canvas, row, (family.label for family in maps))
    return canvas
