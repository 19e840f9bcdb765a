"""The comparisons that people make, and the tables that a paper reports of them."""

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, confusion_matrix, precision_score, recall_score

from adwf.cohort import Cohort
from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.learn.recipe import CLASSIFIERS
from adwf.simulate.tables import simulate_table
from adwf.study import load_model, load_study, predict, run_study, schedule
from adwf.study.design import design_study

QUICK = {"repeats": 1, "folds": 5, "permutations": 0}


@pytest.fixture
def staged():
    frame = simulate_table({"0": 40, "0.5": 20, "1": 14, "2": 6}, {"fa": 6, "csf": 3}, effect=2, sites=2)
    amyloid = np.random.default_rng(0).choice(["positive", "negative", None], len(frame), p=[0.7, 0.2, 0.1])
    return frame.rename(columns={"diagnosis": "CDR"}).assign(amyloid=amyloid)


def test_where_and_pooled_groups_choose_the_people_and_the_flow_counts_everyone(staged, cohort_of, tmp_path):
    study = load_study(contrasts=["0.5+1:0"], where=["amyloid = Positive", "age >= 65"], **QUICK)
    run_study(cohort_of(staged, label="CDR"), study, tmp_path / "out")
    grouped = staged[staged["CDR"] != "2"]
    chosen = grouped.query("amyloid == 'positive' and age >= 65")
    predictions = read_tsv(tmp_path / "out/predictions.tsv").query("feature_set == 'combined'")
    assert sorted(predictions["participant_id"]) == sorted(chosen["participant_id"])
    flow = read_tsv(tmp_path / "out/flow.tsv").set_index("who")["people"].to_dict()
    assert flow == {
        "in the tables": 80,
        "in another group": 6,
        "no value for amyloid": grouped["amyloid"].isna().sum(),
        "does not meet amyloid = Positive": (grouped["amyloid"] == "negative").sum(),
        "does not meet age >= 65": len(grouped.query("amyloid == 'positive' and age < 65")),
        "0.5+1": (chosen["CDR"] != "0").sum(),
        "0": (chosen["CDR"] == "0").sum(),
    }
    described = read_tsv(tmp_path / "out/demographics.tsv").set_index("variable")
    assert int(described.loc["n", "0.5+1"]) == flow["0.5+1"] and "csf_abeta42" in described.index
    model = load_model(*tmp_path.glob("out/models/*_combined_auto.json"))
    validated = predict(model, cohort_of(staged, label="CDR"))
    assert validated.validation["n"].item() == 74 and "age >= 65" in validated.notes[0]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("amyloid = postive", "nobody has the value 'postive'.*negative, positive"),
        ("amyloid > 1", "holds text"),
        ("age >= sixty", "not a number"),
        ("age > 60 and sex = F", "one comparison"),
        ("height > 1", "height"),
        ("age", "one comparison"),
        ("Abeta40 (ng/mL) > 9", "read as csf_abeta40 and converted to pg/mL"),
        ("APOE != 33", "read as apoe_e4_count and apoe_e4_carrier"),
        ("blank > 0", "nobody has a value for blank"),
    ],
)
def test_a_condition_that_cannot_be_meant_is_refused(staged, cohort_of, condition, message):
    staged = staged.assign(**{"Abeta40 (ng/mL)": staged["fa_region01"] + 1}, APOE=[33, 34] * 40, blank=None)
    with pytest.raises(InputError, match=message):
        design_study(cohort_of(staged, label="CDR"), load_study(contrasts=["1:0"], where=[condition]))


@pytest.mark.parametrize("condition", ["scan_date >= 2020-01-01", "Age ≥ 70", "`age`>69.5"])
def test_other_spellings_of_one_condition(condition, cohort_of):
    frame = simulate_table({"CN": 15, "AD": 15}, {"fa": 3}).assign(age=range(60, 90))
    frame["scan_date"] = [f"{1950 + age}-03-01" for age in frame["age"]]
    visits = design_study(cohort_of(frame), load_study(where=[condition])).comparisons[0].visits
    assert visits["age"].tolist() == list(range(70, 90))


@pytest.mark.parametrize("kind", ["number", "text"])
def test_adjusting_for_any_column_takes_its_effect_away(kind, cohort_of, tmp_path):
    frame, rng = simulate_table({"CN": 100, "AD": 100}, {"fa": 5}, effect=0), np.random.default_rng(1)
    dose = rng.binomial(2, np.where(frame["diagnosis"] == "AD", 0.75, 0.25))
    frame.loc[:, "fa_region01":] += 2 * dose[:, None]
    frame["drug"] = dose + rng.normal(0, 0.01, 200) if kind == "number" else np.array(["a", "c", "b"])[dose]
    plain, adjusted = (
        run_study(cohort_of(frame), load_study(features=["fa"], adjust=adjust, **QUICK), tmp_path / name)
        for name, adjust in (("plain", []), ("adjusted", ["drug"]))
    )
    assert plain.set_index("feature_set").loc["combined", "auc"] > 0.75
    assert adjusted.set_index("feature_set").loc["combined", "auc"] < 0.6
    model = load_model(tmp_path / "adjusted/models/AD-vs-CN_combined_auto.json")
    everyone, few = (predict(model, cohort_of(rows)).table["score"] for rows in (frame, frame[dose == 2]))
    np.testing.assert_allclose(few, everyone[dose == 2])


def test_compare_with_gives_the_gain_over_that_column_on_the_people_who_have_it(cohort_of, tmp_path):
    frame = simulate_table({"CN": 40, "AD": 40}, {"fa": 5}, effect=0.8)
    frame.loc[:3, "mmse"] = np.nan
    results = run_study(cohort_of(frame), load_study(compare_with=["MMSE"], **QUICK), tmp_path / "out")
    areas = results.set_index("feature_set")["auc"]
    assert set(results["n"]) == {76} and areas["baseline"] > 0.98 > areas["combined"]
    gain = read_tsv(tmp_path / "out/comparisons.tsv").query("against == 'baseline' and metric == 'auc'")
    assert gain["difference"].item() == pytest.approx(areas["combined"] - areas["baseline"])


def test_every_classifiers_errors_and_probabilities_follow_from_its_predictions(tmp_path):
    frame = simulate_table({"CN": 60, "AD": 30}, {"fa": 5}, effect=1.2, sites=2)
    results = run_study(Cohort(frame), load_study(classifiers=list(CLASSIFIERS), **QUICK), tmp_path)
    predictions = read_tsv(tmp_path / "predictions.tsv").query("feature_set == 'combined'")
    predictions = predictions.merge(frame[["participant_id", "sex", "site"]])
    subgroups = read_tsv(tmp_path / "subgroups.tsv").groupby("classifier")
    for row in results.query("feature_set == 'combined'").itertuples():
        own = predictions[predictions["classifier"] == row.classifier]
        ill, called = own["label"] == "AD", own["predicted"] == "AD"
        counts = row.true_negatives, row.false_positives, row.false_negatives, row.true_positives
        assert counts == pytest.approx(confusion_matrix(ill, called).ravel())
        assert (row.ppv, row.npv) == pytest.approx(
            (precision_score(ill, called), precision_score(~ill, ~called))
        )
        assert row.brier == pytest.approx(brier_score_loss(ill, own["probability"])) and row.brier < 2 / 9
        assert own[["probability", "prevalence"]].mean().tolist() == pytest.approx([1 / 3] * 2, abs=0.05)
        parts = subgroups.get_group(row.classifier)
        assert len(parts) == 4
        for part in parts.itertuples():
            member = own[part.variable] == part.level
            assert (part.n, part.sensitivity) == pytest.approx(
                (member.sum(), recall_score(ill[member], called[member]))
            )


def test_a_run_of_hours_says_what_would_shorten_it_before_it_starts(table, cohort_of, tmp_path, monkeypatch):
    def stop(share, seconds_left):
        raise KeyboardInterrupt

    said = {}
    for seconds in (0.01, 30):
        monkeypatch.setattr(schedule, "fold_seconds", lambda *_, seconds=seconds: seconds)
        with pytest.raises(KeyboardInterrupt):
            study, say = load_study(classifiers=["svm"]), said.setdefault(seconds, []).append
            run_study(cohort_of(table), study, tmp_path / "out", say=say, progress=stop)
    assert not any("long run" in line for line in said[0.01])
    assert all(
        way in said[30][-1] for way in ("long run", "--classifier auto", "--permutations 0", "--nprocs")
    )
