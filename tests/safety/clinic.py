"""Simulated tables as a clinic might keep them, and the ways of giving them to adwf."""

import numpy as np
import pandas as pd

from adwf.cli.main import main
from adwf.cohort import load_cohort
from adwf.files import read_tsv
from adwf.study import load_study
from adwf.study.design import design_study

PEOPLE = 60
ILL = np.arange(PEOPLE) % 2 == 1
MARKERS = ("amygdala", "lesions", "ykl40")
QUICK = ["--repeats", "1", "--folds", "5", "--permutations", "0", "--nprocs", "1"]


def random(seed=0):
    return np.random.default_rng(seed)


def people(columns=MARKERS, effect=0.0, labels=("CN", "AD"), seed=5):
    """The first column is `effect` standard deviations higher in the patients."""
    values = random(seed).normal(20, 2, (PEOPLE, len(columns))).round(3)
    values[:, 0] += 2 * effect * ILL
    keys = {"participant_id": [f"K{n:03}" for n in range(PEOPLE)], "diagnosis": np.where(ILL, *labels[::-1])}
    return pd.DataFrame(keys | dict(zip(columns, values.T, strict=True)))


class Clinic:
    def __init__(self, folder, capsys):
        self.folder, self.out, self._capsys = folder, folder / "out", capsys

    def save(self, tables):
        """One table, or several by their names."""
        named = tables if isinstance(tables, dict) else {"table": tables}
        for name, table in named.items():
            table.to_csv(self.folder / f"{name}.csv", index=False)
        return [self.folder / f"{name}.csv" for name in named]

    def load(self, tables, **settings):
        return load_cohort(self.save(tables), **load_study(**settings).reading())

    def design(self, tables, **settings):
        return design_study(self.load(tables, **settings), load_study(**settings))

    def features(self, tables, **settings):
        return self.design(tables, **settings).comparisons[0].sets["combined"].columns

    def adwf(self, *arguments, status=0):
        """All that the command printed."""
        ended = main([*map(str, arguments)])
        said = "".join(self._capsys.readouterr())
        assert ended == status, said
        return said

    def classify(self, tables, *options, status=0):
        return self.adwf("classify", *self.save(tables), "--out", self.out, *QUICK, *options, status=status)

    def accuracy(self):
        return (
            read_tsv(self.out / "results.tsv").set_index("feature_set").loc["combined", "balanced_accuracy"]
        )
