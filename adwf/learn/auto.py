"""`auto` as a learner, and the choice of the learner for a recipe."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from adwf.learn.blend import Blend, are_matched, fit_blend, fit_score_blend
from adwf.learn.hazards import ROUNDS, fit_hazards
from adwf.learn.learners import TOP, EliminationLearner, Explained, Fitted, Learner, refitted_scores
from adwf.learn.outcomes import Number, TimeToEvent
from adwf.learn.recipe import AUTO, CLASSIFIERS, Recipe
from adwf.learn.sample import Sample
from adwf.learn.training import Trained
from adwf.phrases import joined

_EVENING = (
    "cut off each feature's extremes and made it less skewed, by replacing the distances between its "
    "quantiles with their square roots"
)
_BLEND = (
    f"The learner first {_EVENING}. It then combined three linear models of the {{}}: ridge regression, "
    "averaged over all strengths of its penalty by marginal likelihood; a sparse model in which up to five "
    "features carry the signal (the sum of single effects of Wang et al. 2020); and ridge regression with "
    "a separate penalty for each feature and family."
)


@dataclass(frozen=True)
class AutoLearner(Learner):
    """One that `abstains` scores everyone alike where the training groups are matched on all the features.

    Holding people out tips matched groups the other way, and a model of that would score far below chance.
    """

    abstains: bool = False

    names = (AUTO,)

    def blend(self, train: Sample) -> Blend:
        features, positive = train.features, train.outcome.strata() == 1
        if self.abstains and are_matched(features, positive, train.person):
            features = np.zeros_like(features)
        return fit_blend(features, positive, train.person, train.family)

    def fit(self, train: Sample, rng: np.random.Generator) -> dict[str, Fitted]:
        blend, inner = self.blend(train), partial(refitted_scores, self, train, rng)
        columns, leading = np.arange(len(blend.weights)), _by_weight(blend)[:TOP]
        return {AUTO: Fitted(blend.decision.score, columns, inner=inner, leading=leading)}

    def explain(self, train: Sample, rng: np.random.Generator) -> dict[str, Explained]:
        blend = self.blend(train)
        order = _by_weight(blend)
        trained = Trained(np.arange(len(order)), blend.decision, {}, order, None)
        inner = refitted_scores(self, train, rng) if train.outcome.calibrates else np.zeros(0)
        return {AUTO: Explained(trained, order[:TOP], blend.weights[order[:TOP]], inner)}

    def keeping(self, n_features: int) -> Self:
        return replace(self, abstains=True)

    def warm_up(self, rows: int) -> None:
        fit_blend(np.eye(4), np.arange(4) < 2, np.arange(4), None).decision.score(np.eye(4))

    def phrase(self) -> str:
        return CLASSIFIERS[AUTO].phrase

    def methods(self) -> list[str]:
        return [_BLEND.format("group") + " Its decision threshold gave both groups equal weight."]


@dataclass(frozen=True)
class AutoRegressor(AutoLearner):
    fits_to_calibrate = 1.0

    def blend(self, train: Sample) -> Blend:
        assert isinstance(train.outcome, Number)
        return fit_score_blend(train.features, train.outcome.values, train.person, train.family)

    def methods(self) -> list[str]:
        return [_BLEND.format("score") + " Predictions were kept within the range of the training scores."]


@dataclass(frozen=True)
class AutoSurvival(AutoLearner):
    def blend(self, train: Sample) -> Blend:
        assert isinstance(train.outcome, TimeToEvent)
        return fit_hazards(train.features, train.outcome.time, train.outcome.event, train.family)

    def phrase(self) -> str:
        return "a penalised Cox model (adwf's auto learner)"

    def methods(self) -> list[str]:
        return [
            f"The learner first {_EVENING}. It then fitted a Cox model (Cox 1972) by {ROUNDS} rounds of "
            "reweighted ridge regression. Each round averaged over all strengths of the penalty by marginal "
            "likelihood, and shrank a feature less if it had a large weight in the round before. If the "
            "signal was more likely spread over many features than held by a few, a plain ridge model made "
            "up as much as half of the result."
        ]


def _by_weight(blend: Blend) -> np.ndarray:
    return np.argsort(-np.abs(blend.weights), kind="stable")


@dataclass(frozen=True)
class SeveralLearners(Learner):
    """Each of the `parts` gives what it would alone."""

    parts: tuple[Learner, ...]

    fits_to_calibrate = 1.5

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for part in self.parts for name in part.names)

    def fit(self, train: Sample, rng: np.random.Generator) -> dict[str, Fitted]:
        return {name: fit for part in self.parts for name, fit in part.fit(train, deepcopy(rng)).items()}

    def explain(self, train: Sample, rng: np.random.Generator) -> dict[str, Explained]:
        return {name: fit for part in self.parts for name, fit in part.explain(train, deepcopy(rng)).items()}

    def keeping(self, n_features: int) -> Self:
        return replace(self, parts=tuple(part.keeping(n_features) for part in self.parts))

    def warm_up(self, rows: int) -> None:
        for part in self.parts:
            part.warm_up(rows)

    def phrase(self) -> str:
        return joined(part.phrase() for part in self.parts)

    def methods(self) -> list[str]:
        return [sentence for part in self.parts for sentence in part.methods()]


def learner_for(recipe: Recipe) -> Learner:
    if not (eliminating := tuple(name for name in recipe.classifiers if name != AUTO)):
        return AutoLearner()
    elimination = EliminationLearner(replace(recipe, classifiers=eliminating))
    return SeveralLearners((AutoLearner(), elimination)) if AUTO in recipe.classifiers else elimination
