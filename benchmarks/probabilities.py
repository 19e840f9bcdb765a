"""Whether probabilities come true, and whether the false discovery rate of the group differences holds.

All tables are simulated, but for the CSF cohort, which is added where ADWF_TEST_DATA is set.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from adwf.cohort import Cohort, load_cohort
from adwf.simulate.tables import AFFECTED, simulate_table
from adwf.study import load_study, run_study
from adwf.study.design import design_study
from adwf.study.differences import differences_table
from benchmarks.measure import print_table

# The reference group and the patients, the families, and the effect.
COHORTS = {
    "Weak effect": ((1000, 1000), {"fa": 100}, 0.3),
    "Strong effect": ((1000, 1000), {"fa": 50, "csf": 3}, 1.2),
    "One patient in ten": ((1800, 200), {"fa": 100, "csf": 3}, 0.8),
    "Many features": ((300, 300), {"fa": 500, "md": 500, "csf": 3}, 0.7),
}


def slopes(name, cohorts, classifiers):
    """The range of the calibration slope over the cohorts, for each classifier."""
    found = []
    for seed, cohort in enumerate(cohorts):
        study = load_study(classifiers=classifiers, repeats=1, permutations=0, seed=seed)
        with tempfile.TemporaryDirectory() as out_dir:
            results = run_study(cohort, study, out_dir, nprocs=2).query("feature_set == 'combined'")
        found.append(results["calibration_slope"].to_numpy(float))
    return name, *(f"{each.min():.2f} to {each.max():.2f}" for each in np.transpose(found))


def simulated(sizes, families, effect, seed):
    groups = dict(zip(("CN", "AD"), sizes, strict=True))
    return Cohort(simulate_table(groups, families, effect=effect, sites=3, seed=seed))


def false_share(effect, seed):
    """Of the features that one table finds at q <= 0.05, the share that has no effect."""
    cohort = simulated((40, 30), {"fa": 100, "md": 100}, effect, seed)
    table = differences_table(design_study(cohort, load_study()).comparisons[0], cohort.roles)
    idle = (table.groupby("family").cumcount() >= AFFECTED) | (effect == 0)
    found = table["q"] <= 0.05
    return (found & idle).sum() / max(found.sum(), 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tables", type=int, default=400, help="for each false discovery rate")
    parser.add_argument("--classifiers", nargs="+", default=["auto"])
    args = parser.parse_args()
    cohorts = {name: [simulated(*how, seed) for seed in range(args.seeds)] for name, how in COHORTS.items()}
    if data := os.environ.get("ADWF_TEST_DATA"):
        cohorts["CSF cohort"] = [
            load_cohort([Path(data, "cohorts/csf/ad_data.csv")], label="Class")
        ] * args.seeds
    print_table(
        ["Calibration slope", *args.classifiers],
        [slopes(*each, args.classifiers) for each in cohorts.items()],
    )
    print()
    rates = [
        (effect, np.mean([false_share(effect, seed) for seed in range(args.tables)])) for effect in (0, 1.2)
    ]
    print_table(["Effect", "False discovery rate"], [(effect, f"{rate:.1%}") for effect, rate in rates])


if __name__ == "__main__":
    main()
