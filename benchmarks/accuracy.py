"""`auto` and `svm` against four of scikit-learn's learners on the same folds: mean AUC, and CPU seconds.

    python -m benchmarks.accuracy FOLDER

Each TSV file in FOLDER is one task, with the columns `participant_id` and `diagnosis` (AD or CN), and then
complete numeric features. adwf runs a whole study without adjustment, and the peers take its folds.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegressionCV, RidgeClassifierCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from adwf.cohort import load_cohort
from adwf.files import read_tsv
from adwf.learn import AutoClassifier
from adwf.study import load_study, run_study
from benchmarks.measure import print_table

PEERS = {
    "Ridge": RidgeClassifierCV(np.logspace(0, 4, 13)),
    "Lasso": LogisticRegressionCV(
        l1_ratios=[1], solver="newton-cd-gram", scoring="neg_log_loss", random_state=0
    ),
    "RBF": SVC(),
    "Trees": ExtraTreesClassifier(random_state=0),
}


def our_study(path, seed, classifier):
    """The AUC, and the people of each test fold."""
    settings = {"features": ["*"], "adjust": [], "folds": 5, "repeats": 4, "permutations": 0}
    study = load_study(classifiers=[classifier], seed=seed, **settings)
    with tempfile.TemporaryDirectory() as out_dir:
        results = run_study(load_cohort([path]), study, out_dir).set_index("feature_set")
        predictions = read_tsv(Path(out_dir, "predictions.tsv")).query("feature_set == 'combined'")
    tested = predictions.groupby(["repeat", "fold"])["participant_id"].agg(list)
    return results.loc["combined", "auc"], tested


def compare(path, seed):
    """The AUC and the CPU seconds of each learner."""
    found = {}
    for classifier in ("auto", "svm"):
        start = time.process_time()
        auc, tested = our_study(path, seed, classifier)
        found[classifier] = auc, time.process_time() - start
    table = pd.read_csv(path, sep="\t", index_col="participant_id")
    patients = table.pop("diagnosis") == "AD"
    folds = [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in map(table.index.isin, tested)]
    estimators = {name: make_pipeline(StandardScaler(), peer) for name, peer in PEERS.items()}
    for name, estimator in (estimators | {"AutoClassifier": AutoClassifier()}).items():
        start = time.process_time()
        auc = cross_val_score(estimator, table.to_numpy(), patients, cv=folds, scoring="roc_auc").mean()
        found[name] = auc, time.process_time() - start
    return pd.DataFrame(found, ["AUC", "CPU s"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    args = parser.parse_args()
    paths = sorted(args.folder.glob("*.tsv"))
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        for classifier in ("auto", "svm"):
            our_study(paths[0], args.seed, classifier)  # loads the kernels
        found = pd.concat({path.stem: compare(path, args.seed) for path in paths})
    for figure in ("AUC", "CPU s"):
        table = found.xs(figure, level=1)
        rows = [*table.itertuples(), ("Mean", *map(float, table.mean()))]
        print_table([f"Task: {figure}", *table], rows)
        print()


if __name__ == "__main__":
    main()
