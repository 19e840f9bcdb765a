"""hippodeep is the stand-in of hippodeep_stand_in.py, but for the last test."""

import os
import shutil
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

from adwf.anatomy.hippocampus import HippodeepError, measure_visit
from adwf.anatomy.hippodeep import find_hippodeep
from adwf.anatomy.settings import AnatSettings, own_subjects_dir
from adwf.dataset.index import Selection
from adwf.derivatives.description import describe_derivatives
from adwf.errors import InputError
from adwf.files import read_json, read_tsv
from adwf.report import write_participant_report
from adwf.run.audit import audit_derivatives
from adwf.run.check import DatasetCheck
from adwf.run.execute import run_task
from adwf.run.jobs import queue_jobs
from adwf.run.participant import settle
from adwf.run.plan import Request, plan_dataset
from adwf.simulate.freesurfer import write_subject
from adwf.workflows import init_dataset_wf
from adwf.workflows.runner import GraphRunner
from benchmarks.hippocampus import centres_mm, own_volumes, reordered
from tests.anatomy import hippodeep_stand_in, stand_in
from tests.anatomy.helpers import snapshot, write_t1
from tests.anatomy.hippodeep_stand_in import write_head
from tests.report.pages import words

ROW_MM3 = 4 * 4**3
REAL_HOME = os.environ.get("HIPPODEEP_HOME")


@pytest.fixture
def home(tmp_path, monkeypatch):
    return hippodeep_stand_in.install(tmp_path / "my hippodeep", monkeypatch)


@pytest.fixture
def measure(home, tmp_path):
    (folder := tmp_path / "a_mask.nii work").mkdir()
    return lambda *images: measure_visit(images, find_hippodeep(home), folder)


class Site:
    """A dataset of one visit, and its output folder."""

    def __init__(self, folder, home):
        self.bids, self.out, self.home = folder / "bids", folder / "out", home
        self.t1 = write_head(self.bids / "sub-1/anat/sub-1_T1w.nii.gz")
        self.sidecar = self.out / "sub-1/anat/sub-1_morph.json"

    def plan(self, flag=True, subjects=None):
        settings = AnatSettings(
            own_subjects_dir(self.out), subjects, hippodeep_dir=self.home if flag else None
        )
        self.request = Request(self.bids, self.out, None, settings)
        return plan_dataset(self.request, 8)

    def kinds(self, **options):
        return [job.kind for job in queue_jobs(self.plan(**options).tasks, 1, 8)]

    def run(self, **options):
        plan = self.plan(**options)
        settle(self.request, plan)
        return [run_task(task, GraphRunner(), self.out / "work", True) for task in plan.tasks]

    def audit(self):
        return audit_derivatives(self.bids, self.out, Selection())


@pytest.fixture
def site(tmp_path, home):
    return Site(tmp_path, home)


@pytest.mark.parametrize("axes", ["RAS", "LIA", "PSL"])
def test_left_is_left_in_any_axis_order_and_no_input_is_touched(measure, home, tmp_path, axes):
    t1 = write_head(tmp_path / "bids/T1w.nii.gz", axes=axes)
    before = snapshot(t1.parent), snapshot(home)
    found = measure(t1)
    assert read_tsv(found["hippodeep_file"]).to_numpy().tolist() == [
        ["lh", "Hippocampus", 12 * ROW_MM3],
        ["rh", "Hippocampus", 16 * ROW_MM3],
    ]
    assert found["summary"]["IntracranialVolume"] == pytest.approx(4 / 3 * np.pi * 72**3, rel=0.01)
    labels, source = nib.load(found["segmentation_files"][0]), nib.load(t1)
    assert np.array_equal(labels.affine, source.affine)
    assert np.array_equal(labels.get_fdata() > 0, source.get_fdata() == hippodeep_stand_in.BRIGHT)
    assert centres_mm(labels) == [-28, 28] and found["summary"]["Flags"] == {}
    assert (snapshot(t1.parent), snapshot(home)) == before


@pytest.mark.parametrize(
    ("head", "failure", "flags"),
    [
        ({"left": 0, "right": 0}, "found no hippocampus", []),
        ({"right": 1}, "right hippocampus measures 256 mm³", []),
        ({"radius": 12}, "head size is", []),
        ({"kept": np.s_[10:]}, "too much of the brain is cut off", []),
        ({"kept": np.s_[10:], "padded": True}, "too much of the brain is cut off", []),
        ({"kept": np.s_[4:]}, "", ["coverage"]),
        ({"left": 4, "right": 8}, "", ["asymmetry"]),
    ],
)
def test_what_cannot_be_right_fails_and_severe_atrophy_does_not(measure, tmp_path, head, failure, flags):
    found = measure(write_head(tmp_path / "T1w.nii", **head))
    assert failure in found["summary"]["Failure"] and list(found["summary"]["Flags"]) == flags
    assert read_tsv(found["hippodeep_file"])["volume"].isna().all() == bool(failure)
    assert bool(found["summary"]["Failure"]) == bool(failure)


def test_a_visits_images_that_pass_are_averaged(measure, tmp_path):
    images = [write_head(tmp_path / f"{left}.nii", left) for left in (0, 10, 14)]
    odd = nib.load(images[1]).get_fdata()[..., None]
    odd[0, 0, 0] = np.nan
    nib.Nifti1Image(odd, nib.load(images[1]).affine).to_filename(images[1])
    summary = measure(*images)["summary"]
    assert summary["HippocampusVolume"] == {"lh": 12 * ROW_MM3, "rh": 16 * ROW_MM3}
    assert (
        "left hippocampus measures 0 mm³, which is implausible (0.nii)" in summary["Flags"]["images_left_out"]
    )


@pytest.mark.parametrize(
    ("fault", "said"), [("crash", "status 1: ValueError"), ("passes over", "can't open")]
)
def test_a_run_without_volumes_is_an_error(measure, tmp_path, monkeypatch, fault, said):
    monkeypatch.setenv("STAND_IN_FAULT", fault)
    with pytest.raises(HippodeepError, match=said):
        measure(write_head(tmp_path / "T1w.nii"))


def test_bad_images_are_named_by_the_run_and_by_the_check(measure, site):
    with pytest.raises(InputError, match=r"T1w\.nii\.gz: the image is blank"):
        measure(write_t1(site.t1))
    with pytest.raises(InputError, match="three dimensions"):
        measure(write_t1(site.t1, (8, 8, 8, 2)))
    found = DatasetCheck(site.bids, False, AnatSettings(hippodeep_dir=site.home), Selection())
    assert ["three dimensions" in str(problem) for problem in found.problems] == [True]


def test_which_program_measures_a_visit(site, tmp_path, monkeypatch):
    assert site.kinds(flag=False) == []
    (note,) = site.plan(flag=False).notes
    assert all(
        words in note for words in ("git clone", "pip install torch", "--hippodeep", "FREESURFER_HOME")
    )
    monkeypatch.setenv("HIPPODEEP_HOME", str(site.home))
    assert site.kinds(flag=False) == ["hippodeep"]
    monkeypatch.setenv("FREESURFER_HOME", str(stand_in.install(tmp_path / "freesurfer", "7.4.1")))
    assert site.kinds(flag=False) == ["FreeSurfer"] and site.kinds() == ["hippodeep"]
    write_head(site.bids / "sub-2/anat/sub-2_T1w.nii.gz")
    write_subject(tmp_path / "fs/sub-1", seed=0)
    assert site.kinds(subjects=tmp_path / "fs") == ["anatomy", "hippodeep"]
    assert "cannot mix volumes" in site.plan(subjects=tmp_path / "fs").notes[-1]


def test_a_copy_that_cannot_run_is_said_before_any_work(site, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="pip install torch"):
        site.plan()
    (site.home / "torchparams/hippodeep.pt").unlink()
    with pytest.raises(InputError, match=r"hippodeep\.pt: this file of hippodeep is missing"):
        site.plan()
    monkeypatch.setenv("HIPPODEEP_HOME", str(site.home))
    assert "hippodeep.pt" in site.plan(flag=False).notes[0]


def test_a_changed_image_or_copy_is_noticed(site, tmp_path):
    site.run()
    site.home = shutil.move(site.home, tmp_path / "moved")
    assert site.kinds() == [] and len(site.plan(flag=False).done) == 1 and site.audit() == []
    (site.home / "torchparams/hippodeep.pt").write_text("trained again")
    assert site.kinds() == ["hippodeep"] and site.audit() == []
    site.t1.unlink()
    site.t1.symlink_to("dropped")
    assert len(site.plan().done) == 1 and site.audit() == []
    site.t1.unlink()
    write_head(site.t1.with_name("sub-1_run-1_T1w.nii.gz"), left=10)
    with pytest.raises(InputError, match=r"sub-1 \(anatomy\) have changed"):
        site.audit()
    site.run(flag=False)
    assert not site.sidecar.exists() and site.audit() == []
    site.run()
    assert read_json(site.sidecar)["HippocampusVolume"]["lh"] == 10 * ROW_MM3
    assert {path.name for path in site.sidecar.parent.iterdir()} == {
        site.sidecar.name,
        *read_json(site.sidecar)["Files"],
    }


def test_freesurfers_results_replace_hippodeeps_and_stay_until_their_subject_goes(site, tmp_path):
    site.run()
    for name in ("sub-1", "fsaverage"):
        write_subject(tmp_path / "fs" / name, seed=0)
    site.run(subjects=tmp_path / "fs")
    assert not list(site.out.rglob("*hippodeep*")) and not list(site.out.rglob("*.nii.gz"))
    assert site.kinds() == [] and "new output folder" in site.plan().notes[-1]
    shutil.rmtree(tmp_path / "fs/sub-1")
    site.run()
    assert "HippodeepVersion" in read_json(site.sidecar) and not list(site.out.rglob("*thickness*"))


def test_another_dataset_of_t1_images_is_refused_and_a_moved_one_is_not(site, tmp_path):
    site.run()
    describe_derivatives(site.bids, site.out)
    site.bids = site.bids.rename(tmp_path / "moved")
    assert site.kinds() == []
    write_head(site.bids / "sub-1/anat/sub-1_T1w.nii.gz", left=15)
    with pytest.raises(InputError, match="another dataset"):
        site.plan()


def test_a_failed_visit_is_shown_and_not_tried_again(site, tmp_path):
    write_head(site.t1, 0, 0)
    with pytest.warns(UserWarning, match="hippodeep will measure"):
        workflow = init_dataset_wf(site.bids, site.out, anat=AnatSettings(hippodeep_dir=site.home))
    workflow.base_dir = str(tmp_path)
    with pytest.warns(UserWarning, match="found no hippocampus"):
        workflow.run()
    assert site.kinds() == [] and list(site.plan().failures) == list(site.plan(flag=False).failures) != []
    text = words(write_participant_report(site.out, "1"))
    assert "failed" in text and "found no hippocampus" in text and "The hippocampus on sub-1_T1w" in text


def test_the_real_program(tmp_path):
    """On the example brain that comes with it, stored in another axis order."""
    if not REAL_HOME:
        pytest.skip("HIPPODEEP_HOME does not name a copy of hippodeep")
    program, example = find_hippodeep(Path(REAL_HOME)), Path(REAL_HOME, "example_brain_t1.nii.gz")
    before, expected = snapshot(program.home), own_volumes(program, nib.load(example))[0]
    reordered(nib.load(example), "PSR").to_filename(tmp_path / "T1w.nii.gz")
    found = measure_visit([tmp_path / "T1w.nii.gz"], program, tmp_path)
    summary = found["summary"]
    assert [summary["IntracranialVolume"], *summary["HippocampusVolume"].values()] == pytest.approx(
        expected, rel=1e-3
    )
    left, right = centres_mm(nib.load(found["segmentation_files"][0]))
    assert 40 < right - left < 70 and not summary["Failure"] and snapshot(program.home) == before
