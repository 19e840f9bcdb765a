"""The volume family, hippodeep's beside it, and the Euler number."""

import re

import numpy as np
import pandas as pd
import pytest

from adwf.anatomy.regions import VOLUMES
from adwf.cohort import collect_cohort, load_cohort, write_cohort
from adwf.derivatives.participant import AnatFiles
from adwf.derivatives.records import AnatomyRecord
from adwf.errors import InputError
from adwf.files import write_text
from adwf.measures import FAMILIES
from adwf.run.group import GroupLevel
from adwf.simulate.freesurfer import write_subject
from adwf.study import load_model, load_study
from adwf.study.design import design_study
from adwf.study.prediction import predict
from tests.cohort.helpers import cells, said, write_anatomy

BY_HIPPODEEP = ["hippodeep_lh_Hippocampus", "hippodeep_rh_Hippocampus"]


def todays(name):
    return "volume_" + name.replace("-Proper", "").replace("CorticalWhite", "CerebralWhite")


def write_hippodeep(out, person, head=1.3e6, version="sha256:0"):
    files = AnatFiles.of(out, (person, None), person)
    rows = "hemisphere\tname\tvolume\nlh\tHippocampus\t2500\nrh\tHippocampus\t2600\n"
    record = AnatomyRecord(
        hippodeep_version=version,
        subfield_atlas=None,
        intracranial_volume=head,
        hippocampus_volume={"lh": 2500, "rh": 2600},
        notes=[],
    )
    files.publish({files.table(FAMILIES["hippodeep"]): write_text(out / "table", rows)}, record)


@pytest.mark.parametrize(("name", "euler"), [("fs60", -22 - 32), ("fs70", -46 - 48), ("fs82", -20 - 18)])
def test_values_equal_those_in_real_files(real_data, tmp_path, name, euler):
    subject = real_data / "freesurfer" / f"sub-{name}"
    write_anatomy(tmp_path, "sub-1", subject)
    found = collect_cohort(tmp_path, tmp_path / "bids")
    lines = (subject / "stats/aseg.stats").read_text().splitlines()
    expected = {todays(line.split()[4]): float(line.split()[3]) for line in lines if line[0] != "#"}
    measures = (line.split(", ") for line in lines if line.startswith("# Measure"))
    expected |= {todays(fields[1]): float(fields[-2]) for fields in measures}
    columns = found.roles.families["volume"]
    assert len(columns) == 42 and found.frame[columns].iloc[0].to_dict() == {c: expected[c] for c in columns}
    assert found.quality[["scan", "modality", "euler_number"]].to_numpy().tolist() == [
        ["sub-1_T1w", "anat", euler]
    ]


def test_values_equal_those_in_abides_table(real_data):
    found = load_cohort(path := real_data / "cohorts/abide/aseg_table.tsv")
    written = pd.read_csv(path, sep="\t", index_col=0).rename(columns=todays)
    columns = found.roles.families["volume"]
    assert set(columns) == {f"volume_{name}" for name in VOLUMES} - {"volume_BrainSegVolNotVent"}
    read = found.frame.set_index("participant_id")[columns]
    pd.testing.assert_frame_equal(read, written.loc[read.index, columns], check_names=False, check_exact=True)
    assert len(read) == 1035


def test_every_release_and_table_gives_the_same_names(tmp_path, table):
    for number, version in enumerate(("5.3.0", "6.0.0", "7.4.1")):
        write_anatomy(tmp_path, f"sub-{number}", write_subject(tmp_path / version, seed=0, version=version))
    assert "Thalamus-Proper" in (tmp_path / "6.0.0/stats/aseg.stats").read_text()
    assert len(set(cells(collect_cohort(tmp_path, tmp_path / "bids"), "volume_Left-Thalamus")) - {None}) == 1
    header = "Measure.volume,Left.Thalamus.Proper,X3rd.ventricle,CSF,SurfaceHoles"
    found = load_cohort(table("from_r.csv", f"{header}\nsub-1,7000,1500,1200,31\n"))
    assert found.roles.families == {"volume": ["volume_Left-Thalamus", "volume_3rd-Ventricle"]}
    assert found.roles.measures == ["CSF"]
    assert (
        found.match(["Left.Thalamus.Proper"])
        == found.match(["Left-Thalamus-Proper"])
        == ["volume_Left-Thalamus"]
    )


@pytest.mark.parametrize(
    "text",
    [
        "Measure:mean,Left-Hippocampus\nsub-1,170.5\n",
        "id,Left-Hippocampus\nsub-1,0.0025\n",
        "id,left_hippocampus\nsub-1,3500\n",
        "lh.aparc.area,BrainSegVolNotVent\nsub-1,1100000\n",
    ],
)
def test_other_quantities_and_programs_stay_out_of_the_family(table, text):
    assert load_cohort(table("t.csv", text)).roles.families == {}


@pytest.fixture
def freesurfer_cohort(tmp_path, table):
    for number in range(12):
        subject = write_subject(tmp_path / f"fs/{number}", seed=number, severity=number % 2, subfields=False)
        holes = 200 if number == 3 else 20 + number
        with (subject / "stats/aseg.stats").open("a") as stats:
            print(
                f"# Measure SurfaceHoles, SurfaceHoles, Total number of holes, {holes}, unitless", file=stats
            )
        write_anatomy(tmp_path / "out", f"sub-{number}", subject)
    rows = "".join(f"sub-{number},{'AD' if number % 2 else 'CN'}\n" for number in range(12))
    table("bids/participants.tsv", f"participant_id,diagnosis\n{rows}")
    return lambda **options: collect_cohort(tmp_path / "out", tmp_path / "bids", **options)


def test_volumes_are_default_features_once_and_their_bare_names_still_work(freesurfer_cohort, tmp_path):
    cohort = freesurfer_cohort()
    alone = write_text(tmp_path / "copy.tsv", (saved := write_cohort(cohort, tmp_path / "group")).read_text())
    for each in (cohort, load_cohort(saved), load_cohort(alone)):
        combined = design_study(each, load_study()).comparisons[0].sets["combined"]
        adjusted = np.array(combined.columns)[combined.sample.adjusts[combined.covariates.index("icv")]]
        assert [c for c in combined.columns if "Left-Hippocampus" in c] == ["volume_Left-Hippocampus"]
        assert list(adjusted) == each.roles.families["volume"]
        named = design_study(each, load_study(features=["Left-Hippocampus"])).comparisons[0].sets["combined"]
        assert (named.columns, named.covariates) == (["Left-Hippocampus"], ["icv"])
        assert cells(each, "Left-Hippocampus") == cells(each, "volume_Left-Hippocampus")


def test_a_low_euler_number_is_an_outlier_that_can_be_excluded(freesurfer_cohort, table):
    flagged = freesurfer_cohort().quality.dropna(subset="flags")
    assert flagged[["scan", "outliers", "euler_number"]].to_numpy().tolist() == [
        ["sub-3_T1w", "euler_number", -396]
    ]
    found = freesurfer_cohort(exclude=table("exclude.txt", "sub-3_T1w\n"))
    assert found.quality.set_index("scan").loc["sub-3_T1w", "status"] == "excluded"
    assert found.frame["volume_Left-Amygdala"].count() == 11


@pytest.mark.parametrize("others", [2, 13])
def test_the_two_programs_are_never_pooled(freesurfer_cohort, tmp_path, others):
    alone = freesurfer_cohort().frame
    for number in range(others):
        write_hippodeep(tmp_path / "out", f"sub-h{number}")
    found = freesurfer_cohort()
    if others < 12:
        assert set(found.roles.families) == {"thickness", "volume"} and len(found.excluded) == others
        assert set(found.frame["icv"].dropna()) == set(alone["icv"])
        assert found.quality["status"].tolist() == ["used"] * 12 + ["unused"] * others
    else:
        assert set(found.roles.families) == {"thickness", "hippodeep"} and len(found.excluded) == 12
        assert set(found.frame["icv"].dropna()) == {1.3e6} and "Left-Hippocampus" not in found.frame
    assert "never pooled" in said(found)


def test_joined_tables_keep_hippodeeps_head_size_and_two_copies_are_refused(tmp_path, table):
    for number in range(2):
        write_hippodeep(tmp_path / "out", f"sub-{number}")
    saved = write_cohort(collect_cohort(tmp_path / "out", tmp_path / "bids"), tmp_path / "group")
    heads = table("heads.csv", "participant_id,eTIV\nsub-0,1500000\nsub-2,1600000\n")
    for tables in ([heads, saved], [saved, heads]):
        found = load_cohort(tables)
        assert cells(found, "icv") == [1.3e6, 1.3e6, None] and found.roles.measures == []
        assert "another program measured is left out for 1 visit" in said(found)
    write_hippodeep(tmp_path / "out", "sub-2", version="sha256:1")
    with pytest.raises(InputError, match="differ in their copy of hippodeep"):
        collect_cohort(tmp_path / "out", tmp_path / "bids")


def test_a_model_of_one_program_refuses_the_other(tmp_path):
    people = {"participant_id": range(12), "diagnosis": ["CN", "AD"] * 6}
    columns = {"hippodeep": BY_HIPPODEEP, "FreeSurfer": ["Left-Hippocampus", "Right-Hippocampus"]}
    for program, names in columns.items():
        volumes = np.random.default_rng(0).normal(3000, 300, (2, 12))
        pd.DataFrame(people | dict(zip(names, volumes, strict=True))).to_csv(
            tmp_path / f"{program}.csv", index=False
        )
        study = load_study(classifiers=["nb"], repeats=1, folds=3, permutations=0)
        GroupLevel(study).on_tables([tmp_path / f"{program}.csv"], tmp_path / program)
    for trained, given in (columns, list(columns)[::-1]):
        model = load_model(tmp_path / trained / "models/AD-vs-CN_combined_nb.json")
        assert predict(model, load_cohort(tmp_path / f"{trained}.csv")).table["score"].count() == 12
        with pytest.raises(
            InputError, match=re.escape(f"are {given}'s, and the model was trained on {trained}'s")
        ):
            predict(model, load_cohort(tmp_path / f"{given}.csv"))
