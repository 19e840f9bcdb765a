"""Yearly change, against statsmodels and planted slopes."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from adwf.derivatives.run import RunRecord
from adwf.learn.mixed import mixed_slopes
from adwf.simulate.tables import simulate_table
from tests.study.following import finished

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")


def cohort(people=40, seed=0):
    """AD falls by 0.3 a year in the first feature, and each person has a slope of their own."""
    table = simulate_table({"CN": people, "AD": people}, {"fa": 4, "csf": 3}, visits=4, sites=2, seed=seed)
    years, person = table.session_id.str[5:].astype(int) / 12, pd.factorize(table.participant_id)[0]
    own = np.random.default_rng(seed).normal(0, 0.2, 2 * people)[person]
    return table.assign(
        years=years, fa_region01=table.fa_region01 + years * (own - 0.3 * (table.diagnosis == "AD"))
    )


def slopes_by_statsmodels(table, feature, covariates):
    """Its default optimiser often stops short."""
    model = smf.mixedlm(
        f"{feature} ~ 0 + diagnosis + diagnosis:years + {covariates}",
        table,
        groups="participant_id",
        re_formula="~years",
    )
    fit = model.fit(method="nm", maxiter=3000, xtol=1e-7, ftol=1e-10)
    names = {
        name.split("[")[1].split("]")[0]: name for name in fit.fe_params.index if name.endswith(":years")
    }
    return ({group: found[name] for group, name in names.items()} for found in (fit.fe_params, fit.bse))


def test_slopes_and_their_difference_are_statsmodels(tmp_path):
    table = cohort()
    table.loc[::7, "fa_region01"] = np.nan
    found = finished(table, tmp_path)("change").query("feature == 'fa_region01'").set_index("group")
    table["age"] = table.groupby("participant_id").age.transform("first")
    slopes, errors = slopes_by_statsmodels(table.dropna(), "fa_region01", "age + sex + site")
    assert found.slope.to_dict() == pytest.approx(slopes | {"AD:CN": slopes["AD"] - slopes["CN"]}, abs=1e-5)
    assert (found.slope_high - found.slope)["AD"] == pytest.approx(2 * errors["AD"], rel=0.03)
    assert found.slope_low["AD:CN"] < -0.3 < found.slope_high["AD:CN"] < 0


def test_intervals_cover_the_truth():
    rng, person = np.random.default_rng(0), np.repeat(np.arange(40), 3)
    years = np.tile([0, 1, 3.0], 40)
    values = (
        rng.normal(size=(40, 200))[person] + (0.3 * rng.normal(size=(40, 200))[person] - 0.1) * years[:, None]
    )
    nothing = np.zeros((120, 0)), np.zeros((0, 200), bool)
    slopes, covariance = mixed_slopes(
        values + 0.3 * rng.normal(size=values.shape), years, person % 2, person, *nothing
    )
    assert np.mean(np.abs(slopes + 0.1) < 2.02 * np.sqrt(covariance[:, [0, 1], [0, 1]])) == pytest.approx(
        0.95, abs=0.03
    )


def test_a_new_scanner_is_not_taken_for_change(tmp_path):
    table = cohort(80)
    upgraded = table.years >= 1 + pd.factorize(table.participant_id)[0] % 3
    table = table.assign(
        scanner=np.where(upgraded, "new", "old"), fa_region04=table.fa_region04 + 2 * upgraded
    )
    assert finished(table, tmp_path)("change").query("feature == 'fa_region04'").slope.abs().max() < 0.08


def test_an_upgrade_for_everyone_costs_the_slopes_that_it_bears_on(tmp_path):
    table = cohort().query("years < 2")
    table = table.assign(scanner=np.where(table.years > 0, "new", "old"))
    assert set(finished(table, tmp_path)("change").family) == {"csf"}


def test_values_given_once_have_no_slope_and_people_keep_their_first_group(tmp_path):
    table = cohort()
    table["csf_tau"] = table.groupby("participant_id").csf_tau.transform("first")
    table["csf_ptau"] = table.csf_ptau.where(table.years == 0)
    table.loc[table.years > 0, "diagnosis"] = "AD"
    found = finished(table, tmp_path, where=["csf_ptau > 0"])("change")
    assert {name for name in found.feature if "csf" in name} == {"csf_abeta42"}
    assert set(found.group) == {"CN", "AD", "AD:CN"}


def test_pooled_groups_change_together_and_the_others_stay(tmp_path):
    table = cohort()
    kinds = np.array(["EMCI", "LMCI", "CN"])[pd.factorize(table.participant_id)[0] % 3]
    found = finished(
        table.assign(diagnosis=table.diagnosis.mask(table.diagnosis == "CN", kinds)),
        tmp_path,
        contrasts=["AD:MCI"],
    )
    assert list(found("change").group.unique()) == ["CN", "MCI", "AD", "MCI:CN", "AD:CN", "AD:MCI"]


def test_visits_with_no_time_get_a_note_and_no_table(tmp_path):
    table = cohort()
    finished(table.assign(session_id=1 + table.years).drop(columns=["years", "age"]), tmp_path)
    assert not (tmp_path / "out/change.tsv").exists()
    assert "do not give the time between visits" in " ".join(RunRecord.read(tmp_path / "out/run.json").notes)


def test_oasis_2_has_statsmodels_slopes(real_data, tmp_path):
    path = real_data / "cohorts/oasis2/oasis_longitudinal.csv"
    found = finished([path], tmp_path, label="Group")("change").query("feature == 'nWBV'").set_index("group")
    table = pd.read_csv(path).rename(
        columns={"Subject ID": "participant_id", "Group": "diagnosis", "M/F": "sex"}
    )
    table = table.assign(
        years=table["MR Delay"] / 365.25, age=table.groupby("participant_id").Age.transform("min")
    )
    slopes, _ = slopes_by_statsmodels(table, "nWBV", "age + sex")
    assert found.slope[list(slopes)].to_dict() == pytest.approx(slopes, rel=1e-4)
