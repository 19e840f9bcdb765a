import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit, ndtr, ndtri
from sklearn.metrics import brier_score_loss

from adwf.learn.calibration import brier, calibrate, calibration_bins, calibration_slope
from adwf.learn.roc import roc_curve


def binormal(people, share, seed=0):
    """Scores that lie 1.5 deviations apart, and the true probability of each."""
    rng = np.random.default_rng(seed)
    positive = rng.random(people) < share
    scores = rng.normal(size=people) + 1.5 * (positive - 0.5)
    return scores, positive, expit(1.5 * scores + logit(share))


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_calibration_recovers_the_true_probability_at_any_prevalence(share):
    scores, positive, truth = binormal(20_000, share)
    calibration = calibrate(40 * scores, positive, np.arange(len(scores)))
    assert np.abs(calibration.probabilities(40 * scores) - truth).max() < 0.03
    elsewhere = expit(1.5 * scores + logit(0.8))
    assert np.abs(calibration.probabilities(40 * scores, 0.8) - elsewhere).max() < 0.03


def test_scores_that_point_the_wrong_way_give_the_prevalence():
    scores, positive, _ = binormal(200, 0.3)
    chances = calibrate(-scores, positive, np.arange(200)).probabilities(-scores)
    np.testing.assert_allclose(chances, positive.mean(), atol=0.002)


def test_a_few_people_told_apart_perfectly_give_no_certainty():
    positive = np.arange(10) < 5
    chances = calibrate(positive - 0.5, positive, np.arange(10)).probabilities(positive - 0.5)
    assert chances[positive] == pytest.approx(6 / 7, abs=1e-3)  # Platt's (n + 1) / (n + 2)


def test_brier_score_slope_and_bins_equal_the_libraries():
    _, positive, truth = binormal(400, 0.4)
    too_sure, person = expit(2 * logit(truth)), np.arange(400)
    scored = [(rows, too_sure[rows]) for rows in np.split(person, 4)] * 3
    assert brier(scored, positive, person).value == pytest.approx(brier_score_loss(positive, too_sure))
    fit = sm.Logit(positive, sm.add_constant(logit(too_sure))).fit(disp=False)
    expected = fit.params[1], *fit.conf_int()[1]
    assert calibration_slope(scored, positive, person, 1.0) == pytest.approx(expected, abs=1e-4)
    bins = calibration_bins(scored, positive, person)
    np.testing.assert_allclose(bins["observed"], positive[np.argsort(too_sure)].reshape(10, -1).mean(axis=1))


def test_folds_of_one_pair_give_a_curve():
    positive = np.arange(40) % 2 == 1
    scores = np.random.default_rng(0).normal(size=40) + positive
    curve = roc_curve([(rows, scores[rows]) for rows in np.split(np.arange(40), 20)], positive, np.arange(40))
    assert len(set(curve["fpr"])) == len(set(curve["tpr"])) == 21


def test_the_band_holds_the_true_curve_at_each_point():
    held, widths, rates = [], [], np.linspace(0.05, 0.95, 10)
    for seed in range(200):
        scores, positive, _ = binormal(120, 0.4, seed)
        curve = roc_curve([(np.arange(120), scores)], positive, np.arange(120))
        low, high = (np.interp(rates, curve["fpr"], curve[end]) for end in ("tpr_low", "tpr_high"))
        truth = ndtr(ndtri(rates) + 1.5)
        held.append((low <= truth) & (truth <= high))
        widths.append(high - low)
    assert np.mean(held, axis=0).min() >= 0.95 and np.mean(widths) < 0.3
