"""Whether the validation tells the truth, over many simulated tables.

Each table has 44 people (24 and 20) with up to three visits, three sites, 30 features and an MMSE column that
follows the diagnosis. All visits are used, with the default adjustments. On noise the truth is 0.5. With an
effect it is what the saved model scores on 1,500 new people.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from adwf.cohort import Cohort
from adwf.simulate.tables import simulate_table
from adwf.study import load_model, load_study, predict, run_study
from benchmarks.measure import print_table

GROUPS, FAMILIES = {"CN": 24, "AD": 20}, {"fa": 30}
METRICS = ("balanced_accuracy", "auc")


def run_table(seed, effect, **settings):
    """The results on the combined features, with the truth beside each."""
    sizes = {group: size + (750 if effect else 0) for group, size in GROUPS.items()}
    table = simulate_table(sizes, FAMILIES, effect=effect, visits=3, sites=3, seed=seed)
    place = table.groupby("diagnosis")["participant_id"].transform(lambda people: pd.factorize(people)[0])
    studied = place < table["diagnosis"].map(GROUPS)
    with tempfile.TemporaryDirectory() as folder:
        study = load_study(visits="all", seed=seed, **settings)
        results = run_study(Cohort(table[studied].reset_index(drop=True)), study, folder)
        results = results[results["feature_set"] == "combined"].assign(**{f"true_{m}": 0.5 for m in METRICS})
        if effect:
            for row in results.itertuples():
                model = load_model(Path(folder, f"models/AD-vs-CN_combined_{row.classifier}.json"))
                truth = predict(model, Cohort(table[~studied])).validation
                results.loc[row.Index, [f"true_{m}" for m in METRICS]] = truth[list(METRICS)].to_numpy()[0]
    return results


def summarise(tables, effect, cv, classifiers):
    runs = [run_table(seed, effect, cv=cv, classifiers=classifiers, permutations=0) for seed in range(tables)]
    for classifier, results in pd.concat(runs).groupby("classifier", sort=False):
        cells = ["effect" if effect else "noise", cv, classifier]
        for metric in METRICS:
            truth = results[f"true_{metric}"]
            covered = truth.between(results[f"{metric}_low"], results[f"{metric}_high"])
            cells += [f"{results[metric].mean():.3f} ({truth.mean():.3f})", f"{covered.mean():.0%}"]
        yield cells


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--classifiers", nargs="+", default=["auto"])
    parser.add_argument("--schemes", nargs="*", default=["kfold", "loo", "holdout", "site"])
    parser.add_argument("--permutations", type=int, default=59, help="a table; 0 leaves the p-values out")
    args = parser.parse_args()

    cases = [(0.0, cv) for cv in args.schemes] + [(1.2, cv) for cv in args.schemes[:1]]
    header = [
        "Table",
        "Scheme",
        "Classifier",
        "Balanced accuracy (truth)",
        "Covered",
        "AUC (truth)",
        "Covered",
    ]
    print_table(header, (row for case in cases for row in summarise(args.tables, *case, args.classifiers)))
    if args.permutations:  # the tested statistic is the same under every scheme
        settings = {"repeats": 1, "classifiers": args.classifiers, "permutations": args.permutations}
        p = np.concatenate([run_table(seed, 0.0, **settings)["p_value"] for seed in range(args.tables)])
        print(f"\nOn noise, {np.mean(p <= 0.05):.1%} of {len(p)} p-values are <= 0.05; mean {p.mean():.2f}.")


if __name__ == "__main__":
    main()
