"""Who converts, when, and from which visit."""

import numpy as np
import pandas as pd
import pytest

from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.simulate.freesurfer import write_subject
from adwf.simulate.tables import simulate_follow_up
from adwf.study import load_model, load_study, predict
from tests.cli.running import adwf
from tests.dataset.builders import put
from tests.study.following import designed, finished, opened, saved

CONVERSION = {"outcome": "conversion"}
# Diagnoses a year apart, and the starting month, months, whether converted, and label at 24 months.
COURSES = {
    "MCI MCI AD": (0, 24, True, "progressive"),
    "MCI MCI MCI AD": (0, 36, True, "stable"),
    "MCI MCI - AD": (0, 36, True, ""),
    "MCI MCI": (0, 12, False, ""),
    "MCI MCI - -": (0, 12, False, ""),
    "MCI MCI MCI": (0, 24, False, "stable"),
    "MCI CN CN CN": (0, 36, False, "stable"),
    "MCI AD MCI MCI": (0, 12, True, "progressive"),
    "CN LMCI Dementia": (12, 12, True, "progressive"),
}


def cohort(people=80, **more):
    return simulate_follow_up(people, {"fa": 6}, **{"converting": 0.4} | more)


def months_of(table):
    return table["session_id"].str[5:].astype(int)


def with_courses(courses):
    rows = [
        {
            "participant_id": course.replace(" ", "."),
            "session_id": f"ses-M{12 * year:03d}",
            "diagnosis": label,
        }
        for course in courses
        for year, label in enumerate(course.split())
    ]
    own, others = pd.DataFrame(rows).replace("-", None), cohort()
    features = list(others.filter(like="fa_"))
    own[features] = np.random.default_rng(0).normal(10, 1, (len(own), len(features)))
    return pd.concat([others, own])


def test_each_course_gets_its_start_time_and_label(tmp_path):
    read = finished(
        with_courses([*COURSES, "MCI", "AD MCI MCI", "CN CN AD"]), tmp_path, horizon=24, **CONVERSION
    )
    labels = read("conversion").set_index("participant_id").fillna({"progression": ""})
    for course, expected in COURSES.items():
        row = labels.loc[course.replace(" ", ".")]
        assert (int(row.session_id[5:]), row.months, row.converted, row.progression) == expected, course
    assert set(labels.index[labels.reverted]) == {"MCI.CN.CN.CN", "MCI.AD.MCI.MCI"}
    assert dict(read("left_out")[["participant_id", "reason"]].to_numpy()) == {
        "MCI": "no later visit with a diagnosis",
        "AD.MCI.MCI": "already had the diagnosis AD",
    }
    flow = read("flow")
    assert flow.people[0] == flow.people[1:].sum() == 80 + len(COURSES) + 3


def test_skipping_a_stage_is_a_conversion(tmp_path):
    table = cohort().replace({"MCI": "CN", "AD": "MCI"})
    jumped = table.assign(
        diagnosis=table.diagnosis.mask((table.diagnosis == "MCI") & (table.sex == "F"), "AD")
    )
    first, second = (designed(each, tmp_path, contrasts=["MCI:CN"], **CONVERSION) for each in (table, jumped))
    np.testing.assert_array_equal(first.comparisons[0].outcome.event, second.comparisons[0].outcome.event)


def dated(table):
    days = pd.Timestamp("2011-03-05") + pd.to_timedelta((months_of(table) * 365.25 / 12).round(), "D")
    return table.assign(session_id=table.groupby("participant_id").cumcount() + 1, EXAMDATE=days)


@pytest.mark.parametrize(
    "written",
    [
        dated,
        lambda table: dated(table).drop(columns="session_id").sample(frac=1, random_state=0),
        lambda table: dated(table).assign(
            EXAMDATE=lambda t: t.EXAMDATE.mask(t.session_id == 3), Month=months_of(table)
        ),
        lambda table: (
            table.assign(months=months_of(table)).drop(columns="session_id").sample(frac=1, random_state=0)
        ),
        lambda table: table.assign(years_bl=months_of(table) / 12).drop(columns="session_id"),
        lambda table: (
            dated(table).drop(columns="EXAMDATE").assign(**{"MR Delay": (months_of(table) * 30.4375).round()})
        ),
        lambda table: table.assign(
            session_id=[f"week {m * 30.4375 / 7:.1f}" if m else "baseline" for m in months_of(table)]
        ),
        lambda table: table.assign(months_to_end=100 - months_of(table), school_years=12),
    ],
)
def test_every_way_to_write_time_gives_the_same_months(written, tmp_path):
    table = cohort().drop(columns="age")
    expected, found = (
        designed(each, tmp_path, **CONVERSION).comparisons[0] for each in (table, written(table))
    )
    np.testing.assert_array_equal(found.outcome.time, expected.outcome.time)
    np.testing.assert_array_equal(found.everything.sample.features, expected.everything.sample.features)


@pytest.mark.parametrize(
    ("written", "settings", "message"),
    [
        (lambda table: table[months_of(table) == 0], {}, "a single visit"),
        (lambda table: dated(table).drop(columns=["EXAMDATE", "age"]), {}, "how much time.*visit_date"),
        (lambda table: dated(table).drop(columns="EXAMDATE").assign(age=70), {}, "how much time"),
        (lambda table: table.replace("AD", "MCI"), {}, "too few conversions: 0 of 80"),
        (lambda table: cohort(converting=0.04), {}, "too few conversions"),
        (lambda table: table, {"horizon": 120}, "--horizon 120.*Try --horizon 36"),
        (lambda table: table.replace({"MCI": "early", "AD": "late"}), {}, "--contrast.*early, late"),
        (lambda table: table, {"visits": "all"}, "does not go with --visits all"),
        (lambda table: table, {"classifiers": ["svm"]}, "other than auto"),
        (lambda table: table, {"folds": 60}, "too few for 60 folds"),
    ],
)
def test_what_cannot_be_answered_is_refused_with_its_cause(written, settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        designed(written(cohort()), tmp_path, **CONVERSION, **settings)


def test_a_row_entered_twice_is_no_second_visit(tmp_path):
    table = cohort().drop_duplicates("participant_id").drop(columns="session_id").assign(school_years=12)
    with pytest.raises(InputError, match="duplicate rows"):
        opened(pd.concat([table, table[:1].assign(school_years=13)]), tmp_path)


def test_a_horizon_needs_conversion():
    with pytest.raises(InputError, match="does not go with --horizon"):
        load_study(horizon=24)


def test_short_follow_up_shortens_the_default_horizon(tmp_path):
    table = cohort()
    design = designed(table[months_of(table) <= 24], tmp_path, **CONVERSION)
    assert design.comparisons[
        0
    ].outcome.horizon == 24 and "conversion within 24 months instead of" in " ".join(design.notes)


def test_nothing_from_after_the_start_is_a_feature(tmp_path):
    table, rng = cohort(), np.random.default_rng(1)
    people, months = table.participant_id, months_of(table)
    last, ill = (
        months.groupby(people).transform("max"),
        (table.diagnosis == "AD").groupby(people).transform("any"),
    )
    noise = rng.normal(size=len(table))
    telling = table.assign(
        followup_length=last + 9 * noise,
        n_visits=last // 6,
        observed=last + noise,
        hippocampus_m24=5 - ill + noise,
        thickness_lh_entorhinal_m12=3 - 0.3 * ill + 0.1 * noise,
        thickness_rh_entorhinal_m12=3 - 0.3 * ill - 0.1 * noise,
        volume_change=noise - ill,
        onset_hint=np.where(ill, noise, np.nan),
        mystery=np.where(ill, 3 + noise, np.nan),
    )
    for name in table.filter(like="fa_"):
        telling.loc[months > 0, name] += 2
    expected, found = (designed(each, tmp_path, **CONVERSION).comparisons[0] for each in (table, telling))
    assert found.everything.columns == expected.everything.columns
    np.testing.assert_array_equal(found.everything.sample.features, expected.everything.sample.features)


def test_noise_scores_chance_although_later_visits_give_the_outcome_away(tmp_path_factory):
    runs = [
        finished(cohort(effect=0, seed=seed), tmp_path_factory.mktemp("noise"), **CONVERSION)
        for seed in range(12)
    ]
    found = [read("results").set_index("feature_set").c_index["combined"] for read in runs]
    assert np.mean(found) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("cv", ["loo", "holdout", "site"])
def test_every_scheme_finds_a_planted_hazard(cv, tmp_path):
    results = finished(cohort(effect=2, sites=2, seed=3), tmp_path, cv=cv, **CONVERSION)("results")
    assert results.set_index("feature_set").c_index["combined"] > 0.68


def test_a_cohort_in_which_everyone_converts_is_validated(tmp_path):
    table = cohort(effect=2, converting=0.7)
    table = table[(table.diagnosis == "AD").groupby(table.participant_id).transform("any")]
    assert finished(table, tmp_path, **CONVERSION)("results").c_index[0] > 0.6


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("conversion"), cohort(700, effect=1.5, sites=2)
    new = table.participant_id > "sub-00200"
    options = ["--outcome", "conversion", "--horizon", "24", "--repeats", "1", "--permutations", "19"]
    run = adwf("classify", saved(table[~new], folder), "--out", folder / "out", *options)
    assert run.returncode == 0, run.stderr
    return folder / "out", table[new]


def test_the_command_finds_the_hazard_and_orders_the_curves(study):
    results = read_tsv(study[0] / "results.tsv").set_index("feature_set").loc["combined"]
    assert results.c_index_low > 0.6 and results.auc > 0.7 and results.p_value == 0.05
    assert results.calibration_slope_low < 1 < results.calibration_slope_high
    curves = read_tsv(study[0] / "survival.tsv").query("feature_set == 'combined' and months == 24")
    assert list(curves.sort_values("event_free").risk) == ["high", "middle", "low"]
    found = read_tsv(study[0] / "differences.tsv").nsmallest(3, "p")
    assert set(found.feature) == {f"fa_region0{n}" for n in (1, 2, 3)} and (found.hazard_ratio_high < 1).all()


def test_the_saved_model_is_calibrated_on_new_people(study, tmp_path):
    model = load_model(study[0] / "models/AD-vs-MCI_combined_auto.json")
    found = predict(model, opened(study[1], tmp_path)[0])
    checked, starts = found.validation.iloc[0], found.table.drop_duplicates("participant_id")
    assert checked.c_index > 0.72 and checked.n_in_training == 0
    assert starts.probability.mean() == pytest.approx(checked.prevalence, abs=0.06)
    assert set(found.table.note[found.table.label == "AD"]) == {"the model is for people with MCI"}
    assert predict(model, opened(study[1][months_of(study[1]) == 0], tmp_path)[0]).validation is None


def test_the_derived_labels_train_the_papers_classifiers(study, tmp_path):
    tables = [study[0] / "features.tsv", study[0] / "conversion.tsv"]
    design = designed(tables, tmp_path, label="progression", classifiers=["svm"])
    (comparison,), labels = design.comparisons, read_tsv(tables[1]).progression.value_counts()
    assert comparison.contrast.analysed(comparison.visits) == [
        (n, labels[n]) for n in ("progressive", "stable")
    ]
    assert set(comparison.visits.session_id) == {"ses-M000"}
    assert all(name.startswith("fa_") for name in comparison.everything.columns)


def test_oasis_2_has_its_converters(real_data, tmp_path):
    table = real_data / "cohorts/oasis2/oasis_longitudinal.csv"
    read = finished([table], tmp_path, label="CDR", contrasts=["0.5+1+2:0"], **CONVERSION)
    visits = pd.read_csv(table).sort_values("MR Delay")
    began_well = visits.groupby("Subject ID").CDR.transform("first") == 0
    days = visits[began_well & (visits.CDR > 0)].groupby("Subject ID")["MR Delay"].min()
    found = read("conversion").query("converted").set_index("participant_id").months
    assert len(days) >= 13 and found.to_dict() == pytest.approx((days / 30.4375).to_dict(), abs=0.051)


@pytest.fixture
def dataset(tmp_path):
    """FreeSurfer's outputs of the first visit alone. The later diagnoses are only in a table."""
    table = cohort(30, converting=0.5)
    for number, person in enumerate(table.participant_id.unique()):
        write_subject(tmp_path / "fs" / f"{person}_ses-M000", seed=number, subfields=False)
    put(tmp_path, "bids/dataset_description.json", {"Name": "Simulated", "BIDSVersion": "1.10.0"})
    options = [
        "--fs-subjects-dir",
        tmp_path / "fs",
        "--outcome",
        "conversion",
        "--repeats",
        "1",
        "--permutations",
        "0",
    ]
    return table[["participant_id", "session_id", "diagnosis"]], [
        tmp_path / "bids",
        tmp_path / "out",
        "all",
        *options,
    ]


def test_a_dataset_is_followed_through_visits_without_scans_and_its_study_repeats(dataset, tmp_path):
    (table, command), group = dataset, tmp_path / "out/group"
    run = adwf(*command, "--clinical", saved(table, tmp_path))
    assert run.returncode == 0, run.stdout
    onsets = months_of(table)[table.diagnosis == "AD"].groupby(table.participant_id).min()
    assert dict(
        read_tsv(group / "conversion.tsv").query("converted")[["participant_id", "months"]].to_numpy()
    ) == dict(onsets)
    adwf("classify", group / "features.tsv", "--study", group / "study.toml", "--out", tmp_path / "again")
    pd.testing.assert_frame_equal(read_tsv(tmp_path / "again/results.tsv"), read_tsv(group / "results.tsv"))


def test_too_few_conversions_are_refused_before_any_scan(dataset, tmp_path):
    table, command = dataset
    run = adwf(*command, "--clinical", saved(table.replace("AD", "MCI"), tmp_path))
    assert (
        run.returncode == 2 and "too few conversions" in run.stdout and not list(tmp_path.glob("out/sub-*"))
    )


def test_a_persons_one_diagnosis_is_not_taken_for_a_later_visits(tmp_path):
    table = cohort()
    stayed = table.groupby("participant_id").diagnosis.transform("last") == "MCI"
    visits = table.assign(diagnosis=table.diagnosis.mask(stayed & (months_of(table) > 6)))
    people = table.drop_duplicates("participant_id")[["participant_id", "diagnosis"]]
    tables = [saved(visits, tmp_path), saved(people, tmp_path, "participants.csv")]
    outcome = designed(tables, tmp_path, **CONVERSION).comparisons[0].outcome
    assert set(outcome.time[~outcome.event]) == {6}
