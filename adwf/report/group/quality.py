"""The quality of every scan, with the way to each participant's report."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from adwf.cohort.labels import order_labels
from adwf.cohort.outliers import MAX_DEVIATIONS
from adwf.cohort.statistics import MAX_GROUPS
from adwf.files import Row, number
from adwf.measures import QUALITY, QualityFigure
from adwf.report import names
from adwf.report.group.contact_sheet import contact_sheet
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Cell, Figure, Items, Paragraph, Table
from adwf.report.plots import Plot, strip_plot
from adwf.report.rows import fixed, grouped, numbers

_WORDS = {key: names.variable(key) for key in ("diagnosis", "scanner", "protocol", "distortion_correction")}
_EULER = (
    "The Euler number measures the quality of FreeSurfer's cortical surfaces. It falls by two for each hole "
    "that FreeSurfer had to repair in them. A very low number points to a poor T1 image, most often because "
    "the head moved."
)
_OUTLINES = (
    "To check hippodeep's outlines of the hippocampus, open each person's report, which draws them on the T1 "
    "image."
)


def quality_blocks(folder: GroupFolder) -> Iterator[Block]:
    rows = folder.rows("quality")
    scans, anatomy = ([row for row in rows if row.get("modality", "dwi") == kind] for kind in ("dwi", "anat"))
    if figures := _figures(scans):
        yield Paragraph("Every scan, the worst first", "heading")
        yield Paragraph(
            "Each picture is one scan's map of fractional anisotropy (FA) after registration to the "
            "template, seen from above and from the side. All the pictures should look alike: look for one "
            "that is tilted, cut off, blurred or unusually bright. Click a name to open that person's "
            "report, or click a picture to mark the scan for exclusion.",
            "caption",
        )
        yield contact_sheet(folder, scans)
        yield _outliers(folder, scans)
        yield _distributions(scans, figures)
    if scans:
        yield _table(folder, scans, figures)
    if anatomy:
        yield Paragraph("The anatomy of each visit", "heading")
        yield Paragraph(_EULER if _figures(anatomy) else _OUTLINES, "caption")
        yield _outliers(folder, anatomy)
        yield _table(folder, anatomy, _figures(anatomy))
    others = dict.fromkeys(row["participant_id"] for row in folder.visits)
    for row in rows:
        others.pop(row["participant_id"], None)
    if links := [cell for cell in map(folder.person, others) if cell.link]:
        yield Paragraph("Reports of the other participants:")
        yield Items(links, "links")


def _figures(scans: list[Row]) -> dict[str, QualityFigure]:
    return {name: figure for name, figure in QUALITY.items() if any(scan.get(name) for scan in scans)}


def _values(scans: list[Row], name: str) -> np.ndarray:
    return QUALITY[name].shown_factor * np.array(numbers(scans, name))


def _odd_figures(scan: Row) -> list[str]:
    return scan.get("outliers", "").replace(",", " ").split()


def _outliers(folder: GroupFolder, scans: list[Row]) -> Table:
    protocols = grouped((scan for scan in scans if scan["status"] != "failed"), "scanner", "protocol")

    @cache
    def usual(protocol: str, name: str) -> str:
        return fixed(np.nanmedian(_values(protocols[protocol], name)), QUALITY[name].decimals)

    rows = (
        {
            "Scan": folder.person(scan["participant_id"], scan["scan"].replace("_", " ")),
            "Measure": QUALITY[name].label,
            "This scan": fixed(_values([scan], name)[0], QUALITY[name].decimals),
            "Its protocol's median": usual(f"{scan['scanner']}\t{scan['protocol']}", name),
        }
        for scan in scans
        for name in _odd_figures(scan)
    )
    caption = (
        f"Outliers. These values lie more than {MAX_DEVIATIONS:g} robust standard deviations from the median "
        "of the scans with the same scanner and protocol. Nobody is excluded for this alone. Look at each "
        "scan before you decide, because disease can also make a brain stand out."
    )
    return Table.of(caption, rows, "quality.tsv", labels=2)


def _distributions(scans: list[Row], figures: dict[str, QualityFigure]) -> Figure:
    by_label = grouped(scans, "diagnosis")
    groups = {label or "Unlabelled": by_label[label] for label in order_labels(by_label)}
    if not 1 < len(groups) <= MAX_GROUPS:
        groups = {"All scans": scans}
    columns = 4 if len(groups) <= 4 else 2 if len(groups) <= 9 else 1
    plot, panels = Plot.of_panels(len(figures), columns, 1.7)
    for axes, (name, figure) in zip(panels, figures.items(), strict=True):
        strip_plot(axes, {label: list(_values(rows, name)) for label, rows in groups.items()}, 110 // columns)
        top = 1.08 * np.nanmax([figure.slack * figure.shown_factor, *_values(scans, name)])
        axes.set(title=figure.heading, ylim=(-0.04 * top, top))
    caption = (
        "Each coloured dot is one scan, and the black dot and bar show the mean and standard deviation. A "
        "step is the head's movement from one volume to the next, and SNR is the signal-to-noise ratio. A "
        "good scan has little movement and dropout, and a high SNR. The fits and the share covered are "
        "better the closer they are to 1. Look for single scans far from the rest, and for groups that "
        "differ in quality."
    )
    return Figure("quality", "Quality of the diffusion scans", caption, plot)


def _table(folder: GroupFolder, scans: list[Row], figures: dict[str, QualityFigure]) -> Table:
    words = {column: title for column, title in _WORDS.items() if len({scan[column] for scan in scans}) > 1}
    shared = "".join(
        f" {title}: {scans[0][column]}."
        for column, title in _WORDS.items()
        if column not in words and scans[0][column]
    )

    def figure(scan: Row, name: str) -> Cell:
        value = number(scan[name]) * figures[name].shown_factor
        return Cell(fixed(value, figures[name].decimals), value, mark="flag" * (name in _odd_figures(scan)))

    def status(scan: Row) -> Cell:
        text = ": ".join(
            filter(None, (scan["status"], scan["reason"] or scan.get("flags", "").replace("_", " ")))
        )
        return Cell(text, mark="flag" * (scan["status"] in ("refused", "failed")))

    rows = (
        {
            "Scan": folder.person(scan["participant_id"], scan["scan"].replace("_", " ")),
            "Status": status(scan),
        }
        | {title: scan[column] for column, title in words.items()}
        | {figures[name].heading: figure(scan, name) for name in figures}
        for scan in scans
    )
    caption = (
        "The quality of each scan. Click a heading to sort the table, or a scan's name to open its report. A "
        f"triangle marks an outlier, or a scan without results.{shared}"
    )
    return Table.of(caption, rows, "quality.tsv", labels=len(words) + 2, sortable=True)
