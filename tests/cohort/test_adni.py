"""Tables shaped like ADNI's and Clinica's. Every row is made up."""

import pytest

from adwf.cohort import collect_cohort, column_roles, load_cohort
from tests.cohort.helpers import cells, said, write_scan

MERGE = """
RID,PTID,VISCODE,SITE,EXAMDATE,{baseline},AGE,PTGENDER,PTEDUCAT,APOE4,ABETA,TAU,PTAU,CDRSB,ADAS11,ADAS13,MMSE,FAQ,MOCA,ICV,DX,FDG
7,000_S_0007,m24,000,2013-01-10,LMCI,70.0,Male,16,1,,,,5,20,30,-4,9,17,1500000,Dementia,1.1
7,000_S_0007,bl,000,2011-01-10,LMCI,70.0,Male,16,1,600,300,30,1,9,15,27,2,24,1500000,MCI,1.2
7,000_S_0007,m06,000,2011-07-10,LMCI,70.0,Male,16,1,,,,1,9,15,26,2,24,,,
12,000_S_0012,bl,000,2011-03-01,SMC,65.5,Female,-1,0,>1700,<80,<8,0,4,6,30,0,28,1400000,CN,1.3
"""


@pytest.fixture
def merge(table):
    return table("ADNIMERGE.csv", MERGE.format(baseline="DX_bl"))


@pytest.mark.parametrize("baseline", ["DX_bl", "DX.bl"])
def test_adnimerge(table, baseline):
    path = table("ADNIMERGE.csv", MERGE.format(baseline=baseline))
    found = load_cohort(path)
    assert cells(found, "session_id") == ["bl", "m06", "m24", "bl"]
    assert cells(found, "diagnosis") == ["MCI", None, "AD", "CN"]
    assert cells(found, "age") == [70, 70.5, 72, 65.5]
    assert cells(found, "mmse") == [27, 26, None, 30] and cells(found, "education") == [16, 16, 16, None]
    assert cells(found, "csf_abeta42") == [600, None, None, 1700] and cells(found, "sex") == list("MMMF")
    assert cells(found, "apoe_e4_count") == [1, 1, 1, 0] and cells(found, "icv")[0] == 1.5e6
    for label in (baseline, "diagnosis_baseline"):
        assert cells(load_cohort(path, label=label), "diagnosis") == ["LMCI", "LMCI", "LMCI", "SMC"]
    assert column_roles(found.frame).measures == ["FDG"]
    assert not {"RID", "cdr_sb", "ADAS11", "ADAS13", "FAQ", "MOCA", "mmse"} & set(found.match(["*"]))


def test_an_age_that_somebody_has_worked_out_is_kept(table):
    found = load_cohort(table("t.csv", "RID,VISCODE,DX,AGE\n7,bl,CN,70\n7,m24,CN,72\n"))
    assert cells(found, "age") == [70, 72]


def test_dxsum_codes_of_every_phase(table):
    rows = [f"{n},bl,,{n}" for n in range(1, 10)] + [f"{10 + n},bl,{n},-4" for n in (1, 2, 3)]
    found = load_cohort(table("DXSUM.csv", "RID,VISCODE2,DIAGNOSIS,DXCHANGE\n" + "\n".join(rows)))
    assert cells(found, "diagnosis") == [
        "CN",
        "MCI",
        "AD",
        "MCI",
        "AD",
        "AD",
        "CN",
        "MCI",
        "CN",
        "CN",
        "MCI",
        "AD",
    ]


def test_viscode_fills_in_for_viscode2(table):
    found = load_cohort(table("t.csv", "RID,VISCODE,VISCODE2,TAU\n7,v11,m12,2\n7,bl,,1\n8,v03,,3\n"))
    assert cells(found, "session_id") == ["bl", "m12", None]


def test_codes_are_adnis_only_in_its_tables(table):
    found = load_cohort(table("t.csv", "id,DIAGNOSIS,x\na,1,-4\nb,3,-1\n"))
    assert cells(found, "diagnosis") == ["1", "3"] and cells(found, "x") == [-4, -1]


@pytest.mark.parametrize("baseline", ["ses-M000", "ses-M00"])
def test_downloads_join_clinicas_folders(tmp_path, table, baseline):
    for session in (baseline, "ses-M012"):
        write_scan(tmp_path / "out", f"sub-ADNI000S0007_{session}", [0.4, 0.5])
    clinical = [
        table(
            "DXSUM.csv",
            "ID,RID,VISCODE,VISCODE2,DIAGNOSIS\n1,7,v01,sc,1\n2,7,v03,bl,2\n3,7,v11,m12,3\n4,8,v01,sc,1\n",
        ),
        table("MMSE.csv", "ID,PTID,VISCODE2,MMSCORE\n9,000_S_0007,sc,27\n10,000_S_0007,m12,-1\n"),
        table("APOERES.csv", "ID,RID,VISCODE,APGEN1,APGEN2\n5,7,v01,3,4\n"),
        table("PTDEMOG.csv", "RID,VISCODE2,PTGENDER,PTDOBYY\n7,sc,2,1940\n7,sc,-4,-4\n"),
        table(
            "ELECSYS.csv", "RID,VISCODE2,EXAMDATE,ABETA42,ABETA40,TAU,PTAU\n7,bl,06/30/2010,600,9000,300,30\n"
        ),
    ]
    found = collect_cohort(tmp_path / "out", tmp_path / "bids", clinical=clinical)
    assert cells(found, "participant_id") == ["sub-ADNI000S0007"] * 2
    assert cells(found, "diagnosis") == ["MCI", "AD"] and cells(found, "mmse") == [27, None]
    assert cells(found, "apoe_e4_count") == [1, 1] and cells(found, "sex") == ["F", "F"]
    assert cells(found, "csf_abeta40") == [9000, None] and cells(found, "age")[0] == pytest.approx(
        70, abs=0.1
    )
    assert "DXSUM.csv: 1 person in this table is not among the participants of this run: 8" in said(found)


def test_screening_scans_meet_baseline_csf_and_other_rows_meet_by_date(table):
    scans = """
        PTID,VISCODE2,EXAMDATE,thickness_lh_insula
        000_S_0007,sc,2011-01-01,3
        000_S_0008,v02,2011-01-01,3
        000_S_0009,v02,2011-01-01,3
    """
    fluid = """
        RID,VISCODE2,EXAMDATE,TAU
        7,bl,2011-06-01,1
        8,bl,2010-11-01,9
        8,m06,2011-01-20,2
        9,bl,2011-04-02,3
    """
    found = load_cohort([table("csf.csv", fluid), table("mri.csv", scans)])
    scanned = found.frame.dropna(subset="thickness_lh_insula")
    assert scanned["csf_tau"].fillna(0).tolist() == [1, 2, 0]  # 91 days is too far
    assert "for 1 visit, adwf used the row with the nearest date, within 90 days" in said(found)


def test_scans_without_a_visit_take_the_baseline(table, merge):
    found = load_cohort([merge, table("lh.tsv", "lh.aparc.thickness,lh_insula_thickness\n000_S_0007,3\n")])
    assert cells(found, "thickness_lh_insula") == [3, None, None, None]
    assert "used the person's first row" in said(found)


def test_the_laboratorys_table_outranks_adnimerge(table, merge):
    found = load_cohort([merge, table("ELECSYS.csv", "RID,VISCODE2,ABETA42\n12,bl,1923\n")])
    assert cells(found, "csf_abeta42") == [600, None, None, 1923]


@pytest.mark.parametrize(
    "text",
    [
        "RID,VISCODE,ABETA142,TAU,PTAU181P\n7,m06,140,90,35\n",
        "RID,VISCODE,BATCH,ABETA,TAU,PTAU\n7,m06,UPENNBIOMK2,150,95,30\n7,m06,MEDIAN,140,90,35\n",
    ],
)
def test_the_two_assays_are_never_pooled(table, merge, text):
    older = table("older.csv", text)
    assert cells(load_cohort(older), "csf_abeta42") == [140]
    found = load_cohort([merge, older])
    assert cells(found, "csf_tau") == [300, None, None, 80] and cells(found, "alzbio3_tau")[1] == 90
    assert "not pooled" in said(found) and found.provenance["csf_assay"] == "Elecsys"


def test_two_assays_in_one_table(table):
    found = load_cohort(
        table("t.csv", "id,dx,assay,tau\na,CN,Elecsys,200\na,CN,AlzBio3,60\nb,AD,AlzBio3,120\n")
    )
    assert cells(found, "csf_tau") == [200, None] and cells(found, "diagnosis") == ["CN", "AD"]
    assert "ignored 2 results of the AlzBio3 assay" in said(found)


def test_clinicas_output(tmp_path, table):
    person = "sub-ADNI000S0007"
    header = "participant_id,alternative_id_1,diagnosis_sc,apoe4,apoe_gen1,apoe_gen2,sex,age_bl,site"
    table("bids/participants.tsv", f"{header}\n{person},000_S_0007,LMCI,2.0,4.0,4.0,M,70.0,0\n")
    sessions = """
        session_id,diagnosis,age,MMSE,cdr_sb,adni_abeta,adni_tau,adni_ptau,examination_date
        ses-M024,AD,n/a,-4,5.0,n/a,n/a,n/a,2013-01-10
        ses-M000,MCI,70.1,27,1.0,>1700,300,30,2011-01-10
    """
    table(f"bids/{person}/{person}_sessions.tsv", sessions)
    for session in ("ses-M000", "ses-M024"):
        write_scan(tmp_path / "out", f"{person}_{session}", [0.4, 0.5])
    found = collect_cohort(tmp_path / "out", tmp_path / "bids")
    expected = {
        "diagnosis": ["MCI", "AD"],
        "diagnosis_baseline": ["LMCI"] * 2,
        "age": [70.1, 72],
        "mmse": [27, None],
    }
    expected |= {"cdr_sb": [1, 5], "csf_abeta42": [1700, None], "apoe_e4_count": [2, 2], "site": ["0", "0"]}
    assert {column: cells(found, column) for column in expected} == expected
