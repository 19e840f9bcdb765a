"""The section on one visit's anatomy."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from adwf.anatomy.regions import WHOLE_HIPPOCAMPUS
from adwf.derivatives.participant import AnatFiles
from adwf.derivatives.records import AnatomyRecord
from adwf.files import number
from adwf.measures import QUALITY, AnatomyFamily, families_of
from adwf.phrases import joined
from adwf.report import names
from adwf.report.page import Block, Figure, Items, Table, Tiles
from adwf.report.participant.charts import Chart, round_limits
from adwf.report.participant.hippocampus import outline_figure
from adwf.report.plots import Plot, name_rows, report_style
from adwf.report.rows import fixed
from adwf.report.style import BLUE, GREY, VERMILION, WHITE

_DOT = {"linestyle": "", "marker": "o", "markersize": 5}
_SIDES: dict[str, dict[str, Any]] = {
    "lh": _DOT | {"color": BLUE},
    "rh": _DOT | {"color": VERMILION, "markerfacecolor": WHITE},
}
_ROW_INCHES, _MARGIN_INCHES = 0.165, 0.55

BySide = dict[str, list[float]]  # left and right, by region


def anatomy_blocks(files: AnatFiles, record: AnatomyRecord) -> Iterator[Block]:
    program = {"FreeSurfer": record.freesurfer_version, "Cortical atlas": record.atlas}
    figures = {
        "Intracranial volume (cm³)": fixed(number(record.intracranial_volume) / 1000, 0),
        "Left hippocampus (mm³)": fixed(record.hippocampus_volume["lh"], 0),
        "Right hippocampus (mm³)": fixed(record.hippocampus_volume["rh"], 0),
        **{
            QUALITY[name].label: fixed(value, QUALITY[name].decimals)
            for name, value in record.quality.items()
        },
    }
    yield Tiles(({"Program": "hippodeep"} if record.hippodeep_version else program) | figures)
    yield from (_hippodeep_blocks if record.hippodeep_version else _freesurfer_blocks)(files, record)


def _hippodeep_blocks(files: AnatFiles, record: AnatomyRecord) -> Iterator[Block]:
    smaller = (
        "hippodeep's volumes are a fifth to a third smaller than FreeSurfer's, so do not compare the two."
    )
    yield Items([*record.flags.values(), *record.notes, smaller])
    for name in dict.fromkeys(Path(source).name.partition(".")[0] for source in record.sources):
        stem = name.removesuffix("_T1w")
        yield outline_figure(f"{stem}_desc-outlines_T1w", f"The hippocampus on {name}", *files.images(name))


def _freesurfer_blocks(files: AnatFiles, record: AnatomyRecord) -> Iterator[Block]:
    stored = files.values(record)
    present = [each for each in families_of(AnatomyFamily) if files.table(each).name in record.files]
    tables = {each: _by_side(stored[each.name]) for each in present if each.usual}
    yield Items(
        [*record.notes, *([] if record.subfield_atlas else ["This visit has no hippocampal subfields."])]
    )
    yield Figure(
        f"{files.stem}_desc-regions_morph",
        joined(family.description for family in tables).capitalize(),
        "Each row shows one region's left and right values as FreeSurfer measured them, without adjustment "
        "for age or head size. The two sides are usually close. If they lie far apart, check FreeSurfer's "
        "surfaces and labels for that region.",
        _dot_plots(tables),
    )
    for family in present:
        values = tables.get(family) or {
            names.region(name): [mm3] for name, mm3 in stored[family.name].items()
        }
        rows = [[name, *(fixed(value, family.decimals) for value in sides)] for name, sides in values.items()]
        header = ["Region", "Left", "Right"] if family in tables else ["Structure", "Volume"]
        yield Table(f"{family.label}, {family.unit}", header, rows, files.table(family).name, folded=True)


def _by_side(values: dict[str, float]) -> BySide:
    regions = (region.partition("_")[2] for region in values)
    return {name: [values.get(f"{side}_{name}", np.nan) for side in _SIDES] for name in regions}


def _dot_plots(tables: dict[AnatomyFamily, BySide]) -> Chart:
    parts = [{n: sides for n, sides in table.items() if n != WHOLE_HIPPOCAMPUS} for table in tables.values()]
    values = [np.array(list(table.values())) for table in parts]
    limits = (round_limits([*family.usual, *each.flat]) for family, each in zip(tables, values, strict=True))
    chart = Chart(*_panels(tuple(zip(tables, map(tuple, parts), limits, strict=True))))
    for panel, sides in enumerate(values):
        left, right = (np.column_stack([side, np.arange(len(sides))]) for side in sides.T)
        chart.add_segments(panel, left, right, color=GREY, linewidth=1.1)
        for points, colour, size in ((right, VERMILION, 6), (right, WHITE, 4), (left, BLUE, 6)):
            chart.add_dots(panel, points, colour, size)
    return chart


@lru_cache(maxsize=32)
@report_style()
def _panels(
    layout: tuple[tuple[AnatomyFamily, tuple[str, ...], tuple[float, float]], ...],
) -> tuple[Plot, list[Axes]]:
    """A panel for each family, with its regions and the limits of its values."""
    height = 2 * _MARGIN_INCHES + _ROW_INCHES * max(len(regions) for _, regions, _ in layout)
    plot, margin = Plot(height, constrained=False), _MARGIN_INCHES / height
    margins = {"left": 0.19, "right": 0.975, "top": 1 - 0.7 * margin, "bottom": 1.1 * margin, "wspace": 0.6}
    panels = list(plot.figure.subplots(1, len(layout), squeeze=False, gridspec_kw=margins).flat)
    for axes, (family, regions, xlim) in zip(panels, layout, strict=True):
        axes.set(xlabel=f"{family.label} ({family.unit})", xlim=xlim)
        name_rows(axes, list(map(names.region, regions)))
    plot.legend({names.SIDES[side]: Line2D([], [], **style) for side, style in _SIDES.items()})
    return plot, panels
