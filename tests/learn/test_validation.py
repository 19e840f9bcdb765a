from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from adwf.learn import metrics, validation
from adwf.learn.auto import AutoLearner, learner_for
from adwf.learn.leakage import shortcut
from adwf.learn.learners import EliminationLearner
from adwf.learn.outcomes import TwoGroups
from adwf.learn.permutation import corrected_p_values, holm, p_values, permuted, statistics
from adwf.learn.recipe import CLASSIFIERS, Recipe
from adwf.learn.roc import roc_curve
from adwf.learn.sample import Sample
from adwf.learn.weights import person_weights
from tests.learn.problems import clinic, problem

SVM = Recipe(("svm",))
EITHER = pytest.mark.parametrize("name", ["auto", "svm"])
SCHEMES = {
    "kfold": lambda sample: validation.repeated_kfold(sample, 5, 2, seed=0),
    "holdout": lambda sample: validation.repeated_holdout(sample, 0.2, 4, seed=0),
    "loo": lambda sample: validation.leave_one_out(sample, sample.person),
    "site": lambda sample: validation.leave_one_out(sample, sample.batch),
}


@pytest.mark.parametrize("scheme", SCHEMES)
def test_people_stay_whole(scheme):
    sample = clinic()
    folds = SCHEMES[scheme](sample)
    for fold in folds:
        assert not set(sample.person[fold.rows]) & set(validation.training_part(sample, fold).person)
    if scheme != "holdout":
        first_repeat = np.concatenate([fold.rows for fold in folds if fold.repeat == 0])
        assert sorted(first_repeat) == list(range(len(sample.person)))


@pytest.mark.parametrize("seed", range(20))
def test_folds_are_stratified_and_fewer_for_a_small_class(seed):
    sample = clinic(people=8 + 3 * seed, seed=seed)
    people = [len(set(sample.person[side])) for side in (sample.outcome.positive, ~sample.outcome.positive)]
    folds = validation.repeated_kfold(sample, 10, 1, seed)
    assert len(folds) == min(10, *people)
    for side in (True, False):
        sizes = [
            len(set(sample.person[fold.rows][sample.outcome.positive[fold.rows] == side])) for fold in folds
        ]
        assert max(sizes) - min(sizes) <= 1 <= min(sizes)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_held_out_labels_never_change_held_out_scores_or_probabilities(scheme):
    sample, learner = clinic(), learner_for(Recipe(tuple(CLASSIFIERS), tuning_draws=5))
    fold = SCHEMES[scheme](sample)[1]
    flipped = sample.outcome.positive.copy()
    flipped[fold.rows] ^= True
    before, after = (
        validation.run_fold(s, learner, fold, 0)
        for s in (sample, replace(sample, outcome=TwoGroups(flipped)))
    )
    for classifier in CLASSIFIERS:
        np.testing.assert_array_equal(before[classifier].scores, after[classifier].scores)
        np.testing.assert_array_equal(before[classifier].probabilities, after[classifier].probabilities)
        assert np.isfinite(before[classifier].probabilities).all()


@EITHER
def test_held_out_values_teach_the_fold_nothing(name):
    sample, learner = clinic(), learner_for(Recipe((name,)))
    fold = SCHEMES["kfold"](sample)[0]
    features, covariates = sample.features.copy(), sample.covariates.copy()
    features[fold.rows[1:]], covariates[fold.rows[1:]] = 1e3, -50
    changed = replace(sample, features=features, covariates=covariates)
    before, after = (validation.run_fold(s, learner, fold, 0)[name].scores for s in (sample, changed))
    assert before[0] == pytest.approx(after[0], abs=1e-12)
    assert before[1] != after[1]


def noise(people, columns, seed):
    features, positive = problem(people, columns, seed, effect=0)
    return Sample(
        features, TwoGroups(positive), np.arange(people), np.zeros((people, 0)), np.zeros((0, columns), bool)
    )


@pytest.mark.parametrize(("name", "inflated"), [("svm", 0.95), ("auto", 0.75)])
def test_on_noise_the_shortcut_is_far_above_chance_and_the_nested_run_is_not(name, inflated):
    samples, recipe = [noise(40, 150, seed) for seed in range(12)], Recipe((name,))
    assert np.mean([shortcut(sample, recipe, None, None, 0, 0)[name][0] for sample in samples[:3]]) > inflated
    nested = [statistics(sample, learner_for(recipe), None, 0, [0]) for sample in samples]
    assert np.mean(nested) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("matched", [True, False])
@pytest.mark.parametrize(
    "learner", [AutoLearner(), EliminationLearner(SVM, n_features=150)], ids=["auto", "svm"]
)
def test_harmonising_small_sites_leaves_noise_at_chance(matched, learner):
    site, place = divmod(np.arange(48), 6)
    positive = place < (3 if matched else 1 + 4 * (site % 2))
    samples = [
        replace(noise(48, 200, seed), outcome=TwoGroups(positive), batch=site.astype(str))
        for seed in range(60)
    ]
    scores = [statistics(sample, learner, None, 0, [0]) for sample in samples]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.05)  # shrunken means give about 0.63 and 0.39


@pytest.mark.parametrize("people", [17, 23, 31])
def test_rounding_does_not_betray_the_label_under_leave_one_out(people):
    sample = replace(noise(people, 2, 0), features=np.ones((people, 2)))
    folds = validation.leave_one_out(sample, sample.person)
    learner = learner_for(Recipe(tuple(CLASSIFIERS), C_grid=(1.0,), gamma_grid=(1.0,)))
    outcomes = validation.run_folds(sample, learner, folds, 0)
    assert {outcome.scores.item() for fold in outcomes for outcome in fold.values()} == {0.0}


def test_permutations_move_labels_between_people_within_sites():
    sample = clinic()
    for number in range(1, 20):
        moved = permuted(sample, sample.batch, 0, number)
        assert (moved.outcome.positive != sample.outcome.positive).any()
        assert not set(moved.person[moved.outcome.positive]) & set(moved.person[~moved.outcome.positive])
        for site in "abc":
            counts = [len(set(s.person[s.outcome.positive & (s.batch == site)])) for s in (sample, moved)]
            assert counts[0] == counts[1]


def test_p_values_and_their_correction():
    null = np.tile(np.linspace(0.02, 0.98, 49)[:, None], 2) - [0, 0.1]
    assert p_values(np.array([0.98, 0.99]), null).tolist() == [2 / 50, 1 / 50]
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.9])), [0.09, 0.04, 0.09, 0.9])
    strong, weak = np.vstack([[0.99, 0.95], null]), np.vstack([[0.91, 0.1], null])
    # Against the maximum over classifiers, the hits are 0 and 2, then 4 and 45.
    np.testing.assert_allclose(corrected_p_values([weak, strong]), [[5 / 50, 46 / 50], [2 / 50, 6 / 50]])


@pytest.mark.parametrize("seed", range(10))
def test_metrics_equal_scikit_learns_with_ties_and_visits(seed):
    sample, rng = clinic(seed=seed), np.random.default_rng(seed)
    positive, person, weights = sample.outcome.positive, sample.person, person_weights(sample.person)
    folds = validation.repeated_kfold(sample, 4, 3, seed)
    scored = [(f.rows, (positive[f.rows] + rng.normal(-0.5, 1, len(f.rows))).round(seed % 3)) for f in folds]

    expected = np.mean([roc_auc_score(positive[rows], s, sample_weight=weights[rows]) for rows, s in scored])
    assert metrics.auc(scored, positive, person).value == pytest.approx(expected)

    rows, scores = map(np.concatenate, zip(*scored, strict=True))
    fpr, tpr, *_ = roc_curve(scored, positive, person).values()
    pooled = roc_auc_score(positive[rows], scores, sample_weight=weights[rows])
    assert np.trapezoid(tpr, fpr) == pytest.approx(pooled, abs=1e-3)
    assert (fpr[0], tpr[0], fpr[-1], tpr[-1]) == pytest.approx((0, 0, 1, 1))

    expected = balanced_accuracy_score(positive[rows], scores > 0, sample_weight=weights[rows])
    assert metrics.accuracies(scored, positive, person)["balanced_accuracy"].value == pytest.approx(expected)


def test_repeats_do_not_narrow_an_interval():
    sample = clinic()
    scored = [(np.arange(len(sample.person)), np.nan_to_num(sample.features[:, 0]))]
    once, often = (metrics.accuracies(scored * n, sample.outcome.positive, sample.person) for n in (1, 20))
    assert often["balanced_accuracy"].interval() == pytest.approx(once["balanced_accuracy"].interval())


@pytest.mark.parametrize("correct", [0, 130, 200])
def test_an_independent_test_set_gets_wilsons_interval(correct):
    values = (np.arange(200) < correct).astype(float)
    expected = binomtest(correct, 200).proportion_ci(method="wilson")
    assert metrics.Estimate(values.mean(), (values,)).interval(1.0) == pytest.approx(expected, abs=1e-3)


def test_paired_difference_uses_the_pairing():
    base = np.random.default_rng(0).uniform(0, 0.9, 60)
    worse, better = (metrics.Estimate(v.mean(), (v,)) for v in (base, base + 0.06))
    difference, low, high, p_value = metrics.paired_difference(better, worse)
    assert difference == pytest.approx(0.06)
    assert 0 < low < difference < high and p_value < 0.01
    assert metrics.paired_difference(worse, worse)[3] == 1
