import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.linear_model import Ridge, RidgeClassifierCV
from sklearn.metrics import roc_auc_score

from adwf.learn import AutoClassifier
from adwf.learn.solvers.ridge import averaged_ridge, fewer_rows
from adwf.learn.solvers.single_effects import sum_of_single_effects
from tests.learn.problems import AWKWARD, awkward_problem, problem

TRAINED = 100


def shifted(shifts, seed):
    """Independent normal features, for which the best possible weights are the shifts themselves."""
    rng = np.random.default_rng(seed)
    positive = np.arange(TRAINED + 2000) % 2 == 1
    return rng.normal(size=(len(positive), len(shifts))) + np.outer(positive, shifts), positive


def new_peoples_auc(model, shifts):
    areas = []
    for features, positive in (shifted(shifts, seed) for seed in range(5)):
        model.fit(features[:TRAINED], positive[:TRAINED])
        areas.append(roc_auc_score(positive[TRAINED:], model.decision_function(features[TRAINED:])))
    return np.mean(areas)


@pytest.mark.parametrize(
    ("shifts", "least_gain"),
    [(np.full(300, 0.15), -0.03), (np.r_[1.0, 1.0, 1.0, np.zeros(297)], 0.1)],
    ids=["diffuse", "sparse"],
)
def test_it_keeps_up_with_ridge_on_a_diffuse_signal_and_beats_it_on_a_sparse_one(shifts, least_gain):
    ridge = RidgeClassifierCV(np.logspace(0, 4, 13))
    assert new_peoples_auc(AutoClassifier(), shifts) > new_peoples_auc(ridge, shifts) + least_gain


def test_three_markers_are_not_drowned_by_three_hundred_tracts():
    shifts, families = np.r_[0.7, 0.7, 0.7, np.zeros(300)], ["csf"] * 3 + ["fa"] * 300
    alone, unnamed = new_peoples_auc(AutoClassifier(), shifts[:3]), new_peoples_auc(AutoClassifier(), shifts)
    assert new_peoples_auc(AutoClassifier(families=families), shifts) > max(alone - 0.05, unnamed + 0.02)


@pytest.mark.parametrize("shape", [(30, 80), (31, 30), (90, 12), (20, 1)])
def test_the_averaged_ridge_equals_its_formula(shape):
    features, positive = problem(*shape)
    features[:, -1] = features[:, 0]
    features, target, people = zscore(features), positive - positive.mean(), shape[0]
    fits, likelihoods = [], []
    for share in np.linspace(0.02, 0.98, 25):
        penalty = shape[1] * (1 - share) / share
        fits.append(Ridge(penalty).fit(features, target).coef_)
        covariance = np.eye(people) + features @ features.T / penalty
        left = target @ np.linalg.solve(covariance, target) / (target @ target)
        likelihoods.append(np.linalg.det(covariance) ** -0.5 * left ** ((1 - people) / 2))
    weights, evidence = averaged_ridge(*fewer_rows(features, target), people)
    np.testing.assert_allclose(weights, np.average(fits, axis=0, weights=likelihoods), atol=1e-10)
    assert evidence == pytest.approx(np.log(np.mean(likelihoods)))


def test_single_effects_find_the_planted_ones_at_their_least_squares_size():
    rng = np.random.default_rng(0)
    features = zscore(rng.normal(size=(400, 60)))
    target = features[:, [7, 30]] @ [0.6, -0.4] + rng.normal(size=400)
    weights, evidence = sum_of_single_effects(features, target, 400, np.full(60, -np.log(60)))
    expected = np.linalg.lstsq(features[:, [7, 30]], target)[0]
    np.testing.assert_allclose(weights[[7, 30]], expected, rtol=0.1)
    assert np.abs(np.delete(weights, [7, 30])).max() < 0.1 and evidence > 20


@pytest.mark.parametrize("seed", range(5))
def test_units_order_and_the_names_of_the_classes_change_no_ranking(seed):
    (features, positive), rng = problem(60, 20 * seed + 5, seed), np.random.default_rng(seed)
    order, units = rng.permutation(features.shape[1]), 10.0 ** rng.integers(-6, 6, features.shape[1])
    changed = (features + 5)[:, order] * units * rng.choice([-1, 1], len(units))
    scores = AutoClassifier().fit(features, positive).decision_function(features)
    others = AutoClassifier().fit(changed, ~positive).decision_function(changed)
    assert np.corrcoef(scores, others)[0, 1] == pytest.approx(-1, abs=1e-6)


def test_one_wild_value_moves_a_score_no_further_than_the_edge_of_the_training_range():
    features, positive = problem(80, 10)
    model, wild = AutoClassifier().fit(features, positive), features[[0, 0]]
    wild[:, 0] = features[:, 0].max(), 1e9
    assert np.ptp(model.decision_function(wild)) == 0


def test_repeated_visits_count_once():
    features, positive = problem(50, 12)
    person = np.repeat(np.arange(50), 1 + 4 * (np.arange(50) < 10))
    once = AutoClassifier().fit(features, positive)
    often = AutoClassifier().fit(features[person], positive[person], groups=person)
    np.testing.assert_allclose(often.predict_proba(features), once.predict_proba(features), atol=1e-6)


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_tables_give_probabilities(kind):
    for seed in range(8):
        features, positive, *_ = awkward_problem(kind, seed)
        chances = AutoClassifier().fit(features, positive).predict_proba(features)
        assert ((chances >= 0) & (chances <= 1)).all() and np.allclose(chances.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("options", "message"), [({"families": ["a"]}, "each of the 4"), ({"prevalence": 30}, "between 0 and 1")]
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        AutoClassifier(**options).fit(*problem(20, 4))
