"""The heaviest features of each model, with their weights beside their group differences."""

from collections.abc import Iterator

from adwf.files import Row, number
from adwf.learn.recipe import AUTO
from adwf.report import names
from adwf.report.group.differences import draw_differences
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Figure, Paragraph, Table
from adwf.report.plots import Plot, name_rows
from adwf.report.rows import fixed, grouped, numbers
from adwf.report.style import GREY


def feature_blocks(folder: GroupFolder) -> Iterator[Block]:
    yield Paragraph(
        "These are the ten features with the largest weights in the final model, which was fitted on "
        "everyone. A weight says what a feature adds to the other features, and is not the same as its "
        "difference between groups. When features are correlated, their weights are unstable, and may even "
        "have the opposite sign to that difference. Do not interpret the weights of a model that is not "
        "above chance."
    )
    for contrast, title in folder.contrasts.items():
        for classifiers in folder.alike_classifiers("top_features", contrast=contrast):
            rows = folder.rows("top_features", contrast=contrast, classifier=classifiers[0])
            subject, stem = folder.titled(title, *classifiers), folder.figure_stem(contrast)
            relied = "had it in their top ten" if classifiers[0] == AUTO else "kept it"
            combined = grouped(rows, "feature_set")["combined"]
            caption = (
                "Each bar is a feature's weight. The percentage beside it is the share of the "
                f"cross-validation folds that {relied}; a low one means that the choice depends on who is in "
                "the sample."
            )
            caption += (
                " The dots on the left show each feature's effect size d when it is taken alone."
                * bool(folder.rows("differences", contrast=contrast))
            )
            if any(row["selected"] != "true" for row in combined):
                caption += (
                    " The final model keeps fewer features than are listed. Pale bars are the last ones that "
                    "it dropped."
                )
            yield Figure(
                f"top_features_{stem}_{classifiers[0]}",
                f"Features with the largest weights, {subject}",
                caption,
                _bars(folder, combined),
            )
            cells = (_cells(folder, row, relied) for row in rows)
            yield Table.of(
                f"{subject}: the features with the largest weights in each feature set",
                cells,
                "top_features.tsv",
                labels=2,
                folded=True,
            )
    if recurring := folder.rows("recurring_regions"):
        caption = "Regions that are among the combined model's top ten features in more than one contrast."
        regions = (_recurring(folder, row["region"], row["classifier"]) for row in recurring)
        yield Table.of(caption, regions, "recurring_regions.tsv", labels=4)


def _cells(folder: GroupFolder, row: Row, relied: str) -> dict[str, str]:
    return {
        "Set": folder.set_label(row["feature_set"]),
        "Feature": folder.feature(row),
        "Rank": row["rank"],
        "Weight": fixed(row["weight"], 3, "+"),
        "In the final model": "yes" if row["selected"] == "true" else "no",
        f"Folds that {relied}": f"{number(row['frequency']):.0%}",
    }


def _recurring(folder: GroupFolder, region: str, classifier: str) -> dict[str, str]:
    rows = folder.rows("top_features", feature_set="combined", region=region, classifier=classifier)
    return {
        "Region": names.region(region),
        "Classifier": names.classifier(classifier),
        "Contrasts": ", ".join(map(folder.contrasts.__getitem__, grouped(rows, "contrast"))),
        "Measures": ", ".join(map(folder.set_label, grouped(rows, "family"))),
    }


def _bars(folder: GroupFolder, rows: list[Row]) -> Plot:
    differences = {row["feature"]: row for row in folder.rows("differences", contrast=rows[0]["contrast"])}
    panels = 1 + bool(differences)  # an earlier release's results have none
    plot, (*left, axes) = Plot.of_panels(panels, panels, 0.6 + 0.22 * len(rows))
    colours = [(GREY, 1 if row["selected"] == "true" else 0.4) for row in rows]
    axes.barh(range(len(rows)), numbers(rows, "weight"), 0.66, color=colours)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_xlabel("Weight in the model")
    name_rows(axes, [""] * len(rows))
    name_rows([*left, axes][0], [folder.feature(row) for row in rows], 60)
    for beside in left:
        own = [differences.get(row["feature"]) for row in rows]
        plot.legend(draw_differences(folder, rows[0]["contrast"], beside, own), 3)
    for index, row in enumerate(rows):
        axes.text(
            1.02, index, f"{number(row['frequency']):.0%}", va="center", transform=axes.get_yaxis_transform()
        )
    return plot
