"""A design as independent tasks, timed beforehand, and their results gathered by contrast."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from adwf.derivatives.group import GroupFiles
from adwf.learn.leakage import shortcut
from adwf.learn.learners import Explained
from adwf.learn.parallel import TimedCall
from adwf.learn.permutation import TEST_FOLDS
from adwf.learn.preparation import Preparation
from adwf.learn.recipe import AUTO, ELIMINATING
from adwf.learn.validation import HeldOut, fit_everyone, run_folds
from adwf.phrases import duration
from adwf.study.design import Comparison, Design
from adwf.study.folds import DEFAULT_FOLDS
from adwf.study.permutations import PermutationStore
from adwf.study.settings import BASELINE, COMBINED
from adwf.study.timing import fold_seconds

AUDIT_PERMUTATIONS = 20
_TASK_SECONDS, _LONG_RUN = 1.0, 3600.0


@dataclass
class Findings:
    """What was computed for one contrast. Keys are positions, since tasks end in any order."""

    held_out: dict[str, dict[int, dict[str, HeldOut]]] = field(default_factory=dict)  # set, fold, classifier
    final: dict[str, dict[str, tuple[Preparation, Explained]]] = field(default_factory=dict)  # set, model
    permutations: dict[int, np.ndarray] = field(default_factory=dict)  # by each block's first number
    shortcuts: dict[int, dict[str, tuple[float, int]]] = field(default_factory=dict)  # by permutation


class Schedule:
    def __init__(self, design: Design, files: GroupFiles) -> None:
        self._design, self._files = design, files
        self.findings = [Findings() for _ in design.comparisons]
        self.resumed = 0
        self.tasks: list[TimedCall] = []
        self._permuting = 0.0  # the seconds of `tasks` that go to permutations

    @cached_property
    def _largest(self) -> tuple[float, tuple[int, ...]]:
        """The seconds of one fit of the largest problem, and its shape."""
        subjects = (each.sets[COMBINED] for each in self._design.comparisons)
        subject = max(subjects, key=lambda each: each.sample.features.size)
        seconds = fold_seconds(subject.sample, subject.learner, self._design.study.seed)
        return seconds, subject.sample.features.shape

    def _fold_seconds(self, comparison: Comparison, name: str) -> float:
        seconds, (rows, columns) = self._largest
        sample = comparison.sets[name].sample
        return seconds * (len(sample.person) / rows) ** 1.5 * max(sample.features.shape[1] / columns, 0.03)

    def advice(self, nprocs: int) -> str:
        """What would shorten a run of hours; empty for a shorter one."""
        total = sum(task.seconds for task in self.tasks) / nprocs
        if total < _LONG_RUN:
            return ""
        ways = ["more cores with --nprocs"]
        if set(self._design.learner.names) & set(ELIMINATING):
            ways.insert(0, f"--classifier {AUTO} alone, which eliminates no features and is far faster")
        if self._permuting:
            rest = duration(total - self._permuting / nprocs)
            ways += [f"--permutations 0, which leaves about {rest}", "--permutation-task on a cluster"]
        ways += ["one --contrast"] * (len(self._design.comparisons) > 1)
        return f"This is a long run, of about {duration(total)}. These would shorten it: {'; '.join(ways)}."

    def add_everything(self) -> None:
        self._add_validation()
        if self._design.study.audit_leakage:
            self._add_audit()
        self.add_permutations()

    def _add_validation(self) -> None:
        seed = self._design.study.seed
        for comparison, found in zip(self._design.comparisons, self.findings, strict=True):
            folds = comparison.folds + comparison.auc_folds
            first_with: dict[tuple, str] = {}
            for name, subject in comparison.sets.items():
                twin = first_with.setdefault((name == BASELINE, *subject.columns), name)
                found.held_out[name] = found.held_out.get(twin, {})
                found.final[name] = found.final.get(twin, {})
                if twin != name:  # with one family, `combined` is that family again
                    continue
                seconds = self._fold_seconds(comparison, name) * subject.learner.fits_to_calibrate
                size = int(_TASK_SECONDS / seconds) + 1
                for start in range(0, len(folds), size):
                    part = folds[start : start + size]
                    call = partial(run_folds, subject.sample, subject.learner, part, seed)
                    keep = partial(_keep_folds, found.held_out[name], start)
                    self.tasks.append(TimedCall(call, seconds * len(part), keep))
                if name != BASELINE:
                    call_final = partial(fit_everyone, subject.sample, subject.learner, seed)
                    self.tasks.append(TimedCall(call_final, 1.5 * seconds, found.final[name].update))

    def add_permutations(self, task: int = 1, of: int = 1) -> None:
        """The blocks that are not on disk yet, among those that fall to this task."""
        position = 0
        for comparison, found in zip(self._design.comparisons, self.findings, strict=True):
            store = PermutationStore(self._files, comparison, self._design.study)
            folds = min(TEST_FOLDS, comparison.outcome.most_folds(comparison.everything.sample.person))
            for block in store.blocks:
                position += 1
                if position % of != task % of:
                    continue
                if (stored := store.load(block)) is not None:
                    found.permutations[block.start] = stored
                    self.resumed += len(block) - (block.start == 0)
                else:
                    seconds = self._fold_seconds(comparison, COMBINED) * folds * len(block)
                    self._permuting += seconds
                    keep = partial(_keep_block, store, found, block)
                    self.tasks.append(TimedCall(partial(store.compute, block), seconds, keep))

    def _add_audit(self) -> None:
        study = self._design.study
        folds = None if study.cv == "loo" else study.folds or DEFAULT_FOLDS
        for comparison, found in zip(self._design.comparisons, self.findings, strict=True):
            paths = (folds or len(comparison.folds)) + 1
            seconds = self._fold_seconds(comparison, COMBINED) * paths / (study.inner_folds + 1)
            arguments = comparison.sets[COMBINED].sample, study.recipe(), folds, comparison.blocks, study.seed
            for number in range(AUDIT_PERMUTATIONS + 1):
                keep = partial(found.shortcuts.__setitem__, number)
                self.tasks.append(TimedCall(partial(shortcut, *arguments, number), seconds, keep))


def _keep_folds(held_out: dict[int, dict[str, HeldOut]], start: int, results: list) -> None:
    held_out.update(enumerate(results, start))


def _keep_block(store: PermutationStore, found: Findings, block: range, table: np.ndarray) -> None:
    store.save(block, table)
    found.permutations[block.start] = table
