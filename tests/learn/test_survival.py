"""The statistics of time to an event, against statsmodels, formulas and planted truths."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

from adwf.learn import metrics
from adwf.learn.cox import RiskSets
from adwf.learn.differences import hazard_ratios
from adwf.learn.hazards import fit_hazards
from adwf.learn.outcomes import TimeToEvent
from adwf.learn.risk_curves import kaplan_meier
from adwf.learn.survival import auc_at, c_index, calibrate_risk, status_at

quick = settings(derandomize=True, max_examples=25, deadline=None, database=None)


def followed(people, weights, seed=0, step=0.0, stay=1.0):
    """Features, their true log hazard, and times that are tied in multiples of `step`."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(people, len(weights)))
    risk = features @ weights
    onset, leaving = rng.exponential(np.exp(-risk)), rng.uniform(0, stay, people)
    time = np.minimum(onset, leaving)
    return features, risk, np.ceil(time / step) * step if step else time, onset <= leaving


def whole(scores):
    return [(np.arange(len(scores)), scores)]


@quick
@given(st.integers(0, 1000), st.sampled_from([0.0, 0.25]), st.integers(1, 3))
def test_the_cox_model_is_statsmodels_with_ties_and_strata(seed, step, sites):
    features, _, time, event = followed(90, [0.8, -0.5, 0], seed, step)
    site = np.arange(90) % sites
    weights, covariance = RiskSets(time, event, site).fit(features)
    reference = PHReg(time, features, event, ties="efron", strata=site).fit()
    np.testing.assert_allclose(weights, reference.params, atol=1e-5)
    np.testing.assert_allclose(covariance, reference.cov_params(), atol=1e-5)


def test_hazard_ratios_leave_out_gaps_and_features_that_say_nothing():
    features, _, time, event = followed(150, [0.7, 0.4, 0], step=0.1)
    covariate, values = features[:, 1:2], np.column_stack([5 * features[:, 0], np.ones(150), features[:, 1]])
    values[:20, 0] = np.nan
    found = hazard_ratios(values, TimeToEvent(time, event, 1), covariate, np.ones((1, 3), bool), None)
    reference = PHReg(time[20:], features[20:, :2], event[20:], ties="efron").fit()
    assert found["d"][0] == pytest.approx(reference.params[0] * features[20:, 0].std(ddof=1), rel=1e-4)
    assert found["p"][0] == pytest.approx(reference.pvalues[0], rel=1e-3)
    assert np.isnan(found["d"][1:]).all()


@quick
@given(st.integers(0, 1000))
def test_the_c_index_counts_the_pairs_within_each_fold(seed):
    _, risk, time, event = followed(40, [1.0], seed, step=0.2)
    scores, folds = risk.round(), [np.arange(25), np.arange(25, 40)]
    credits = [
        (np.sign(scores[i] - scores[j]) + 1) / 2
        for rows in folds
        for i in rows[event[rows]]
        for j in rows
        if time[j] > time[i] or (time[j] == time[i] and not event[j])
    ]
    shifted = [(rows, scores[rows] + 100 * index) for index, rows in enumerate(folds)]
    assert c_index(shifted, time, event).value == pytest.approx(np.mean(credits))


def test_the_c_index_has_the_spread_that_its_interval_claims():
    samples = (followed(120, [0.8], seed) for seed in range(300))
    found = [c_index(whole(risk), time, event) for _, risk, time, event in samples]
    claimed = np.sqrt(np.mean([each.variance() for each in found]))
    assert claimed == pytest.approx(np.std([each.value for each in found]), rel=0.15)


def test_without_censoring_the_auc_and_its_variance_are_the_plain_ones():
    _, risk, time, event = followed(200, [1.0], stay=1e9)
    case, weights = status_at(time, event, 0.7)
    ours, plain = auc_at(whole(risk), case, weights), metrics.auc(whole(risk), case, np.arange(200))
    assert ours.value == pytest.approx(roc_auc_score(time <= 0.7, risk))
    assert ours.variance() == pytest.approx(plain.variance())


def test_weights_make_up_for_those_who_left():
    _, risk, time, event = followed(6000, [1.0], stay=1.2)
    truth = followed(6000, [1.0], stay=1e9)[2] <= 0.7
    case, weights = status_at(time, event, 0.7)
    assert not weights[~event & (time < 0.7)].any()
    assert np.mean(case * weights) == pytest.approx(truth.mean(), abs=0.015)
    assert auc_at(whole(risk), case, weights).value == pytest.approx(roc_auc_score(truth, risk), abs=0.015)


def test_kaplan_meier_is_statsmodels_and_equals_the_weighted_share():
    _, _, time, event = followed(400, [1.0], step=0.125)
    reference = SurvfuncRight(time, event)
    at = reference.surv_times
    curve = kaplan_meier(TimeToEvent(time, event, 1), at)
    np.testing.assert_allclose(curve["event_free"], reference.surv_prob)
    np.testing.assert_array_equal(curve["at_risk"], reference.n_risk)
    np.testing.assert_allclose(curve["high"] - curve["low"], 2 * 1.96 * reference.surv_prob_se, rtol=0.03)
    assert np.mean(np.prod(status_at(time, event, at[3]), axis=0)) == pytest.approx(
        1 - reference.surv_prob[3]
    )


def test_risks_are_the_true_ones_whatever_the_scale_of_the_scores():
    _, risk, time, event = followed(4000, [1.0])
    found = calibrate_risk(7 * risk, time, event, 0.5).probabilities(7 * risk)
    assert np.abs(found - (1 - np.exp(-0.5 * np.exp(risk)))).max() < 0.03


@pytest.mark.parametrize("weights", [[0.7] * 3 + [0] * 97, [0.25, -0.25] * 10])
def test_the_penalised_model_comes_near_the_truth_under_heavy_censoring(weights):
    features, risk, time, event = followed(2500, weights, stay=0.3)
    assert event.mean() < 0.25
    model = fit_hazards(features[:500], time[:500], event[:500], None).decision
    ours, best = (
        c_index(whole(s), time[500:], event[500:]).value for s in (model.score(features[500:]), risk[500:])
    )
    assert best - 0.03 < ours <= best + 0.005


@pytest.mark.parametrize("features", [np.ones((20, 2)), np.random.default_rng(0).normal(size=(20, 2))])
def test_nothing_to_rank_gives_everyone_one_score(features):
    assert not fit_hazards(features, np.ones(20), np.ones(20, bool), None).decision.score(features).any()
