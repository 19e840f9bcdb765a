"""Z-scores against the controls."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

from adwf.learn.norms import fit_norm
from adwf.simulate.tables import simulate_table
from adwf.study import load_model, predict
from tests.study.following import finished, opened


def cohort(controls=90, **more):
    return simulate_table({"CN": controls, "AD": 40}, {"fa": 20}, **{"effect": 2, "sites": 3} | more)


def test_a_z_score_is_as_rare_as_the_prediction_interval_of_least_squares_says():
    rng = np.random.default_rng(0)
    terms, values = rng.normal(size=(20, 2)), rng.normal(size=(20, 1))
    norm = fit_norm(values[:15], terms[:15], np.ones((2, 1), bool), np.full(15, ""))
    fit = sm.OLS(values[:15, 0], sm.add_constant(terms[:15])).fit()
    new = fit.get_prediction(sm.add_constant(terms[15:]))
    expected = stats.norm.ppf(stats.t.cdf((values[15:, 0] - new.predicted_mean) / new.se_obs, fit.df_resid))
    np.testing.assert_allclose(norm.z_scores(values[15:], terms[15:], np.full(5, ""))[:, 0], expected)


@pytest.mark.parametrize(("people", "sites"), [(12, 1), (60, 25), (40, 35), (300, 3)])
def test_new_controls_have_mean_0_and_deviation_1_at_known_and_new_sites(people, sites):
    rng, rows = np.random.default_rng(1), people + 300
    site, age = np.arange(rows) % sites, rng.normal(size=(rows, 1))
    values = 0.5 * rng.normal(size=(sites, 300))[site] + age + rng.normal(size=(rows, 300))
    norm = fit_norm(values[:people], age[:people], np.ones((1, 300), bool), site[:people].astype(str))
    scores = norm.z_scores(values[people:], age[people:], site[people:].astype(str))
    assert scores.mean() == pytest.approx(0, abs=0.05) and scores.std() == pytest.approx(1, abs=0.05)


def test_every_visit_is_scored_and_patients_lie_low(tmp_path):
    table = cohort(visits=2, sites=1)
    scores = finished(table, tmp_path)("zscores")
    assert len(scores) == len(table) and (scores.control == (scores.diagnosis == "CN")).all()
    patients = scores[~scores.control].filter(like="fa_").mean()
    controls, ill = (
        table[table.diagnosis == "CN"].drop_duplicates("participant_id"),
        table[table.diagnosis == "AD"],
    )
    fits = {name: smf.ols(f"{name} ~ age + I(age**2) + sex", controls).fit() for name in patients.index}
    plain = [(ill[name] - fit.predict(ill)).mean() / np.sqrt(fit.scale) for name, fit in fits.items()]
    np.testing.assert_allclose(patients, plain, rtol=0.08, atol=0.02)
    assert (patients[:3] < -1.4).all()


def test_no_visit_of_a_control_shapes_their_own_norm(tmp_path_factory):
    table = cohort(visits=2)
    first, second = table.index[(table.diagnosis == "CN") & table.participant_id.duplicated(keep=False)][:2]
    moved = table.assign(fa_region05=table.fa_region05 + 3 * (table.index == first))
    before, after = (
        finished(each, tmp_path_factory.mktemp("z"))("zscores").fa_region05 for each in (table, moved)
    )
    assert after[second] == before[second] and after[first] > before[first] + 2


def test_head_size_explains_volumes_and_a_visit_without_it_has_none(tmp_path):
    table, rng = cohort(), np.random.default_rng(2)
    table["icv"] = rng.normal(1.5e6, 1.5e5, len(table))
    table["subfield_lh_CA1"] = table.icv / 2500 + rng.normal(0, 20, len(table))
    table.loc[0, "icv"] = np.nan
    scores = finished(table, tmp_path)("zscores")
    assert abs(scores.subfield_lh_CA1.corr(table.icv)) < 0.2
    assert np.isnan(scores.subfield_lh_CA1[0]) and np.isfinite(scores.fa_region01[0])


def test_a_visit_that_no_control_was_measured_like_has_none(tmp_path):
    table = cohort(visits=2)
    table["protocol"] = np.where(table.participant_id.duplicated(), "b2500 64dir", "b1000 41dir")
    assert set(finished(table, tmp_path)("zscores").session_id) == {"ses-M000"}


@pytest.mark.parametrize("table", [cohort(6), cohort().replace("CN", "MCI")])
def test_without_enough_controls_there_is_no_norm(table, tmp_path):
    finished(table, tmp_path)
    assert not (tmp_path / "out/zscores.tsv").exists()


def test_a_saved_model_gives_the_studys_z_scores(tmp_path):
    table = cohort()
    expected = finished(table, tmp_path)("zscores").query("not control").filter(like="fa_")
    model = load_model(tmp_path / "out/models/AD-vs-CN_combined_auto.json")
    found = predict(model, opened(table[table.diagnosis == "AD"], tmp_path)[0]).z_scores
    np.testing.assert_allclose(found.filter(like="fa_"), expected, atol=1e-9)


def test_ixis_controls_are_standard_at_every_site_and_in_every_region(real_data, tmp_path):
    scores = finished([real_data / "cohorts/ixi/thickness.csv"], tmp_path, outcome="score", label="age")(
        "zscores"
    )
    by_site = scores.filter(regex="^(left|right)").groupby(scores.site)
    assert by_site.ngroups == 3 and by_site.mean().abs().max(axis=None) < 0.1
    assert (by_site.std() - 1).abs().max(axis=None) < 0.1
