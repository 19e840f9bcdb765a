from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from adwf.cohort import Cohort
from adwf.files import read_json, read_tsv
from adwf.learn import parallel
from adwf.report import write_group_report
from adwf.simulate.tables import simulate_table
from adwf.study import load_study, run_permutation_task, run_study
from tests.report.pages import words

QUICK = {"repeats": 1, "permutations": 9}


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_the_default_study_finds_a_strong_effect_and_its_files_agree(cohort_of, table, tmp_path):
    results = run_study(cohort_of(table), load_study(), tmp_path).set_index("feature_set")
    combined = results.loc["combined"]
    assert combined["p_corrected"] == 1 / 200 and combined["balanced_accuracy_low"] > 0.6
    assert results.loc["baseline", "balanced_accuracy"] < 0.7

    predictions = read_tsv(tmp_path / "predictions.tsv").query("feature_set == 'combined'")
    assert len(predictions) == 5 * 30
    accuracy = balanced_accuracy_score(predictions["label"], predictions["predicted"])
    areas = [
        roc_auc_score(f["label"] == "AD", f["score"]) for _, f in predictions.groupby(["repeat", "fold"])
    ]
    assert (combined["balanced_accuracy"], combined["auc"]) == pytest.approx((accuracy, np.mean(areas)))
    first = predictions.query("repeat == 1")
    assert combined["tested_statistic"] == pytest.approx(
        balanced_accuracy_score(first["label"], first["predicted"])
    )
    assert read_tsv(tmp_path / "permutations.tsv")["balanced_accuracy"].mean() == pytest.approx(0.5, abs=0.04)

    top = read_tsv(tmp_path / "top_features.tsv").query("feature_set == 'fa'").iloc[0]
    assert (
        top["region"] in ("region01", "region02", "region03") and top["weight"] < 0 and top["frequency"] > 0.5
    )
    against = (
        read_tsv(tmp_path / "comparisons.tsv").query("against == 'baseline' and metric == 'auc'").iloc[0]
    )
    assert against["difference"] == pytest.approx(combined["auc"] - max(results.loc["baseline", "auc"], 0.5))


def test_processes_and_tasks_give_the_files_of_one_process(cohort_of, table, tmp_path, monkeypatch):
    cohort, study = (
        cohort_of(table),
        load_study(classifiers=["auto", "svm", "knn"], audit_leakage=True, **QUICK),
    )
    run_study(cohort, study, tmp_path / "one")
    monkeypatch.setattr(parallel, "_WORTH_A_PROCESS", 1e-9)
    run_study(cohort, study, tmp_path / "two", nprocs=2)
    for task in (3, 1, 2):
        run_permutation_task(cohort, study, tmp_path / "tasks", (task, 3))
    assert [path.name for path in (tmp_path / "tasks").iterdir()] == ["permutations"]
    said = []
    run_study(cohort, study, tmp_path / "tasks", say=said.append)
    assert "9 permutations are done already." in said
    assert contents(tmp_path / "one") == contents(tmp_path / "two") == contents(tmp_path / "tasks")


def test_an_interrupted_run_resumes(cohort_of, table, tmp_path):
    cohort, study, out_dir = cohort_of(table), load_study(repeats=1, permutations=19), tmp_path / "cut"

    def interrupt(share, seconds_left):
        if len(list(out_dir.glob("permutations/*/*.json"))) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_study(cohort, study, out_dir, progress=interrupt)
    assert not (out_dir / "run.json").exists()
    said = []
    run_study(cohort, study, out_dir, say=said.append)
    run_study(cohort, study, tmp_path / "whole")
    assert "9 permutations are done already." in said
    assert contents(out_dir) == contents(tmp_path / "whole")


def test_only_a_change_redoes_a_run_and_nothing_stale_stays(cohort_of, table, tmp_path):
    out_dir, said = tmp_path / "out", []
    run_study(cohort_of(table), load_study(**QUICK), out_dir)
    run_study(cohort_of(table), load_study(out_dir / "study.toml"), out_dir, say=said.append)
    assert "The results are up to date." in said

    table.loc[0, "fa_region01"] += 1e-3
    run_study(cohort_of(table), load_study(**QUICK), out_dir, say=said.append)
    assert not any("done already" in line for line in said)
    run_study(
        cohort_of(table), load_study(classifiers=["lr"], repeats=1, permutations=0), out_dir, overwrite=True
    )
    assert not (out_dir / "permutations.tsv").exists() and not list(out_dir.glob("models/*_auto.json"))


@pytest.mark.parametrize("cv", ["kfold", "loo", "holdout", "site"])
def test_noise_with_visits_mmse_and_tiny_sites_scores_chance(cv, tmp_path):
    scores, settings = [], {"classifiers": ["auto", "svm"], "visits": "all", "permutations": 0}
    for seed in range(10):
        frame = simulate_table({"CN": 18, "AD": 14}, {"fa": 8}, effect=0, visits=3, sites=2, seed=seed)
        frame["site"] = (
            frame["participant_id"]
            .map({"sub-00001": "x", "sub-00002": "y", "sub-00003": "y"})
            .fillna(frame["site"])
        )
        study = load_study(cv=cv, repeats=5 if cv == "holdout" else 1, **settings)
        results = run_study(Cohort(frame), study, tmp_path, overwrite=True).set_index("feature_set")
        scores.append(results.loc["combined", ["balanced_accuracy", "auc"]])
    assert np.mean(scores, axis=0) == pytest.approx(np.full((2, 2), 0.5), abs=0.1)
    marked = read_tsv(tmp_path / "predictions.tsv").query(
        "feature_set == 'combined' and participant_id < 'sub-00004'"
    )
    assert len(marked) and not marked["harmonised"].any()


def test_a_missing_modality_does_not_give_away_the_diagnosis(tmp_path):
    scores = []
    for seed in range(5):
        frame = simulate_table({"CN": 30, "AD": 50}, {"fa": 6, "thickness": 12}, effect=0, seed=seed)
        patients = frame.index[frame["diagnosis"] == "AD"]
        frame.loc[patients[:20], "fa_region01":"fa_region06"] = np.nan
        frame.loc[patients[20:], "thickness_region08":] = np.nan
        results = run_study(
            Cohort(frame), load_study(classifiers=["nb"], repeats=1, permutations=0), tmp_path / str(seed)
        )
        scores += results["balanced_accuracy"].tolist()
        assert set(results["n"]) == {60}
    assert max(scores) < 0.75


def test_a_baseline_below_chance_in_matched_groups_is_no_gain_to_beat(tmp_path):
    frame = simulate_table({"CN": 12, "AD": 12}, {"fa": 20}, effect=0).sort_values("diagnosis")
    pairs = np.tile(np.arange(12), 2)
    frame = frame.assign(age=60.0 + pairs, sex=np.where(pairs % 2, "F", "M"), site=(pairs // 3).astype(str))
    default = run_study(Cohort(frame), load_study(permutations=0), tmp_path / "auto").set_index("feature_set")
    assert default.loc["baseline", ["balanced_accuracy", "auc"]].tolist() == [0.5, 0.5]

    study = load_study(classifiers=["svm"], permutations=0)
    results = run_study(Cohort(frame), study, tmp_path).set_index("feature_set")
    assert results.loc["baseline", "balanced_accuracy"] < 0.3
    assert "A baseline below 0.5 only means chance" in words(write_group_report(tmp_path))
    gain = read_tsv(tmp_path / "comparisons.tsv").set_index("metric").loc["balanced_accuracy"]
    assert gain["against_chance"] and gain["p_value"] > 0.05
    assert gain["difference"] == pytest.approx(results.loc["combined", "balanced_accuracy"] - 0.5)

    selected = read_tsv(tmp_path / "top_features.tsv").query("feature_set == 'fa'")["selected"]
    assert selected.is_monotonic_decreasing and selected.iloc[0]


def test_the_dti_study_with_its_audit(cohort_of, tmp_path):
    frame = simulate_table({"CN": 7, "LMCI": 6, "AD": 6}, {"fa": 20, "md": 20}, effect=4)
    results = run_study(
        cohort_of(frame), load_study("dti", permutations=1, repeats=1, audit_leakage=True), tmp_path
    )
    assert len(results) == 3 * 4 * 2
    predictions = read_tsv(tmp_path / "predictions.tsv")
    assert set(predictions.groupby(["contrast", "feature_set", "classifier", "fold"]).size()) == {1}
    assert "region01" in set(read_tsv(tmp_path / "recurring_regions.tsv")["region"])
    assert read_tsv(tmp_path / "leakage.tsv")["permuted_mean"].min() > 0.85
    assert "leave-one-out" in read_json(tmp_path / "run.json")["Methods"]


@pytest.mark.parametrize(
    ("study", "sets"),
    [
        ("multimodal", ["thickness", "subfield", "csf_apoe"]),
        (Path(__file__).parents[2] / "workflows/study.toml", ["thickness", "fluid"]),
    ],
)
def test_multimodal_studies(cohort_of, tmp_path, study, sets):
    frame = simulate_table(
        {"CN": 10, "MCI": 8, "AD": 8},
        {"thickness": 68, "subfield": 24, "csf": 3, "apoe": 1, "fa": 2},
        effect=3,
    )
    study = load_study(study, tuning_draws=10, folds=4, repeats=1, permutations=0)
    results = run_study(cohort_of(frame), study, tmp_path).query("contrast == 'AD:CN'")
    assert results["feature_set"].unique().tolist() == [*sets, "combined", "baseline"]
    assert results.query("feature_set == 'combined'")["auc"].min() > 0.8
