import numpy as np
import statsmodels.api as sm

from adwf.learn.voxel_tests import compare_voxels, corrected_p

POSITIVE = np.arange(30) % 2 == 1


def test_t_equals_statsmodels_and_gaps_decide_which_voxels_are_tested():
    random = np.random.default_rng(0)
    values, covariates = random.normal(size=(30, 6)), np.column_stack([random.normal(70, 8, 30), np.ones(30)])
    values[:, 0] += 3 * POSITIVE
    values[:2, 3], values[:9, 4], values[:, 5] = np.nan, np.nan, 0.4
    test = compare_voxels(values, POSITIVE, covariates, 199, seed=2**40)
    expected = [
        sm.OLS(column, np.column_stack([POSITIVE, covariates])).fit().tvalues[0] for column in values.T[:3]
    ]
    np.testing.assert_allclose(test.t[:3], expected, rtol=1e-6)
    (p,) = corrected_p([test])
    assert np.isnan(p).tolist() == [False] * 4 + [True] * 2
    assert p[0] == 1 / 200 and p[1:4].min() > 0.05


def test_the_error_rate_holds_over_several_maps_when_age_goes_with_the_group():
    errors = []
    for seed in range(150):
        random = np.random.default_rng(seed)
        age = random.normal(size=(30, 1)) + POSITIVE[:, None]
        tests = [
            compare_voxels(random.normal(size=(30, 20)) + age, POSITIVE, age, 39, seed) for _ in range(3)
        ]
        errors.append(np.min(corrected_p(tests)) <= 0.05)
    assert 0.01 < np.mean(errors) < 0.1
