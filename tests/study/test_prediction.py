import json
import pickle

import numpy as np
import pytest
from scipy.special import logit
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, roc_auc_score

from adwf.cohort import Cohort
from adwf.errors import InputError
from adwf.learn.recipe import CLASSIFIERS
from adwf.learn.validation import fit_everyone
from adwf.simulate.tables import simulate_table
from adwf.study import load_model, load_study, predict, run_study
from adwf.study.design import design_study

EVERYONE = simulate_table({"CN": 60, "AD": 60}, {"fa": 8, "csf": 3}, effect=1.5, sites=2)
TRAIN, NEW = EVERYONE[:50], EVERYONE[50:]
STUDY = load_study(classifiers=list(CLASSIFIERS), folds=2, repeats=1, permutations=0)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("group")
    run_study(Cohort(TRAIN, provenance={"csf_assay": "Elecsys"}), STUDY, folder)
    return {name: folder / f"models/AD-vs-CN_combined_{name}.json" for name in CLASSIFIERS}


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_saved_model_scores_as_it_did_in_memory(models, classifier):
    subject = design_study(Cohort(TRAIN), STUDY).comparisons[0].sets["combined"]
    sample = subject.sample
    preparation, fit = fit_everyone(sample, subject.learner, STUDY.seed)[classifier]
    expected = fit.trained.score(preparation.apply(sample.features, sample.covariates, sample.batch)[0])
    prediction = predict(load_model(models[classifier]), Cohort(TRAIN[TRAIN.columns[::-1]]))
    np.testing.assert_allclose(prediction.table["score"], expected, atol=1e-9)
    assert prediction.validation["n_in_training"].item() == 50 and "NOT an external" in prediction.notes[-1]


def test_external_validation(models):
    model = load_model(models["svm"])
    prediction = predict(model, Cohort(NEW))
    table, validation = prediction.table, prediction.validation.iloc[0]
    assert validation["auc"] == pytest.approx(roc_auc_score(table["label"] == "AD", table["score"]))
    assert validation["balanced_accuracy"] == pytest.approx(
        balanced_accuracy_score(table["label"], table["predicted"])
    )
    assert validation["auc_low"] > 0.7 and validation["n_in_training"] == 0

    women = (NEW["sex"] == "F").to_numpy()
    unlabelled = predict(model, Cohort(NEW[women].drop(columns="diagnosis")))
    assert unlabelled.validation is None
    np.testing.assert_allclose(unlabelled.table["score"], table["score"][women])


def test_a_small_new_site_is_marked_and_a_missing_family_gets_no_prediction(models):
    new = NEW[:6].assign(site="elsewhere")
    new.loc[new.index[0], "csf_abeta42":] = np.nan
    table = predict(load_model(models["svm"]), Cohort(new)).table
    assert set(table["harmonised"]) == {"false"}
    assert (
        table["predicted"].isna().tolist() == [True] + [False] * 5 and table["note"][0] == "no data for csf"
    )


def test_another_assay_is_pointed_out(models):
    model = load_model(models["svm"])
    assert predict(model, Cohort(NEW, provenance={"csf_assay": "Elecsys"})).notes == []
    assert "AlzBio3" in predict(model, Cohort(NEW, provenance={"csf_assay": "AlzBio3"})).notes[0]


def test_missing_columns_and_other_codes_are_named(models):
    model = load_model(models["svm"])
    with pytest.raises(InputError, match="fa_region04, age"):
        predict(model, Cohort(NEW.drop(columns=["age", "fa_region04"])))
    with pytest.raises(InputError, match=r"'sex'.*1, 2.*F, M"):
        predict(model, Cohort(NEW.replace({"F": "2", "M": "1"})))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda model: json.dumps(model | {"format_version": 99}).encode(), "Upgrade adwf"),
        (lambda model: json.dumps(model | {"selected": [99]}).encode(), "damaged"),
        (
            lambda model: json.dumps(model | {"features": {"fa_region01": "fa", "csf_tau": "csf"}}).encode(),
            "damaged",
        ),
        (lambda model: json.dumps(model).encode()[:-40], "damaged"),
        (lambda model: b"[]", "not an adwf model"),
        (pickle.dumps, "not an adwf model"),
    ],
)
def test_other_files_are_refused(models, tmp_path, damage, message):
    (tmp_path / "model.json").write_bytes(damage(json.loads(models["svm"].read_text())))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model.json")


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_probabilities_state_their_prevalence_and_follow_bayes_rule_to_another(models, classifier):
    model = load_model(models[classifier])
    trained, rare = (predict(model, Cohort(NEW), prevalence).table for prevalence in (None, 0.05))
    share = (TRAIN["diagnosis"] == "AD").mean()
    assert trained["prevalence"].tolist() == pytest.approx([share] * len(NEW)) and set(
        rare["prevalence"]
    ) == {0.05}
    np.testing.assert_allclose(
        logit(rare["probability"]) - logit(trained["probability"]), logit(0.05) - logit(share)
    )
    assert brier_score_loss(trained["label"] == "AD", trained["probability"]) < 0.2
    with pytest.raises(InputError, match="between 0 and 1"):
        predict(model, Cohort(NEW), 5)
