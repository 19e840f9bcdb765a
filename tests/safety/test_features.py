"""Only measurements are features by default, and all of them are."""

import numpy as np
import pandas as pd
import pytest

from adwf.cohort import column_roles, load_cohort, read_table
from adwf.files import read_tsv
from tests.report.pages import words
from tests.safety.clinic import ILL, MARKERS, PEOPLE, people, random

MOSTLY_ILL = ILL & (np.arange(PEOPLE) > 4)
BOOKKEEPING = {
    "takes_memantine": MOSTLY_ILL * 1,
    "has_carer": np.where(MOSTLY_ILL, "TRUE", "FALSE"),
    "proxy_form_complete": np.where(ILL, random().integers(1, 3, PEOPLE), 0),
    "kennung": np.where(ILL, 700, 300) + random().permutation(PEOPLE),
    "freezer_slot": np.where(ILL, 5000, 1000) + random().integers(0, 4000, PEOPLE),
    "appointments": random().poisson(np.where(ILL, 14, 3)),
    "n_letters": random().poisson(np.where(ILL, 60, 45)),
    "patch_mg": np.where(MOSTLY_ILL, random().choice([4.6, 9.5, 13.3], PEOPLE), 0),
    "carer_burden": np.where(ILL, random().gamma(4, 8, PEOPLE).round(1), 0),
    "enrolled": random().integers(2005, 2011, PEOPLE) + 5 * ILL,
    "follow_up_months": random().normal(np.where(ILL, 20, 50), 9).round(1),
    "AD_confirmed": ILL * 1,
    "fa_flag": MOSTLY_ILL * 1,
    **dict.fromkeys(
        ("PTADDX", "PTCOGBEG", "logmem_delay", "logmem_imm", "NACCUDSD", "NORMCOG", "WORLDSCORE"),
        random().normal(5 * ILL, 2).round(2),
    ),
}


def test_bookkeeping_is_no_feature_unless_it_is_named(clinic):
    table = people((*MARKERS, "fa_a", "fa_b")).assign(**BOOKKEEPING)
    assert clinic.features(table) == ["fa_a", "fa_b", *MARKERS] == clinic.features(table, features=["*"])
    assert clinic.features(table, features=["takes_memantine", "lesions"]) == ["lesions", "takes_memantine"]


def test_noise_with_bookkeeping_scores_chance_and_every_guess_is_shown(clinic):
    table = people().assign(**BOOKKEEPING, sex=random().choice(["F", "M"], PEOPLE), remark="none")
    said = clinic.classify(table)
    assert clinic.accuracy() < 0.65 and "almost perfectly on its own: takes_memantine" in said
    columns = read_tsv(clinic.out / "columns.tsv").set_index("column")
    assert list(columns.index) == list(table) and set(columns["table"]) == {"table.csv"}
    assert set(columns.index[columns["used"]]) == {"participant_id", "diagnosis", "sex", *MARKERS}
    assert columns.loc["proxy_form_complete", "read_as"] == "coding of the diagnosis"
    checked = clinic.adwf("check", *clinic.save(table))
    for shown in (words(clinic.out / "report.html"), checked):
        assert "AD (the patients) against CN" in shown and "freezer_slot" in shown


def test_a_measurement_that_gives_the_diagnosis_is_kept_and_pointed_out(clinic):
    design = clinic.design(people(effect=5))
    assert any("amygdala (AUC 1.00). It is used as a feature" in note for note in design.notes)
    assert not any("separates the groups" in note for note in clinic.design(people(effect=1.5)).notes)


def test_a_flag_in_a_datasets_participants_is_no_feature(clinic):
    table = people(("fa_a", "fa_b", "weight")).assign(AD_confirmed=ILL * 1)
    table["participant_id"] = "sub-" + table["participant_id"]
    for person in table["participant_id"]:
        (clinic.folder / "bids" / person).mkdir(parents=True)
    table.to_csv(clinic.folder / "bids/participants.tsv", sep="\t", index=False)
    clinic.adwf(clinic.folder / "bids", clinic.out, "group", "--repeats", "1", "--permutations", "0")
    columns = read_tsv(clinic.out / "group/columns.tsv").query("reason == 'a feature'")
    assert list(columns["column"]) == ["fa_a", "fa_b"]


@pytest.mark.parametrize("known", ["AD_signature", "APOE4", "tau", "MD_rating", "thickness_skin"])
def test_one_recognised_column_pushes_out_no_other(clinic, known):
    column = random().integers(0, 3, PEOPLE) if known == "APOE4" else random().normal(2.7, 0.2, PEOPLE)
    design = clinic.design(people().assign(**{known: column}))
    assert set(MARKERS) < set(design.features.sets["combined"])
    assert list(design.features.sets)[:-1] == {"APOE4": ["apoe"], "tau": ["csf"]}.get(known, [])


def test_a_prefix_needs_something_to_bear_it_out(clinic):
    def families(*columns):
        return list(clinic.load(people(columns)).roles.families)

    assert families("AD_signature", "AD_risk", "AD_index") == []
    assert families("FA_genu", "AD_genu") == ["fa", "ad"] and families("ad_Tapetum_L") == ["ad"]


@pytest.mark.parametrize("size", [20, 60, 600])
def test_measurements_in_whole_numbers_stay(size):
    rng = random(size)
    scales = {"pressure": (135, 15), "volume": (3500, 400), "marker": (30, 9), "pulse": (70, 9)}
    table = {f"{n}{i}": rng.normal(*scale, size).round() for n, scale in scales.items() for i in range(25)}
    keys = {"participant_id": range(size), "diagnosis": ["CN", "AD"] * (size // 2)}
    assert len(column_roles(pd.DataFrame(keys | table)).measures) >= 99


def test_a_very_wide_table_is_read(tmp_path):
    wide = pd.DataFrame(random().normal(size=(5, 8000))).add_prefix("v")
    wide.to_csv(tmp_path / "wide.csv", index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "wide.csv"), wide)


@pytest.mark.parametrize(
    ("cohort", "label", "contrast", "features", "rejected"),
    [
        ("csf", "Class", "Impaired:CN", 129, 0),
        ("abide", "diagnosis", None, 120, 0),
        ("oasis1", "CDR", "0.5:0", 64, 13),
        ("oasis2", "Group", "Converted:Nondemented", 2, 0),
        ("ixi", "sex", None, 62, 0),
    ],
)
def test_real_cohorts_raise_no_false_alarm(real_data, clinic, cohort, label, contrast, features, rejected):
    tables = sorted((real_data / "cohorts" / cohort).glob("*.?sv"))
    found = load_cohort(tables, label=label)
    assert len(found.rejected) == rejected and all(float(cell.value) > 1e11 for cell in found.rejected)
    assert len(found.roles.known) + len(found.roles.measures) == features
    said = clinic.adwf("check", *tables, "--label", label, status=0 if contrast else 1)
    if contrast:
        groups = (f"CDR {group}" if label == "CDR" else group for group in contrast.split(":"))
        assert "{} (the patients) against {}".format(*groups) in said
    else:
        flags = said.partition("patients first: ")[2].split()[:2]
        clinic.adwf("check", *tables, "--label", label, *flags)
