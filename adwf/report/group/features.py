"""The heaviest features of each contrast: as bars, on the white-matter atlas and on the cortex."""

import re
from collections.abc import Collection, Iterator

from matplotlib.patches import Patch

from adwf.anatomy.regions import DESIKAN, DKT
from adwf.diffusion.settings import Atlas
from adwf.files import Row, number
from adwf.measures import FAMILIES
from adwf.report import names
from adwf.report.group.brains import CORTEX_REGIONS, Mark, draw_cortex, draw_tracts, tract_labels
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Figure, Paragraph, Table
from adwf.report.plots import Plot, name_rows
from adwf.report.rows import fixed, grouped, numbers
from adwf.report.style import BLUE, GREY, VERMILION


def feature_blocks(folder: GroupFolder) -> Iterator[Block]:
    yield Paragraph(
        "The ten heaviest features of the model fitted on everyone. A weight is that of a standardised "
        "feature, given the others: it is no group difference, and among correlated features it is "
        "unstable. Trust those that most folds kept, and none where the contrast is not above chance."
    )
    for position, (contrast, title) in enumerate(folder.contrasts.items(), 1):
        for classifiers in folder.alike_classifiers("top_features", contrast=contrast):
            rows = folder.rows("top_features", contrast=contrast, classifier=classifiers[0])
            subject = f"{title}, {names.classifier(*classifiers)}"
            stem = f"{position}_{re.sub(r'[^A-Za-z0-9]+', '-', title)[:60].strip('-')}_{classifiers[0]}"
            yield Paragraph(subject, "heading")
            yield from _contrast_blocks(folder, rows, subject, stem)
    if recurring := folder.rows("recurring_regions"):
        yield Paragraph("Across contrasts", "heading")
        caption = "Regions among the ten heaviest combined features of more than one contrast."
        regions = (_recurring(folder, row["region"], row["classifier"]) for row in recurring)
        yield Table.of(caption, regions, "recurring_regions.tsv", labels=4)


def _recurring(folder: GroupFolder, region: str, classifier: str) -> dict[str, str]:
    rows = folder.rows("top_features", feature_set="combined", region=region, classifier=classifier)
    return {
        "Region": names.region(region) if rows[0]["family"] else region,
        "Classifier": names.classifier(classifier),
        "Contrasts": ", ".join(map(folder.contrasts.__getitem__, grouped(rows, "contrast"))),
        "Measures": ", ".join(map(folder.set_label, grouped(rows, "family"))),
    }


def _feature_name(folder: GroupFolder, row: Row) -> str:
    region = names.region(row["region"]) if row["region"] != row["feature"] else ""
    return ": ".join(filter(None, (folder.set_label(row["family"]), region))) or row["feature"]


def _colour(row: Row) -> str:
    return VERMILION if number(row["weight"]) > 0 else BLUE


def _figures(folder: GroupFolder, sets: dict[str, list[Row]]) -> Iterator[tuple[str, str, str, Plot]]:
    """The kind, title, caption and plot of each figure that applies."""
    caption = "On the right, the share of the outer folds that kept the feature."
    if any(row["selected"] != "true" for row in sets["combined"]):
        caption += (
            " The final model is smaller than this list: pale bars are the last features that it dropped."
        )
    yield "top_features", "Combined features", caption, _bars(folder, sets["combined"])

    source, marks = _marks(folder, sets, "tracts", tract_labels())
    if marks and folder.provenance.get("Diffusion", {}).get("atlas", Atlas.name) == Atlas.name:
        caption = f"{source} Each is a whole region of the JHU atlas, in the colour of its first rank."
        yield "white_matter", "White matter", caption, draw_tracts(marks)

    source, marks = _marks(folder, sets, "cortex", CORTEX_REGIONS)
    atlases = set(folder.provenance.get("cortical_atlas", ()))
    if marks and atlases <= {DESIKAN, DKT}:
        caption = f"{source} Each is a {DESIKAN} region on FreeSurfer's average brain, inflated."
        if DKT in atlases:
            caption += f" The values are of the {DKT} atlas, whose borders differ."
        yield "cortex", "Cortex", caption, draw_cortex(marks)


def _contrast_blocks(folder: GroupFolder, rows: list[Row], subject: str, stem: str) -> Iterator[Block]:
    positive = folder.rows("results", contrast=rows[0]["contrast"])[0]["positive"]
    key = {
        f"Higher values point to {positive}": Patch(color=VERMILION),
        f"Lower values point to {positive}": Patch(color=BLUE),
    }
    for kind, title, caption, plot in _figures(folder, grouped(rows, "feature_set")):
        plot.legend(key)
        yield Figure(f"{kind}_{stem}", f"{title}, {subject}", caption, plot)
    cells = (
        {
            "Set": folder.set_label(row["feature_set"]),
            "Feature": _feature_name(folder, row),
            "Rank": row["rank"],
            "Weight": fixed(row["weight"], 3, "+"),
            "In the final model": "yes" if row["selected"] == "true" else "no",
            "Folds that kept it": f"{number(row['frequency']):.0%}",
        }
        for row in rows
    )
    yield Table.of("The heaviest features of every set", cells, "top_features.tsv", labels=2, folded=True)


def _marks(
    folder: GroupFolder, sets: dict[str, list[Row]], surface: str, regions: Collection[str]
) -> tuple[str, list[Mark]]:
    """The combined set's features in `regions`, or else those of the first set with any; and a caption."""
    families = [name for name, family in FAMILIES.items() if family.drawn_on == surface]
    for name in ("combined", *sets):
        drawn = [row for row in sets[name] if row["family"] in families and row["region"] in regions]
        if drawn:
            marks = [
                Mark(region, _colour(rows[0]), ", ".join(row["rank"] for row in rows))
                for region, rows in grouped(drawn, "region").items()
            ]
            if name == "combined":
                return "Numbers are the ranks above.", marks
            listing = "; ".join(f"{row['rank']}, {names.region(row['region'])}" for row in drawn)
            source = f"None is among the combined ten; these are of the {folder.set_label(name)} set"
            return f"{source}: {listing}.", marks
    return "", []


def _bars(folder: GroupFolder, rows: list[Row]) -> Plot:
    plot, (axes,) = Plot.of_panels(1, 1, 0.55 + 0.22 * len(rows))
    colours = [(_colour(row), 1 if row["selected"] == "true" else 0.4) for row in rows]
    axes.barh(range(len(rows)), numbers(rows, "weight"), 0.72, color=colours)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_xlabel("Weight")
    name_rows(axes, [f"{_feature_name(folder, row)}  [{row['rank']}]" for row in rows], 72)
    for index, row in enumerate(rows):
        axes.text(
            1.02, index, f"{number(row['frequency']):.0%}", va="center", transform=axes.get_yaxis_transform()
        )
    return plot
