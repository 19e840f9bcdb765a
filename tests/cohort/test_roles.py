import numpy as np
import pandas as pd
import pytest

from adwf.cohort import Cohort, column_roles, load_cohort
from adwf.cohort.matrix import feature_matrix
from adwf.diffusion.settings import Atlas
from adwf.errors import InputError
from tests.maps import METRICS

WITHHELD = [
    "RID",
    "IMAGEUID",
    "scan_id",
    "VISCODE",
    "EXAMDATE_bl",
    "update_stamp",
    "Years_bl",
    "Month",
    "DXCHANGE",
    "DX_num",
    "group_code",
    "is_ad",
    "AD_status",
    "converter",
    "MMSE_bl",
    "CDRSB",
    "CDGLOBAL",
    "ADAS13",
    "ADASQ4",
    "MoCA",
    "FAQTOTAL",
    "LDELTOTAL",
    "RAVLT_immediate",
    "mPACCdigit",
    "EcogPtMem",
    "csf_date",
    "AD_onset_age",
]
MEASURES = [
    "Left-Caudate",
    "Angiotensin_Converti",
    "Lipid",
    "FDG",
    "CD40",
    "Hippocampus",
    "CSF",
    "csf_volume",
    "lh_MeanThickness_thickness",
]


def frame_of(columns, **fixed):
    values = np.random.default_rng(0).normal(size=(12, len(columns)))
    return pd.DataFrame(values, columns=columns).assign(participant_id=list("abcdefghijkl"), **fixed)


def test_names_that_give_the_diagnosis_away_are_withheld():
    roles = column_roles(frame_of(WITHHELD + MEASURES))
    assert roles.measures == MEASURES and roles.families == {}
    assert set(WITHHELD) <= roles.withheld.keys()


def test_every_region_of_the_atlas_is_a_feature():
    regions = [*pd.read_csv(Atlas().names_file, sep="\t")["name"], "label_3", "x"]
    families = column_roles(frame_of([f"{metric}_{name}" for metric in METRICS for name in regions])).families
    assert {family: len(columns) for family, columns in families.items()} == dict.fromkeys(METRICS, 52)


def test_a_coding_of_the_diagnosis_is_found_under_any_name():
    frame = frame_of(["u"], diagnosis=["CN", "MCI", "AD"] * 4, v=[0, 0, 1] * 4, w=[0, 1] * 6)
    withheld = column_roles(frame).withheld
    assert "coding of the diagnosis" in withheld["v"] and "flag" in withheld["w"] and "u" not in withheld


def test_a_running_number_is_an_identifier_under_any_name():
    assert column_roles(frame_of(["u"], Kennung=np.arange(101.0, 113))).measures == ["u"]


def test_withheld_columns_are_features_only_by_name(table):
    cohort = load_cohort(
        table("t.csv", "id,dx,MMSE,TAU,FA_a1,md_a1,other\na,CN,30,1,2,3,4\nb,AD,20,2,3,4,5\n")
    )
    assert cohort.match(["*"]) == ["fa_a1", "md_a1", "csf_tau", "other"]
    assert cohort.match(["M*"]) == ["md_a1"]
    assert cohort.match(["MMSE", "tau", "fa"]) == ["mmse", "fa_a1", "csf_tau"]
    for pattern, cause in [
        ("mms*", "one by one: mmse"),
        ("zz*", "no feature matches"),
        ("dx", "label cannot"),
    ]:
        with pytest.raises(InputError, match=cause):
            cohort.match([pattern])


def test_bad_cells_of_any_chosen_column_are_named(table):
    cohort = load_cohort(table("t.csv", "id,u,v,sex\na,1,1,M\nb,low,inf,F\nc,3,3,\n"))
    assert Cohort(cohort.frame).match(["*"]) == ["sex", "u", "v"]
    np.testing.assert_array_equal(feature_matrix(cohort.frame, ["sex"]), [[1], [0], [np.nan]])
    for column, cause in [
        ("u", "'low' for b is text"),
        ("v", "'inf' for b is infinite"),
        ("z", "missing: z"),
    ]:
        with pytest.raises(InputError, match=cause):
            feature_matrix(cohort.frame, [column])
