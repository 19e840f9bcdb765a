"""Validation knows nothing of two groups: here it predicts a number, with a learner of its own."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from adwf.learn import validation
from adwf.learn.learners import Fitted, Learner
from adwf.learn.metrics import Estimate
from adwf.learn.outcomes import Outcome
from adwf.learn.permutation import p_values, statistics
from tests.learn.problems import clinic


@dataclass(frozen=True)
class Score(Outcome):
    values: np.ndarray

    metric, n_strata = "near", 3

    def take(self, rows):
        return Score(self.values[rows])

    def strata(self):
        return np.digitize(self.values, [-0.4, 0.4])

    def estimates(self, scored, person):
        near = np.concatenate([np.abs(scores - self.values[rows]) < 0.5 for rows, scores in scored])
        return {"near": Estimate(near.mean(), (near,))}


class Regression(Learner):
    names = ("ridge",)

    def fit(self, train, rng):
        model = Ridge().fit(train.features, train.outcome.values)
        return {"ridge": Fitted(model.predict, np.arange(train.features.shape[1]))}

    def phrase(self):
        return "ridge regression"


@pytest.fixture
def sample():
    people = clinic(people=120, columns=4)
    first_rows = np.unique(people.person, return_index=True)[1]
    return replace(people, outcome=Score(np.nan_to_num(people.features[first_rows, 3])[people.person]))


def test_its_folds_keep_people_whole_and_hold_every_stratum(sample):
    for fold in validation.repeated_kfold(sample, 5, 1, 0) + validation.repeated_holdout(sample, 0.2, 3, 0):
        assert not set(sample.person[fold.rows]) & set(validation.training_part(sample, fold).person)
        assert np.abs(sample.take(fold.rows).people - sample.people / 5).max() <= 1


def test_held_out_values_of_it_change_no_prediction(sample):
    fold = validation.repeated_kfold(sample, 5, 1, 0)[0]
    values = sample.outcome.values.copy()
    values[fold.rows] = 99
    before, after = (
        validation.run_fold(each, Regression(), fold, 0)["ridge"].scores
        for each in (sample, replace(sample, outcome=Score(values)))
    )
    np.testing.assert_array_equal(before, after)


def test_its_own_metric_is_tested_by_permutation(sample):
    table = statistics(sample, Regression(), sample.batch, 0, range(20))
    assert p_values(table[0], table[1:]) == 1 / 20
    assert table[0] > 0.8 and table[1:].mean() == pytest.approx(
        (np.abs(sample.outcome.values) < 0.5).mean(), abs=0.05
    )
