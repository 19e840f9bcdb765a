from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

from adwf.cohort import column_roles, load_cohort
from adwf.learn import ComBat
from adwf.learn.combat import fit_batch_effects
from adwf.learn.preparation import fit_preparation
from tests.learn.problems import clinic


def multisite(sizes, seed=0):
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(len(sizes)), sizes)
    age = rng.integers(55, 90, len(site)).astype(float)
    stretch, shift = rng.uniform(0.5, 2, (len(sizes), 25)), rng.normal(1, 2, (len(sizes), 25))
    features = rng.normal(size=(len(site), 25)) * stretch[site] + shift[site] - 0.05 * age[:, None]
    return pd.DataFrame(features).add_prefix("fa_").assign(site=site.astype(str), age=age)


def assert_equals_neurocombat(table):
    reference = pytest.importorskip("neuroCombat").neuroCombat
    features = table.drop(columns=["site", "age"])
    expected = reference(features.to_numpy().T, table[["site", "age"]], "site", continuous_cols=["age"])[
        "data"
    ].T
    # neuroCombat stops iterating at a relative change of 1e-4.
    np.testing.assert_allclose(
        ComBat("site", ["age"]).fit_transform(table), expected, atol=1e-4 * features.std().max()
    )


@pytest.mark.parametrize("sizes", [(30, 30), (50, 12, 3, 25)])
def test_combat_equals_neurocombat(sizes):
    assert_equals_neurocombat(multisite(sizes))


def test_combat_on_abide(real_data):
    frame = load_cohort(sorted((real_data / "cohorts/abide").iterdir()), label="DX_GROUP").frame
    table = frame[[*column_roles(frame).families["thickness"], "site"]]
    table = table.fillna(table.mean(numeric_only=True))
    by_site = pd.DataFrame(ComBat("site").fit_transform(table)).groupby(frame["site"].to_numpy())
    assert f_oneway(*(rows for _, rows in by_site)).pvalue.min() > 0.05
    assert f_oneway(*(rows.drop(columns="site") for _, rows in table.groupby("site"))).pvalue.max() < 0.05
    assert_equals_neurocombat(table.assign(age=frame["age"]))


@pytest.mark.parametrize(("new_rows", "aligned"), [(9, False), (10, True), (200, True)])
def test_an_unseen_batch_is_aligned_from_ten_rows(new_rows, aligned):
    table = multisite((40, 40, new_rows))
    features, site = table.filter(like="fa_").to_numpy(), table["site"].to_numpy(str)
    effects = fit_batch_effects(features[:80], np.zeros((80, 0)), site[:80], np.ones(80), shrink_means=False)
    moved, harmonised = effects.remove(features[80:], np.zeros((new_rows, 0)), site[80:])
    assert set(harmonised) == {aligned}
    if aligned:
        assert np.abs(moved.mean(axis=0) - features[:80].mean(axis=0)).max() < 1e-9
    else:
        np.testing.assert_array_equal(moved, features[80:])


@pytest.mark.parametrize("sizes", [(20, 1, 2), (1, 1, 2), (20,), (20, 20, 1)])
@pytest.mark.parametrize("columns", [1, 2, 25])
def test_tiny_sites_and_constant_features_pass_unchanged(sizes, columns):
    table = multisite(sizes)
    features = table.iloc[:, :columns].assign(constant=2.2)
    harmonised = ComBat("site", ["age"]).fit_transform(features.join(table[["site", "age"]]))
    tiny = table.groupby("site")["age"].transform("size") < 3
    assert np.isfinite(harmonised).all()
    np.testing.assert_array_equal(harmonised[tiny], features[tiny])
    np.testing.assert_array_equal(harmonised[:, -1], 2.2)


def test_prepared_features_are_standard_and_free_of_their_covariates():
    sample = clinic()
    sample.adjusts[1, :6] = False
    preparation, train = fit_preparation(sample)
    prepared = train.features
    weights = 1 / np.bincount(sample.person)[sample.person]
    np.testing.assert_allclose(np.average(prepared**2, axis=0, weights=weights), 1)
    overlap = np.abs((sample.covariates.T * weights) @ prepared)
    assert overlap[sample.adjusts].max() < 1e-7 < overlap[~sample.adjusts].min()
    again, _ = preparation.apply(sample.features, sample.covariates, sample.batch)
    np.testing.assert_allclose(again, prepared, atol=1e-10)


def test_repeating_a_visit_changes_nothing():
    sample = clinic()
    doubled = np.r_[np.arange(len(sample.person)), np.flatnonzero(sample.person < 7)]
    np.testing.assert_allclose(
        fit_preparation(sample.take(doubled))[1].features,
        fit_preparation(sample)[1].features[doubled],
        atol=1e-8,
    )


def test_rounding_is_not_scaled_up_into_a_feature():
    sample = clinic()
    features = sample.features.copy()
    features[:, 0], features[:, 1], features[:, 2] = 0.1, 3 * sample.covariates[:, 0], np.nan
    _, prepared = fit_preparation(replace(sample, features=features))
    assert not prepared.features[:, :3].any()
