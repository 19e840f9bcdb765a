import pandas as pd
import pytest

from adwf.anatomy.regions import DESIKAN_REGIONS, DKT_REGIONS
from adwf.cohort import column_roles, load_cohort
from adwf.errors import InputError
from tests.cohort.helpers import EXAMPLES, cells, said


def thickness_table(corner, rows):
    regions = max(rows.values(), key=len)
    header = [corner, *(f"{corner[:2]}_{name}_thickness" for name in [*regions, "MeanThickness"])]
    lines = [
        [person, *("2.5" if name in has else "0.0" for name in regions), "2.5"]
        for person, has in rows.items()
    ]
    return "".join(",".join(line) + "\n" for line in [header, *lines])


def test_the_three_kinds_of_table_join():
    found = load_cohort([*EXAMPLES.glob("simulated_?h_*"), EXAMPLES / "simulated_subfields.txt"])
    assert {name: len(columns) for name, columns in column_roles(found.frame).families.items()} == {
        "thickness": 68,
        "subfield": 26,
    }
    source = pd.read_csv(EXAMPLES / "simulated_subfields.txt", sep=" ")
    assert cells(found, "subfield_rh_CA1") == pytest.approx(
        source["right_CA1-head"] + source["right_CA1-body"]
    )
    assert cells(found, "subfield_lh_HATA") == source["left_HATA"].tolist()
    assert found.provenance["subfield_atlas"] == {"FreeSurfer 7+": 45}


def test_sessions_and_longitudinal_names_in_the_first_column(table):
    rows = "sub-01_ses-2.long.sub-01,2.4\nsub-01_ses-1,2.5\n"
    thickness = table("lh.tsv", f"lh.aparc.thickness,lh_insula_thickness\n{rows}")
    found = load_cohort([thickness, table("dx.csv", "id,visit,dx\n1,1,MCI\n1,2,AD\n")])
    assert cells(found, "thickness_lh_insula") == [2.5, 2.4] and cells(found, "diagnosis") == ["MCI", "AD"]


def test_a_transposed_table(table):
    path = table("lh.tsv", "lh.aparc.thickness,sub-1,sub-2\nlh_insula_thickness,3,2.9\neTIV,15e5,14e5\n")
    assert cells(load_cohort(path), "thickness_lh_insula") == [3, 2.9]


def test_subfields_from_asegstats2table_take_their_side_from_the_file_name(table):
    path = table("hipposubfields.rh.tsv", "Measure:volume,CA1-body,CA1-head\nsub-1,100,500\n")
    assert cells(load_cohort(path), "subfield_rh_CA1") == [600]


def test_atlases_are_never_pooled(table):
    mixed = thickness_table(
        "lh.aparc.thickness", {"a": DESIKAN_REGIONS, "b": DESIKAN_REGIONS, "c": DKT_REGIONS}
    )
    found = load_cohort(table("lh.tsv", mixed))
    assert cells(found, "thickness_lh_insula") == [2.5, 2.5, None] and "mixes cortical atlases" in said(found)
    right = table("rh.tsv", thickness_table("rh.aparc.DKTatlas.thickness", {"a": DKT_REGIONS}))
    with pytest.raises(InputError, match="cortical_atlas conflicts"):
        load_cohort([table("lh.tsv", mixed), right])
