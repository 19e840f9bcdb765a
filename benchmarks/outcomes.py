"""Conversion, scores, change and z-scores: their truthfulness, and their accuracy beside libraries.

`hazard` needs scikit-survival, which is best given an environment of its own, because it holds scikit-learn
back. The checks on real cohorts need ADWF_TEST_DATA.
"""

import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from adwf.cohort import Cohort, load_cohort
from adwf.files import read_tsv
from adwf.learn.hazards import fit_hazards
from adwf.learn.mixed import mixed_slopes
from adwf.learn.survival import c_index
from adwf.simulate.tables import simulate_follow_up
from adwf.study import load_study, run_study
from benchmarks.measure import cpu_seconds, run_checks

COHORTS = Path(os.environ.get("ADWF_TEST_DATA", ""), "cohorts")
# People, features, the features that carry the hazard, its standard deviation, and the share who convert.
HAZARDS = [
    (200, 50, 1, 1.0, 0.2),
    (200, 400, 5, 1.5, 0.25),
    (300, 30, 10, 1.0, 0.15),
    (500, 100, 3, 1.0, 0.1),
    (500, 200, 200, 1.2, 0.2),
    (2000, 400, 10, 1.2, 0.2),
]


def span(values, digits=3):
    return f"{min(values):.{digits}f} to {max(values):.{digits}f}"


def combined(results):
    return results.set_index("feature_set").loc["combined"]


def noise(folder, options):
    """Features fall after conversion, converters stay longer, and two columns record the follow-up."""
    for settings, metric in (
        ({"outcome": "conversion"}, "c_index"),
        ({"outcome": "score", "label": "mmse"}, "r2"),
    ):
        found = []
        for seed in range(int(options.tables or 200)):
            table = simulate_follow_up(100, {"fa": 20}, effect=0, sites=2, seed=seed)
            visits = table.groupby("participant_id")["age"]
            table = table.assign(observed=visits.transform(np.ptp), n_visits=visits.transform("count"))
            study = load_study(repeats=1, permutations=39, seed=seed, **settings)
            cohort = Cohort(table[table["session_id"] == "ses-M000"] if metric == "r2" else table)
            found.append(combined(run_study(cohort, study, folder / f"{metric}{seed}")))
        results, truth = pd.DataFrame(found), 0.5 * (metric == "c_index")
        yield (
            f"{metric} on {len(found)} tables of noise",
            f"mean {results[metric].mean():.3f}; {np.mean(results['p_value'] <= 0.05):.1%} of p-values at "
            f"or under 0.05; {np.mean(results[f'{metric}_low'] > truth):.1%} of intervals lie above chance",
        )


def tuned_cox(features, time, event, l1_ratio):
    """scikit-survival's elastic net, with its penalty chosen along one path in each of five folds."""
    from sklearn.model_selection import StratifiedKFold
    from sksurv.linear_model import CoxnetSurvivalAnalysis
    from sksurv.util import Surv

    outcome, path = Surv.from_arrays(event, time), {"l1_ratio": l1_ratio, "n_alphas": 25}
    model = CoxnetSurvivalAnalysis(**path, alpha_min_ratio=0.03 if l1_ratio > 0.1 else 0.003).fit(
        features, outcome
    )
    scores = np.zeros(len(model.alphas_))
    for train, held in StratifiedKFold(5, shuffle=True, random_state=0).split(features, event):
        weights = (
            CoxnetSurvivalAnalysis(**path, alphas=model.alphas_).fit(features[train], outcome[train]).coef_
        )
        for index, risk in enumerate((features[held] @ weights).T):
            scores[index] += c_index([(held, risk)], time, event).value
    return lambda new: new @ model.coef_[:, scores.argmax()]


def hazard(folder, options):
    """Each model is fitted once to the same people, and judged by scikit-survival on 2,000 new ones."""
    from sksurv.metrics import concordance_index_censored

    warnings.simplefilter("ignore")
    learners = {
        "adwf": lambda *data: fit_hazards(*data, None).decision.score,
        "lasso": lambda *data: tuned_cox(*data, 1.0),
        "ridge": lambda *data: tuned_cox(*data, 0.01),
    }
    for people, width, affected, effect, share in HAZARDS:
        found, seconds = ({name: [] for name in learners} for _ in range(2))
        for seed in range(2000, 2020):
            rng, everyone = np.random.default_rng(seed), people + 2000
            features = 0.4 * rng.normal(size=(everyone, 1)) + 0.9 * rng.normal(size=(everyone, width))
            risk = features[:, :affected] @ rng.normal(size=affected)
            onset, stay = rng.exponential(np.exp(-effect * risk / risk.std())), rng.uniform(0.1, 1, everyone)
            stay *= np.quantile(onset / stay, share)
            time, event = np.minimum(onset, stay), onset <= stay
            for name, learn in learners.items():
                models, data = [], (features[:people], time[:people], event[:people])
                seconds[name].append(cpu_seconds(lambda: models.append(learn(*data))))  # noqa: B023
                new = event[people:], time[people:], models[0](features[people:])
                found[name].append(concordance_index_censored(*new)[0])
        ratio = min(np.median(seconds[name]) for name in ("lasso", "ridge")) / np.median(seconds["adwf"])
        means = ", ".join(f"{name} {np.mean(values):.3f}" for name, values in found.items())
        case = f"{people} people, {width} features, {affected} carry the hazard, {1 - share:.0%} censored"
        yield case, f"C-index: {means}; {ratio:.0f} times faster than the quicker peer"


def scores(folder, options):
    """The default study on thickness, and RidgeCV after scaling on the same folds, under three seeds."""
    from sklearn.linear_model import RidgeCV
    from sklearn.metrics import mean_absolute_error, r2_score
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    peer = make_pipeline(StandardScaler(), RidgeCV(np.logspace(0, 4, 13)))
    for name, settings in (("ixi", {"label": "age"}), ("oasis1", {"label": "MMSE", "where": ["age >= 60"]})):
        found = {"adwf": [], "adwf with --adjust none": [], "RidgeCV": []}
        for seed in range(3):
            for variant, adjust in zip(found, (None, []), strict=False):
                study = load_study(
                    outcome="score",
                    features=["thickness"],
                    permutations=0,
                    seed=seed,
                    adjust=adjust,
                    **settings,
                )
                cohort, out = (
                    load_cohort(sorted((COHORTS / name).iterdir())),
                    folder / f"{name}{seed}{variant}",
                )
                found[variant].append(combined(run_study(cohort, study, out))[["mae", "r2"]])
            held = (
                read_tsv(out / "predictions.tsv")
                .query("feature_set == 'combined'")
                .merge(read_tsv(out / "features.tsv"))
            )
            repeats = []
            for _, rows in held.groupby("repeat"):
                features = rows.filter(regex="^(left|right)")
                folds = PredefinedSplit(rows["fold"])
                theirs = cross_val_predict(peer, features.fillna(features.mean()), rows["label"], cv=folds)
                repeats.append([error(rows["label"], theirs) for error in (mean_absolute_error, r2_score)])
            found["RidgeCV"].append(np.mean(repeats, axis=0))
        for variant, figures in found.items():
            errors, explained = np.array(figures, float).T
            yield f"{name}, {settings['label']}, {variant}", f"error {span(errors, 2)}; R2 {span(explained)}"


def change(folder, options):
    """OASIS-2's brain volume by group, beside MixedLM with an optimiser that converges on it."""
    import statsmodels.formula.api as smf

    table = pd.read_csv(COHORTS / "oasis2/oasis_longitudinal.csv").sort_values(["Subject ID", "MR Delay"])
    person, group = pd.factorize(table["Subject ID"])[0], pd.factorize(table["Group"], sort=True)[0]
    table = table.assign(
        years=table["MR Delay"] / 365.25,
        age=table.groupby(person)["Age"].transform("min"),
        male=1.0 * (table["M/F"] == "M"),
    )
    model = smf.mixedlm(
        "nWBV ~ 0 + Group + Group:years + age + male", table, groups=person, re_formula="~years"
    )
    arrays = (
        table[["nWBV"]].to_numpy(),
        table["years"].to_numpy(),
        group,
        person,
        table[["age", "male"]].to_numpy(float),
    )
    ours, theirs = [], []
    warnings.simplefilter("ignore")
    mixed_slopes(*arrays, np.ones((2, 1), bool))
    our_time = cpu_seconds(lambda: ours.extend(mixed_slopes(*arrays, np.ones((2, 1), bool))[0][0]))
    their_time = cpu_seconds(
        lambda: theirs.extend(model.fit(method="nm", maxiter=3000).fe_params.filter(like=":years"))
    )
    gap = np.abs(np.divide(ours, theirs) - 1).max()
    yield (
        "oasis2, slopes of nWBV",
        f"within {gap:.1e} of statsmodels' as a share; {their_time / our_time:.0f} times faster",
    )


def norms(folder, options):
    """Everyone in IXI is a control, and is scored while held out. Three seeds."""
    means, deviations = [], []
    for seed in range(3):
        study = load_study(outcome="score", label="age", repeats=1, permutations=0, seed=seed)
        run_study(load_cohort(COHORTS / "ixi/thickness.csv"), study, folder / str(seed))
        found = read_tsv(folder / str(seed) / "zscores.tsv")
        by_site = found.filter(regex="^(left|right)").groupby(found["site"])
        means += by_site.mean().stack().tolist()
        deviations += by_site.std().stack().tolist()
    yield "ixi, each region at each site", f"mean z {span(means)}; standard deviation {span(deviations)}"


if __name__ == "__main__":
    run_checks(__doc__, [noise, hazard, scores, change, norms], tables="of noise (default: 200)")
