"""How fast each group changes, and where the groups differ most in that."""

from collections.abc import Iterator

from matplotlib.lines import Line2D

from adwf.cohort.statistics import SIGNIFICANCE
from adwf.files import Row, number
from adwf.phrases import counted, joined
from adwf.report.group.differences import is_significant
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Cell, Figure, Paragraph, Table
from adwf.report.plots import Plot, name_rows
from adwf.report.rows import estimate, grouped, p_value
from adwf.report.style import COLOURS, GREY

_IN_FOREST, _IN_TABLE = 15, 500


def change_blocks(folder: GroupFolder) -> Iterator[Block]:
    by_group = grouped(folder.rows("change"), "group")
    if not by_group:
        return
    groups = [name for name, rows in by_group.items() if rows[0]["first_mean"]]
    pairs = [name for name in by_group if name not in groups]
    features = {
        name: {row["group"]: row for row in rows}
        for name, rows in grouped(folder.rows("change"), "feature").items()
    }
    tested = pairs or groups
    ranked = sorted(
        features.values(),
        key=lambda rows: min((number(rows[g]["p"]) for g in tested if g in rows), default=1),
    )
    sizes = (
        f"{max(int(row['people']) for row in by_group[name]):,} for {folder.group(name)}" for name in groups
    )
    yield Paragraph(
        f"The yearly change of {counted(len(features), 'feature')} was estimated with a mixed model, which "
        "follows each person over their visits. People are grouped by their first diagnosis. The numbers of "
        f"people who were measured more than once are {joined(sizes)}."
    )
    heading = "Features whose rates differ" if pairs else "Features that change"
    counts = {name: sum(map(is_significant, by_group[name])) for name in tested}
    found = ({"Groups": _title(folder, name, groups), heading: f"{n:,}"} for name, n in counts.items())
    what = "change at a different rate in the two groups" if pairs else "change over time"
    caption = f"How many features {what}, at a false discovery rate of {SIGNIFICANCE:.0%}."
    yield Table.of(caption, found, "change.tsv")
    relative = [rows for rows in ranked if all(rows[name]["percent"] for name in groups if name in rows)]
    if relative:
        caption = "These are the features " + (
            "whose rates differ most clearly between groups. " if pairs else "that change most clearly. "
        )
        caption += (
            "Each dot is a group's change in a year, as a percentage of its mean at the first visit, and "
            "each line is a 95% confidence interval. A dot to the left of zero means that the feature falls "
            "over time."
        )
        yield Figure("change", "Yearly change", caption, _forest(folder, relative[:_IN_FOREST], groups))
    caption = (
        "Yearly change in each feature's own unit, with 95% intervals and q, the p-value corrected for the "
        "false discovery rate"
    )
    caption += f" (the first {_IN_TABLE:,} features)" * (len(ranked) > _IN_TABLE)
    cells = (_cells(folder, rows, groups, tested) for rows in ranked[:_IN_TABLE])
    yield Table.of(caption, cells, "change.tsv", sortable=True, folded=len(ranked) > _IN_FOREST)


def _title(folder: GroupFolder, name: str, groups: list[str]) -> str:
    if name in groups:
        return folder.group(name)
    later = next(group for group in groups if name.removeprefix(f"{group}:") in groups)
    return f"{folder.group(later)} minus {name.removeprefix(f'{later}:')}"


def _cells(
    folder: GroupFolder, rows: dict[str, Row], groups: list[str], tested: list[str]
) -> dict[str, str | Cell]:
    cells: dict[str, str | Cell] = {"Feature": folder.feature(next(iter(rows.values())))}
    for name in dict.fromkeys([*groups, *tested]):
        row, title = rows.get(name), _title(folder, name, groups)
        strong = "strong" * bool(row and name in tested and is_significant(row))
        cells[title] = Cell(estimate(row, "slope"), number(row["slope"]), mark=strong) if row else "n/a"
        if name in tested:
            cells[f"q, {title}" if tested[1:] else "q"] = (
                Cell(p_value(row["q"]), number(row["q"])) if row else "n/a"
            )
    return cells


def _forest(folder: GroupFolder, features: list[dict[str, Row]], groups: list[str]) -> Plot:
    plot, (axes,) = Plot.of_panels(1, 1, 0.6 + (0.14 + 0.07 * len(groups)) * len(features))
    axes.axvline(0, color=GREY, linewidth=0.8)
    key = {}
    for index, name in enumerate(groups):
        colour, shift = COLOURS[index % len(COLOURS)], 0.7 * ((index + 0.5) / len(groups) - 0.5)
        key[folder.group(name)] = Line2D([], [], color=colour, marker="o")
        for height, rows in enumerate(features):
            if row := rows.get(name):
                ends = [
                    100 * number(row[f"slope_{end}"]) / number(row["first_mean"]) for end in ("low", "high")
                ]
                axes.plot(ends, [height + shift] * 2, color=colour, linewidth=1.3)
                axes.plot(number(row["percent"]), height + shift, "o", color=colour, ms=4)
    axes.set_xlabel("Change per year (% of the mean at the first visit)")
    name_rows(axes, [folder.feature(next(iter(rows.values()))) for rows in features], 72)
    plot.legend(key)
    return plot
