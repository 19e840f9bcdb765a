import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from adwf.learn.elimination import eliminate
from tests.learn.problems import AWKWARD, awkward_problem, problem

pytestmark = pytest.mark.filterwarnings("error:A fit did not converge")
RANKERS = pytest.mark.parametrize("ranker", ["svm", "lr"])


def reference(ranker):
    if ranker == "svm":
        return SVC(kernel="linear", tol=1e-10)
    return LogisticRegression(solver="newton-cholesky", tol=1e-12)


def assert_same_ranking(ranker, features, positive, costs):
    expected = RFE(reference(ranker), n_features_to_select=1).fit(features, positive, sample_weight=costs)
    assert (
        eliminate(ranker, features, positive, costs).order.tolist() == np.argsort(expected.ranking_).tolist()
    )


@RANKERS
@pytest.mark.parametrize("shape", [(60, 150), (40, 40), (40, 41), (90, 25), (320, 12), (220, 45), (6, 30)])
def test_ranking_is_scikit_learns(ranker, shape):
    features, positive = problem(*shape)
    assert_same_ranking(ranker, features, positive, np.where(positive, 1.5, 0.75))


@RANKERS
def test_ranking_is_scikit_learns_on_correlated_real_measures(ranker):
    features, benign = load_breast_cancer(return_X_y=True)
    assert_same_ranking(ranker, scale(features), benign == 1, np.ones(len(benign)))


@RANKERS
def test_ranking_is_scikit_learns_on_csf(ranker, real_data):
    table = pd.read_csv(real_data / "cohorts/csf/ad_data.csv")
    positive = (table["Class"] == "Impaired").to_numpy()
    costs = np.where(positive, 0.5 / positive.mean(), 0.5 / (~positive).mean())
    assert_same_ranking(ranker, scale(table.select_dtypes("number").iloc[:, -45:]), positive, costs)


@RANKERS
def test_held_out_scores_are_those_of_a_fresh_fit_at_each_size(ranker):
    features, positive = problem(50, 70)
    path = eliminate(ranker, features[:40], positive[:40], np.ones(40), held_out=features[40:])
    for size in (1, 2, 17, 40, 41, 70):
        kept = features[:, path.order[:size]]
        expected = reference(ranker).fit(kept[:40], positive[:40]).decision_function(kept[40:])
        np.testing.assert_allclose(path.scores[size - 1], expected, atol=1e-5)


def hinge_objective(features, positive, costs, weights, intercept):
    margins = np.where(positive, 1, -1) * (features @ weights + intercept)
    return weights @ weights / 2 + costs @ np.maximum(1 - margins, 0)


@pytest.mark.filterwarnings("ignore:Solver terminated early")  # LIBSVM can take minutes on these
@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("seed", range(8))
def test_svm_is_optimal_on_awkward_tables(kind, seed):
    """Rankings may differ where weights tie, but no fit may be worse than LIBSVM's."""
    features, positive, costs, stop = awkward_problem(kind, seed)
    path = eliminate("svm", features, positive, costs, stop=stop)
    kept = features[:, path.order[:stop]]
    peer = SVC(kernel="linear", tol=1e-8, max_iter=100_000).fit(kept, positive, sample_weight=costs)
    ours = hinge_objective(kept, positive, costs, path.weights, path.intercept)
    assert (
        ours <= hinge_objective(kept, positive, costs, peer.coef_[0], peer.intercept_[0]) + 1e-8 * costs.sum()
    )


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("seed", range(8))
def test_logistic_gradient_vanishes_on_awkward_tables(kind, seed):
    features, positive, costs, stop = awkward_problem(kind, seed)
    path = eliminate("lr", features, positive, costs, stop=stop)
    kept = features[:, path.order[:stop]]
    pull = costs * (positive - expit(kept @ path.weights + path.intercept))
    np.testing.assert_allclose(path.weights, kept.T @ pull, atol=1e-6)
    assert abs(pull.sum()) < 1e-6


@RANKERS
def test_constant_columns_go_first_and_twins_in_table_order(ranker):
    features, positive = problem(30, 8)
    features[:, [2, 5]], features[:, 7] = 0.1, features[:, 3]
    dropped = eliminate(ranker, features, positive, np.ones(30)).order[::-1].tolist()
    assert dropped[:2] == [2, 5]
    assert dropped.index(3) < dropped.index(7)


@RANKERS
def test_a_given_order_is_followed(ranker):
    features, positive = problem(30, 12)
    order = np.random.default_rng(0).permutation(12)
    assert eliminate(ranker, features, positive, np.ones(30), follow=order).order.tolist() == order.tolist()


@RANKERS
def test_a_dropped_feature_of_huge_scale_leaves_no_rounding(ranker):
    features, positive = problem(20, 40)
    clean = eliminate(ranker, features, positive, np.ones(20), stop=30)
    head_size = np.random.default_rng(1).normal(1.5e6, 1e5, (20, 1))
    path = eliminate(ranker, np.hstack([features, head_size]), positive, np.ones(20), stop=30)
    assert path.order[:40].tolist() == clean.order.tolist()
    np.testing.assert_allclose(path.weights, clean.weights, atol=1e-7)
