"""How adwf's own classifiers are to be trained. Imports nothing heavy: the command line reads it."""

import sys
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, TypeAlias

from msgspec import Meta

from adwf.options import Options, option


class ClassifierName(NamedTuple):
    """As a heading gives it, and as a sentence does."""

    label: str
    phrase: str


AUTO = "auto"
CLASSIFIERS = {
    AUTO: ClassifierName("Blended linear model", "a blend of shrinking and selecting linear models (auto)"),
    "svm": ClassifierName("Linear SVM", "a linear support vector machine"),
    "lr": ClassifierName("Logistic regression", "logistic regression"),
    "rbf": ClassifierName("RBF SVM", "a support vector machine with a radial basis kernel"),
    "knn": ClassifierName("k-nearest neighbours", "k-nearest neighbours"),
    "nb": ClassifierName("Naive Bayes", "Gaussian naive Bayes"),
}
ELIMINATING = tuple(name for name in CLASSIFIERS if name != AUTO)
GRID = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0)
NEIGHBORS = (1, 3, 5, 7, 9, 11, 15, 21)

_SOME = Meta(min_length=1)
_Classifier: TypeAlias = Literal[tuple(CLASSIFIERS)]  # type: ignore[valid-type]
_Positive = Annotated[float, Meta(gt=0, le=sys.float_info.max)]


@dataclass(frozen=True)
class Recipe(Options):
    classifiers: Annotated[tuple[_Classifier, ...], _SOME] = option(
        (AUTO,), "The classifiers to train. Each is validated on its own", "--classifier"
    )
    ranker: Literal["auto", "svm", "lr"] = option(
        "auto", "The model that eliminates features. `auto` is `lr` for `lr`, and `svm` for the others"
    )
    C: _Positive = option(1.0, "The cost of errors in the ranker and the linear classifiers")
    C_grid: Annotated[tuple[_Positive, ...], _SOME] = option(GRID, "The costs that are tried for `rbf`")
    gamma_grid: Annotated[tuple[_Positive, ...], _SOME] = option(GRID, "The gammas that are tried for `rbf`")
    neighbors: Annotated[tuple[Annotated[int, Meta(ge=1, le=10_000)], ...], _SOME] = option(
        NEIGHBORS, "The numbers of neighbours that are tried for `knn`"
    )
    inner_folds: Annotated[int, Meta(ge=2)] = option(
        5, "The folds that choose the number of features. A small class gets fewer"
    )
    tuning_draws: Annotated[int, Meta(ge=0, le=10_000)] = option(
        0, "Tune over this many stratified draws of training people. With 0, tune over the inner folds"
    )
    tuning_people: Annotated[int, Meta(ge=2)] = option(10, "The people that each of those draws holds out")

    def ranker_for(self, classifier: str) -> str:
        if self.ranker != "auto":
            return self.ranker
        return "lr" if classifier == "lr" else "svm"
