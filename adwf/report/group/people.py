"""Who is in the cohort, and who was left out."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from adwf.cohort.labels import order_labels
from adwf.files import Row
from adwf.report import names
from adwf.report.group.flow import flow_figure
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Cell, Figure, Paragraph, Table
from adwf.report.plots import Plot, strip_plot
from adwf.report.rows import fixed, grouped, numbers, p_equals, p_value
from adwf.report.style import INK

_TEST_COLUMNS = ("variable", "test", "statistic", "p_value", "differs")
_MAX_BRACKETS = 10
_BRACKET = 0.085  # of a panel's height
_SCORE_KEY = {
    "mmse": " MMSE is the Mini-Mental State Examination, in which lower is worse.",
    "cdr": " CDR is the Clinical Dementia Rating, in which higher is worse.",
}
_BRANCHES = {"all": "the visit", "dwi": "diffusion", "anat": "anatomy"}


def people_blocks(folder: GroupFolder) -> Iterator[Block]:
    if folder.rows("flow"):
        yield flow_figure(folder)
    tested = any(row.get("p_value") for row in folder.rows("demographics"))
    yield _group_table(
        folder,
        "demographics",
        f"The people at their {folder.described_visit}. Cells give the mean (standard deviation, SD) or "
        "counts." + " A small p means that the groups differ." * tested,
    )
    if tests := folder.rows("score_tests"):
        if folder.rows("clinical_scores"):
            yield _score_plots(folder, grouped(tests, "score"))
        caption = (
            "The clinical scores of each pair of groups, compared by Welch's t-test without correction for "
            "multiple tests"
        )
        yield Table.of(
            caption, (_score_test(folder, test) for test in tests), "score_tests.tsv", labels=2, folded=True
        )
    yield _group_table(
        folder,
        "confounds",
        "Possible confounds. Ideally none of these differs between the groups, because a model could learn "
        "that difference instead of the disease. A triangle marks one that does differ.",
    )


def _group_table(folder: GroupFolder, table: str, caption: str) -> Table:
    rows = folder.rows(table)
    groups = [column for row in rows[:1] for column in row if column not in _TEST_COLUMNS]
    cells: list[list[str | Cell]] = [
        [
            names.variable(row["variable"]),
            *(row[group] for group in groups),
            row["test"],
            row["test"] and fixed(row["statistic"]),
            Cell(row["test"] and p_value(row["p_value"]), mark="flag" * (row.get("differs") == "True")),
        ]
        for row in rows
    ]
    header = ["", *map(folder.group, groups), "Test", "Statistic", "p"]
    shown = slice(None if groups[1:] else 2)  # one group has no test
    return Table(
        caption,
        header[shown],
        [row[shown] for row in cells],
        f"{table}.tsv",
        len(groups) + 2,
    )


def _score_test(folder: GroupFolder, test: Row) -> dict[str, str]:
    return {
        "Score": names.variable(test["score"]),
        "Groups": f"{folder.group(test['group_a'])} vs {test['group_b']}",
        "People": f"{test['n_a']} + {test['n_b']}",
        "First: mean (SD)": f"{fixed(test['mean_a'])} ({fixed(test['sd_a'])})",
        "Second: mean (SD)": f"{fixed(test['mean_b'])} ({fixed(test['sd_b'])})",
        "t": fixed(test["t"]),
        "p": p_value(test["p_value"]),
    }


def _score_plots(folder: GroupFolder, tests: dict[str, list[Row]]) -> Figure:
    people = grouped(folder.rows("clinical_scores"), "diagnosis")
    labels = order_labels(people)
    pairs = max(map(len, tests.values()))
    bracketed = pairs <= _MAX_BRACKETS
    columns = max(len(tests), 2) if bracketed else 1
    plot, panels = Plot.of_panels(len(tests), columns, 2.2 + 0.17 * pairs * bracketed)
    for axes, (score, pairwise) in zip(panels, tests.items(), strict=True):
        strip_plot(
            axes, {folder.group(label): numbers(people[label], score) for label in labels}, 110 // columns
        )
        axes.set_ylabel(names.variable(score))
        if bracketed:
            _brackets(axes, labels, pairwise)
    caption = (
        "Each coloured dot is one person. The black dot and bar show the group's mean and standard deviation."
    )
    caption += " The p-values are from Welch's t-tests, without correction for multiple tests." * bracketed
    caption += "".join(_SCORE_KEY.get(score, "") for score in tests)
    return Figure("clinical_scores", "Clinical scores by group", caption, plot)


def _brackets(axes: Axes, labels: list[str], tests: list[Row]) -> None:
    spans = [
        (labels.index(test["group_a"]), labels.index(test["group_b"]), test["p_value"]) for test in tests
    ]
    above = axes.get_xaxis_transform()
    for level, (left, right, p) in enumerate(sorted(spans, key=lambda span: span[1] - span[0])):
        y = 1.02 + _BRACKET * level
        xs, ys = [left, left, right, right], [y - 0.015, y, y, y - 0.015]
        axes.plot(xs, ys, INK, lw=0.6, transform=above, clip_on=False)
        text = p_equals(p) if p else "no test"
        axes.text((left + right) / 2, y + 0.012, text, ha="center", size=8, transform=above)


def exclusion_blocks(folder: GroupFolder) -> Iterator[Block]:
    def listed(table: str, caption: str, rows: list[tuple[Row, dict[str, str]]]) -> Table:
        cells = (
            {"Participant": folder.person(row["participant_id"]), **more, "Reason": row["reason"]}
            for row, more in rows
        )
        return Table.of(caption, cells, f"{table}.tsv", labels=4, sortable=True)

    excluded, left_out = folder.rows("excluded"), folder.rows("left_out")
    visits = [
        (row, {"Session": row["session_id"], "Left out": _BRANCHES[row["modality"]]}) for row in excluded
    ]
    yield listed("excluded", "Visits, or parts of visits, that were left out of the feature table.", visits)
    people = []
    for rows in grouped(left_out, "participant_id", "diagnosis", "reason").values():
        contrasts = ", ".join(folder.contrasts[row["contrast"]] for row in rows)
        people.append((rows[0], {"Diagnosis": rows[0]["diagnosis"], "Contrasts": contrasts}))
    yield listed("left_out", "People who are in the feature table, but were not analysed.", people)
    if not excluded and not left_out:
        yield Paragraph("No visit was excluded.")
