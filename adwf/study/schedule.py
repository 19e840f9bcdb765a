"""A design as independent tasks, timed beforehand, and their results gathered by contrast."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from adwf.learn.final import FinalFit, fit_everyone
from adwf.learn.leakage import shortcut_on_permutation
from adwf.learn.parallel import Progress, Task, run_tasks
from adwf.learn.permutation import TEST_FOLDS
from adwf.learn.sample import class_sizes
from adwf.learn.training import Trainer
from adwf.learn.validation import Outcome, run_fold, run_folds
from adwf.study.design import DEFAULT_FOLDS, Comparison, Design, FeatureSet
from adwf.study.permutations import PermutationStore
from adwf.study.settings import BASELINE, COMBINED

AUDIT_PERMUTATIONS = 20
_TASK_SECONDS = 1.0


@dataclass
class Findings:
    """What was computed for one contrast. Keys are positions, since tasks end in any order."""

    outcomes: dict[str, dict[int, dict[str, Outcome]]] = field(default_factory=dict)  # set, fold, classifier
    final: dict[str, dict[str, FinalFit]] = field(default_factory=dict)  # set, classifier
    permutations: dict[int, np.ndarray] = field(default_factory=dict)  # by each block's first number
    shortcuts: dict[int, dict[str, tuple[float, int]]] = field(default_factory=dict)  # by permutation


class Schedule:
    def __init__(self, design: Design, out_dir: Path) -> None:
        self._design, self._out_dir = design, out_dir
        self.findings = [Findings() for _ in design.comparisons]
        self.resumed = 0
        self._tasks: list[Task] = []
        self._keepers: list[Callable[[Any], None]] = []
        self._timings: dict[str, tuple[float, int]] = {}

    def _add(self, call: Callable[[], Any], seconds: float, keep: Callable[[Any], None]) -> None:
        self._tasks.append(Task(call, seconds))
        self._keepers.append(keep)

    def _fold_seconds(self, comparison: Comparison, name: str) -> float:
        """One fold of each set is timed, once; other contrasts are scaled by their size."""
        if name not in self._timings:
            subject = comparison.sets[name]
            with threadpool_limits(1):
                _load_kernels(subject)
                start = time.perf_counter()
                run_fold(subject.sample, subject.recipe, comparison.folds[0], self._design.study.seed)
                self._timings[name] = time.perf_counter() - start, len(comparison.visits)
        seconds, visits = self._timings[name]
        return seconds * (len(comparison.visits) / visits) ** 1.5

    def add_validation(self) -> None:
        seed = self._design.study.seed
        for comparison, found in zip(self._design.comparisons, self.findings, strict=True):
            folds = comparison.folds + comparison.auc_folds
            first_with: dict[tuple, str] = {}
            for name, subject in comparison.sets.items():
                twin = first_with.setdefault((name == BASELINE, *subject.columns), name)
                found.outcomes[name] = found.outcomes.get(twin, {})
                found.final[name] = found.final.get(twin, {})
                if twin != name:  # with one family, `combined` is that family again
                    continue
                seconds = self._fold_seconds(comparison, name)
                size = int(_TASK_SECONDS / seconds) + 1
                for start in range(0, len(folds), size):
                    part = folds[start : start + size]
                    call = partial(run_folds, subject.sample, subject.recipe, part, seed)
                    self._add(call, seconds * len(part), partial(_keep_from, found.outcomes[name], start))
                if name != BASELINE:
                    call_final = partial(fit_everyone, subject.sample, subject.recipe, seed)
                    self._add(call_final, 1.5 * seconds, found.final[name].update)

    def add_permutations(self, task: int = 1, of: int = 1) -> None:
        """The blocks that are not on disk yet, among those that fall to this task."""
        position = 0
        for comparison, found in zip(self._design.comparisons, self.findings, strict=True):
            store, sample = (
                PermutationStore(self._out_dir, comparison, self._design.study),
                comparison.sets[COMBINED].sample,
            )
            folds = min(TEST_FOLDS, *class_sizes(sample.positive, sample.person))
            for block in store.blocks:
                position += 1
                if position % of != task % of:
                    continue
                if (stored := store.load(block)) is not None:
                    found.permutations[block.start] = stored
                    self.resumed += len(block) - (block.start == 0)
                else:
                    seconds = self._fold_seconds(comparison, COMBINED) * folds * len(block)
                    self._add(
                        partial(store.compute, block), seconds, partial(_keep_block, store, found, block)
                    )

    def add_audit(self) -> None:
        study = self._design.study
        folds = None if study.cv == "loo" else study.folds or DEFAULT_FOLDS
        for comparison, found in zip(self._design.comparisons, self.findings, strict=True):
            subject = comparison.sets[COMBINED]
            paths = (folds or len(comparison.folds)) + 1
            seconds = self._fold_seconds(comparison, COMBINED) * paths / (study.inner_folds + 1)
            arguments = subject.sample, subject.recipe, folds, comparison.blocks, study.seed
            for number in range(AUDIT_PERMUTATIONS + 1):
                keep = partial(found.shortcuts.__setitem__, number)
                self._add(partial(shortcut_on_permutation, *arguments, number), seconds, keep)

    def run(self, nprocs: int, progress: Progress | None) -> None:
        for index, result in run_tasks(self._tasks, nprocs, progress):
            self._keepers[index](result)


def _load_kernels(subject: FeatureSet) -> None:
    """Compile or load the kernels, for few rows and for many: once for all workers, and untimed."""
    recipe, rng = (
        replace(subject.recipe, tuning_draws=0, C_grid=(1.0,), gamma_grid=(1.0,)),
        np.random.default_rng(0),
    )
    for rows in (np.arange(4), np.arange(min(len(subject.sample.person), 300))):
        trainer = Trainer(rng.normal(size=(len(rows), 1)), rows % 2 == 0, rows, recipe, rng)
        for classifier in recipe.classifiers:
            trainer.train(classifier)


def _keep_from(
    outcomes: dict[int, dict[str, Outcome]], start: int, results: list[dict[str, Outcome]]
) -> None:
    outcomes.update(enumerate(results, start))


def _keep_block(store: PermutationStore, found: Findings, block: range, table: np.ndarray) -> None:
    store.save(block, table)
    found.permutations[block.start] = table
