import numpy as np
import pytest

from adwf.anatomy.subject import read_subject
from adwf.cohort import collect_cohort, load_cohort, write_cohort
from adwf.cohort.exclusions import read_exclusions
from adwf.cohort.loading import check_tables
from adwf.cohort.methods import mixed_subject_notes
from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.simulate.freesurfer import write_subject
from tests.anatomy.helpers import make_fastsurfer
from tests.cohort.helpers import SETTINGS, cells, said, write_anatomy, write_refusal, write_scan


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def collect(out, tmp_path):
    return lambda **options: collect_cohort(out, tmp_path / "bids", **options)


def test_all_modalities_and_all_kinds_of_table_meet(out, tmp_path, table, collect):
    subject = write_subject(tmp_path / "fs", seed=0)
    write_scan(out, "sub-01_ses-1", [0.4, np.nan])
    write_anatomy(out, "sub-01_ses-1", subject)
    write_scan(out, "sub-01_ses-2", [0.3, 0.5])
    write_anatomy(out, "sub-02", subject)
    table("bids/participants.tsv", "participant_id,sex,diagnosis\nsub-01,F,MCI\nsub-02,M,HC\n")
    table("bids/sub-01/sub-01_sessions.tsv", "session_id,diagnosis\nses-1,MCI\nses-2,AD\n")
    table("bids/phenotype/mmse.tsv", "participant_id,session_id,MMSE\nsub-01,ses-2,20\nsub-01,ses-3,15\n")
    found = collect(clinical=[table("lab.csv", "Subject;tau;APOE\n1;300,5;3/4\n2;200;3/3\n")])
    assert list(found.frame.columns[:3]) == ["participant_id", "session_id", "diagnosis"]
    assert cells(found, "diagnosis") == ["MCI", "AD", "CN"] and cells(found, "mmse") == [None, 20, None]
    assert cells(found, "fa_Fornix") == [0.4, 0.3, None] and cells(found, "ldhk_Tapetum_L") == [
        None,
        0.5,
        None,
    ]
    volume = pytest.approx(read_subject(subject).values["subfield"]["rh", "CA1"])
    assert cells(found, "subfield_rh_CA1") == [volume, None, volume]
    assert (
        cells(found, "csf_tau") == [300.5, 300.5, 200]
        and cells(found, "protocol")[0] == "b1000 30dir 2x2x2.7mm"
    )
    assert found.provenance["Simulated"]
    assert "not used, because no visit in the dataset" in said(found) and "sub-01 ses-3" in said(found)


def test_several_scans_give_one_row(out, collect):
    write_scan(out, "sub-01_dir-AP", [0.4, 0.6])
    write_scan(out, "sub-01_dir-PA", [0.5, np.nan])
    write_scan(out, "sub-01_acq-short", [0.9, 0.9], directions=6)
    write_scan(out, "sub-01_acq-bad", [0.9, 0.9], directions=60, ok=False)
    found = collect()
    assert (cells(found, "fa_Fornix"), cells(found, "fa_Tapetum_L")) == ([0.45], [0.6])
    assert found.quality["status"].tolist() == ["failed", "unused", "used", "used"]


def test_a_region_that_nobody_covers_keeps_its_column(out, collect):
    write_scan(out, "sub-01", [0.4, np.nan])
    assert cells(collect(), "fa_Tapetum_L") == [None]


def test_who_is_left_out_and_why(out, tmp_path, collect):
    write_scan(out, "sub-1", [0.4, 0.6])
    write_scan(out, "sub-2", [np.nan] * 2, ok=False)
    write_refusal(out, "sub-3", "no b0")
    write_scan(out, "sub-4", [0.4, 0.6])
    (out / "sub-4/dwi/sub-4_dwimap.json").unlink()  # a killed run's
    found = collect()
    assert cells(found, "fa_Fornix") == [0.4, None]
    write_cohort(found, tmp_path / "group")
    reasons = read_tsv(tmp_path / "group/excluded.tsv").groupby("participant_id")["reason"].first()
    assert "registration" in reasons["sub-2"] and "no b0" in reasons["sub-3"] and "sub-4" in reasons
    quality = read_tsv(tmp_path / "group/quality.tsv")
    assert quality["status"].tolist() == ["used", "failed", "refused"] and quality["mean_motion_mm"][0] == 0.3


@pytest.mark.parametrize(
    "text",
    [
        "# after the reports\nsub-1\n\nsub-2_ses-a  ringing\nsub-3_ses-a_run-2_dwi.nii.gz\nsub-99\n",
        "participant_id,session_id,scan,reason\n1,,,\n2,a,,ringing\n3,a,sub-3_ses-a_run-2,\n99,,,\n",
    ],
)
def test_exclude_people_visits_and_scans(out, table, collect, text):
    for stem in ("sub-1_ses-a", "sub-2_ses-a", "sub-2_ses-b", "sub-3_ses-a_run-1"):
        write_scan(out, stem, [0.4, 0.4])
    write_scan(out, "sub-3_ses-a_run-2", [0.9, 0.9])
    found = collect(exclude=table("exclude.txt", text))
    assert cells(found, "session_id") == ["ses-b", "ses-a"] and cells(found, "fa_Fornix") == [0.4, 0.4]
    assert found.quality["status"].tolist() == ["excluded", "excluded", "used", "used", "excluded"]
    assert "named in exclude.txt: ringing" in found.excluded["reason"].tolist()
    assert "1 entry matches no person, visit or scan" in said(found)


@pytest.mark.parametrize(
    "line",
    [
        "sub-1_ses-a_dir-AP_dwi cut off",
        "sub-1 ses-a dir-AP 3 slices cut off",
        "sub-1 ses-a dir-AP dwi # cut off",
    ],
)
def test_a_scan_may_be_named_as_the_report_shows_it(out, table, collect, line):
    for stem, value in (("sub-1_ses-a_dir-AP", 0.9), ("sub-1_ses-a_dir-PA", 0.4)):
        write_scan(out, stem, [value, value])
    found = collect(exclude=table("exclude.txt", line))
    assert cells(found, "fa_Fornix") == [0.4] and "1 scan was left out" in said(found)
    assert found.excluded["reason"].str.startswith("sub-1_ses-a_dir-AP excluded").tolist() == [True]


def test_a_visit_whose_only_scan_is_excluded_has_a_row_only_for_other_measurements(out, table, collect):
    for person in "123":
        write_scan(out, f"sub-{person}", [0.4, 0.4])
    clinical = [table("csf.csv", "id,csf_tau\n2,300\n")]
    found = collect(exclude=table("exclude.txt", "sub-1_dwi\nsub-2_dwi\n"), clinical=clinical)
    assert cells(found, "participant_id") == ["sub-2", "sub-3"] and "2 scans were left out" in said(found)
    assert found.frame["fa_Fornix"].isna().tolist() == [True, False]


def test_exclude_on_plain_tables(table):
    exclude = table("exclude.txt", "7\nPitt_02\n")
    found = load_cohort(table("t.csv", "id,x\n000_S_0007,1\nPitt_02,2\nPitt_03,3\n"), exclude=exclude)
    assert cells(found, "x") == [3]
    assert not read_exclusions(table("none.txt", "")).reason("sub-01", None)


def test_selection(out, collect):
    for stem in ("sub-1_ses-a", "sub-1_ses-b", "sub-2_ses-a"):
        write_scan(out, stem, [0.4, 0.4])
    assert collect(participants=["1"], sessions=["ses-b"]).quality["scan"].tolist() == ["sub-1_ses-b"]


def test_the_date_of_a_scan_finds_its_row(out, table, collect):
    write_scan(out, "sub-1_ses-a", [0.4, 0.4])
    table("bids/sub-1/ses-a/sub-1_ses-a_scans.tsv", "filename,acq_time\ndwi/x.nii,2020-05-01T10:00:00\n")
    clinic = table("clinic.csv", "id,date,dx\n1,2019-05-01,MCI\n1,2020-06-01,AD\n")
    assert cells(collect(clinical=[clinic]), "diagnosis") == ["AD"]


def test_versions_are_recorded_and_atlases_not_pooled(out, tmp_path, collect):
    for person, version in enumerate(["6.0.0", "7.1.1", "7.4.1"]):
        subject = write_subject(tmp_path / version, seed=person, version=version)
        write_anatomy(out, f"sub-{person}", make_fastsurfer(subject) if person == 2 else subject)
    found = collect()
    assert cells(found, "freesurfer_version") == ["6.0", "7.1.1", "7.4.1 FastSurfer"]
    assert found.frame["thickness_lh_insula"].notna().tolist() == [True, True, False]
    assert all(
        f"mixes {what}" in said(found) for what in ("FreeSurfer versions", "subfield atlases", "cortical")
    )
    assert found.excluded["participant_id"].tolist() == ["sub-2"]
    summaries = [read_subject(tmp_path / version).summary for version in ("6.0.0", "7.4.1")]
    assert len(mixed_subject_notes(summaries)) == 3 and mixed_subject_notes(summaries[:1]) == []


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (
            {"Settings": SETTINGS | {"neighborhood": 27}},
            r"differ in their neighborhood \(7 for sub-1; 27",
        ),
        ({"Fingerprint": {"Inputs": "", "Algorithm": 2}}, "algorithm version"),
        ({"Settings": SETTINGS | {"engine": "dipy"}}, "differ in their engine"),
        ({"FormatVersion": 99}, "format version 99"),
    ],
)
def test_scans_made_otherwise_are_refused(out, collect, extra, cause):
    write_scan(out, "sub-1", [0.4, 0.4])
    write_scan(out, "sub-2", [0.4, 0.4], **extra)
    with pytest.raises(InputError, match=cause):
        collect()


def test_a_check_names_every_problem_at_once(tmp_path, table):
    table(
        "bids/participants.tsv",
        "participant_id,dx,age,APOE\nsub-1,CN,old,3/3\nsub-2,AD,70,9/9\nsub-3,,71,4/4\n",
    )
    table("bids/sub-1/sub-1_sessions.tsv", "session_id,tau\nses-a,200\nses-a,210\n")
    table("bids/sub-2/sub-2_sessions.tsv", "")
    clinical = [table("a.csv", "id,dx\n2,CN\n"), table("b.csv", "u,v\n1,2\n"), tmp_path / "absent.csv"]
    visits = [("sub-1", "ses-a"), ("sub-2", None), ("sub-3", None)]
    held, problems = check_tables(
        tmp_path / "bids", visits, clinical=clinical, exclude=tmp_path / "absent.txt"
    )
    text = "\n".join(map(str, problems))
    expected = [
        "'9/9'",
        "duplicate rows",
        "is empty",
        "conflicts",
        "no column names",
        "absent.csv",
        "absent.txt",
    ]
    assert [cause for cause in expected if cause not in text] == [] and len(problems) == len(expected)
    assert [cell.value for cell in held.rejected] == ["old"]
    assert held.frame[["csf_tau", "apoe_e4_count"]].notna().to_numpy().tolist() == [
        [True, True],
        [False, False],
        [False, True],
    ]
