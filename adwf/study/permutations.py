"""Permutations kept on disk in small blocks, so that a run resumes and several machines can share one."""

import hashlib
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from adwf import __version__
from adwf.files import read_json, write_json
from adwf.learn.permutation import statistics
from adwf.study.design import Comparison
from adwf.study.settings import ALGORITHM_VERSION, COMBINED, FORMAT_VERSION, Study

_BLOCK = 5


def digest(*parts: object) -> str:
    """A fingerprint of arrays and of plain values, under this version of the code."""
    total = hashlib.sha256()
    for part in (__version__, ALGORITHM_VERSION, *parts):
        total.update(
            repr(part.shape).encode() + part.tobytes()
            if isinstance(part, np.ndarray)
            else repr(part).encode()
        )
    return total.hexdigest()[:20]


class PermutationStore:
    """One contrast's blocks, in a folder named after all that they depend on. Number 0 is the observed."""

    def __init__(self, out_dir: Path, comparison: Comparison, study: Study) -> None:
        combined = comparison.sets[COMBINED]
        arguments = combined.recipe, comparison.blocks, study.seed
        self.compute = partial(statistics, combined.sample, *arguments)
        self._folder = out_dir / "permutations" / digest(*vars(combined.sample).values(), *arguments)
        self._classifiers = len(study.classifiers)
        count = study.permutations + 1 if study.permutations else 0
        self.blocks = [range(start, min(start + _BLOCK, count)) for start in range(0, count, _BLOCK)]

    def _path(self, block: range) -> Path:
        return self._folder / f"{block.start:06d}-{block[-1]:06d}.json"

    def load(self, block: range) -> np.ndarray | None:
        """None for a block that is absent or unreadable: it is then computed again."""
        with suppress(FileNotFoundError, ValueError, KeyError):
            return np.reshape(read_json(self._path(block))["Statistics"], (len(block), self._classifiers))
        return None

    def save(self, block: range, table: np.ndarray) -> None:
        write_json(self._path(block), {"FormatVersion": FORMAT_VERSION, "Statistics": table.tolist()})
