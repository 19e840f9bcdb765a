"""A user's scikit-learn classifier gets the validation that adwf's own get."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from adwf.cohort import Cohort
from adwf.errors import InputError
from adwf.files import read_tsv, write_tsv
from adwf.interfaces import Classify
from adwf.learn import RFEClassifier, parallel
from adwf.simulate.tables import simulate_table
from adwf.study import load_study, run_study
from tests.report.pages import words

QUICK = load_study(repeats=1, folds=4, permutations=0)


def combined(table):
    return table.query("feature_set == 'combined'")


def test_its_scores_are_those_of_a_pipeline_fitted_by_hand_on_each_training_fold(table, tmp_path):
    study = load_study(repeats=1, folds=4, permutations=0, adjust=[])
    run_study(Cohort(table), study, tmp_path, estimator=LogisticRegression(tol=1e-10))
    people = table.set_index("participant_id")
    features, ill = people.filter(regex="^(fa|csf)_"), people["diagnosis"] == "AD"
    for _, fold in combined(read_tsv(tmp_path / "predictions.tsv")).groupby("fold"):
        held = fold["participant_id"]
        by_hand = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", tol=1e-10))
        by_hand.fit(features.drop(held), ill.drop(held))
        np.testing.assert_allclose(fold["score"], by_hand.decision_function(features.loc[held]), atol=1e-5)


def test_selection_inside_it_cannot_leak_even_if_it_was_fitted_on_everyone(tmp_path):
    scores = []
    for seed in range(8):
        noise = simulate_table({"CN": 20, "AD": 20}, {"fa": 300}, effect=0, visits=3, seed=seed)
        estimator = make_pipeline(SelectKBest(k=10), KNeighborsClassifier(1))
        estimator.fit(noise.filter(like="fa_"), noise["diagnosis"])
        study = load_study(repeats=1, permutations=0, visits="all")
        results = run_study(Cohort(noise), study, tmp_path / str(seed), estimator=estimator)
        scores.append(combined(results)["balanced_accuracy"].item())
    assert np.mean(scores) == pytest.approx(0.5, abs=0.08)


class Spy(ClassifierMixin, BaseEstimator):
    """Has no scores, and takes the people."""

    def fit(self, X, y, groups):
        assert len(set(groups)) < len(y)
        self.classes_, self.seen_ = np.unique(y), {row.tobytes() for row in X}
        return self

    def predict(self, X):
        assert not self.seen_ & {row.tobytes() for row in X} or X.shape[1] < 8  # the baseline's rows recur
        return (X[:, 0] < 0).astype(int)


def test_it_may_take_the_people_and_give_only_labels(tmp_path):
    table = simulate_table({"CN": 16, "AD": 16}, {"fa": 8}, effect=4, visits=3)
    study = load_study(repeats=1, permutations=0, visits="all")
    results = run_study(Cohort(table), study, tmp_path, estimator=Spy())
    assert combined(results)["balanced_accuracy"].item() > 0.85


@pytest.mark.parametrize(
    "estimator",
    [
        RandomForestClassifier(10),
        GridSearchCV(
            make_pipeline(StandardScaler(), LogisticRegression()), {"logisticregression__tol": [1e-4]}, cv=2
        ),
        RFEClassifier(),
    ],
    ids=["forest", "search", "adwf's"],
)
def test_one_seed_gives_one_result_in_any_process(table, tmp_path, monkeypatch, estimator):
    study = load_study(repeats=1, folds=3, permutations=1)
    first = run_study(Cohort(table), study, tmp_path / "one", estimator=estimator)
    monkeypatch.setattr(parallel, "_WORTH_A_PROCESS", 1e-9)
    run_study(Cohort(table), study, tmp_path / "two", nprocs=2, estimator=estimator)
    for name in ("predictions.tsv", "permutations.tsv"):
        assert (tmp_path / "one" / name).read_bytes() == (tmp_path / "two" / name).read_bytes()
    assert combined(first)["auc"].item() > 0.8


def test_another_estimator_is_never_taken_for_the_one_that_ran(table, tmp_path):
    said = []
    for tolerance in (1e-4, 1e-4, 1e-6):
        run_study(
            Cohort(table),
            QUICK,
            tmp_path,
            estimator=LogisticRegression(tol=tolerance),
            overwrite=True,
            say=said.append,
        )
    assert said.count("The results are up to date.") == 1
    with pytest.raises(InputError, match="results of another estimator"):
        run_study(Cohort(table), QUICK, tmp_path, estimator=LogisticRegression(tol=1e-5))


def test_the_node_takes_it_and_the_report_names_it(table, tmp_path):
    tables = [write_tsv(tmp_path / "table.tsv", table)]
    node = Classify(tables=tables, estimator=RandomForestClassifier(7), repeats=1, folds=3, permutations=0)
    outputs = node.run(cwd=tmp_path).outputs
    assert set(read_tsv(outputs.results_file)["classifier"]) == {"RandomForestClassifier"}
    text = words(outputs.report_file)
    assert "RandomForestClassifier(n_estimators=7) in scikit-learn" in text and "Guyon" not in text


def test_one_that_cannot_take_a_small_family_is_named_and_costs_no_earlier_result(table, tmp_path):
    estimator = make_pipeline(PCA(5), LogisticRegression())
    results = run_study(Cohort(table.filter(regex="^(?!csf)")), QUICK, tmp_path, estimator=estimator)
    assert list(results["feature_set"]) == ["fa", "combined", "baseline"]
    with pytest.raises(InputError, match=r"rows of 3 features \(n_components=5"):
        run_study(Cohort(table), QUICK, tmp_path, estimator=estimator)
    assert read_tsv(tmp_path / "results.tsv").equals(results)


@pytest.mark.parametrize("estimator", [LinearRegression(), LogisticRegression, "svm"])
def test_what_is_no_classifier_is_refused_before_anything_is_written(table, tmp_path, estimator):
    with pytest.raises(InputError, match="not a scikit-learn classifier"):
        run_study(Cohort(table), QUICK, tmp_path / "out", estimator=estimator)
    assert not (tmp_path / "out").exists()
