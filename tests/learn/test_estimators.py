import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import check_estimator

from adwf.learn import AutoClassifier, ComBat, CovariateAdjuster, RFEClassifier
from adwf.learn.recipe import ELIMINATING, GRID, Recipe
from adwf.learn.splits import stratified_draws, stratified_folds
from adwf.learn.training import Trainer
from adwf.learn.tuning import neighbour_grid, rbf_grid
from tests.learn.problems import problem

INNER = StratifiedKFold(4, shuffle=True, random_state=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator", [AutoClassifier(), *map(RFEClassifier, ELIMINATING), ComBat(), CovariateAdjuster()], ids=repr
)
def test_passes_scikit_learns_checks(estimator):
    assert "failed" not in {check["status"] for check in check_estimator(estimator)}


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("svm", SVC(kernel="linear", class_weight="balanced", tol=1e-9)),
        ("lr", LogisticRegression(class_weight="balanced", solver="newton-cholesky", tol=1e-12)),
    ],
)
def test_equals_rfecv(name, peer):
    features, positive = problem(50, 30)
    ours = RFEClassifier(name, cv=INNER).fit(features, positive)
    expected = RFECV(peer, cv=INNER, scoring="balanced_accuracy").fit(features, positive)
    np.testing.assert_allclose(ours.cv_scores_.mean(axis=0), expected.cv_results_["mean_test_score"])
    assert ours.cv_scores_.mean(axis=0)[ours.n_features_ - 1] == pytest.approx(
        ours.cv_scores_.mean(axis=0).max()
    )
    expected = RFE(peer, n_features_to_select=ours.n_features_).fit(features, positive)
    assert ours.ranking_.tolist() == expected.ranking_.tolist()
    np.testing.assert_allclose(ours.coef_, expected.estimator_.coef_, atol=1e-5)
    np.testing.assert_allclose(
        ours.decision_function(features), expected.decision_function(features), atol=1e-4
    )
    np.testing.assert_array_equal(ours.transform(features), expected.transform(features))


def test_of_sizes_that_tie_the_one_with_the_widest_margins_is_kept():
    features, positive = problem(20, 3, seed=1, effect=4)
    fitted = RFEClassifier(C=0.1).fit(features, positive)
    assert (fitted.cv_scores_ == pytest.approx(1)) and fitted.n_features_ > 1


def grid_search(estimator, grid, features, positive, splits):
    folds = [(np.flatnonzero(~held), np.flatnonzero(held)) for held in splits]
    search = GridSearchCV(estimator, grid, cv=folds, scoring="balanced_accuracy", refit=False)
    return search.fit(features, positive).cv_results_["mean_test_score"]


@pytest.mark.parametrize(("rows", "held_out"), [(61, None), (61, 10), (311, None), (311, 10)])
def test_rbf_grid_equals_grid_search(rows, held_out):
    features, positive = problem(rows, 4)
    person, rng, costs, gammas = np.arange(rows), np.random.default_rng(0), GRID[3:], GRID[1:4]
    splits = stratified_folds(positive, person, 3, rng)
    if held_out:
        splits = stratified_draws(positive, person, 4, held_out, rng)
    trainer = Trainer(features, positive, person, Recipe(), rng)
    ours = rbf_grid(features, positive, trainer.weights, trainer.trials(splits), costs, gammas)
    peer = SVC(class_weight="balanced", tol=1e-8)
    expected = grid_search(peer, {"C": costs, "gamma": gammas}, features, positive, splits)
    np.testing.assert_allclose(ours.ravel(), expected)


@pytest.mark.parametrize("width", [4, 40])
def test_both_solvers_agree_on_the_flat_parts_of_an_rbf_grid(width, monkeypatch):
    """At a low cost many intercepts are optimal, and scikit-learn's depends on rounding."""
    features, positive = problem(320, width)
    person, rng = np.arange(320), np.random.default_rng(0)
    trainer = Trainer(features, positive, person, Recipe(), rng)
    trials = trainer.trials(stratified_folds(positive, person, 2, rng))
    by_libsvm = rbf_grid(features, positive, trainer.weights, trials, GRID, GRID[:4])
    monkeypatch.setattr("adwf.learn.tuning.MOST_OWN_ROWS", 320)
    np.testing.assert_allclose(
        by_libsvm, rbf_grid(features, positive, trainer.weights, trials, GRID, GRID[:4])
    )


@pytest.mark.parametrize("rows", [80, 320, 330, 341])
def test_an_rbf_of_very_low_cost_still_tells_the_classes_apart(rows):
    features, positive = problem(rows, 4, effect=2)
    fitted = RFEClassifier("rbf", n_features_to_select=4, C_grid=[0.001], gamma_grid=[0.01])
    assert fitted.fit(features, positive).score(features, positive) > 0.8


def test_neighbour_grid_equals_grid_search():
    features, _ = problem(60, 4)
    positive = np.arange(60) % 2 == 0  # equal classes, since scikit-learn's has no class weights
    trainer = Trainer(features, positive, np.arange(60), Recipe(), np.random.default_rng(0))
    splits = stratified_folds(positive, np.arange(60), 5, np.random.default_rng(0))
    expected = grid_search(KNeighborsClassifier(), {"n_neighbors": [1, 3, 9]}, features, positive, splits)
    np.testing.assert_allclose(
        neighbour_grid(features, positive, trainer.trials(splits), [1, 3, 9]), expected
    )


@pytest.mark.parametrize("rows", [80, 330])
def test_final_rbf_equals_scikit_learns(rows):
    features, positive = problem(rows, 6)
    ours = RFEClassifier("rbf", n_features_to_select=3, C_grid=[1, 10], gamma_grid=[0.1, 1]).fit(
        features, positive
    )
    kept = ours.transform(features)
    peer = SVC(class_weight="balanced", tol=1e-9, **ours.best_params_).fit(kept, positive)
    np.testing.assert_allclose(ours.decision_function(features), peer.decision_function(kept), atol=1e-4)


def test_final_naive_bayes_and_neighbours_equal_scikit_learns():
    features, positive = problem(80, 6)
    bayes = RFEClassifier("nb").fit(features, positive)
    kept = bayes.transform(features)
    peer = GaussianNB().fit(kept, positive, compute_sample_weight("balanced", positive))
    np.testing.assert_allclose(bayes.predict_proba(features), peer.predict_proba(kept), atol=1e-9)

    nearest = RFEClassifier("knn", class_weight=None).fit(features, positive)
    kept = nearest.transform(features)
    peer = KNeighborsClassifier(**nearest.best_params_).fit(kept, positive)
    np.testing.assert_allclose(nearest.predict_proba(features), peer.predict_proba(kept), atol=1e-9)


@pytest.mark.parametrize("name", ["svm", "lr", "rbf", "nb"])
def test_a_person_with_many_visits_weighs_as_one(name):
    features, positive = problem(30, 8)
    person = np.repeat(np.arange(30), np.where(np.arange(30) < 5, 6, 1))
    once = RFEClassifier(name, C_grid=[1, 10]).fit(features, positive)
    often = RFEClassifier(name, C_grid=[1, 10]).fit(features[person], positive[person], groups=person)
    np.testing.assert_allclose(often.decision_function(features), once.decision_function(features), atol=1e-6)


def test_bad_input_is_named():
    features, positive = problem(12, 4)
    cases = {
        "1 class": lambda: RFEClassifier().fit(features, np.ones(12)),
        "only 1 sample": lambda: RFEClassifier().fit(features, np.arange(12) == 0),
        "both classes. Give": lambda: RFEClassifier().fit(features, positive, groups=np.zeros(12)),
        "infinity": lambda: RFEClassifier().fit(np.where(features > 1, np.inf, features), positive),
        "gamma_grid": lambda: RFEClassifier("rbf", gamma_grid=[0]).fit(features, positive),
        "divide all the rows": lambda: RFEClassifier(cv=TimeSeriesSplit(2)).fit(features, positive),
        "no column": lambda: ComBat("site").fit(features),
    }
    for message, case in cases.items():
        with pytest.raises(ValueError, match=message):
            case()


def test_adjuster_leaves_least_squares_residuals():
    features, _ = problem(40, 6)
    adjusted = CovariateAdjuster([0, -1]).fit(features[:30]).transform(features[30:])
    fit = LinearRegression().fit(features[:30, [0, -1]], features[:30, 1:-1])
    expected = features[30:, 1:-1] - fit.predict(features[30:, [0, -1]]) + features[:30, 1:-1].mean(axis=0)
    np.testing.assert_allclose(adjusted, expected, atol=1e-10)


def people():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(60, 2)), columns=["fa", "md"])
    sex, coil = rng.choice(["F", "M"], 60), rng.choice(["head", "neck", "body"], 60)
    table = table.assign(sex=sex, age=rng.uniform(55, 90, 60), coil=coil, smoker=rng.random(60) < 0.4)
    table["fa"] += 2 * (sex == "M") - (coil == "neck") + table["age"] / 10
    return table.assign(wave=pd.Categorical(rng.integers(1, 4, 60)))


COVARIATES = ["sex", "age", "coil", "smoker", "wave"]


def test_adjuster_takes_text_as_categories_as_statsmodels_does():
    ols = pytest.importorskip("statsmodels.formula.api").ols
    train, test = people()[:45], people()[45:].query("sex == 'M'")
    adjuster = CovariateAdjuster(COVARIATES).set_output(transform="pandas").fit(train)
    assert adjuster.categories_ == {"sex": ["F", "M"], "coil": ["body", "head", "neck"], "wave": list("123")}
    for name in ("fa", "md"):
        fit, mean = ols(f"{name} ~ {' + '.join(COVARIATES)}", train).fit(), train[name].mean()
        np.testing.assert_allclose(adjuster.transform(train)[name], fit.resid + mean)
        np.testing.assert_allclose(adjuster.transform(test)[name], test[name] - fit.predict(test) + mean)


@pytest.mark.parametrize("dtype", [object, str])
def test_an_array_may_hold_text_covariates_too(dtype):
    table = people()[["fa", "md", "sex", "age"]]
    expected = CovariateAdjuster(["sex", "age"]).fit_transform(table.assign(sex=table["sex"] == "M"))
    cells = table.to_numpy().astype(dtype)
    np.testing.assert_allclose(CovariateAdjuster([2, 3]).fit_transform(cells), expected)


def test_combat_takes_text_covariates_as_neurocombat_does():
    reference = pytest.importorskip("neuroCombat").neuroCombat
    table = people()[["fa", "md", "sex", "coil"]].assign(rd=people()["age"] / 9)
    features = table[["fa", "md", "rd"]].to_numpy()
    expected = reference(features.T, table[["coil", "sex"]], "coil", categorical_cols=["sex"])["data"].T
    np.testing.assert_allclose(ComBat("coil", "sex").fit_transform(table), expected, atol=1e-3)


def test_bad_covariates_are_named():
    table = people()
    ages = table["age"].astype(object).mask(table.index == 3, "unknown")
    adjuster = CovariateAdjuster(COVARIATES)
    cases = {
        "'sex' holds 'X', which fit did not see.*'F', 'M'": (table, table.assign(sex="X")),
        "'sex' holds 'M', which fit did not see": (table.assign(sex="F"), table),
        "'sex' has missing values": (table, table.assign(sex=table["sex"].mask(table.index == 3))),
        "'age' has text among its numbers: 'unknown'": (table.assign(age=ages), table),
        "'hand' holds text, such as 'R'": (table.assign(hand="R"), table),
    }
    for message, (train, test) in cases.items():
        with pytest.raises(ValueError, match=message):
            adjuster.fit(train).transform(test)


def test_a_users_pipeline_on_a_data_frame():
    features, positive = problem(90, 10, effect=1.5)
    site = np.arange(90) % 3
    table = (
        pd.DataFrame(features + 10 * site[:, None]).add_prefix("fa_").assign(site=np.array(list("abc"))[site])
    )
    pipeline = make_pipeline(ComBat("site"), StandardScaler(), RFEClassifier()).set_output(transform="pandas")
    assert cross_val_score(pipeline, table, positive, scoring="roc_auc").mean() > 0.85
    assert "fa_0" in pipeline.fit(table, positive).get_feature_names_out()
