"""Predicting a number."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.linear_model import RidgeCV
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.interfaces import Classify
from adwf.simulate.tables import simulate_table
from tests.cli.running import adwf
from tests.study.following import designed, finished, saved

MEMORY = {"outcome": "score", "label": "Memory"}


def cohort(people=120, effect=1.0, seed=0, **more):
    table = simulate_table({"MCI": people}, {"fa": 8, "csf": 3}, effect=0, sites=2, seed=seed, **more)
    signal = effect * table.filter(regex="fa_region0[123]").sum(axis=1)
    return table.assign(Memory=(signal + np.random.default_rng(seed + 99).normal(size=len(table))).round(3))


def test_the_errors_are_those_of_the_held_out_predictions(tmp_path):
    read = finished(cohort(), tmp_path, permutations=19, **MEMORY)
    results, held = (
        read("results").set_index("feature_set"),
        read("predictions").query("feature_set == 'combined'"),
    )
    assert results.mae["combined"] == pytest.approx(mean_absolute_error(held.label, held.predicted))
    assert results.r2["combined"] == pytest.approx(r2_score(held.label, held.predicted))
    assert results.r2_low["combined"] > 0.2 and results.p_value["combined"] == 0.05
    gain = read("comparisons").query("against == 'baseline'").set_index("metric")
    assert gain.difference["r2"] == pytest.approx(results.r2["combined"] - max(results.r2["baseline"], 0))
    assert gain.high["mae"] < 0 < gain.low["r2"]


def test_associations_are_statsmodels(tmp_path):
    table = cohort()
    found = finished(table, tmp_path, **MEMORY)("differences").set_index("feature").loc["fa_region02"]
    fit = smf.ols("fa_region02 ~ Memory + age + sex + site", table).fit()
    assert (found.slope, found.p) == pytest.approx((fit.params.Memory, fit.pvalues.Memory))
    assert found.d == pytest.approx(fit.params.Memory * table.Memory.std() / np.sqrt(fit.scale))
    left = [smf.ols(f"{name} ~ age + sex + site", table).fit().resid for name in ("fa_region02", "Memory")]
    assert found.r == pytest.approx(np.corrcoef(left)[0, 1])


@pytest.mark.parametrize("unit", [1e-9, 1e6])
def test_the_unit_of_the_score_changes_nothing_else(unit, tmp_path_factory):
    table = cohort(60)
    plain, scaled = (
        finished(table.assign(Memory=table.Memory * factor), tmp_path_factory.mktemp("unit"), **MEMORY)
        for factor in (1, unit)
    )
    np.testing.assert_allclose(scaled("results").mae, unit * plain("results").mae, rtol=1e-5)
    np.testing.assert_allclose(scaled("comparisons").p_value, plain("comparisons").p_value, rtol=1e-4)


def test_scores_of_the_same_kind_are_features_only_by_name(tmp_path):
    table, rng = cohort(), np.random.default_rng(5)
    kindred = ["ADNI_EF", "TrailsB", "memory_delayed", "ADAS13", "verbal_fluency"]
    table = table.assign(**{name: table.Memory + rng.normal(size=len(table)) for name in kindred})
    table = table.assign(scaled=100 + 15 * table.Memory, glucose=rng.normal(5, 1, len(table)))
    used = designed(table, tmp_path, **MEMORY).comparisons[0].everything.columns
    assert [name for name in used if not name.startswith(("fa_", "csf_"))] == ["glucose"]
    named = designed(table, tmp_path, features=["fa", "TrailsB", "Memory"], **MEMORY).comparisons[0]
    assert named.everything.columns[8:] == ["TrailsB"]


def test_what_is_predicted_is_no_feature_covariate_or_baseline(tmp_path):
    age = designed(cohort(), tmp_path, outcome="score", label="AGE", features=["*"]).comparisons[0]
    assert not any("age" in (*each.columns, *each.covariates) for each in age.sets.values())
    tau = designed(cohort(), tmp_path, outcome="score", label="csf_tau").comparisons[0]
    assert all(name.startswith("fa_") for name in tau.everything.columns)


def test_noise_explains_nothing_even_with_repeated_visits(tmp_path_factory):
    found = []
    for seed in range(8):
        table = cohort(50, effect=0, seed=seed, visits=3)
        table["Memory"] = 0.1 * table.Memory + table.groupby("participant_id").Memory.transform("first")
        read = finished(table, tmp_path_factory.mktemp("noise"), visits="all", **MEMORY)
        assert (read("predictions").groupby("participant_id").fold.nunique() == 1).all()
        found.append(read("results").set_index("feature_set").r2["combined"])
    assert np.mean(found) < 0


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (cohort(), {"outcome": "score"}, "--label MMSE"),
        (cohort(), {"outcome": "score", "label": "site"}, "no numbers"),
        (cohort(), {"outcome": "score", "label": "absent"}, "no table has a column"),
        (cohort(), {"label": "Memory"}, "add --outcome score"),
        (cohort(), MEMORY | {"contrasts": ["AD:CN"]}, "does not go with --contrast"),
        (cohort(9), MEMORY, "only 9 people"),
        (cohort().assign(Memory=3), MEMORY, "the same value"),
    ],
)
def test_refusals_name_their_cause(table, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        designed(table, tmp_path, **settings)


def test_a_node_trains_a_model_that_predicts_and_its_study_repeats(tmp_path):
    table = cohort(400).drop(columns="diagnosis")
    inputs = {"repeats": 1, "permutations": 0, "out_dir": str(tmp_path / "out")}
    for people in (150, 200):  # the same study on more people just runs
        outputs = Classify(tables=[saved(table[:people], tmp_path)], **inputs, **MEMORY).run().outputs
    (model,) = (name for name in outputs.model_files if name.endswith("Memory_combined_auto.json"))
    new = saved(table[200:].rename(columns={"Memory": "recall"}), tmp_path, "new.csv")
    assert adwf("predict", model, new, "--label", "recall", "--out", tmp_path / "new.tsv").returncode == 0
    found, checked = read_tsv(tmp_path / "new.tsv"), read_tsv(tmp_path / "new_validation.tsv")
    assert (
        checked.r2[0] == pytest.approx(r2_score(table.Memory[200:], found.predicted)) and checked.r2[0] > 0.5
    )
    assert found.predicted.between(table.Memory[:200].min(), table.Memory[:200].max()).all()
    again = adwf(
        "classify", outputs.features_file, "--study", tmp_path / "out/study.toml", "--out", tmp_path / "again"
    )
    assert again.returncode == 0
    pd.testing.assert_frame_equal(read_tsv(tmp_path / "again/results.tsv"), read_tsv(outputs.results_file))


@pytest.mark.parametrize(
    ("name", "settings"), [("ixi", {"label": "age"}), ("oasis1", {"label": "MMSE", "where": ["age >= 60"]})]
)
def test_real_scores_are_predicted_as_well_as_by_ridge(name, settings, real_data, tmp_path):
    tables = sorted((real_data / "cohorts" / name).iterdir())
    read = finished(tables, tmp_path, outcome="score", features=["thickness"], **settings)
    held = read("predictions").query("feature_set == 'combined'").merge(read("features"))
    features = held.filter(regex="^(left|right)").pipe(lambda table: table.fillna(table.mean()))
    peer = make_pipeline(StandardScaler(), RidgeCV(np.logspace(0, 4, 13)))
    theirs = cross_val_predict(peer, features, held.label, cv=PredefinedSplit(held.fold))
    assert mean_absolute_error(held.label, held.predicted) <= mean_absolute_error(held.label, theirs)


def test_a_volume_is_not_predicted_from_its_other_name_or_its_parts(tmp_path):
    table, rng = cohort(), np.random.default_rng(3)
    whole = rng.normal(3500, 400, len(table))
    table = table.assign(
        **{"Left-Hippocampus": whole, "volume_Left-Hippocampus": whole, "subfield_lh_CA1": whole / 6}
    )
    used = (
        designed(table, tmp_path, outcome="score", label="Left-Hippocampus").comparisons[0].everything.columns
    )
    assert not [name for name in used if "Hippocampus" in name or "CA1" in name]
