"""How the report speaks of each outcome."""

from typing import NamedTuple


class OutcomeWords(NamedTuple):
    """`metrics` has the label of the tested figure, then of the other that leads the results.

    `title`, `people` and the texts about d have places for the `positive` and `reference` groups. `lower` and
    `higher` say what a d below and above zero mean.
    """

    metrics: dict[str, str]
    chance: float
    explanation: str
    model: str
    title: str
    people: str
    d_heading: str
    d_label: str
    d_meaning: str
    lower: str
    higher: str


WORDS = {
    "groups": OutcomeWords(
        metrics={"balanced_accuracy": "Balanced accuracy", "auc": "AUC"},
        chance=0.5,
        explanation="",
        model="",
        title="{positive} vs {reference}",
        people="{n_positive} + {n_reference}",
        d_heading="Group differences",
        d_label="Group difference, d",
        d_meaning="d is {positive} minus {reference}, in standard deviations",
        lower="lower in {positive}",
        higher="higher in {positive}",
    ),
    "score": OutcomeWords(
        metrics={"r2": "R²", "mae": "Mean absolute error"},
        chance=0.0,
        explanation="R² is the share of the variance that the predictions explain. Guessing the mean for "
        "everyone gives 0. The error is in the score's own unit. ",
        model="the regression form of auto, a blend of shrinking and selecting linear models",
        title="{positive}",
        people="{n}",
        d_heading="Associations with the score",
        d_label="Association, d",
        d_meaning="d is how many standard deviations a feature rises when {positive} rises by one",
        lower="lower where {positive} is higher",
        higher="higher where {positive} is higher",
    ),
    "conversion": OutcomeWords(
        metrics={"c_index": "C-index", "auc": "AUC"},
        chance=0.5,
        explanation="The C-index is the share of pairs in which the person with the higher risk converted "
        "first; chance is 0.5. The AUC is for converting within {horizon:g} months. ",
        model="a penalised Cox model",
        title="{reference} to {positive}",
        people="{n} ({n_positive} converted)",
        d_heading="Associations with conversion",
        d_label="Log hazard ratio, d",
        d_meaning="d is the logarithm of the hazard ratio for one standard deviation of the feature",
        lower="lower in those who convert sooner",
        higher="higher in those who convert sooner",
    ),
}
