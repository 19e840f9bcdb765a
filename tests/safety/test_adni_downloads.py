"""Tables with the columns of ADNI's current downloads. Every row is made up."""

import numpy as np
import pandas as pd
import pytest

from adwf.cohort import load_cohort, write_cohort
from adwf.errors import InputError
from tests.safety.clinic import ILL, PEOPLE, people, random

RID = np.arange(1, PEOPLE + 1)


def download(**columns):
    return pd.DataFrame({"RID": RID, "VISCODE2": "bl", **columns, "update_stamp": "2025-01-01 00:00:00"})


def level(mean, seed=0):
    return random(seed + int(mean * 100)).normal(mean, mean / 8, PEOPLE).round(3)


DXSUM = download(ID=RID[::-1], EXAMDATE="2012-03-01", DIAGNOSIS=np.where(ILL, 3, 1))
ELECSYS = download(ABETA42=level(900), TAU=level(250), PTAU=level(25))


def test_any_study_may_call_its_identifier_rid(clinic):
    table = people(labels=("1", "2")).drop(columns="participant_id").assign(rid=RID, change=-1.0 * (RID % 6))
    frame = clinic.load(table).frame
    assert set(frame["diagnosis"]) == {"1", "2"} and frame["change"].tolist() == table["change"].tolist()


@pytest.mark.parametrize("name", ["UPENNPLASMA_01Feb2026", "renamed"])
def test_plasma_is_a_family_and_never_csf(clinic, name):
    plasma = download(AB40=level(150), AB42=level(35))
    found = clinic.load({"DXSUM": DXSUM, name: plasma, "UPENNBIOMK_ROCHE_ELECSYS": ELECSYS})
    assert found.roles.families["plasma"] == ["plasma_abeta40", "plasma_abeta42"]
    assert found.frame["csf_abeta42"].equals(ELECSYS["ABETA42"]) and found.frame["plasma_abeta42"].equals(
        plasma["AB42"]
    )
    assert "csf" not in clinic.load({"DXSUM": DXSUM, name: plasma}).roles.families


@pytest.mark.parametrize(
    ("name", "assay"), [("UPENNMSMSABETA", "mass spectrometry"), ("FUJIREBIOABETA", "Fujirebio")]
)
def test_other_assays_are_not_pooled_with_elecsys(clinic, name, assay):
    other = download(ABETA42=level(1300), ABETA40=level(8000))
    assert clinic.load({"DXSUM": DXSUM, name: other}).provenance["csf_assay"] == assay
    tables = {"DXSUM": DXSUM, name: other, "UPENNBIOMK_ROCHE_ELECSYS": ELECSYS[:40]}
    found = clinic.load(tables)
    assert found.frame["csf_abeta42"].count() == 40 and found.provenance["csf_assay"] == "Elecsys"
    assert clinic.features(tables) == ["csf_abeta42", "csf_tau", "csf_ptau"]
    again = load_cohort(write_cohort(found, clinic.out))
    assert again.roles.measures == [] and again.provenance["csf_assay"] == "Elecsys"


def test_the_fujirebio_and_quanterix_plasma_table(clinic):
    table = download(
        pT217_F=level(0.3), AB42_AB40_F=level(0.09), NfL_Q=level(20), GFAP_Q=level(160), NfL_F=level(25)
    )
    table.loc[:29, "NfL_F"], table.loc[:2, "GFAP_Q"] = -4, -5
    tables = {
        "DXSUM": DXSUM,
        "UPENN_PLASMA_FUJIREBIO_QUANTERIX": table,
        "UGOTPTAU181": download(PLASMAPTAU181=level(18)),
    }
    assert clinic.features(tables) == [
        f"plasma_{n}" for n in ("ptau217", "abeta42_40", "nfl", "gfap", "ptau181")
    ]
    frame = clinic.load(tables).frame
    assert frame["plasma_nfl"].equals(table["NfL_Q"]) and frame["plasma_gfap"].count() == PEOPLE - 3


@pytest.mark.parametrize(
    ("name", "columns", "read"),
    [
        ("table", ["ptau181"], ["ptau181"]),
        ("table", ["ptau181", "Abeta42", "nfl"], ["ptau181", "Abeta42", "nfl"]),
        ("table", ["ptau181", "tau"], ["csf_ptau", "csf_tau"]),
        (
            "table",
            ["CSF p-tau181", "Plasma p-tau181", "serum NfL"],
            ["csf_ptau", "plasma_ptau181", "serum_nfl"],
        ),
        ("plasma_results", ["ptau181", "Abeta42"], ["plasma_ptau181", "plasma_abeta42"]),
    ],
)
def test_a_fluid_is_taken_only_from_what_the_table_shows(clinic, name, columns, read):
    assert clinic.features({name: people(columns)}) == read


def test_a_column_may_name_each_rows_fluid(clinic):
    frame = clinic.load(people(["Abeta42"]).assign(matrix=np.where(ILL, "EDTA plasma", "CSF"))).frame
    assert (frame["plasma_abeta42"].notna() == ILL).all() and (frame["csf_abeta42"].isna() == ILL).all()


def ucsf(**more):
    codes = {
        "ST10CV": 1.5e6,
        "ST29SV": 3500,
        "ST88SV": 3600,
        "ST24TA": 3.2,
        "ST130TA": 3,
        "ST111TA": 2.3,
        "ST83CV": 1800,
    }
    return download(
        IMAGEUID=RID + 900, OVERALLQC="Pass", TEMPQC="Pass", **{c: level(v) for c, v in codes.items()}
    ).assign(**more)


def test_ucsfs_tables_go_by_name_without_their_failed_scans(clinic):
    table = ucsf()
    table.loc[:2, "OVERALLQC"], table.loc[3, ["OVERALLQC", "TEMPQC"]] = "Fail", ("Partial", "Fail")
    table.loc[4, "OVERALLQC"] = "Hippocampus Only"
    second_scan = table[9:10].assign(IMAGEUID=1, OVERALLQC="", ST29SV=3000)
    tables = {"DXSUM": DXSUM, "UCSFFSX7": pd.concat([second_scan, table])}
    found = clinic.load(tables)
    assert found.roles.families == {
        "thickness": ["thickness_lh_entorhinal", "thickness_rh_insula", "thickness_rh_precuneus"],
        "volume": ["volume_Left-Hippocampus", "volume_Right-Hippocampus"],
    }
    assert found.frame["volume_Left-Hippocampus"][3:].equals(table["ST29SV"][3:])
    assert (
        found.frame["thickness_lh_entorhinal"].count()
        == PEOPLE - 5
        == found.frame["thickness_rh_insula"].count() - 1
    )
    assert (
        list(found.excluded["participant_id"]) == ["1", "2", "3"]
        and "OVERALLQC" in found.excluded["reason"][0]
    )
    combined = clinic.design(tables).comparisons[0].sets["combined"]
    assert combined.covariates == ["icv"] and combined.columns[-1] == "rh_entorhinal_volume"
    assert combined.sample.adjusts.tolist() == [[False] * 3 + [True] * 3]


def test_freesurfer_versions_are_harmonised_or_refused(clinic):
    tables = {"DXSUM": DXSUM, "UCSFFSX6": ucsf()[:30], "UCSFFSX7": ucsf()[30:]}
    with pytest.raises(InputError, match="--batch freesurfer_version"):
        clinic.design(tables)
    assert clinic.design(tables, batch="freesurfer_version").comparisons[0].batch == "freesurfer_version"
    by_site = tables | {"DXSUM": DXSUM.assign(SITE=RID > 30)}
    assert clinic.design(by_site).comparisons[0].batch == "site"


@pytest.mark.parametrize(
    ("born", "age"),
    [
        ({"PTDOBYY": "1931-01-01"}, 80.7),
        ({"PTDOBYY": 1931}, 80.7),
        ({"PTDOB": "09/1931", "PTDOBYY": 1931}, 80.5),
    ],
)
def test_the_age_at_each_visit_comes_from_the_birth(clinic, born, age):
    demographics = download(VISDATE="2012-03-01", PTGENDER=1 + RID % 3 % 2, PTIMMAGE=level(30), **born)
    later = DXSUM.assign(VISCODE2="m24")
    tables = {
        "DXSUM": pd.concat([DXSUM, later]).drop(columns="EXAMDATE"),
        "PTDEMOG": demographics.assign(VISCODE2="sc"),
    }
    found = clinic.load(tables)
    assert (
        found.frame["age"][:2].tolist() == pytest.approx([age, age + 2], abs=0.02)
        and not found.roles.measures
    )


def test_a_diagnosis_of_ten_is_missing(clinic):
    found = clinic.load(DXSUM.assign(DIAGNOSIS=np.where(RID < 7, 10, DXSUM["DIAGNOSIS"])))
    assert set(found.frame["diagnosis"].dropna()) == {"CN", "AD"} and len(found.rejected) == 6


def test_the_laboratory_outranks_clinicas_capped_copy(clinic):
    names = [f"sub-ADNI000S{n:04}" for n in RID]
    clinica = pd.DataFrame({"participant_id": names, "session_id": "ses-M000", "adni_abeta": 1700})
    found = clinic.load(
        {"sessions": clinica, "UPENNBIOMK_ROCHE_ELECSYS": ELECSYS.assign(ABETA42=1950 + RID)[1:]}
    )
    assert found.frame["csf_abeta42"].tolist()[:2] == [1700, 1952]


def test_one_visit_twice(clinic):
    again = DXSUM[:3].assign(
        ID=[901, 902, 903], DIAGNOSIS=[1, 2, 2], EXAMDATE=["2012-03-09", "2013-05-01", "2012-03-01"]
    )
    found = clinic.load({"DXSUM": pd.concat([again, DXSUM]), "UPENNBIOMK_ROCHE_ELECSYS": ELECSYS})
    visits = found.frame[["participant_id", "diagnosis", "visit_date"]][:4].to_numpy().tolist()
    assert visits == [
        ["1", "CN", "2012-03-01"],
        ["2", "AD", "2012-03-01"],
        ["2", "MCI", "2013-05-01"],
        ["4", "AD", "2012-03-01"],
    ]
    assert (
        list(found.excluded["participant_id"]) == ["3"]
        and "1 person was left out because DXSUM.csv has two conflicting rows for the same visit: 3."
        in " ".join(found.notes)
    )
