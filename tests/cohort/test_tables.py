import numpy as np
import pandas as pd
import pytest

from adwf.cohort import column_roles, load_cohort, write_cohort
from adwf.cohort.labels import label_members
from adwf.errors import InputError
from adwf.files import write_json
from tests.cohort.helpers import EXAMPLES, cells, said


def test_synonyms_are_one_group_and_other_labels_their_own(table):
    labels = [
        "CN",
        "hc",
        "NC",
        "Control",
        "ad",
        "DEMENTIA",
        "emci",
        "LMCI",
        "MCI",
        "smc",
        "FTD",
        "ftd",
        "FTD",
        "MCI+",
    ]
    found = load_cohort(table("t.csv", "Diagnosis,x\n" + "".join(f"{label},1\n" for label in labels)))
    assert cells(found, "diagnosis") == [
        *["CN"] * 4,
        "AD",
        "AD",
        "EMCI",
        "LMCI",
        "MCI",
        "SMC",
        *["FTD"] * 3,
        "MCI+",
    ]
    present = cells(found, "diagnosis")
    assert label_members("mci", present) == ["EMCI", "MCI", "LMCI"]
    assert [label_members(name, present) for name in ("EMCI", "control", "ftd", "DLB")] == [
        ["EMCI"],
        ["CN"],
        ["FTD"],
        [],
    ]


def test_only_a_single_table_of_single_visits_needs_no_identifier(table):
    bare = table("bare.csv", "x,diagnosis\n1,CN\n2,AD\n")
    assert cells(load_cohort(bare), "participant_id") == ["row-1", "row-2"]
    with pytest.raises(InputError, match=r"bare\.csv: no column names the people"):
        load_cohort([bare, table("other.csv", "id,y\n1,1\n2,2\n")])
    with pytest.raises(InputError, match="no column names the people"):
        load_cohort(table("visits.csv", "visit,x\nbl,1\nm12,2\n"))


def test_identifiers_meet_with_or_without_prefix_and_zeros(table):
    first = table("a.csv", "participant_id,x\nsub-010,10\nsub-002,2\nsub-Ab1,7\n")
    second = table("b.csv", "Subject ID,y\n2,2\n10.0,10\nAB_01,7\n")
    found = load_cohort([second, first])
    assert cells(found, "participant_id") == ["sub-002", "sub-010", "sub-Ab1"]
    assert cells(found, "x") == cells(found, "y") == [2, 10, 7]


def test_people_who_differ_only_in_zeros_stay_two(table):
    first = table("a.csv", "id,x\n01,1\n001,2\n")
    found = load_cohort([first, table("b.csv", "id,y\nsub-001,2\nsub-01,1\n")])
    assert sorted(cells(found, "x")) == [1, 2] and cells(found, "x") == cells(found, "y")


def test_other_names_for_the_identifier_site_age_and_sex(table):
    people = table(
        "p.csv", "SUB_ID,FILE_ID,SITE_ID,AGE_AT_SCAN,Gender\n50003,Pitt_0050003,PITT,24.5,female\n"
    )
    volumes = table(
        "v.tsv", "Measure:volume,CSF,Left-Caudate,IntraCranialVol\n/fs/Pitt_0050003/,1747,3000,15e5\n"
    )
    found = load_cohort([people, volumes])
    row = found.frame.iloc[0]
    assert row[["participant_id", "site", "age", "sex", "icv"]].tolist() == [
        "Pitt_0050003",
        "PITT",
        24.5,
        "F",
        15e5,
    ]
    roles = column_roles(found.frame)
    assert list(roles.families) == ["volume"]  # CSF is no fluid marker here
    assert roles.volumes == ["volume_Left-Caudate", "CSF"]


def test_socioeconomic_status_is_no_session(table):
    found = load_cohort(table("t.csv", "Subject ID,SES,CSF Abeta 1-42,tau_pg_ml\na,2,900,200\n"))
    assert found.frame.dropna(axis=1).columns.tolist() == ["participant_id", "csf_abeta42", "csf_tau", "SES"]


def test_a_case_column_of_zeros_and_ones_is_no_identifier(table):
    found = load_cohort(table("t.csv", "case,x\n0,1\n1,2\n0,3\n"), label="case")
    assert cells(found, "diagnosis") == ["0", "1", "0"]


def test_duplicate_rows_are_named(table):
    with pytest.raises(InputError, match=r"duplicate rows for 01 \(line 2 and line 4\)"):
        load_cohort(table("t.csv", "id,x\n01,1\n02,2\nsub-01,1\n"))


@pytest.mark.parametrize(
    ("column", "first", "second"), [("dx", "CN", "AD"), ("sex", "F", "M"), ("tau", 1, 2)]
)
def test_conflicting_rows_are_named(table, column, first, second):
    tables = [table(f"{v}.csv", f"id,{column}\np1,{first}\np2,{v}\n") for v in (first, second)]
    with pytest.raises(InputError, match=rf"conflicts with .*{first}\.csv for p2 \({second}"):
        load_cohort(tables)


def test_tables_that_agree_may_overlap_and_unknown_columns_stay_apart(table):
    first = table("a.csv", "id,dx,age,score\np1,control,70.2,1\np2,,,2\n")
    found = load_cohort([first, table("b.csv", "id,diagnosis,age,score\np1,CN,70,5\np2,AD,80,6\n")])
    assert (cells(found, "diagnosis"), cells(found, "age")) == (["CN", "AD"], [70.2, 80])
    assert (cells(found, "score"), cells(found, "score_b")) == ([1, 2], [5, 6])


def test_unmatched_and_unlabelled_rows_are_counted_and_listed(table):
    labels = table("labels.csv", "id,diagnosis\np1,CN\np2,n/a\np9,AD\n")
    notes = said(load_cohort([table("x.csv", "id,x\np1,1\np2,2\np3,3\n"), labels]))
    assert "x.csv: 1 person in this table is in no other table: p3" in notes
    assert "labels.csv: 1 person in this table is in no other table: p9" in notes
    assert "2 visits have no diagnosis: p2, p3" in notes


def test_tables_with_nobody_in_common_are_refused_unless_they_stack(table):
    first = table("a.csv", "id,x\np1,1\n")
    assert cells(load_cohort([first, table("b.csv", "id,x\np2,2\n")]), "x") == [1, 2]
    with pytest.raises(InputError, match="none of its identifiers"):
        load_cohort([first, table("c.csv", "id,y\nq1,2\n")])


def test_diagnosis_changes_between_visits(table):
    visits = table("v.csv", "id,session,dx\np1,ses-10,\np1,ses-2,AD\np1,ses-1,\n")
    tables = [visits, table("p.csv", "id,dx,sex\np1,MCI,M\n")]
    found = load_cohort(tables)
    assert cells(found, "session_id") == ["ses-1", "ses-2", "ses-10"]
    assert cells(found, "diagnosis") == ["MCI", "AD", None] and cells(found, "sex") == ["M"] * 3
    assert cells(load_cohort(tables, label="diagnosis_baseline"), "diagnosis") == ["MCI"] * 3


@pytest.mark.parametrize("column", ["date\np,a,2021-01-01\np,b,2020-01-01", "age\np,a,71\np,b,70"])
def test_visits_are_in_order_of_time_not_name(table, column):
    assert cells(load_cohort(table("t.csv", f"id,session,{column}\n")), "session_id") == ["b", "a"]


@pytest.mark.parametrize(
    "text",
    [
        "APGEN1,APGEN2\n2,3\n3,4\n4,4\n,",
        "APOE\n2/3\n3/4\n4/4\nNA",
        "Genotype\nE2E3\nE3E4\nE4E4\nNA",
        "apoe genotype\ne2/e3\ne4/e3\nε4/ε4\nn/a",
        "APOE\n23\n34.0\n44\nunknown",
        "APOE\n03-Feb\n4-Mar\n2024-04-04\nNA",  # as a spreadsheet leaves 2/3, 3/4 and 4/4
        "APOE4\n0\n1\n2\nNA",
        "apoe\n0\n1.0\n2\nNA",
        "APOE,APOE4\n23,0\n34,1\n44,1\nNA,NA",
    ],
)
def test_apoe_in_every_form(table, text):
    rows = [f"{name},{row}" for name, row in zip(["id", *"abcd"], text.split("\n"), strict=True)]
    found = load_cohort(table("t.csv", "\n".join(rows)))
    assert cells(found, "apoe_e4_count") == [0, 1, 2, None]
    assert cells(found, "apoe_e4_carrier") == [0, 1, 1, None]


def test_bad_or_contradictory_apoe_is_named(table):
    with pytest.raises(InputError, match="'3/5' in column 'APOE', line 4, is not an APOE genotype"):
        load_cohort(table("t.csv", "id,APOE\na,3/3\nb,3/4\nc,3/5\n"))
    with pytest.raises(InputError, match="contradicts"):
        load_cohort(table("t.csv", "id,APOE,APOE4\na,3/3,2\nb,3/4,1\n"))


def test_the_apoe_protein_is_no_genotype(table):
    found = load_cohort(table("t.csv", "APOE,x\n" + "".join(f"{n}.5,1\n" for n in range(20))))
    assert column_roles(found.frame).families == {}


def test_csf_limits_are_used_and_counted_and_no_range_is_rejected(table):
    found = load_cohort(table("t.csv", "id,Aβ42 (pg/mL),TAU,p-tau\na,>1700,<80,<8\nb,<200,-3.5,1e6\n"))
    assert [cells(found, f"csf_{name}") for name in ("abeta42", "tau", "ptau")] == [
        [1700, 200],
        [80, -3.5],
        [8, 1e6],
    ]
    assert "'Aβ42 (pg/mL)' gives a limit instead of an exact value in 2 cells" in said(found)


def test_text_in_a_feature_column_is_named(table):
    with pytest.raises(InputError, match=r"'oops' in column 'FA_x1', line 3(.|\n)*'inf' in column 'md_x1'"):
        load_cohort(table("t.csv", "id,FA_x1,md_x1\na,0.4,1\nb,oops,inf\nc,0.5,1\n"))


def test_ages_in_bands_stop_nothing(table):
    found = load_cohort(table("t.csv", "id,age\na,60-65\nb,65 to 70\nc,71\nd,old\n"))
    assert cells(found, "age") == [62.5, 67.5, 71, None] and "age (old for d)" in said(found)
    found = load_cohort(table("t.csv", "id,age\na,young\nb,old\n"))
    assert "age" not in found.frame and "'age' holds mostly text instead of numbers" in said(found)


def test_a_study_maps_any_column(table):
    path = table("t.csv", "Nr,Gruppe,Alter,Liquor\n1,HC,70,200\n2,AD,71,400\n")
    columns = {"participant_id": "nr", "diagnosis": "Gruppe", "age": "Alter", "csf_tau": "Liquor"}
    found = load_cohort(path, columns=columns).frame.drop(columns="session_id")
    assert found.to_numpy().tolist() == [["1", "CN", 70, 200], ["2", "AD", 71, 400]]
    with pytest.raises(InputError, match="no table has the column 'Altr'"):
        load_cohort(path, columns={"age": "Altr"})


def test_any_column_can_be_the_label_and_is_then_no_feature(table):
    path = table("t.csv", "Class,sex,APOE4,x\nControl,F,0,1\nImpaired,M,2,2\n")
    assert "add --label Class" in said(load_cohort(path))
    assert cells(load_cohort(path, label="class"), "diagnosis") == ["CN", "Impaired"]
    assert "sex" not in load_cohort(path, label="sex").frame
    assert column_roles(load_cohort(path, label="APOE4").frame).families == {}
    with pytest.raises(InputError, match="names people or visits"):
        load_cohort(path, label="session_id")
    with pytest.raises(InputError, match=r"no table has a column 'Klass'.*Class"):
        load_cohort(path, label="Klass")


@pytest.mark.parametrize("pattern", ["simulated_[!a]*", "simulated_adnimerge.csv"])
def test_a_written_feature_table_loads_as_it_was(tmp_path, pattern):
    first = load_cohort(sorted(EXAMPLES.glob(pattern)))
    again = load_cohort(write_cohort(first, tmp_path))
    pd.testing.assert_frame_equal(
        again.frame[first.frame.columns], first.frame, check_dtype=False, check_exact=False
    )
    write_json(tmp_path / "features.json", {"FormatVersion": 99})
    with pytest.raises(InputError, match="format version 99"):
        load_cohort(tmp_path / "features.tsv")


@pytest.mark.parametrize("seed", range(5))
def test_a_table_cut_into_shuffled_pieces_joins_as_pandas_would(tmp_path, seed):
    random = np.random.default_rng(seed)
    visits = [(f"sub-{p:03d}", f"ses-{s}") for p in range(1, 25) for s in range(1, random.integers(2, 5))]
    whole = pd.DataFrame(visits, columns=["participant_id", "session_id"])
    pieces = [
        whole.assign(**{name: random.normal(size=len(whole))}).sample(frac=0.8, random_state=random)
        for name in "uvw"
    ]
    expected = pieces[0].merge(pieces[1], how="outer").merge(pieces[2], how="outer")
    pieces.append(pieces[1].assign(participant_id=pieces[1]["participant_id"].str[4:].astype(int)))
    for index, piece in enumerate(pieces):
        piece.to_csv(tmp_path / f"{index}.csv", index=False)
    pd.testing.assert_frame_equal(load_cohort(sorted(tmp_path.iterdir())).frame, expected)


def test_the_four_abide_tables(real_data):
    folder = real_data / "cohorts" / "abide"
    frame = load_cohort(sorted(folder.glob("*.?sv"))).frame.set_index("participant_id")
    people = pd.read_csv(folder / "phenotypes.csv", index_col="FILE_ID").loc[frame.index]
    right = pd.read_csv(folder / "rh.aparc_table_thickness.tsv", sep="\t", index_col=0).loc[frame.index]
    assert len(frame) == 1035 and list(column_roles(frame).families) == ["thickness", "volume"]
    assert len(column_roles(frame).families["thickness"]) == 68
    assert (frame["diagnosis"] == people["DX_GROUP"].astype(str)).all() and (
        frame["site"] == people["SITE_ID"]
    ).all()
    np.testing.assert_allclose(frame["thickness_rh_insula"].fillna(0), right["rh_insula_thickness"].fillna(0))


def test_the_csf_cohort(real_data):
    path = real_data / "cohorts" / "csf" / "ad_data.csv"
    frame, source = load_cohort(path, label="Class").frame, pd.read_csv(path)
    np.testing.assert_allclose(
        frame[["csf_abeta42", "csf_tau", "csf_ptau"]], source[["Ab_42", "tau", "p_tau"]]
    )
    assert (frame["apoe_e4_count"] == source["Genotype"].str.count("4")).all()
    assert (frame["diagnosis"] == "Impaired").sum() == 91 and len(column_roles(frame).measures) == 124
