"""Nested elimination and RBF tuning against scikit-learn, in CPU seconds on one thread.

At 100 by 300 both sides run all ten outer folds. At the larger sizes both run one, and scikit-learn's
elimination, which would take up to hours, is estimated from fits at five feature counts along one path.
"""

import argparse
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from adwf.learn import RFEClassifier
from adwf.learn.recipe import GRID
from benchmarks.measure import cpu_seconds, print_table

INNER = StratifiedKFold(5, shuffle=True, random_state=0)
RANKERS = {
    "svm": SVC(kernel="linear", class_weight="balanced"),
    "lr": LogisticRegression(class_weight="balanced"),
}


def simulate(people, features):
    rng = np.random.default_rng(0)
    labels = np.arange(people) % 2
    table = rng.normal(size=(people, features))
    table[:, :10] += 0.7 * labels[:, None]
    return table, labels


def nested(estimator, table, labels, folds):
    for train, test in list(StratifiedKFold(10, shuffle=True, random_state=0).split(table, labels))[:folds]:
        clone(estimator).fit(table[train], labels[train]).predict(table[test])


def estimated_rfecv(name, table, labels):
    """Six paths on an inner fold's rows. The sixth has more rows, so this errs in scikit-learn's favour."""
    rows, features = int(0.72 * len(labels)), table.shape[1]
    table, labels = table[:rows], labels[:rows]
    order = np.argsort(RFEClassifier(name, n_features_to_select=1).fit(table, labels).ranking_)
    counts = np.linspace(0.1, 0.9, 5) * features
    fits = [cpu_seconds(partial(RANKERS[name].fit, table[:, order[: int(k)]], labels)) for k in counts]
    return 6 * features * np.mean(fits)


def compare(name, people, features, whole):
    table, labels = simulate(people, features)
    folds = 10 if whole else 1
    if name == "rbf":  # every feature is kept, so that both sides do the grid alone
        ours = RFEClassifier("rbf", cv=INNER, n_features_to_select=features)
        grid = {"C": GRID, "gamma": GRID}
        peer = GridSearchCV(SVC(class_weight="balanced"), grid, cv=INNER, scoring="balanced_accuracy")
    else:
        ours, peer = (
            RFEClassifier(name, cv=INNER),
            RFECV(RANKERS[name], cv=INNER, scoring="balanced_accuracy"),
        )
    clone(ours).fit(table[:20, :5], labels[:20])  # loads the kernels
    our_seconds = cpu_seconds(partial(nested, ours, table, labels, folds))
    if whole or name == "rbf":
        peer_seconds, how = cpu_seconds(partial(nested, peer, table, labels, folds)), "measured"
    else:
        peer_seconds, how = float(estimated_rfecv(name, table, labels)), "estimated"
    size = f"{people:,} x {features:,}"
    return name, size, folds, our_seconds, f"{peer_seconds:.1f} ({how})", f"{peer_seconds / our_seconds:.0f}x"


def main():
    sizes = {"usual": (100, 300), "tall": (1000, 300), "wide": (100, 3000)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=sizes, default=list(sizes))
    chosen = parser.parse_args().sizes
    header = ["Work", "People x features", "Outer folds", "adwf, s", "scikit-learn, s", "Ratio"]
    with threadpool_limits(1):
        rows = [
            compare(name, *sizes[size], size == "usual") for size in chosen for name in ("svm", "lr", "rbf")
        ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
