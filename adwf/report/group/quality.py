"""The quality of every scan, with the way to each participant's report."""

from collections.abc import Iterator

import numpy as np

from adwf.cohort.labels import order_labels
from adwf.cohort.statistics import MAX_GROUPS
from adwf.report import names
from adwf.report.group.folder import GroupFolder
from adwf.report.group.plots import Plot, strip_plot
from adwf.report.page import Block, Cell, Figure, Items, Paragraph, Table
from adwf.report.rows import Row, fixed, grouped, number, numbers

# A column's short heading, which way is bad, and a difference too small to be worth a flag.
_FIGURES = {
    "mean_motion_mm": ("Mean step, mm", 1, 0.5),
    "max_motion_mm": ("Largest step, mm", 1, 1.0),
    "dropout_percent": ("Dropout, %", 1, 1.0),
    "snr": ("SNR", -1, 2.0),
    "registration_fit": ("Fit", -1, 0.03),
    "coverage": ("Covered", -1, 0.05),
}
_WORDS = {
    "diagnosis": "Diagnosis",
    "scanner": "Scanner",
    "protocol": "Protocol",
    "distortion_correction": "Distortion correction",
}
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
    if links := [Cell(person, link=link) for person in others if (link := folder.link_to(person))]:
        yield Paragraph("Reports of the participants with no diffusion scan:")
        yield Items(links, "links")


def _distributions(scans: list[Row]) -> Figure:
    by_label = grouped(scans, "diagnosis")
    groups = {label or "Unlabelled": by_label[label] for label in order_labels(by_label)}
    if not 1 < len(groups) <= MAX_GROUPS:
        groups = {"All scans": scans}
    columns = 3 if len(groups) <= 6 else 1
    plot, panels = Plot.of_panels(len(_FIGURES), columns, 1.7)
    for axes, column in zip(panels, _FIGURES, strict=True):
        strip_plot(axes, {label: numbers(rows, column) for label, rows in groups.items()}, 110 // columns)
        top = 1.08 * np.nanmax([_FIGURES[column][2], *numbers(scans, column)])
        axes.set(title=names.QUALITY[column], ylim=(-0.04 * top, top))
    return Figure("quality", "Quality of the diffusion scans", "A dot a scan, with the mean and SD.", plot)


def _fence(scans: list[Row], column: str) -> float:
    """Tukey's far fence, on values turned so that higher is worse."""
    _, direction, slack = _FIGURES[column]
    values = direction * np.array(numbers(scans, column))
    values = values[np.isfinite(values)]
    if len(values) < _FEWEST_FOR_FLAGS:
        return np.inf
    low, high = np.percentile(values, [25, 75])
    return float(high + max(3 * (high - low), slack))


def _table(folder: GroupFolder, scans: list[Row]) -> Table:
    fences = {column: _fence(scans, column) for column in _FIGURES}
    words = {column: title for column, title in _WORDS.items() if len({scan[column] for scan in scans}) > 1}
    shared = "".join(
        f" {title}: {scans[0][column]}."
        for column, title in _WORDS.items()
        if column not in words and scans[0][column]
    )

    def figure(scan: Row, column: str) -> Cell:
        value = number(scan[column])
        far = _FIGURES[column][1] * value > fences[column]
        return Cell(fixed(value, 0 if column == "snr" else 2), value, mark="flag" * far)

    def status(scan: Row) -> Cell:
        text = ": ".join(filter(None, (scan["status"], scan["reason"])))
        return Cell(text, mark="flag" * (scan["status"] in ("refused", "failed")))

    rows: list[list[str | Cell]] = [
        [
            Cell(scan["scan"].replace("_", " "), link=folder.link_to(scan["participant_id"])),
            *(scan[column] for column in words),
            *(figure(scan, column) for column in _FIGURES),
            status(scan),
        ]
        for scan in scans
    ]
    return Table(
        "Click a heading to sort, and a scan to open its report. A triangle marks a value over three "
        f"interquartile ranges beyond this cohort's worse quartile; that alone excludes nobody.{shared}",
        ["Scan", *words.values(), *(title for title, _, _ in _FIGURES.values()), "Status"],
        rows,
        "quality.tsv",
        labels=len(words) + 1,
        remarks=1,
        sortable=True,
    )
