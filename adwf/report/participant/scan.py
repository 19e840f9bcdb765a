"""The section on one diffusion scan."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from adwf.dataset.derivatives import DwiFiles
from adwf.diffusion.settings import METRICS
from adwf.report import names
from adwf.report.page import Block, Cell, Figure, Items, Paragraph, Table, Tiles
from adwf.report.participant.axes import LEGEND_HEIGHT, Axes, Box, Scale, draw_legend, linear
from adwf.report.participant.canvas import WIDTH, Canvas
from adwf.report.participant.slices import shown_unit, slice_figures
from adwf.report.rows import Row, counted, fixed, number, numbers, read_rows
from adwf.report.style import BLUE, GREEN, INK, VERMILION

_AXES = {
    "x": {"stroke": BLUE},
    "y": {"stroke": VERMILION, "stroke_dasharray": "6 3"},
    "z": {"stroke": GREEN, "stroke_dasharray": "2 2"},
}
_DISPLACEMENT = {"stroke": INK}


def scan_blocks(files: DwiFiles, sidecar: Mapping[str, Any]) -> Iterator[Block]:
    quality = sidecar["Quality"]
    yield Paragraph(_acquisition(sidecar))
    doubtful = set() if quality["registration_ok"] else {"registration_fit"}
    yield Tiles(
        {
            title: Cell(fixed(quality.get(name), 0 if name == "snr" else 2), mark="flag" * (name in doubtful))
            for name, title in names.QUALITY.items()
        }
    )
    yield Items(sidecar["Notes"])
    yield from slice_figures(files)
    confounds = read_rows(files.confounds)
    if any(row["displacement"] for row in confounds):
        yield _motion(files, confounds)
    yield _regional_means(files)


def _acquisition(sidecar: Mapping[str, Any]) -> str:
    protocol = sidecar["Protocol"]
    scanner = " ".join(str(protocol[key]) for key in ("Manufacturer", "Model") if protocol.get(key))
    size = " \N{MULTIPLICATION SIGN} ".join(f"{round(mm, 2):g}" for mm in protocol["VoxelSize"])
    return (
        f"{scanner or 'Unknown scanner'}; {protocol['Directions']} directions at b = {protocol['Shell']:g} "
        f"s/mm²; {size} mm voxels; {counted(len(sidecar['VolumesUsed']), 'volume')} used. "
        f"Distortion correction: {names.DISTORTION[sidecar['DistortionCorrection']]}."
    )


def _motion(files: DwiFiles, confounds: list[Row]) -> Figure:
    canvas = Canvas(LEGEND_HEIGHT + 340)
    draw_legend(
        canvas, 58, _AXES | {"from the first b0": _DISPLACEMENT, "from the volume before": {"colour": BLUE}}
    )
    boxes = [
        Box(58 + x, LEGEND_HEIGHT + 30 + y, WIDTH / 2 - 74, 94) for y in (0, 170) for x in (0, WIDTH / 2)
    ]
    volumes = numbers(confounds, "volume")
    ticks = {at: text for at, text in linear(volumes, whole=True).ticks.items() if at <= volumes[-1]}
    across = Scale(-0.5, volumes[-1] + 0.5, ticks, "Volume")

    rigid = (("trans", "Translation", "mm", 1.0), ("rot", "Rotation", "degrees", 180 / np.pi))
    for box, (prefix, title, unit, factor) in zip(boxes, rigid, strict=False):
        values = factor * np.array([numbers(confounds, f"{prefix}_{axis}") for axis in _AXES])
        axes = Axes(canvas, box, across, linear([-1, 1, *values.flat], unit), title)
        for series, style in zip(values, _AXES.values(), strict=True):
            axes.line(volumes, series, stroke_width=1.6, **style)

    away, steps = numbers(confounds, "displacement"), numbers(confounds, "framewise_displacement")
    axes = Axes(canvas, boxes[2], across, linear([0, 2, *away, *steps], "mm"), "Displacement")
    axes.line(volumes, away, stroke_width=1.6, **_DISPLACEMENT)
    for volume, step in zip(volumes, steps, strict=True):
        axes.dot(volume, step, BLUE, radius=1.8)

    dropped = numbers(confounds, "dropout_slices")
    axes = Axes(canvas, boxes[3], across, linear([0, 3, *dropped], "slices", whole=True), "Dropout")
    for volume, count in zip(volumes, dropped, strict=True):
        if count > 0:
            axes.bar(volume, count, VERMILION)
    if not np.nansum(dropped):
        remark = "Not looked for" if np.isnan(dropped).all() else "None found"
        canvas.text(axes.x(volumes[-1] / 2), axes.y(1.5), remark, "middle")
    return Figure(
        f"{files.stem}_desc-motion_dwi",
        "Head motion and slice dropout",
        "Displacement is the root mean square over a ball of 80 mm radius. Volumes count from 0, among those "
        f"used. The values are in {files.confounds.name}.",
        canvas,
    )


def _regional_means(files: DwiFiles) -> Table:
    def cell(row: Row, column: str) -> Cell:
        value = number(row[column]) * shown_unit(column)
        return Cell(fixed(value, 2 if column == "coverage" else 3), value)

    stats = read_rows(files.stats)
    known = sum(1 for row in stats if row["fa"])
    return Table(
        f"Regional means, diffusivities in 10⁻³ mm²/s: {known} of {len(stats)} regions have a value",
        ["Region", "Covered", *map(names.feature_set, METRICS)],
        [[names.region(row["name"]), *(cell(row, c) for c in ("coverage", *METRICS))] for row in stats],
        files.stats.name,
        sortable=True,
        folded=True,
    )
