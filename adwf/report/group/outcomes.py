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


PROBABILITY_FIGURES = (
    "The Brier score is the mean squared error of the probabilities. It should be lower than the Brier score "
    "of guessing, which gives everyone the same probability. The calibration slope should be near 1. Below 1 "
    "the probabilities are too extreme, and above 1 they are too cautious."
)

WORDS = {
    "groups": OutcomeWords(
        metrics={"balanced_accuracy": "Balanced accuracy", "auc": "AUC"},
        chance=0.5,
        explanation="Balanced accuracy is the share of people who were classified correctly, averaged over "
        "the two groups. The AUC (area under the ROC curve) is the probability that a patient gets a higher "
        "score than a person of the other group. For both, 0.5 is chance and 1 is perfect.",
        model="",
        title="{positive} vs {reference}",
        people="{n_positive} + {n_reference}",
        d_heading="Group differences",
        d_label="Group difference, d",
        d_meaning="The effect size d is the mean of {positive} minus that of {reference}, in standard "
        "deviations",
        lower="lower in {positive}",
        higher="higher in {positive}",
    ),
    "score": OutcomeWords(
        metrics={"r2": "R²", "mae": "Mean absolute error"},
        chance=0.0,
        explanation="R² is the share of the score's variance that the predictions explain: 1 is perfect, and "
        "guessing the mean for everyone gives 0. The mean absolute error is how far a prediction lies from "
        "the true score on average, in the score's own unit.",
        model="a blend of three regularised linear models (adwf's auto learner)",
        title="{positive}",
        people="{n}",
        d_heading="Associations with the score",
        d_label="Association, d",
        d_meaning="The effect size d is how many standard deviations a feature rises when {positive} rises "
        "by one standard deviation",
        lower="lower where {positive} is higher",
        higher="higher where {positive} is higher",
    ),
    "conversion": OutcomeWords(
        metrics={"c_index": "C-index", "auc": "AUC"},
        chance=0.5,
        explanation="To convert is to progress from {reference} to {positive}. The C-index is the share of "
        "pairs of people in which the one with the higher predicted risk converted first. The AUC (area "
        "under the ROC curve) says how well the risk separates those who converted within {horizon:g} months "
        "from those who did not. For both, 0.5 is chance and 1 is perfect.",
        model="a penalised Cox model",
        title="{reference} to {positive}",
        people="{n} ({n_positive} converted)",
        d_heading="Associations with conversion",
        d_label="Log hazard ratio, d",
        d_meaning="The effect size d is the logarithm of the hazard ratio, which is the factor by which the "
        "rate of conversion changes when the feature rises by one standard deviation",
        lower="lower in those who convert sooner",
        higher="higher in those who convert sooner",
    ),
}
