"""How the groups differ in each feature: as a forest plot, on the tracts, on the cortex and as a table."""

import math
from collections.abc import Collection, Iterator, Sequence

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from adwf.anatomy.regions import DESIKAN, DKT
from adwf.cohort.statistics import SIGNIFICANCE
from adwf.diffusion.settings import Atlas
from adwf.files import Row, number
from adwf.measures import FAMILIES
from adwf.phrases import counted, joined
from adwf.report import names
from adwf.report.brain_views import CORTEX_LABELS, tract_labels
from adwf.report.group.brains import Painting, draw_cortex, draw_tracts
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Cell, Figure, Paragraph, Table
from adwf.report.plots import Plot, name_rows
from adwf.report.rows import estimate, fixed, grouped, p_value, significant_digits
from adwf.report.style import BLUE, GREY, VERMILION, WHITE

_IN_FOREST, _IN_TABLE = 20, 1000


def difference_blocks(folder: GroupFolder) -> Iterator[Block]:
    for contrast in folder.run.contrasts:
        tested = [row for row in folder.rows("differences", contrast=contrast.name) if row["d"]]
        if not tested:
            continue
        rows, title = sorted(tested, key=lambda row: -abs(number(row["d"]))), folder.contrasts[contrast.name]
        stem, words = folder.figure_stem(contrast.name), folder.words
        terms = [names.covariate(name) for name in (*contrast.adjusted, *filter(None, [contrast.batch]))]
        meaning = folder.worded(words.d_meaning, contrast.name)
        meaning += f", adjusted for {joined(terms)}." if terms else "."
        found = [number(row["d"]) > 0 for row in rows if is_significant(row)]
        lower, higher = (folder.worded(text, contrast.name) for text in (words.lower, words.higher))
        yield Paragraph(title, "heading")
        yield Paragraph(
            f"Of {counted(len(rows), 'feature')}, {_are(found.count(False))} {lower} and "
            f"{_are(found.count(True))} {higher}, at a false discovery rate of {SIGNIFICANCE:.0%} "
            f"(q ≤ {SIGNIFICANCE}, where q is the p-value corrected for testing many features)."
        )
        caption = (
            f"{meaning} Each dot is one feature's d, and its line is the 95% confidence interval. Filled "
            "dots are significant."
        )
        if len(rows) > _IN_FOREST:
            caption += (
                " Because these were picked as the largest of many, the true effects are probably smaller."
            )
        brains = list(_brains(folder, rows, meaning, title, stem))
        yield Figure(
            f"differences_{stem}",
            f"The largest {words.d_heading.lower()}, {title}",
            caption,
            _forest(folder, rows[:_IN_FOREST], ranked=bool(brains)),
        )
        yield from brains
        shown = "every feature" if len(rows) <= _IN_TABLE else f"the {_IN_TABLE:,} largest differences"
        cells = (_cells(folder, row, contrast.positive, contrast.reference) for row in rows[:_IN_TABLE])
        yield Table.of(f"{title}: {shown}", cells, "differences.tsv", sortable=True, folded=True)


def _are(count: int) -> str:
    return counted(count, "is", "are") if count else "none is"


def is_significant(row: Row) -> bool:
    return number(row["q"]) <= SIGNIFICANCE


def _cells(folder: GroupFolder, row: Row, positive: str, reference: str) -> dict[str, str | Cell]:
    cells: dict[str, str | Cell] = {"Feature": folder.feature(row)}
    sides = {
        "groups": {"_positive": folder.group(positive), "_reference": folder.group(reference)},
        "conversion": {"_positive": "Converted", "_reference": "Censored"},
    }
    for side, group in sides.get(folder.outcome, {"": "Everyone"}).items():
        mean, deviation = significant_digits(row[f"mean{side}"], row[f"sd{side}"])
        cells[f"{group}: mean (SD)"] = f"{mean} ({deviation})"
    if "r" in row:
        cells["Partial correlation"] = Cell(fixed(row["r"]), number(row["r"]))
    if "hazard_ratio" in row:
        cells["Hazard ratio (95% interval)"] = Cell(estimate(row, "hazard_ratio"), number(row["d"]))
    cells["d (95% interval)"] = Cell(
        estimate(row, "d"), number(row["d"]), mark="strong" * is_significant(row)
    )
    return cells | {name: Cell(p_value(row[name]), number(row[name])) for name in ("p", "q")}


def draw_differences(
    folder: GroupFolder, contrast: str, axes: Axes, rows: Sequence[Row | None]
) -> dict[str, Line2D]:
    """A dot and a line at each height, counted from 0. Returns the key."""
    axes.axvline(0, color=GREY, linewidth=0.8)
    for height, row in enumerate(rows):
        if row and row["d"]:
            colour = VERMILION if number(row["d"]) > 0 else BLUE
            axes.plot(
                [number(row["d_low"]), number(row["d_high"])], [height] * 2, color=colour, linewidth=1.3
            )
            axes.plot(
                number(row["d"]),
                height,
                "o",
                color=colour,
                mfc=colour if is_significant(row) else WHITE,
                ms=5,
            )
    axes.set_xlabel(folder.words.d_label)
    lower, higher = (folder.worded(text, contrast) for text in (folder.words.lower, folder.words.higher))
    return {
        f"L{lower[1:]}": Line2D([], [], color=BLUE, marker="o"),
        f"H{higher[1:]}": Line2D([], [], color=VERMILION, marker="o"),
        f"Not significant (q > {SIGNIFICANCE})": Line2D([], [], color=GREY, marker="o", mfc=WHITE),
    }


def _forest(folder: GroupFolder, rows: list[Row], ranked: bool) -> Plot:
    plot, (axes,) = Plot.of_panels(1, 1, 0.6 + 0.22 * len(rows))
    plot.legend(draw_differences(folder, rows[0]["contrast"], axes, rows), 3)
    name_rows(axes, [folder.feature(row) + f"  [{rank}]" * ranked for rank, row in enumerate(rows, 1)], 72)
    for height, row in enumerate(rows):
        axes.text(
            1.02, height, estimate(row, "d"), va="center", size=8.5, transform=axes.get_yaxis_transform()
        )
    return plot


def _paintings(
    folder: GroupFolder, rows: list[Row], surface: str, regions: Collection[str]
) -> list[Painting]:
    ranks = {
        row["feature"]: str(rank) for rank, row in enumerate(rows[:_IN_FOREST], 1) if is_significant(row)
    }
    drawn = grouped((row for row in rows if row["region"] in regions), "family")
    return [
        Painting(
            folder.set_label(name),
            {row["region"]: number(row["d"]) for row in drawn[name]},
            {row["region"]: ranks[row["feature"]] for row in drawn[name] if row["feature"] in ranks},
        )
        for name, family in FAMILIES.items()
        if family.drawn_on == surface and name in drawn
    ]


def _brains(folder: GroupFolder, rows: list[Row], meaning: str, title: str, stem: str) -> Iterator[Figure]:
    def reach(paintings: list[Painting]) -> float:
        """At least 1, so that the small differences of noise stay pale."""
        return max(1.0, math.ceil(2 * max(abs(d) for each in paintings for d in each.values.values())) / 2)

    caption = (
        f"{meaning} Each region is coloured by its d, whether or not that is significant: blue is below "
        "zero, and orange is above. "
    )
    caption += "The significant regions of the plot above are numbered with their rank there."
    tracts = _paintings(folder, rows, "tracts", tract_labels())
    if tracts and folder.provenance.get("Diffusion", {}).get("atlas", Atlas.name) == Atlas.name:
        note = (
            " The regions are those of the JHU atlas, drawn on slices of the template. The brain's left is "
            "on the left."
        )
        yield Figure(
            f"white_matter_{stem}",
            f"White matter, {title}",
            caption + note,
            draw_tracts(tracts, reach(tracts), folder.words.d_label),
        )
    cortex, atlases = (
        _paintings(folder, rows, "cortex", CORTEX_LABELS),
        set(folder.provenance.get("cortical_atlas", ())),
    )
    if cortex and atlases <= {DESIKAN, DKT}:
        note = (
            f" The borders are those of the {DESIKAN} atlas, drawn on an inflated average brain. Grey "
            "regions have no value."
        )
        note += f" The values were measured in the {DKT} atlas, whose borders differ from those drawn." * (
            DKT in atlases
        )
        yield Figure(
            f"cortex_{stem}",
            f"Cortical thickness, {title}",
            caption + note,
            draw_cortex(cortex[0], reach(cortex), folder.words.d_label),
        )
