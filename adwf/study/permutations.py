"""Permutations kept on disk in small blocks, so that a run resumes and several machines can share one."""

import hashlib
from functools import partial

import numpy as np

from adwf import __version__
from adwf.derivatives.group import GroupFiles
from adwf.derivatives.run import PermutationRecord
from adwf.learn.permutation import statistics
from adwf.study.design import Comparison
from adwf.study.settings import ALGORITHM_VERSION, COMBINED, Study

_BLOCK = 5


def digest(*parts: object) -> str:
    """A fingerprint of arrays and of plain values, under this version of the code."""
    marks = [[p.shape, hashlib.sha256(p.tobytes()).digest()] if type(p) is np.ndarray else p for p in parts]
    return hashlib.sha256(repr([__version__, ALGORITHM_VERSION, *marks]).encode()).hexdigest()[:20]


class PermutationStore:
    """One contrast's blocks, in a folder named after all that they depend on. Number 0 is the observed."""

    def __init__(self, files: GroupFiles, comparison: Comparison, study: Study) -> None:
        combined = comparison.sets[COMBINED]
        arguments = combined.learner, comparison.blocks, study.seed
        self.compute = partial(statistics, combined.sample, *arguments)
        arrays = vars(combined.sample) | {"outcome": None} | vars(combined.sample.outcome)
        self._path = partial(files.permutations, digest(*arrays.values(), *arguments))
        count = study.permutations + 1 if study.permutations else 0
        self.blocks = [range(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK)]

    def load(self, block: range) -> np.ndarray | None:
        """None for a block that is absent or unreadable: it is then computed again."""
        record = PermutationRecord.read_if_whole(self._path(block))
        return np.array(record.statistics) if record and len(record.statistics) == len(block) else None

    def save(self, block: range, table: np.ndarray) -> None:
        PermutationRecord(table.tolist()).write(self._path(block))
