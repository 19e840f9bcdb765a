"""The b0 as it was acquired: under the brain mask, and beside its undistorted self."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from adwf.report.page import Figure
from adwf.report.participant.canvas import Canvas
from adwf.report.participant.slices import PLANES, Brain, grid, head_columns, mosaic
from adwf.report.style import SKY

_AROUND_MM = 12.0
_DISTORTED_SHARES = (0.25, 0.47)  # the frontal and temporal lobes above the sinuses, and the pons


def b0_figures(stem: str, ports: dict[str, Path], undistorted: bool) -> Iterator[Figure]:
    brain = Brain(ports, ["raw_b0", *["b0"] * undistorted], _AROUND_MM)
    white = max(np.percentile(brain.volumes["raw_b0"][brain.mask], 99), 1e-6)
    greys = [255 * np.clip(volume / white, 0, 1) ** 0.7 for volume in brain.volumes.values()]
    yield Figure(
        f"{stem}_desc-mask_dwi",
        "The brain mask on the raw b0",
        "The b0 is the image without diffusion weighting, shown here before any correction. The blue line is "
        "the brain mask. It should enclose the whole brain, and neither the eyes nor the neck. Also look for "
        "a faint second copy of the head (a ghost) and for dark slices."
        + " The mask was made on the corrected scan, so it will not fit this image where the image is "
        "distorted." * undistorted,
        mosaic(brain, greys[0], {SKY: brain.mask}),
        overlays=True,
    )
    if undistorted:
        yield Figure(
            f"{stem}_desc-distortion_dwi",
            "Distortion before and after its correction",
            "The first b0 is shown before and after correction, with the same brain outline on both. Parts "
            "that were stretched or squeezed, usually at the front and the base of the brain, should fit the "
            "outline afterwards.",
            _before_and_after(brain, greys),
            overlays=True,
        )


def _before_and_after(brain: Brain, greys: list[np.ndarray]) -> Canvas:
    canvas, boxes = grid(brain.size_mm, 2 * len(_DISTORTED_SHARES), 28, 0)
    for plane in PLANES:
        for column, box in enumerate(boxes[plane]):
            index = brain.slice_at(plane, _DISTORTED_SHARES[column // 2])
            canvas.picture(plane.cut(greys[column % 2], index), *box)
            canvas.outline(plane.cut(brain.mask, index), *box, stroke=SKY, class_="overlay")
    head_columns(canvas, boxes[plane], ("Before", "After") * len(_DISTORTED_SHARES))
    return canvas
