"""How adwf's own classifiers are to be trained. Imports nothing heavy: the command line reads it."""

import sys
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from adwf.options import Options, option


class ClassifierName(NamedTuple):
    """As a heading gives it, and as a sentence does."""

    label: str
    phrase: str


AUTO = "auto"
CLASSIFIERS = {
    AUTO: ClassifierName(
        "Blended linear model", "a blend of three regularised linear models (adwf's auto learner)"
    ),
    "svm": ClassifierName("Linear SVM", "a linear support vector machine"),
    "lr": ClassifierName("Logistic regression", "logistic regression"),
    "rbf": ClassifierName("RBF SVM", "a support vector machine with a radial basis kernel"),
    "knn": ClassifierName("k-nearest neighbours", "k-nearest neighbours"),
    "nb": ClassifierName("Naive Bayes", "Gaussian naive Bayes"),
}
ELIMINATING = tuple(name for name in CLASSIFIERS if name != AUTO)
GRID = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0)
# The RBF's active set pays the square of its size for each row that enters or leaves. Past this many rows,
# LIBSVM is quicker.
MOST_OWN_ROWS = 300
NEIGHBORS = (1, 3, 5, 7, 9, 11, 15, 21)

_SOME = Meta(min_length=1)
type _Classifier = Literal[tuple(CLASSIFIERS)]  # type: ignore[valid-type]
_Positive = Annotated[float, Meta(gt=0, le=sys.float_info.max)]


@dataclass(frozen=True)
class Recipe(Options):
    classifiers: Annotated[tuple[_Classifier, ...], _SOME] = option(
        (AUTO,),
        "The classifier to train. `auto` is adwf's blend of linear models, which keeps every feature. The "
        "others first drop features one at a time: `svm` is a linear support vector machine, `lr` is "
        "logistic regression, `rbf` is a support vector machine with a radial basis kernel, `knn` is "
        "k-nearest neighbours, and `nb` is naive Bayes. Each classifier that you name is validated "
        "separately",
        "--classifier",
    )
    ranker: Literal["auto", "svm", "lr"] = option(
        "auto",
        "The model whose weights decide which feature is dropped next. With `auto`, the classifier `lr` uses "
        "logistic regression for this, and the others use a linear support vector machine",
    )
    C: _Positive = option(
        1.0,
        "How heavily training errors are penalised in the `ranker` and in the classifiers `svm` and `lr`. A "
        "smaller value regularises more",
    )
    C_grid: Annotated[tuple[_Positive, ...], _SOME] = option(
        GRID, "The values of C that are tried when `rbf` is tuned"
    )
    gamma_grid: Annotated[tuple[_Positive, ...], _SOME] = option(
        GRID,
        "The values of gamma that are tried when `rbf` is tuned. A larger gamma makes the kernel narrower",
    )
    neighbors: Annotated[tuple[Annotated[int, Meta(ge=1, le=10_000)], ...], _SOME] = option(
        NEIGHBORS, "The numbers of neighbours that are tried when `knn` is tuned"
    )
    inner_folds: Annotated[int, Meta(ge=2)] = option(
        5,
        "How many folds the training people are split into, to choose the number of features. Fewer are used "
        "if a group is small",
    )
    tuning_draws: Annotated[int, Meta(ge=0, le=10_000)] = option(
        0,
        "How many random splits of the training people are used to tune `rbf` and `knn`. Each split keeps "
        "the groups in proportion. With 0, the inner folds are used instead",
    )
    tuning_people: Annotated[int, Meta(ge=2)] = option(
        10, "How many people each of the `tuning_draws` holds out"
    )

    def ranker_for(self, classifier: str) -> str:
        if self.ranker != "auto":
            return self.ranker
        return "lr" if classifier == "lr" else "svm"
