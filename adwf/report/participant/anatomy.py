"""The section on one visit's FreeSurfer measures."""

from collections.abc import Iterator, Mapping
from typing import Any

from adwf.anatomy.regions import WHOLE_HIPPOCAMPUS
from adwf.dataset.derivatives import AnatFiles
from adwf.report import names
from adwf.report.page import Block, Figure, Items, Table, Tiles
from adwf.report.participant.axes import LEGEND_HEIGHT, Axes, Box, draw_legend, linear, rows_named
from adwf.report.participant.canvas import WIDTH, Canvas
from adwf.report.rows import fixed, number, read_rows
from adwf.report.style import BLUE, GREY, VERMILION

_SIDES: dict[str, dict[str, Any]] = {"left": {"colour": BLUE}, "right": {"colour": VERMILION, "hollow": True}}
_ROW = 16
_LABEL_WIDTH = 175

BySide = dict[str, dict[str, float]]


def anatomy_blocks(files: AnatFiles, sidecar: Mapping[str, Any]) -> Iterator[Block]:
    thickness, subfields = _by_side(files, "thickness"), _by_side(files, "volume")
    hippocampus = sidecar["HippocampusVolume"]
    yield Tiles(
        {
            "FreeSurfer": sidecar["FreeSurferVersion"],
            "Cortical atlas": sidecar["Atlas"],
            "Intracranial volume (cm³)": fixed(number(sidecar["IntracranialVolume"]) / 1000, 0),
            "Left hippocampus (mm³)": fixed(hippocampus["lh"], 0),
            "Right hippocampus (mm³)": fixed(hippocampus["rh"], 0),
        }
    )
    yield Items([*sidecar["Notes"], *([] if subfields else ["This visit has no hippocampal subfields."])])
    parts = {name: sides for name, sides in subfields.items() if name != WHOLE_HIPPOCAMPUS}
    yield Figure(
        f"{files.stem}_desc-regions_morph",
        "Cortical thickness and hippocampal subfields" if parts else "Cortical thickness",
        "As FreeSurfer measured them, with no adjustment. A wide gap between the sides is worth a look at "
        "FreeSurfer's own surfaces and labels.",
        _dot_plots(thickness, parts),
    )
    for caption, values, decimals, path in (
        ("Thickness, mm", thickness, 3, files.thickness),
        ("Subfield volumes, mm³", subfields, 1, files.subfields),
    ):
        rows = [
            [name, *(fixed(sides.get(side), decimals) for side in _SIDES)] for name, sides in values.items()
        ]
        yield Table(caption, ["Region", "Left", "Right"], rows, path.name, folded=True)


def _by_side(files: AnatFiles, measure: str) -> BySide:
    values: BySide = {}
    for row in read_rows(files.thickness if measure == "thickness" else files.subfields):
        values.setdefault(row["name"], {})[names.SIDES[row["hemisphere"]]] = number(row[measure])
    return values


def _dot_plots(thickness: BySide, subfields: BySide) -> Canvas:
    canvas = Canvas(LEGEND_HEIGHT + 52 + _ROW * max(len(thickness), 2 * len(subfields)))
    draw_legend(canvas, _LABEL_WIDTH - 16, _SIDES)
    plots: list[tuple[BySide, str, list[float], int]] = [
        (thickness, "Thickness (mm)", [1.5, 3.5], _ROW),
        (subfields, "Volume (mm³)", [0, 100], 2 * _ROW),
    ]
    for column, (values, label, always, pitch) in enumerate(plot for plot in plots if plot[0]):
        width = WIDTH / 2 if subfields else WIDTH
        box = Box(
            column * width + _LABEL_WIDTH, LEGEND_HEIGHT + 6, width - _LABEL_WIDTH - 20, pitch * len(values)
        )
        across = linear([*always, *(value for sides in values.values() for value in sides.values())], label)
        axes = Axes(canvas, box, across, rows_named(list(map(names.region, values))))
        for row, sides in enumerate(values.values()):
            axes.line(list(sides.values()), [row] * len(sides), GREY, stroke_width=1.5)
            for side, value in reversed(sides.items()):
                axes.dot(value, row, radius=3.2, **_SIDES[side])
    return canvas
