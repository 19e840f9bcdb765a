"""FreeSurfer's programs are the stand-ins of stand_in.py, but for the last test."""

import os
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest

from adwf.anatomy import run
from adwf.anatomy.install import find_freesurfer
from adwf.anatomy.plan import plan_anatomy
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import read_subject
from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.simulate.freesurfer import write_subject
from adwf.workflows import init_anat_wf
from tests.anatomy import stand_in
from tests.anatomy.helpers import snapshot, write_t1


class Lab:
    """One visit, an output folder and a stand-in FreeSurfer."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch = folder, monkeypatch
        self.settings = AnatSettings(folder / "out")
        self.own = folder / "out" / "sub-1"
        self.t1 = [write_t1(folder / "my data" / "sub-1_T1w.nii.gz")]

    def install(self, version="7.4.1", **options):
        self.home = stand_in.install(self.folder / version, version, **options)
        self.monkeypatch.setenv("FREESURFER_HOME", str(self.home))
        return self

    def plan(self, mem_gb=8):
        jobs, notes = plan_anatomy({("sub-1", None): self.t1}, self.settings, mem_gb=mem_gb)
        self.notes = "\n".join(notes)
        return jobs[0]

    def run(self, fault="", mem_gb=8):
        self.monkeypatch.setenv("STAND_IN_FAULT", fault)
        subject = run.reconstruct("sub-1", self.t1, self.plan().source_dir, self.settings, mem_gb)
        return run.add_subfields("sub-1", subject, self.settings, mem_gb)

    def fail(self, fault, match=None):
        with pytest.raises(run.FreeSurferError, match=match):
            self.run(fault)

    def hand_over(self):
        """Make what is in the output somebody's existing subjects folder."""
        theirs = (self.folder / "out").rename(self.folder / "theirs")
        self.settings = replace(self.settings, existing_dir=theirs)
        (self.home / "calls.jsonl").unlink()
        return theirs

    @property
    def calls(self):
        return [" ".join(call["argv"]).replace(str(self.folder), "") for call in stand_in.calls(self.home)]


@pytest.fixture
def lab(tmp_path, monkeypatch):
    return Lab(tmp_path, monkeypatch)


FIRST = "recon-all -all -s sub-1 -i /out/.adwf/sub-1.staging/T1w1.nii.gz -sd /out"
AGAIN = "recon-all -all -s sub-1 -sd /out"
SUBREGIONS = "segment_subregions hippo-amygdala --cross sub-1 --sd /out --threads 1"
SUBFIELD_COMMANDS = {
    "6.0.0": "recon-all -s sub-1 -sd /out -hippocampal-subfields-T1",
    "7.1.1": "segmentHA_T1.sh sub-1 /out",
    "7.4.1": SUBREGIONS,
    "8.1.0": SUBREGIONS,
}


@pytest.mark.parametrize("version", SUBFIELD_COMMANDS)
def test_each_release_runs_its_own_commands_once(lab, version):
    assert lab.install(version).plan().action == "run"
    assert len(read_subject(lab.run()).values.get("subfield")) == 26
    assert lab.plan().action == "read" and lab.run() == lab.own
    assert lab.calls == [FIRST, SUBFIELD_COMMANDS[version]]


@pytest.mark.parametrize("version", ["6.0.0", "7.1.1", "8.1.0"])
def test_only_the_subfields_are_added_and_to_a_copy(lab, version):
    lab.install(version).fail("subfields", "segmentation failed")
    before = snapshot(theirs := lab.hand_over())
    assert lab.run() == lab.own and lab.calls == [SUBFIELD_COMMANDS[version]]
    assert snapshot(theirs) == before and not any(path.is_symlink() for path in lab.own.rglob("*"))
    assert (lab.plan().action, lab.plan().source_dir) == ("read", lab.own)
    write_subject(theirs / "sub-1", seed=5, subfields=False)  # the lab edits its subject and reruns it
    assert lab.plan().action == "run"
    assert read_subject(lab.run()).values["thickness"] == read_subject(theirs / "sub-1").values["thickness"]


@pytest.mark.parametrize(("version", "fault"), [("6.0.0", "subfields"), ("7.4.1", "one side")])
def test_failed_subfields_never_cost_the_recon_all(lab, version, fault):
    lab.install(version).fail(fault)
    lab.run()
    assert lab.calls == [FIRST, *[SUBFIELD_COMMANDS[version]] * 2]


@pytest.mark.parametrize(
    ("fault", "message", "then"),
    [
        ("killed", "status 137", AGAIN),
        ("error", "Talairach", AGAIN),
        ("no outputs", "without finishing", AGAIN),
        ("killed early", "status 137", FIRST),
    ],
)
def test_an_unfinished_subject_is_resumed(lab, fault, message, then):
    lab.install().fail(fault, message)
    assert lab.plan().action == "run"
    lab.run()
    assert lab.calls == [FIRST, then, SUBREGIONS]


def test_somebodys_unfinished_subject_is_resumed_in_a_copy(lab):
    lab.install().fail("killed")
    before = snapshot(theirs := lab.hand_over())
    lab.t1 = []
    assert lab.run() == lab.own and lab.calls == [AGAIN, SUBREGIONS] and snapshot(theirs) == before


def test_another_release_starts_again(lab):
    lab.install("7.1.1").fail("killed")
    lab.install("7.4.1").run()
    assert lab.calls == [FIRST, SUBREGIONS]


def test_a_live_lock_is_never_taken(lab):
    lab.install().fail("killed")
    lock = lab.own / "scripts" / "IsRunning.lh+rh"
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as holder:
        lock.write_text(f"HOST {socket.gethostname()}\nPROCESSID {holder.pid}\n")
        assert lab.plan().action == "skip" and str(lock) in lab.plan().reason
        with pytest.raises(InputError, match="another FreeSurfer process"):
            lab.run()
        holder.communicate(b"\n")
    assert lock.exists() and lab.calls == [FIRST] and lab.plan().action == "run"
    lock.write_text("HOST another-node\nPROCESSID 1\n")
    assert lab.plan().action == "skip"
    os.utime(lock, (time.time() - 25 * 3600,) * 2)
    assert lab.plan().action == "run"


def test_a_changed_t1_is_redone_and_the_old_subject_kept(lab):
    lab.install().run()
    lab.t1[0].touch()
    assert lab.plan().action == "read"
    write_t1(lab.t1[0], value=2)
    lab.run()
    assert lab.calls == [FIRST, SUBREGIONS] * 2 and (lab.own.parent / "outdated/sub-1.1/stats").is_dir()
    write_t1(lab.t1[0], value=3)
    lab.monkeypatch.delenv("FREESURFER_HOME")
    assert lab.plan().action == "refuse" and "have changed" in lab.plan().reason


def test_odd_images_and_threads(lab):
    shapes = [(8, 8, 8, 1), (8, 8, 8), (9, 8, 8)]
    lab.t1 = [write_t1(lab.folder / f"{n}.nii", shape, voxel=33) for n, shape in enumerate(shapes)]
    lab.settings = replace(lab.settings, threads=3)
    lab.install().run()
    assert lab.calls[0].count(" -i ") == 2 and lab.calls[0].endswith("-openmp 3 -itkthreads 3 -cw256")
    assert "not used if their matrix or voxel size differs" in lab.notes and lab.calls[1].endswith(
        "--threads 3"
    )


def test_a_t1_that_is_no_volume_is_refused_before_any_work(lab):
    write_t1(lab.t1[0], (8, 8, 8, 2))
    assert "three dimensions" in lab.install().plan().reason


def test_freesurfer_8_takes_the_stream_that_fits_and_keeps_it(lab):
    assert lab.install("8.1.0").plan(mem_gb=64).mem_gb == 32
    assert lab.plan(mem_gb=8).mem_gb == 4 and "classic stream" in lab.notes
    lab.fail("killed")
    lab.run(mem_gb=64)
    assert [call["v8"] for call in stand_in.calls(lab.home)[:2]] == ["0", "0"]


def test_a_machine_sold_with_32_gb_takes_the_default_stream(lab):
    assert lab.install("8.1.0").plan(mem_gb=31.2).mem_gb == 31.2 and "classic" not in lab.notes
    lab.run(mem_gb=31.2)
    assert stand_in.calls(lab.home)[0]["v8"] == "1"


def test_a_release_without_the_classic_stream_is_never_sent_down_it(lab):
    assert lab.install("8.2.0").plan(mem_gb=16).action == "skip"
    assert "needs 32 GB" in lab.notes and "FS_V8_XOPTS" not in lab.notes
    with pytest.raises(InputError, match="needs 32 GB"):
        lab.run(mem_gb=16)
    lab.monkeypatch.setenv("FS_V8_XOPTS", "0")
    assert lab.plan(mem_gb=64).action == "skip" and "Unset FS_V8_XOPTS" in lab.notes
    lab.monkeypatch.delenv("FS_V8_XOPTS")
    with pytest.raises(run.FreeSurferError):
        lab.run("subfields", mem_gb=31.2)
    lab.run(mem_gb=16)  # the subfields need neither stream
    assert lab.calls == [FIRST, SUBREGIONS, SUBREGIONS]


def test_a_subject_begun_in_a_stream_that_is_gone_starts_again(lab):
    (program := lab.install("8.2.0").home / "bin/talairach_avi").touch()
    lab.fail("killed")
    program.unlink()
    lab.run(mem_gb=64)
    assert lab.calls == [FIRST, FIRST, SUBREGIONS]


def test_mnis_perl_modules_come_before_the_users(lab):
    lab.monkeypatch.setenv("PERL5LIB", "/home/me/perl5")
    lab.install().run()
    assert stand_in.calls(lab.home)[0]["perl"] == f"{lab.home}/mni/share/perl5:/home/me/perl5"


@pytest.mark.parametrize("word", ["-version", "-help"])
def test_a_name_that_recon_all_would_take_for_a_flag_is_said_before_any_work(lab, word):
    (job,), _ = plan_anatomy({(f"sub{word}1", None): lab.install().t1}, lab.settings, mem_gb=8)
    assert job.action == "refuse" and f"{word} in this name" in job.reason
    lab.settings = replace(lab.settings, subjects_dir=lab.folder / f"second{word}")
    assert lab.plan().action == "skip" and f"{word} in this name" in lab.notes and lab.calls == []


def test_what_is_missing_is_said_before_any_work(lab):
    def skipped(because, **options):
        return lab.plan(**options).action == "skip" and because in lab.notes

    assert skipped("Install FreeSurfer 6, 7 or 8") and "--fs-subjects-dir" in lab.notes
    lab.install("5.3.0")
    assert skipped("cannot run FreeSurfer 5.3.0")
    lab.install("7.1.1", runtime=False)
    assert lab.plan().action == "run" and "fs_install_mcr R2014b" in lab.notes
    assert skipped("needs 4 GB", mem_gb=2)
    elsewhere = (lab.home / "license.txt").rename(lab.folder / "licence")
    assert skipped("--fs-license-file")
    lab.settings = replace(lab.settings, license_file=elsewhere)
    assert lab.plan().action == "run"
    (lab.install("6.0.0").home / "license.txt").unlink()
    assert skipped("looks nowhere else")
    lab.settings = replace(lab.settings, subjects_dir=lab.folder / "with space")
    assert skipped("path with spaces")
    (lab.home / "bin" / "recon-all").write_text("#! /nowhere/tcsh -f\n")
    assert skipped("needs /nowhere/tcsh")
    assert not (lab.folder / "out").exists()


def outputs_of(workflow, base_dir, **inputs):
    workflow.base_dir = str(base_dir)
    workflow.get_node("inputnode").inputs.trait_set(**inputs)
    return {node.name: node.result.outputs for node in workflow.run().nodes}


def test_the_workflow_runs_freesurfer(lab):
    lab.install()
    found = outputs_of(
        init_anat_wf(lab.settings), lab.folder / "w", subject_id="sub-1", t1_files=[str(lab.t1[0])]
    )
    assert len(read_tsv(found["thickness"].thickness_file)) == 68
    assert len(read_tsv(found["subfields"].subfields_file)) == 26
    assert found["thickness"].summary["FreeSurferVersion"] == "7.4.1"


def test_the_workflow_reads_without_freesurfer_and_never_from_its_cache(tmp_path):
    for seed in (1, 2):
        subject = write_subject(tmp_path / "theirs" / "bert", seed=seed, subfields=False)
        workflow = init_anat_wf(AnatSettings(tmp_path / "out", existing_dir=subject.parent))
        found = outputs_of(workflow, tmp_path / "work", subject_id="bert")
        thickness = read_tsv(found["thickness"].thickness_file)["thickness"].tolist()
        assert thickness == list(read_subject(subject).values["thickness"].values())
    assert not found["subfields"].subfields_file and not (tmp_path / "out").exists()


def test_a_real_install(tmp_path):
    """Takes hours, so it runs only when ADWF_TEST_T1 names a T1 image."""
    if not (os.environ.get("FREESURFER_HOME") or shutil.which("recon-all")):
        pytest.skip("FreeSurfer is not installed")
    settings = AnatSettings(tmp_path / "subjects", threads=os.cpu_count())
    assert find_freesurfer(settings).subfield_problem() is None
    if not (t1 := os.environ.get("ADWF_TEST_T1")):
        pytest.skip("FreeSurfer is ready, but ADWF_TEST_T1 names no T1 image")
    found = read_subject(
        run.add_subfields("real", run.reconstruct("real", [Path(t1)], None, settings), settings)
    )
    assert len(found.values["thickness"]) == 68 and 1.5 < found.values["thickness"]["lh", "precuneus"] < 3.5
    assert 1500 < found.values["subfield"]["lh", "Whole_hippocampus"] < 5500
