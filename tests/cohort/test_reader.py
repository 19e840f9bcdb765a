import csv
import datetime
import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adwf.cohort import load_cohort, read_table
from adwf.errors import InputError
from adwf.files import write_tsv
from adwf.tables import cells as cell_reader
from adwf.tables.values import parse_dates
from tests.cohort.helpers import EXAMPLES

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": " "}
NUMBER = re.compile(r"-?\d+(\.\d+)?")


def as_text(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(rows)
    return text.getvalue()


def with_commas(rows):
    return [[cell.replace(".", ",") if NUMBER.fullmatch(cell) else cell for cell in row] for row in rows]


def decorated(rows):
    blank = [""] * len(rows[0])
    title = ["Memory clinic, export of 3 March", *blank[1:]]
    return [title, blank, *rows[:3], blank, *rows[3:], blank, ["Exported by the data office", *blank[1:]]]


def save_workbook(path, rows):
    def typed(cell):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", cell):
            return datetime.datetime.fromisoformat(cell)
        return float(cell) if NUMBER.fullmatch(cell) and not re.match(r"0\d", cell) else cell or None

    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([None, *map(typed, row)])
    book.create_sheet("Read me").append(["Scores are explained in the manual"])
    book.save(path)


FORMS = {
    "semicolons and decimal commas": lambda rows: as_text(with_commas(rows), ";").encode("cp1252"),
    "quoted decimal commas": lambda rows: as_text(with_commas(rows)).encode(),
    "tabs and decimal commas": lambda rows: as_text(with_commas(rows), "\t").encode(),
    "byte-order mark": lambda rows: as_text(rows).encode("utf-8-sig"),
    "unicode text": lambda rows: as_text(rows, "\t").encode("utf-16"),
    "old Mac line ends": lambda rows: as_text(rows, lineterminator="\r").encode(),
    "all quoted": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL).encode(),
    "declared separator": lambda rows: ("sep=;\r\n" + as_text(rows, ";")).encode(),
    "title, empty rows and footer": lambda rows: as_text(decorated(rows), ";").encode(),
    "bare title": lambda rows: ("Cohort of 2024\n\n" + as_text(rows)).encode(),
    "empty columns": lambda rows: as_text([["", *row, "", ""] for row in rows]).encode(),
    "padded cells": lambda rows: as_text([[f" {cell} " for cell in row] for row in rows]).encode(),
    "upper-case header": lambda rows: as_text([[name.upper() for name in rows[0]], *rows[1:]]).encode(),
    "units row": lambda rows: as_text([rows[0], ["", *["unit"] * (len(rows[0]) - 1)], *rows[1:]]).encode(),
    "total row": lambda rows: as_text([*rows, ["Total", *["1"] * (len(rows[0]) - 1)]]).encode(),
    "sorted otherwise": lambda rows: as_text([rows[0], *rows[:0:-1]]).encode(),
    "workbook": None,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("simulated_*")), ids=lambda path: path.stem)
def test_spreadsheet_forms_of_each_example_give_the_clean_result(example, form, tmp_path):
    rows = list(csv.reader(example.read_text().splitlines(), delimiter=SEPARATORS[example.suffix]))
    if form == "workbook":
        save_workbook(saved := tmp_path / "saved.xlsx", decorated(rows))
    else:
        (saved := tmp_path / "saved.csv").write_bytes(FORMS[form](rows))
    clean, found = (load_cohort(path).frame.rename(columns=str.lower) for path in (example, saved))
    pd.testing.assert_frame_equal(found, clean)


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("simulated_*")), ids=lambda path: path.stem)
def test_numbers_equal_those_of_pandas(example):
    expected = pd.read_csv(example, sep=SEPARATORS[example.suffix]).iloc[:, 1:].select_dtypes("number")
    np.testing.assert_allclose(read_table(example)[expected.columns], expected)


def test_missing_values_and_identifiers(table):
    found = read_table(table("t.csv", "ID,x,note\n007,n/a,NA\n08,NA,None\n9,,ok\n10,#DIV/0!,\n11,2,1_2\n"))
    assert found["ID"].tolist() == ["007", "08", "9", "10", "11"]
    assert found["x"].isna().tolist() == [True] * 4 + [False]
    assert found["note"].dropna().tolist() == ["None", "ok", "1_2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id;x\na;1.234,5\nb;2.000\n", [1234.5, 2000]),
        ("id;x;y\na;1.234;0,5\nb;987;1\n", [1234, 987]),
        ("id;x\na;2,296\nb;2,509\n", [2.296, 2.509]),
        ("id;x\na;2.296\nb;2.509\n", [2.296, 2.509]),
        ('id,x\na,"1,234"\nb,987\n', [1234, 987]),
        ("id\tx\ty\na\t1,234\t0.5\nb\t987\t1\n", [1234, 987]),
        ("id;x\na;1\u202f234,5\nb;\u22123\n", [1234.5, -3]),
        ("id;x\na;1,5E-03\nb;> 1700\n", [0.0015, 1700]),
    ],
)
def test_the_decimal_mark_follows_the_evidence(table, text, expected):
    assert read_table(table("t.csv", text))["x"].tolist() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "id\tx\na\t1,234\nb\t987\n",
            r"'1,234' in column 'x', line 2, could have either a decimal mark or a thousands separator",
        ),
        ("id;x\na;1.234\nb;987\n", "could have either a decimal mark or a thousands separator"),
        ("id,x,y\na,1,2\nb,1\n", "line 3 ends at column 2, but the header ends at column 3"),
        ("id,x\na,1\nb,1,5\nc,2\n", "line 3 ends at column 3"),
        ('id,x,y\na,"1,2\nb,1,2\nc,1,2\n', "opens on line 2"),
        ("id,x,x\na,1,2\n", "two different columns are named 'x'"),
        ("1,2\n3,4\n", "no header"),
        ("\n\n", "empty"),
        ("\0\0\1\2", "not a text table"),
    ],
)
def test_what_cannot_be_read_for_certain_is_refused_with_its_cause(table, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(table("t.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        "Memory clinic,cohort A,2024\nid,dx,x\nAB,CN,1\nSD,AD,2\n",
        "Study:,Memory clinic\nExported:,2024-01-01\n\nid,dx,x\nAB,CN,1\nSD,AD,2\n",
        "# made by u, v, w, z\n#id,dx,x\nAB,CN,1\nSD,AD,2\n",
        "id,dx,x,drugs\nAB,CN,1,a;b\nSD,AD,2,c;d\n",
        "Clinic, March\nid;dx;x\nAB;CN;1,0\nSD;AD;2,0\nExported, by us\n",
        "id,dx,x,remarks\nAB,CN,1\nSD,AD,2,moved\n",
        "id,dx,x\n,-,-\nAB,CN,1\nSD,AD,2\nMean,,1.5\nSD,,0.7\n",
        "#,group,x,y\n1,control,1,3\n2,patient,2,\n",
        ",group,x,y\n1,patient,1,\n2,control,2,3\n",
    ],
)
def test_titles_remarks_and_separators_that_mislead(table, text):
    assert read_table(table("t.csv", text))["x"].tolist() == [1, 2]


def test_missing_damaged_and_huge_files(tmp_path, table, monkeypatch):
    with pytest.raises(InputError, match="no such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="workbook cannot be read"):
        read_table(table("t.xlsx", "id,x\n"))
    monkeypatch.setattr(cell_reader, "MAX_MEGABYTES", 1e-6)
    with pytest.raises(InputError, match="is over"):
        read_table(table("t.csv", "id,x\n"))


def test_two_sheets_of_people_are_refused(tmp_path):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Year 2")):
        sheet.append(["subject", "age"])
        sheet.append(["a", 70])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"several sheets.*Year 2"):
        read_table(tmp_path / "t.xlsx")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_accents_survive(tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes("id;site\na;Zürich\nb;Genève\n".encode(encoding))
    assert read_table(tmp_path / "t.csv")["site"].tolist() == ["Zürich", "Genève"]


def test_a_lone_greek_letter_survives(table):
    assert list(read_table(table("t.csv", "id,Aβ42\na,1\n"))) == ["id", "Aβ42"]


def test_row_names_of_r(table):
    found = load_cohort(table("t.csv", '"age","x"\n"P1",70,1\n"P2",71,2\n')).frame
    assert found[["participant_id", "age", "x"]].to_numpy().tolist() == [["P1", 70, 1], ["P2", 71, 2]]


def test_guarded_text_comes_back(tmp_path):
    written = pd.DataFrame({"participant_id": ["a", "b"], "=note": ["=1+1", "@x"], "x": [-1.0, 2.0]})
    pd.testing.assert_frame_equal(read_table(write_tsv(tmp_path / "t.tsv", written)), written)


@pytest.mark.parametrize(
    "cell", ["2024-03-13T10:00:00", "13.03.2024", "13/03/24", "3/13/2024", "13-Mar-2024", "45364"]
)
def test_dates(cell):
    assert parse_dates([cell, "n/a"]) == [datetime.date(2024, 3, 13), None]


def test_day_and_month_are_never_guessed(table):
    with pytest.raises(InputError, match="'01/02/2024' may have the day or the month first"):
        load_cohort(table("t.csv", "id,date,x\na,01/02/2024,1\na,02/01/2024,2\n"))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.lists(st.integers(-(10**9), 10**9), min_size=2, max_size=2), min_size=1, max_size=6),
    st.integers(0, 5),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_any_numbers_are_read_rightly(tmp_path_factory, numbers, decimals, separator, commas):
    values = np.array(numbers) / 10**decimals
    rows = [[f"p{i}", *(f"{value:.{decimals}f}" for value in row)] for i, row in enumerate(values)]
    rows.append(["last", "0.5", "0.5"])
    path = tmp_path_factory.mktemp("numbers") / "t.csv"
    path.write_text(as_text([["id", "x", "y"], *(with_commas(rows) if commas else rows)], separator))
    np.testing.assert_allclose(read_table(path)[["x", "y"]][:-1], values)
