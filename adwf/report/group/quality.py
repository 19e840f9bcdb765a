"""The quality of every scan, with the way to each participant's report."""

from collections.abc import Iterator

import numpy as np

from adwf.cohort.labels import order_labels
from adwf.cohort.statistics import MAX_GROUPS
from adwf.files import Row, number
from adwf.measures import QUALITY
from adwf.report import names
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Cell, Figure, Items, Paragraph, Table
from adwf.report.plots import Plot, strip_plot
from adwf.report.rows import fixed, grouped, numbers

_WORDS = {key: names.variable(key) for key in ("diagnosis", "scanner", "protocol", "distortion_correction")}
_FEWEST_FOR_FLAGS = 8


def quality_blocks(folder: GroupFolder) -> Iterator[Block]:
    scans = folder.rows("quality")
    if any(scan["registration_fit"] for scan in scans):
        yield _distributions(scans)
    if scans:
        yield _table(folder, scans)
    others = dict.fromkeys(row["participant_id"] for row in folder.visits)
    for scan in scans:
        others.pop(scan["participant_id"], None)
    if links := [cell for cell in map(folder.person, others) if cell.link]:
        yield Paragraph("Reports of the participants with no diffusion scan:")
        yield Items(links, "links")


def _distributions(scans: list[Row]) -> Figure:
    by_label = grouped(scans, "diagnosis")
    groups = {label or "Unlabelled": by_label[label] for label in order_labels(by_label)}
    if not 1 < len(groups) <= MAX_GROUPS:
        groups = {"All scans": scans}
    columns = 3 if len(groups) <= 6 else 1
    plot, panels = Plot.of_panels(len(QUALITY), columns, 1.7)
    for axes, column in zip(panels, QUALITY, strict=True):
        strip_plot(axes, {label: numbers(rows, column) for label, rows in groups.items()}, 110 // columns)
        top = 1.08 * np.nanmax([QUALITY[column].slack, *numbers(scans, column)])
        axes.set(title=QUALITY[column].label, ylim=(-0.04 * top, top))
    return Figure("quality", "Quality of the diffusion scans", "A dot a scan, with the mean and SD.", plot)


def _fence(scans: list[Row], column: str) -> float:
    """Tukey's far fence, on values turned so that higher is worse."""
    values = QUALITY[column].worse * np.array(numbers(scans, column))
    values = values[np.isfinite(values)]
    if len(values) < _FEWEST_FOR_FLAGS:
        return np.inf
    low, high = np.percentile(values, [25, 75])
    return float(high + max(3 * (high - low), QUALITY[column].slack))


def _table(folder: GroupFolder, scans: list[Row]) -> Table:
    fences = {column: _fence(scans, column) for column in QUALITY}
    words = {column: title for column, title in _WORDS.items() if len({scan[column] for scan in scans}) > 1}
    shared = "".join(
        f" {title}: {scans[0][column]}."
        for column, title in _WORDS.items()
        if column not in words and scans[0][column]
    )

    def figure(scan: Row, column: str) -> Cell:
        value = number(scan[column])
        far = QUALITY[column].worse * value > fences[column]
        return Cell(fixed(value, QUALITY[column].decimals), value, mark="flag" * far)

    def status(scan: Row) -> Cell:
        text = ": ".join(filter(None, (scan["status"], scan["reason"])))
        return Cell(text, mark="flag" * (scan["status"] in ("refused", "failed")))

    rows = (
        {"Scan": folder.person(scan["participant_id"], scan["scan"].replace("_", " "))}
        | {title: scan[column] for column, title in words.items()}
        | {QUALITY[column].heading: figure(scan, column) for column in QUALITY}
        | {"Status": status(scan)}
        for scan in scans
    )
    caption = (
        "Click a heading to sort, and a scan to open its report. A triangle marks a value over three "
        f"interquartile ranges beyond this cohort's worse quartile; that alone excludes nobody.{shared}"
    )
    return Table.of(caption, rows, "quality.tsv", labels=len(words) + 1, remarks=1, sortable=True)
