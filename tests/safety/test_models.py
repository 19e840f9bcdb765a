"""A model refuses what it has not seen, and knows whom it has."""

import json

import numpy as np
import pandas as pd
import pytest

from adwf.cohort import Cohort
from adwf.errors import InputError
from adwf.files import read_json, read_tsv, write_json
from adwf.study import load_model, load_study, predict, run_study
from tests.safety.clinic import ILL, PEOPLE, random
from tests.stored.test_format_1 import unpack


def cohort(seed, prefix="sub-N"):
    rng = random(seed)
    return pd.DataFrame(
        {
            "participant_id": [f"{prefix}{n:03}" for n in range(PEOPLE)],
            "session_id": None,
            "diagnosis": np.where(ILL, "AD", "CN"),
            "age": rng.normal(73, 7, PEOPLE).round(1),
            "sex": rng.choice(["F", "M"], PEOPLE),
            "csf_tau": rng.lognormal(5.4 + 0.5 * ILL, 0.35).round(1),
            "csf_abeta42": rng.lognormal(7.1 - 0.6 * ILL, 0.35).round(1),
            "nfl": rng.lognormal(3, 0.8, PEOPLE).round(2),
        }
    )


TRAINING = cohort(0, "sub-T")


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    run_study(Cohort(TRAINING), load_study(classifiers=["svm"], repeats=1, permutations=0), folder)
    return folder / "models/AD-vs-CN_combined_svm.json"


@pytest.mark.parametrize(
    ("column", "factor"),
    [("csf_abeta42", 1e-3), ("csf_tau", 1000), ("csf_tau", 10), ("age", 12), ("age", -1)],
)
@pytest.mark.parametrize("rows", [1, PEOPLE])
def test_another_unit_gets_no_prediction(model_file, column, factor, rows):
    new = cohort(1).sort_values(column, ascending=False)[:rows]
    with pytest.raises(
        InputError, match=rf"far outside the model's training range in {column} \(.* here; trained on"
    ):
        predict(load_model(model_file), Cohort(new.assign(**{column: new[column] * factor})))


def test_one_strange_visit_costs_only_its_own_prediction(clinic, model_file):
    new = cohort(1)
    new.loc[4, "csf_tau"], new.loc[5, "age"], new.loc[6, "csf_tau"] = 3e16, 5, -999
    said = clinic.adwf("predict", model_file, *clinic.save(new), "--out", clinic.folder / "scores.tsv")
    scores = read_tsv(clinic.folder / "scores.tsv")
    assert list(scores.index[scores["score"].isna()]) == [4, 5] and "No prediction for 2 visits" in said
    assert list(scores["note"][4:6]) == [
        f"far outside the training range: {name}" for name in ("csf_tau", "age")
    ]


def test_new_people_of_the_same_kind_all_get_one(model_file):
    for seed in range(1, 11):
        assert predict(load_model(model_file), Cohort(cohort(seed))).table["score"].notna().all()


def test_a_model_saved_again_with_sorted_keys_gives_the_same_scores(model_file, tmp_path):
    (tmp_path / "sorted.json").write_text(json.dumps(read_json(model_file), sort_keys=True, indent=1))
    tables = [
        predict(load_model(path), Cohort(cohort(1))).table for path in (model_file, tmp_path / "sorted.json")
    ]
    pd.testing.assert_frame_equal(*tables)


def test_the_training_people_are_known_by_name_which_is_not_stored(model_file):
    def recognised(table):
        return predict(load_model(model_file), Cohort(table)).validation["n_in_training"].item()

    reprocessed = TRAINING.assign(csf_tau=TRAINING["csf_tau"] * 1.03)
    renamed = reprocessed.assign(participant_id=[f"t{n}_MR2" for n in range(PEOPLE)])
    assert recognised(reprocessed) == recognised(renamed) == PEOPLE
    assert recognised(pd.concat([reprocessed[:7], cohort(1)])) == 7
    assert recognised(cohort(1, "sub-T")) == 0  # namesakes, as their sexes show
    assert "T001" not in model_file.read_text()


@pytest.mark.parametrize("key", ["levels", "ranges"])
def test_a_column_that_the_model_lacks_is_a_clear_error(model_file, tmp_path, key):
    content = read_json(model_file)
    content[key]["shoe"] = ["a", "b"] if key == "levels" else [0, 1]
    with pytest.raises(InputError, match=f"`{key}` names 'shoe', which is not one of the model's columns"):
        load_model(write_json(tmp_path / "model.json", content))


def test_a_model_of_the_first_release_is_guarded_too(tmp_path):
    group = unpack(tmp_path) / "derivatives/group"
    path, table = group / "models/AD-vs-CN_combined_svm.json", read_tsv(group / "features.tsv")
    for column, factor in [("csf_tau", 1000), ("csf_abeta42", 1e-3), ("age", 12)]:
        with pytest.raises(InputError, match=f"training range in {column}"):
            predict(load_model(path), Cohort(table.assign(**{column: table[column] * factor})))
    path.write_text(json.dumps(read_json(path), sort_keys=True))
    with pytest.raises(InputError, match="sorted keys, which lost the order"):
        load_model(path)
