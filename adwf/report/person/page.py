"""What each person's page says."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from adwf.anatomy.regions import DESIKAN, DKT
from adwf.derivatives.model import Model
from adwf.diffusion.settings import Atlas
from adwf.measures import FAMILIES
from adwf.phrases import counted, joined
from adwf.report import names
from adwf.report.labels import feature_name, group_name
from adwf.report.page import Block, Cell, Figure, Items, Page, Paragraph, Table, Tiles
from adwf.report.person.maps import ZMap, regions_on
from adwf.report.rows import fixed, three_digits
from adwf.study.prediction import Prediction

_WARNING = (
    "For research, not diagnosis. This page shows what a statistical model predicts from one person's "
    "measurements. It must not be used to diagnose or to treat anyone."
)
_SEEN = (
    "This person seems to be one of those who trained the model, so the prediction is likely to be more "
    "accurate than it would be for someone new."
)
_UNUSUAL, _LISTED = 2, 15
_SURFACES: dict[Literal["tracts", "cortex"], str] = {"tracts": "White matter", "cortex": "Cortex"}

Visit = Mapping[str, Any]


def person_pages(model: Model, prediction: Prediction, simulated: bool) -> Iterator[tuple[str, str]]:
    """Make a page for each person to whom a saved model was applied.

    A page shows the prediction, and the person's z-scores against the model's controls. If the person has
    several visits, it leads with the latest one that the model could be applied to. No file is written.

    Parameters
    ----------
    model : adwf.derivatives.model.Model
        The saved model.
    prediction : adwf.study.prediction.Prediction
        What `adwf.study.prediction.predict` returned for this model and the new people.
    simulated : bool
        Whether to mark the pages and their figures as showing simulated data.

    Yields
    ------
    participant_id : str
        The person's identifier.
    html : str
        Their page, as a whole HTML document that opens offline.
    """
    table, scores = prediction.table.astype(object), prediction.z_scores
    visits = table.where(table.notna(), None).to_dict("index")
    regions = _Regions(model)
    columns = model.controls.columns if model.controls else []
    z_of = {} if scores is None else dict(zip(scores.index, scores[columns].to_numpy().tolist(), strict=True))
    strangers = (
        ()
        if scores is None or "known_batch" not in scores
        else scores.index[scores["known_batch"] == "false"]
    )
    for person, rows in table.groupby("participant_id", sort=False).groups.items():
        shown = max(
            rows, key=lambda row: (_result(model, visits[row]) is not None, not visits[row]["note"], row)
        )
        z = {
            c: value for c, value in zip(columns, z_of.get(shown, ()), strict=False) if not math.isnan(value)
        }
        sections = {
            "Prediction": [
                *_prediction(model, visits[shown], [visits[row] for row in rows]),
                Items(prediction.cautions + [_SEEN] * bool(prediction.seen[shown])),
            ],
            "Against the controls": _z_blocks(model, regions, z, shown in strangers),
        }
        subtitle = "; ".join(filter(None, [visits[shown]["session_id"], "for research, not diagnosis"]))
        yield str(person), Page(str(person), subtitle, sections, simulated).render()


def _result(model: Model, visit: Visit) -> tuple[str, str] | None:
    """What was predicted, and its value."""
    if model.outcome == "score":
        value = visit["predicted"]
        return None if value is None else (f"Predicted {model.label}", three_digits(value))
    later, earlier = (group_name(label, model.label) for label in (model.positive, model.reference))
    if visit["probability"] is None:  # a model of an early release
        return ("Predicted group", visit["predicted"]) if visit.get("predicted") else None
    what = (
        f"of {later} within {model.risk.horizon:g} months"
        if model.risk
        else f"of {later} rather than {earlier}"
    )
    share = round(100 * visit["probability"])
    return f"Probability {what}", {0: "under 1%", 100: "over 99%"}.get(share, f"{share}%")


def _prediction(model: Model, shown: Visit, visits: list[Visit]) -> Iterator[Block]:
    yield Paragraph(_WARNING, "problem")
    if result := _result(model, shown):
        yield Tiles({result[0]: result[1]})
        yield Paragraph(_meaning(model, shown))
    if shown["note"]:
        yield Paragraph(f"{'Take care' if result else 'There is no prediction'}: {shown['note']}.", "problem")
    if result and shown["harmonised"] == "false":
        yield Paragraph(
            f"Take care: the model was not trained on this {model.batch}. Its measurements may differ from "
            "the training data, which would bias the prediction.",
            "problem",
        )
    if len(visits) > 1:
        rows = (
            {
                "Visit": visit["session_id"] or str(number),
                result[0] if result else "Prediction": (_result(model, visit) or ("", "n/a"))[1],
                "Note": visit["note"] or "",
            }
            for number, visit in enumerate(visits, 1)
        )
        yield Table.of("The prediction for each visit, made from that visit alone.", rows, "", remarks=1)


def _meaning(model: Model, visit: Visit) -> str:
    features = joined(names.feature_set(family) for family in model.features.values())
    text = f"The model uses {counted(len(model.features), 'feature')} ({features}). "
    if model.risk:
        start = group_name(model.reference, model.label)
        text += (
            f"It applies to people with {start}. Among those who trained it, the average risk was "
            f"{model.risk.prevalence:.0%}. "
        )
    elif visit.get("prevalence"):
        text += (
            f"It can choose only between these two groups, and it assumes that {visit['prevalence']:.0%} of "
            f"the people to whom it is applied belong to {group_name(model.positive, model.label)}. "
        )
    return text + "To see how accurate the model is, open the group report of the study that trained it."


class _Regions:
    """Each feature's name in words, and its place in a figure if it has one."""

    def __init__(self, model: Model) -> None:
        methods = model.measured_by
        drawn = {
            "tracts": methods.get("diffusion atlas", [Atlas.name]) == [Atlas.name],
            "cortex": set(methods.get("cortical_atlas", ())) <= {DESIKAN, DKT},
        }
        self.titles, self.places = {}, {}
        for column in model.controls.columns if model.controls else ():
            family, region = FAMILIES.get(model.features[column]), model.regions.get(column, "")
            self.titles[column] = feature_name(column, family.label if family else "", region)
            if (
                family
                and family.drawn_on
                and drawn[family.drawn_on]
                and region in regions_on(family.drawn_on)
            ):
                self.places[column] = family.drawn_on, family.label, region


def _z_blocks(model: Model, regions: _Regions, z: dict[str, float], strange_batch: bool) -> Iterator[Block]:
    if not (controls := model.controls):
        yield Paragraph(
            "There are no z-scores, because this model holds no reference values from controls. Either its "
            "study had too few controls, or an earlier release of adwf saved it."
        )
        return
    if not z:
        yield Paragraph(
            "There are no z-scores. Either this visit lacks a value that they need, such as the person's "
            "age, or it was measured in a different way from the controls."
        )
        return
    terms = [names.covariate(name) for name in (*controls.covariates, *filter(None, [controls.batch]))]
    allowing = f", allowing for {joined(terms)}" if terms else ""
    unusual = sum(abs(value) > _UNUSUAL for value in z.values())
    yield Paragraph(
        "A z-score says how many standard deviations a value lies from what is expected in "
        f"{controls.people:,} controls ({group_name(controls.group, model.label)}){allowing}. This person "
        f"has {counted(len(z), 'z-score')}, with {unusual:,} beyond ±2. By chance alone, a healthy person "
        f"has about {0.0455 * len(z):.0f} beyond ±2, and often several more."
    )
    if strange_batch:
        yield Paragraph(
            f"Take care: none of the controls came from this {controls.batch}, which may shift every "
            "z-score.",
            "problem",
        )
    for surface, title in _SURFACES.items():
        strips: dict[str, dict[str, float]] = {}
        for column, (drawn_on, label, region) in regions.places.items():
            if drawn_on == surface and column in z:
                strips.setdefault(label, {})[region] = z[column]
        if strips:
            caption = (
                "Each region is coloured by its z-score. Blue is lower than in the controls, orange is "
                "higher, and pale is typical. Grey regions have no value. "
            )
            caption += (
                "The picture shows an average brain, not this person's."
                + " The brain's left is on the left." * (surface == "tracts")
            )
            yield Figure(surface, title, caption, ZMap(surface, strips))
    farthest = sorted(z, key=lambda column: -abs(z[column]))[:_LISTED]
    rows = (
        {"Feature": regions.titles[c], "z": Cell(fixed(z[c], 1, "+"), mark="strong" * (abs(z[c]) > _UNUSUAL))}
        for c in farthest
    )
    yield Table.of(
        "The features in which this person differs most from the controls. Z-scores beyond ±2 are in bold.",
        rows,
        "zscores.tsv",
    )
