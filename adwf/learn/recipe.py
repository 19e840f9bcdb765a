"""How classifiers are to be trained. Imports nothing heavy: checking a study reads it."""

from dataclasses import dataclass

RANKERS = ("svm", "lr")
CLASSIFIERS = (*RANKERS, "rbf", "knn", "nb")
GRID = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0)
NEIGHBORS = (1, 3, 5, 7, 9, 11, 15, 21)


@dataclass(frozen=True)
class Recipe:
    classifiers: tuple[str, ...] = ("svm",)
    ranker: str = "auto"
    C: float = 1.0
    inner_folds: int = 5
    n_features: int | None = None  # None: where the inner cross-validation peaks
    class_weights: tuple[float, float] | None = None  # reference, positive. None: balanced
    C_grid: tuple[float, ...] = GRID
    gamma_grid: tuple[float, ...] = GRID
    neighbors: tuple[int, ...] = NEIGHBORS
    tuning_draws: int = 0  # 0: tune on the inner folds
    tuning_people: int = 10

    def ranker_for(self, classifier: str) -> str:
        if self.ranker != "auto":
            return self.ranker
        return classifier if classifier in RANKERS else "svm"
