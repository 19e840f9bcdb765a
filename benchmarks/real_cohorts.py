"""AUC on the CSF cohort beside scikit-learn's nested RFECV, and ComBat on ABIDE. Needs ADWF_TEST_DATA."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from scipy.stats import f_oneway
from sklearn.feature_selection import RFECV
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from adwf.cohort import column_roles, load_cohort
from adwf.cohort.matrix import feature_matrix
from adwf.learn import ComBat
from adwf.study import load_study, run_study
from benchmarks.classification_speed import RANKERS
from benchmarks.measure import print_table


def csf_auc(folder, classifier, seed):
    """One run of 10 outer and 5 inner folds on each side, on the same columns."""
    cohort = load_cohort([folder / "csf/ad_data.csv"], label="Class")
    study = load_study(
        features=["*"], adjust=[], classifiers=[classifier], repeats=1, permutations=0, seed=seed
    )
    with tempfile.TemporaryDirectory() as out_dir:
        ours = run_study(cohort, study, out_dir).set_index("feature_set").loc["combined", "auc"]

    table = feature_matrix(cohort.frame, cohort.match(["*"]))
    inner, outer = (StratifiedKFold(folds, shuffle=True, random_state=seed) for folds in (5, 10))
    peer = make_pipeline(StandardScaler(), RFECV(RANKERS[classifier], cv=inner, scoring="balanced_accuracy"))
    impaired = cohort.frame["diagnosis"] == "Impaired"
    return ours, cross_val_score(peer, table, impaired, cv=outer, scoring="roc_auc").mean()


def site_differences(values, sites):
    """How many regions differ between sites (ANOVA, p < 0.05), and the median F."""
    test = f_oneway(*(values[sites == site] for site in np.unique(sites)))
    return f"{(test.pvalue < 0.05).sum()} of {values.shape[1]}", float(np.median(test.statistic))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--classifiers", nargs="+", choices=RANKERS, default=["svm"])
    args = parser.parse_args()
    folder = Path(os.environ["ADWF_TEST_DATA"], "cohorts")

    frame = load_cohort(sorted((folder / "abide").iterdir()), label="DX_GROUP").frame
    table, sites = frame[[*column_roles(frame).families["thickness"], "site"]], frame["site"].to_numpy()
    table = table.fillna(table.mean(numeric_only=True))
    stages = {"before": table.drop(columns="site").to_numpy(), "after": ComBat("site").fit_transform(table)}
    rows = [(f"{stage} ComBat", *site_differences(values, sites)) for stage, values in stages.items()]
    print_table(["ABIDE thickness", "Regions that differ by site", "Median F"], rows)

    print()
    means = {
        c: np.mean([csf_auc(folder, c, seed) for seed in range(args.seeds)], axis=0) for c in args.classifiers
    }
    rows = [(classifier, args.seeds, *map(float, pair)) for classifier, pair in means.items()]
    print_table(["CSF cohort, nested AUC", "Seeds", "adwf", "scikit-learn"], rows)


if __name__ == "__main__":
    main()
