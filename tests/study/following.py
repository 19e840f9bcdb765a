"""Small cohorts that are followed over time."""

import pandas as pd

from adwf.cohort import load_cohort
from adwf.files import read_tsv
from adwf.study import load_study, run_study
from adwf.study.design import design_study


def saved(table, folder, name="simulated.csv"):
    table.to_csv(folder / name, index=False)
    return folder / name


def opened(table, folder, **settings):
    study = load_study(**{"repeats": 1, "permutations": 0} | settings)
    tables = [saved(table, folder)] if isinstance(table, pd.DataFrame) else table
    return load_cohort(tables, **study.reading()), study


def designed(table, folder, **settings):
    return design_study(*opened(table, folder, **settings))


def finished(table, folder, **settings):
    """Runs a study into `folder`/out, and returns a reader of its tables."""
    run_study(*opened(table, folder, **settings), folder / "out")
    return lambda name: read_tsv(folder / "out" / f"{name}.tsv")
