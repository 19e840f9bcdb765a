"""No cell decides a study, and no unit is pooled with another."""

import numpy as np
import pandas as pd
import pytest

from adwf.cohort import Cohort, load_cohort, read_table
from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.tables import faulty
from tests.safety.clinic import ILL, PEOPLE, people, random

CSF = ("t-tau", "Abeta42", "p-tau")


@pytest.mark.parametrize("code", [-999, -99, -9, -4, -1, 0, 99, 888, 999, 9999, 999.9])
@pytest.mark.parametrize("count", [2, 20])
def test_a_missing_code_is_as_an_empty_cell(clinic, code, count):
    coded, empty = people(CSF), people(CSF)
    rows = np.flatnonzero(~ILL)[:count]
    coded.loc[rows, list(CSF)], empty.loc[rows, list(CSF)] = code, np.nan
    found = clinic.load(coded)
    pd.testing.assert_frame_equal(found.frame, clinic.load(empty).frame)
    (note,) = (note for note in found.notes if f"treats {3 * count} cells as empty" in note)
    assert f": csf_tau ({code} for K000, {code} for K002" in note
    assert (
        Cohort(coded.assign(session_id=None))
        .screened()
        .frame.isna()
        .equals(empty.assign(session_id=None).isna())
    )


def test_a_code_inside_a_markers_range_is_known_by_its_pile():
    amyloid = random().uniform(300, 1700, 100).round(1)
    assert not faulty.missing_codes(np.append(amyloid, 999)).any()
    assert faulty.missing_codes(np.append(amyloid, [999] * 9)).sum() == 9


@pytest.mark.parametrize("value", [999, 3e16, 210.5, -4000.5])
def test_two_bad_cells_cost_no_signal_and_are_named(clinic, value):
    table = people(CSF, effect=2)
    table.loc[[2, 41], "t-tau"] = value
    assert f"{value:g} for K002" in clinic.classify(table) and clinic.accuracy() > 0.75
    assert list(read_tsv(clinic.out / "rejected_cells.tsv")["participant_id"]) == ["K002", "K041"]


@pytest.mark.parametrize("size", [12, 60, 2000])
def test_skewed_and_transformed_markers_are_left_alone(size):
    rng = random(size)
    shapes = [
        lambda: rng.lognormal(3, 1.5, size).round(2),
        lambda: rng.lognormal(3, 0.6, size).round(),
        lambda: -1 / rng.lognormal(0, 0.8, size),
        lambda: rng.standard_t(4, size).round(2),
        lambda: rng.exponential(3, size).round(2) * (rng.random(size) < 0.6),
        lambda: np.minimum(rng.normal(1300, 500, size), 1700).clip(200).round(),
        lambda: rng.normal(20, 30, size).round(),
        lambda: np.clip(31 - rng.exponential(4, size), 0, 30).round(),
        lambda: rng.normal(78, 8, size).round(),
    ]
    columns = [shape() for shape in shapes for _ in range(20)]
    assert sum((faulty.missing_codes(column) | faulty.corrupt(column)).sum() for column in columns) == 0


def test_a_value_that_no_living_person_has_is_rejected(clinic):
    table = people().assign(
        MMSE=random().integers(0, 31, PEOPLE), lh_insula_thickness=random().uniform(1, 9, PEOPLE)
    )
    table.loc[3, ["MMSE", "lh_insula_thickness"]] = 35, 12
    assert {cell.column for cell in clinic.load(table).rejected} == {"mmse", "thickness_lh_insula"}


@pytest.mark.parametrize("label", ["diagnosis", "arm"])
@pytest.mark.parametrize("groups", [("CN", "AD"), ("1", "2")])
def test_codes_and_words_for_unknown_are_no_groups(clinic, label, groups):
    table = people(labels=groups)
    table.loc[:19, "diagnosis"] = ["-9", "999", "unknown", "Not assessed"] * 5
    found = clinic.load(table.rename(columns={"diagnosis": label}), label=label)
    assert set(found.frame["diagnosis"].dropna()) == set(groups) and len(found.rejected) == 20


def test_minus_one_may_be_a_group(clinic):
    assert set(clinic.load(people(labels=("-1", "1"))).frame["diagnosis"]) == {"-1", "1"}


def test_codes_in_sex_and_apoe_are_missing(clinic):
    frame = clinic.load(people()[:6].assign(sex=list("FMFMF9"), APOE4=[0, 1, 2, 0, 1, -9])).frame
    assert frame.loc[5, ["sex", "apoe_e4_count"]].isna().all()


@pytest.mark.parametrize("header", ["Abeta42 (ng/mL)", "Aβ42 [µg/L]", "abeta42_ng_ml", "Abeta42\n,ng/mL"])
def test_a_stated_unit_is_converted(tmp_path, header):
    (tmp_path / "a.csv").write_text("id,Abeta42 (pg/mL)\np1,900\np2,-999\np3,800\n")
    (tmp_path / "b.csv").write_text(f"id,{header}\nq1,0.6\nq2,1.25\n", encoding="utf-8")
    found = load_cohort([tmp_path / "a.csv", tmp_path / "b.csv"]).frame
    np.testing.assert_allclose(found["csf_abeta42"], [900, np.nan, 800, 600, 1250])


def test_other_units(tmp_path):
    (tmp_path / "a.csv").write_text("id,Age (months),ICV (cm3),tau (pmol/L)\np1,840,1500,5\n")
    found = load_cohort(tmp_path / "a.csv").frame
    assert found.iloc[0, 2:].to_dict() == {"age": 70, "icv": 1.5e6, "tau (pmol/L)": 5}
    (tmp_path / "a.csv").write_text("id,ykl\n,ng/mL\np1,1\n")
    (tmp_path / "b.csv").write_text("id,ykl\n,pg/mL\np2,1000\n")
    with pytest.raises(InputError, match="ykl in another unit"):
        load_cohort([tmp_path / "a.csv", tmp_path / "b.csv"])


def test_a_few_ages_in_bands_are_usable(clinic):
    ages = ["70-75", "90+", *map(str, range(40, 98))]
    assert clinic.design(people().assign(age=ages)).comparisons[0].visits["age"].tolist()[:3] == [
        72.5,
        90,
        40,
    ]


@pytest.mark.parametrize(
    "top",
    [
        "Memory clinic,cohort A,spring\n\nu,x,y",
        "Memory clinic,cohort A,2024\nu,x,y",
        "Patient,data,export\nid,x,age",
        "Study,12,3\nExported,2024,1\nu,x,y",
        "Subject,list,\nid,x,y",
        "Export of,the,clinic\nu,x,age",
        "id,x,y\nID,pg/mL,years",
        "```\nid,x,y",
    ],
)
def test_a_title_as_wide_as_the_header_gives_the_table_or_a_refusal(tmp_path, top):
    (tmp_path / "t.csv").write_text(f"{top}\n" + "".join(f"a{n},{n}.5,7{n}\n" for n in range(6)))
    assert read_table(tmp_path / "t.csv")["x"].tolist() == [n + 0.5 for n in range(6)]


def test_two_rows_that_may_each_be_the_header_are_refused(tmp_path):
    (tmp_path / "t.csv").write_text("Memory,clinic\nx,y\n1,2\n3,4\n")
    with pytest.raises(InputError, match="either line 1 or line 2 may be the header"):
        read_table(tmp_path / "t.csv")
