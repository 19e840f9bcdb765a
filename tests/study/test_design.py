import numpy as np
import pandas as pd
import pytest

from adwf.errors import InputError
from adwf.simulate.tables import simulate_table
from adwf.study import NothingToClassify, load_study
from adwf.study.design import design_study


@pytest.fixture
def design(cohort_of):
    def build(frame, study=None, **settings):
        study = load_study(study, **settings)
        return design_study(cohort_of(frame, label=study.label), study)

    return build


def sets_of(design):
    return {name: subject.columns for name, subject in design.comparisons[0].sets.items()}


def test_every_pair_sicker_first_and_a_tiny_group_is_skipped(design):
    made = design(simulate_table({"control": 6, "MCI": 6, "Dementia": 6, "SMC": 2}, {"fa": 3}))
    assert [c.contrast.name for c in made.comparisons] == ["MCI:CN", "AD:CN", "AD:MCI"]
    assert any(
        "skipped the comparison of SMC with CN" in n and "2 people in the group SMC" in n for n in made.notes
    )


def test_mci_takes_in_early_and_late(design):
    made = design(simulate_table({"CN": 6, "EMCI": 5, "LMCI": 4}, {"fa": 3}), contrasts=["mci:hc"])
    assert made.comparisons[0].contrast.name == "MCI:CN"
    assert made.comparisons[0].sets["combined"].sample.outcome.positive.sum() == 9


def test_measurements_are_combined_and_the_rest_is_listed(design, table):
    made = design(table.assign(shoe_size=np.arange(30)))
    assert list(sets_of(made)) == ["fa", "csf", "combined", "baseline"]
    assert len(sets_of(made)["combined"]) == 11
    assert set(made.features.unused) == {"mmse", "shoe_size"}


def test_scores_that_define_the_diagnosis_are_features_only_by_name(design, table):
    plain = table.rename(columns=lambda name: name.replace("fa_", "x").replace("csf_", "marker"))
    plain["sick"] = (plain["diagnosis"] == "AD") * 1
    assert list(sets_of(design(plain))) == ["combined", "baseline"]
    for made in (design(plain), design(plain, features=["*"])):
        assert not {"mmse", "sick"} & set(sets_of(made)["combined"])
    assert "mmse" in sets_of(design(plain, features=["x*", "mmse"]))["combined"]


def test_a_covariate_that_is_the_label_is_used_nowhere(design, table):
    comparison = design(table, label="sex", contrasts=["M:F"], features=["*"]).comparisons[0]
    combined = comparison.sets["combined"]
    assert "sex" not in combined.columns + combined.covariates + comparison.baseline
    assert design(table, label="site", contrasts=["site2:site1"]).comparisons[0].batch is None


def test_a_third_value_of_sex_counts_as_unknown(design, table):
    made = design(with_cell(table, "sex", "other"))
    assert np.isnan(made.comparisons[0].sets["combined"].sample.covariates[:, 1]).sum() == 1


def test_head_size_adjusts_volumes_alone(design):
    frame = simulate_table({"CN": 6, "AD": 6}, {"thickness": 2, "subfield": 2}).assign(
        icv=np.arange(12) + 1e6
    )
    sets = design(frame).comparisons[0].sets
    combined = sets["combined"]
    adjusted = np.array(combined.columns)[combined.sample.adjusts[combined.covariates.index("icv")]]
    assert adjusted.tolist() == sets["subfield"].columns
    assert sets["thickness"].covariates == ["age", "sex"]


def test_visits_are_the_earliest_usable_or_all_with_the_first_diagnosis(design, table):
    visits = pd.concat(
        [table.assign(session_id=f"ses-M{month:03d}") for month in (24, 0, 12)], ignore_index=True
    )
    first, converter = table.loc[table["diagnosis"] == "CN", "participant_id"].iloc[:2]
    visits.loc[(visits["participant_id"] == first) & (visits["session_id"] == "ses-M000"), "csf_abeta42":] = (
        np.nan
    )
    visits.loc[
        (visits["participant_id"] == converter) & (visits["session_id"] == "ses-M024"), "diagnosis"
    ] = "AD"

    used = design(visits).comparisons[0].visits.set_index("participant_id")["session_id"]
    assert used.index.is_unique and used[first] == "ses-M012" and set(used.drop(first)) == {"ses-M000"}
    counts = design(visits, visits="all").comparisons[0].visits["participant_id"].value_counts()
    assert counts[first] == counts[converter] == 2 and counts.sum() == 88


def test_sets_share_their_people_and_the_others_are_listed(design, table):
    without = table.index[table["diagnosis"] == "AD"][:5]
    table.loc[without, "csf_abeta42":] = np.nan
    comparison = design(table).comparisons[0]
    assert {len(subject.sample.person) for subject in comparison.sets.values()} == {25}
    assert not np.isnan(comparison.sets["combined"].sample.features).any()
    assert set(comparison.left_out["participant_id"]) == set(table.loc[without, "participant_id"])
    assert set(comparison.left_out["reason"]) == {"no data for csf"}


@pytest.mark.parametrize("visits", ["first", "all"])
def test_a_converter_counts_under_the_earlier_diagnosis_and_is_not_called_lost(design, visits):
    start = simulate_table({"CN": 6, "MCI": 6, "AD": 6}, {"fa": 3}).assign(session_id="ses-M000")
    later = start[start["diagnosis"] == "MCI"][:2].assign(session_id="ses-M024", diagnosis="AD")
    later.loc[later.index[0], later.filter(like="fa_").columns] = np.nan
    made = design(pd.concat([start, later], ignore_index=True), contrasts=["AD:CN"], visits=visits)
    assert made.comparisons[0].left_out["reason"].tolist() == ["was MCI at an earlier visit"] * 2
    (note,) = (note for note in made.notes if "left_out.tsv" in note)
    assert "the comparison of AD with CN, adwf does not use the later visits of 2 people" in note


def test_a_group_that_is_a_number_is_named_with_its_column(design, table):
    table = table.assign(CDR=table["diagnosis"].map({"CN": 0, "AD": 0.5})).drop(columns="diagnosis")
    row = table.index[table["CDR"] == 0][0]
    table.loc[row, "csf_abeta42":"csf_ptau"] = np.nan
    assert (
        "From the comparison of CDR 0.5 with CDR 0, adwf left out 1 person in the group CDR 0: "
        f"{table.loc[row, 'participant_id']} (no data for csf). See left_out.tsv."
    ) in design(table, label="CDR").notes


def test_a_family_that_one_group_lacks_is_dropped_for_everyone(design, table):
    table.loc[table["diagnosis"] == "AD", "csf_abeta42":] = np.nan
    made = design(table)
    assert "csf" not in sets_of(made) and len(made.comparisons[0].visits) == 30
    assert any("does not use csf, because too few people" in note for note in made.notes)


def test_a_rarer_family_is_not_dropped_with_it(design):
    frame = simulate_table({"CN": 30, "AD": 10}, {"fa": 2, "thickness": 2, "csf": 3})
    frame.loc[frame["diagnosis"] == "AD", "csf_abeta42":] = np.nan
    frame.loc[frame.groupby("diagnosis").cumcount() % 2 == 0, ["fa_region01", "fa_region02"]] = np.nan
    assert list(sets_of(design(frame))) == ["fa", "thickness", "combined", "baseline"]


def test_gaps_that_mark_a_group_cost_the_column_and_scattered_ones_do_not(design, table):
    table.loc[table.index[table["diagnosis"] == "AD"][:8], "fa_region05"] = np.nan
    table.loc[:1, "fa_region06"] = np.nan
    made = design(table)
    assert "fa_region05" not in sets_of(made)["combined"] and "fa_region06" in sets_of(made)["combined"]
    assert any("give away" in note and "fa_region05" in note for note in made.notes)


def test_a_shipped_study_takes_what_the_table_has(design, table):
    made = design(table, "dti")
    assert [c.contrast.name for c in made.comparisons] == ["AD:CN"]
    assert list(sets_of(made)) == ["fa", "combined", "baseline"]
    assert made.comparisons[0].sets["combined"].covariates == [] and made.comparisons[0].batch is None


def with_cell(frame, column, value):
    return frame.assign(**{column: frame[column].astype(object).where(frame.index != 3, value)})


@pytest.mark.parametrize(
    ("change", "settings", "error", "message"),
    [
        (lambda t: t.assign(diagnosis="CN"), {}, NothingToClassify, r"in the same group \(CN\)"),
        (lambda t: t.drop(columns="diagnosis"), {}, NothingToClassify, "no diagnosis column"),
        (
            lambda t: t.groupby("diagnosis").head(3),
            {},
            NothingToClassify,
            "3 people in the group AD and 3 in the group CN",
        ),
        (lambda t: t.loc[:, :"mmse"], {}, NothingToClassify, "no features"),
        (lambda t: t, {"folds": 15}, InputError, "group AD has 14 people, which is too few for 15 folds"),
        (lambda t: t, {"contrasts": ["FTD:CN"]}, InputError, "'FTD'. The labels are CN, AD"),
        (lambda t: t, {"contrasts": ["AD:Dementia"]}, InputError, "same people would be on both sides"),
        (lambda t: t, {"label": "age"}, InputError, "different values"),
        (lambda t: t, {"batch": "scanner"}, InputError, "no table has a column 'scanner'"),
        (lambda t: t.drop(columns="site"), {"cv": "site"}, InputError, "needs a site column"),
        (lambda t: t.assign(site=t["diagnosis"]), {"cv": "site"}, InputError, "when site AD is held out"),
        (lambda t: with_cell(t, "fa_region02", "failed"), {}, InputError, "failed.*fa_region02"),
        (lambda t: with_cell(t, "fa_region02", np.inf), {}, InputError, "inf.*fa_region02"),
        (lambda t: t.assign(fa_region02=t["fa_region02"] * 1e200), {}, InputError, "fa_region02.*too large"),
    ],
)
def test_bad_input_is_named(design, table, change, settings, error, message):
    with pytest.raises(error, match=message):
        design(change(table), **settings)
