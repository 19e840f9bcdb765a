"""The heaviest features of each contrast: as bars, on the white-matter atlas and on the cortex."""

import re
from collections.abc import Collection, Iterator

from adwf.anatomy.regions import DESIKAN, DKT
from adwf.diffusion.settings import METRICS, Atlas
from adwf.report import names
from adwf.report.drawing.axes import Axes, Box, Legend, categories, linear
from adwf.report.drawing.canvas import BLUE, GREY, VERMILION, WIDTH, Canvas
from adwf.report.drawing.cortex import cortex_regions, draw_cortex
from adwf.report.drawing.marks import Mark
from adwf.report.drawing.tracts import draw_tracts, tract_names
from adwf.report.group.folder import GroupFolder
from adwf.report.page import Block, Figure, Heading, Paragraph, Table
from adwf.report.rows import Row, fixed, grouped, joined, number, numbers

_ROW = 21
_LABEL_WIDTH = 440


def feature_blocks(folder: GroupFolder) -> Iterator[Block]:
    yield Paragraph(
        "The ten heaviest features of the model fitted on everyone. A weight is that of a standardised "
        "feature, given the others: it is no group difference, and among correlated features it is "
        "unstable. Trust those that most folds kept, and none where the contrast is not above chance."
    )
    for position, (contrast, title) in enumerate(folder.contrasts.items(), 1):
        by_classifier = grouped(folder.rows("top_features", contrast=contrast), "classifier")
        # Classifiers that share a ranker have the same features, and get one set of figures.
        alike: dict[str, list[str]] = {}
        for classifier, rows in by_classifier.items():
            alike.setdefault(str([list(row.values())[3:] for row in rows]), []).append(classifier)
        for classifiers in alike.values():
            subject = f"{title}, {joined(names.CLASSIFIERS[name] for name in classifiers)}"
            stem = f"{position}_{re.sub(r'[^A-Za-z0-9]+', '-', title)[:60].strip('-')}_{classifiers[0]}"
            yield Heading(subject)
            yield from _contrast_blocks(folder, by_classifier[classifiers[0]], subject, stem)
    if recurring := folder.rows("recurring_regions"):
        yield Heading("Across contrasts")
        yield Table(
            "Regions among the ten heaviest combined features of more than one contrast.",
            ["Region", "Classifier", "Contrasts", "Measures"],
            [_recurring(folder, row["region"], row["classifier"]) for row in recurring],
            "recurring_regions.tsv",
            labels=4,
        )


def _recurring(folder: GroupFolder, region: str, classifier: str) -> list[str]:
    rows = folder.rows("top_features", feature_set="combined", region=region, classifier=classifier)
    return [
        names.region(region) if rows[0]["family"] else region,
        names.CLASSIFIERS[classifier],
        ", ".join(map(folder.contrasts.__getitem__, grouped(rows, "contrast"))),
        ", ".join(map(names.feature_set, grouped(rows, "family"))),
    ]


def _feature_name(row: Row) -> str:
    return (
        f"{names.feature_set(row['family'])}: {names.region(row['region'])}"
        if row["family"]
        else row["feature"]
    )


def _colour(row: Row) -> str:
    return VERMILION if number(row["weight"]) > 0 else BLUE


def _contrast_blocks(folder: GroupFolder, rows: list[Row], subject: str, stem: str) -> Iterator[Block]:
    sets, result = grouped(rows, "feature_set"), folder.rows("results", contrast=rows[0]["contrast"])[0]
    key = {
        f"Higher values point to {result['positive']}": {"fill": VERMILION},
        f"Lower values point to {result['positive']}": {"fill": BLUE},
    }
    caption = "On the right, the share of the outer folds that kept the feature."
    yield Figure(
        f"top_features_{stem}", f"Combined features, {subject}", caption, _bars(sets["combined"], Legend(key))
    )

    if folder.provenance.get("Diffusion", {}).get("atlas", Atlas.name) == Atlas.name:
        source, marks = _marks(sets, METRICS, tract_names())
        if marks:
            caption = (
                f"{source} Each is a whole region of the JHU atlas, seen through the FA template; a region "
                "with several ranks has the colour of its first."
            )
            yield Figure(
                f"white_matter_{stem}", f"White matter, {subject}", caption, draw_tracts(marks, Legend(key))
            )
    atlases = folder.provenance.get("cortical_atlas") or [DESIKAN]
    if "thickness" in folder.cohort["Families"] and set(atlases) <= {DESIKAN, DKT}:
        source, marks = _marks(sets, ["thickness"], cortex_regions())
        if marks:
            caption = (
                f"{source} Each is a {DESIKAN} region on FreeSurfer's average brain (fsaverage5), smoothed."
            )
            if DKT in atlases:
                caption += f" The values are of the {DKT} atlas, whose borders differ."
            yield Figure(f"cortex_{stem}", f"Cortex, {subject}", caption, draw_cortex(marks, Legend(key)))
    yield Table(
        "The heaviest features of every set",
        ["Set", "Feature", "Rank", "Weight", "In the final model", "Folds that kept it"],
        [
            [
                names.feature_set(row["feature_set"]),
                _feature_name(row),
                row["rank"],
                fixed(row["weight"], 3, "+"),
                "yes" if row["selected"] == "true" else "no",
                f"{number(row['frequency']):.0%}",
            ]
            for row in rows
        ],
        "top_features.tsv",
        labels=2,
        folded=True,
    )


def _marks(
    sets: dict[str, list[Row]], families: Collection[str], regions: Collection[str]
) -> tuple[str, list[Mark]]:
    """The combined set's features in `regions`, or else those of the first set that has any; and which it was."""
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
            source = (
                f"None is among the combined ten, so these are of the {names.feature_set(name)} set alone"
            )
            return f"{source}: {listing}.", marks
    return "", []


def _bars(rows: list[Row], legend: Legend) -> Canvas:
    canvas = Canvas(legend.height + 52 + _ROW * len(rows))
    legend.draw(canvas)
    weights = numbers(rows, "weight")
    labels = categories(
        [f"{_feature_name(row)}  [{row['rank']}]" for row in rows], 1.15 * _LABEL_WIDTH, downward=True
    )
    box = Box(_LABEL_WIDTH, legend.height + 6, WIDTH - _LABEL_WIDTH - 70, _ROW * len(rows))
    axes = Axes(canvas, box, linear([0, *weights], "Weight"), labels)
    canvas.text(WIDTH - 8, legend.height - 6, "Kept", "end", fill=GREY)
    for index, (row, weight) in enumerate(zip(rows, weights, strict=True)):
        axes.bar([0, weight], [index - 0.36, index + 0.36], _colour(row))
        canvas.text(WIDTH - 8, axes.y(index), f"{number(row['frequency']):.0%}", "end")
    axes.line([0, 0], [labels.low, labels.high], GREY)
    return canvas
