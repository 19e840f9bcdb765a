"""The opening section: each contrast's score, against chance and against the baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from matplotlib.lines import Line2D

from adwf.cohort.statistics import SIGNIFICANCE
from adwf.files import Row, number
from adwf.phrases import joined
from adwf.report import names
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Cell, Figure, Items, Paragraph, Table
from adwf.report.plots import CHANCE, Plot, name_rows
from adwf.report.rows import estimate, fixed, interval, p_value
from adwf.report.style import BLUE, GREY, WHITE

_BOUNDS = ("", "_low", "_high")
_COMBINED: dict[str, Any] = {"marker": "o", "color": BLUE}
_BASELINE: dict[str, Any] = {"marker": "o", "color": GREY, "markerfacecolor": WHITE}


@dataclass(frozen=True)
class _Answer:
    """One contrast and classifier. `baseline` and `gain` may be empty; `lowest_p` is the least to be had."""

    title: str
    combined: Row
    baseline: Row
    gain: Row
    lowest_p: float

    def verdict(self) -> Cell:
        beats_baseline = number(self.gain.get("difference")) > 0 and _significant(self.gain.get("p_value"))
        if not self.combined["p_corrected"]:
            return Cell(
                "Above the baseline; not tested against chance"
                if beats_baseline
                else "Not tested against chance"
            )
        if not _significant(self.combined["p_corrected"]):
            hopeless = self.lowest_p > SIGNIFICANCE
            return Cell("Too few permutations to tell" if hopeless else "Not shown to be above chance")
        if beats_baseline:
            return Cell("Above chance and the baseline", mark="strong")
        return Cell(
            "Above chance; not shown to beat the baseline" if self.gain else "Above chance", mark="strong"
        )


def _significant(p: str | None) -> bool:
    return number(p) <= SIGNIFICANCE


def below_chance(folder: GroupFolder) -> str:
    """The end of a caption, wherever a baseline shows that lies clearly under 0.5."""
    baselines = folder.rows("results", feature_set="baseline") if folder.outcome != "score" else ()
    scores = (number(row[metric]) for row in baselines for metric in folder.words.metrics)
    return any(score < 0.45 for score in scores) * (
        " A baseline below 0.5 only means chance. When two groups are alike, holding some people out leaves "
        "the training set slightly tilted the opposite way, so the model does worse than guessing."
    )


def answer_blocks(folder: GroupFolder) -> Iterator[Block]:
    if folder.run.status != "done":
        verb = "classified" if folder.outcome == "groups" else "predicted"
        yield Paragraph(f"Nothing was {verb}: {folder.run.reason}", "problem")
    else:
        answers = list(_answers(folder))
        yield _table(folder, answers)
        yield from (Paragraph(text, "caption") for text in _how_to_read(folder, answers))
        yield _forest(folder, answers)
    notes = dict.fromkeys([*folder.cohort.notes, *folder.run.notes])
    if notes:
        yield Paragraph("Notes from the run", "heading")
    yield Items([folder.without_folders(note) for note in notes])


def _answers(folder: GroupFolder) -> Iterator[_Answer]:
    for combined in folder.rows("results", feature_set="combined"):
        keys = {key: combined[key] for key in ("contrast", "classifier")}
        baseline = folder.rows("results", feature_set="baseline", **keys)
        gain = folder.rows("comparisons", against="baseline", metric=folder.metric, **keys)
        lowest_p = len(folder.contrasts) / (1 + number(combined["permutations"]))
        title = folder.contrasts[combined["contrast"]]
        yield _Answer(title, combined, next(iter(baseline), {}), next(iter(gain), {}), lowest_p)


def _table(folder: GroupFolder, answers: list[_Answer]) -> Table:
    several = len(folder.classifiers) > 1
    covariates = [name for contrast in folder.run.contrasts for name in contrast.baseline]
    rows, (_, (second, second_label)) = [], folder.words.metrics.items()
    for answer in answers:
        combined = answer.combined
        row: dict[str, str | Cell] = {folder.subject: Cell(answer.title, mark="name")}
        if several:
            row["Classifier"] = names.classifier(combined["classifier"])
        row["People"] = folder.words.people.format(**combined)
        row[f"{folder.metric_label} (95% interval)"] = Cell(estimate(combined, folder.metric), mark="strong")
        row[f"{second_label} (95% interval)"] = estimate(combined, second)
        row["p against chance"] = p_value(combined["p_corrected"])
        if covariates:
            row["Baseline"] = fixed(answer.baseline.get(folder.metric))
            gain, low, high = (answer.gain.get(column, "") for column in ("difference", "low", "high"))
            row["Gain (95% interval)"] = interval(gain, low, high, "+")
            row["p against baseline"] = p_value(answer.gain.get("p_value", ""))
        rows.append(row | {"Reading": answer.verdict()})
    caption = "How well all the features together predict, for people whom the model had not seen. "
    if folder.words.model:
        caption += f"The model is {folder.words.model}."
    elif not several:
        caption += f"The classifier is {names.classifier_phrase(folder.classifiers[0])}."
    return Table.of(caption, rows, "results.tsv, comparisons.tsv", labels=1 + several, remarks=1)


def _floor(answer: _Answer) -> str:
    if not answer.combined["p_corrected"]:
        return ""
    shuffles = number(answer.combined["permutations"])
    return f"With {shuffles:,.0f} shuffles, it cannot be lower than {min(answer.lowest_p, 1):.3f}. "


def _how_to_read(folder: GroupFolder, answers: list[_Answer]) -> Iterator[str]:
    yield folder.worded(folder.words.explanation, answers[0].combined["contrast"])
    yield (
        "The p against chance says how often the model did as well when the outcomes were shuffled between "
        "people. "
        + "It is corrected for testing several contrasts (pairs of groups) and classifiers. "
        * (folder.outcome == "groups")
        + _floor(answers[0])
        + f"The last column counts a p-value of {SIGNIFICANCE} or less as significant."
    )
    if covariates := [name for contrast in folder.run.contrasts for name in contrast.baseline]:
        chance, metric = folder.words.chance, names.within_sentence(folder.metric_label)
        floored = any(answer.gain.get("against_chance") == "true" for answer in answers)
        yield (
            f"The baseline is a model that uses only {joined(map(names.covariate, covariates))}. The gain is "
            f"the {metric} of the features minus that of the baseline, and its p-value is not corrected for "
            "multiple tests."
            + f" A baseline below {chance:g} is counted as {chance:g} in the gain." * floored
            + below_chance(folder)
        )


def _forest(folder: GroupFolder, answers: list[_Answer]) -> Figure:
    several = len(folder.classifiers) > 1
    titles = [
        f"{answer.title}, {names.classifier(answer.combined['classifier'])}" if several else answer.title
        for answer in answers
    ]
    plot, (axes,) = Plot.of_panels(1, 1, 0.8 + len(answers) * (0.38 if len(answers) <= 6 else 0.3))
    series = {folder.set_label("combined"): ([answer.combined for answer in answers], _COMBINED, -0.15)}
    if any(answer.baseline for answer in answers):
        series["Baseline"] = [answer.baseline for answer in answers], _BASELINE, 0.2
    axes.axvline(folder.words.chance, **CHANCE)
    for results, style, shift in series.values():
        value, low, high = ([number(each.get(folder.metric + end)) for each in results] for end in _BOUNDS)
        rows = [index + shift for index in range(len(results))]
        axes.hlines(rows, low, high, style["color"])
        axes.plot(value, rows, linestyle="", **style)
    axes.set(xlim=(min(0, axes.get_xlim()[0]), 1.01), xlabel=folder.metric_label)
    name_rows(axes, titles)
    plot.legend({name: Line2D([], [], **style) for name, (_, style, _) in series.items()})
    caption = (
        "Each dot is a model's result, and the line through it is its 95% confidence interval. Further right "
        "is better. A useful model's interval lies wholly to the right of the dashed line, which marks "
        "chance."
    )
    return Figure(
        "answer", folder.metric_label + " per contrast" * (folder.outcome == "groups"), caption, plot
    )
