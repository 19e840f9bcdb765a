import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.multitest import multipletests

from adwf.cohort import Cohort
from adwf.simulate.tables import simulate_table
from adwf.study import load_study
from adwf.study.design import design_study
from adwf.study.differences import differences_table
from benchmarks.probabilities import false_share


def differences(frame, **settings):
    cohort = Cohort(frame)
    comparison = design_study(cohort, load_study(**settings)).comparisons[0]
    return differences_table(comparison, cohort.roles).set_index("feature")


@pytest.mark.parametrize("seed", range(3))
def test_they_equal_statsmodels_with_gaps_visits_and_a_covariate_of_text(seed):
    rng = np.random.default_rng(seed)
    frame = simulate_table({"CN": 40, "AD": 30}, {"fa": 9, "csf": 3}, visits=2, sites=3, seed=seed)
    frame["coil"] = rng.choice(["head", "neck", "body"], len(frame))
    for column in ("fa_region01", "csf_tau", "age"):
        frame.loc[rng.choice(len(frame), 5), column] = np.nan
    found = differences(frame, adjust=["age", "sex", "site", "coil"])
    first = frame.drop_duplicates("participant_id").assign(ill=lambda f: 1.0 * (f["diagnosis"] == "AD"))
    assert len(found) == 12
    for feature, row in found.iterrows():
        fit = smf.ols(f"{feature} ~ ill + age + sex + site + coil", first).fit()
        expected = fit.params["ill"], fit.params["ill"] / fit.scale**0.5, fit.pvalues["ill"]
        assert row[["difference", "d", "p"]].tolist() == pytest.approx(expected)
        patients = first.loc[first["ill"] == 1, feature]
        described = patients.count(), patients.mean(), patients.std()
        assert row[["n_positive", "mean_positive", "sd_positive"]].tolist() == pytest.approx(described)
    np.testing.assert_allclose(found["q"], multipletests(found["p"], method="fdr_bh")[1])


def test_without_covariates_they_are_the_t_test_and_the_exact_interval_of_cohens_d():
    frame = simulate_table({"CN": 14, "AD": 11}, {"fa": 5})
    for feature, row in differences(frame, adjust=[]).iterrows():
        test = stats.ttest_ind(*(frame.loc[frame["diagnosis"] == group, feature] for group in ("AD", "CN")))
        root = (1 / 14 + 1 / 11) ** 0.5
        assert (row["d"], row["p"]) == pytest.approx((test.statistic * root, test.pvalue))
        ends = stats.nct.cdf(test.statistic, 23, row[["d_low", "d_high"]].to_numpy(float) / root)
        assert ends == pytest.approx([0.975, 0.025], abs=1e-5)


def test_groups_that_the_site_alone_tells_apart_get_no_difference():
    frame = simulate_table({"CN": 14, "AD": 14}, {"fa": 5}, effect=3)
    found = differences(frame.assign(site=frame["diagnosis"] + " clinic"))
    assert found[["d", "p", "q"]].isna().all(axis=None) and found["mean_positive"].notna().all()


def test_on_noise_few_tables_have_any_discovery():
    assert np.mean([false_share(0, seed) for seed in range(40)]) <= 0.1
