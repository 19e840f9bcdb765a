"""adwf replaces only what it wrote, for the same study of the same dataset."""

import os
import shutil
import subprocess
import sys
from contextlib import nullcontext

import pytest

from adwf.cohort import collect_cohort
from adwf.dataset.index import Selection
from adwf.derivatives.description import describe_derivatives
from adwf.errors import InputError
from adwf.files import read_json, read_tsv
from adwf.report.group.report import write_group_report
from adwf.run.audit import audit_derivatives
from adwf.run.execute import Ending
from adwf.simulate.freesurfer import write_subject
from adwf.study import run as study_run
from adwf.workflows import init_dataset_wf
from benchmarks.datasets import contents
from tests.cohort.helpers import SETTINGS, write_scan
from tests.dataset import builders
from tests.dataset.builders import add_image, add_scan, finish, plan, put
from tests.safety.clinic import QUICK, people


@pytest.fixture(autouse=True)
def no_reports(monkeypatch, request):
    """Drawing them would take most of these tests' time."""
    if "figure" not in request.node.name:
        monkeypatch.setattr("adwf.report.write_group_report", lambda folder: None)


@pytest.mark.parametrize("name", ["results.tsv", "leakage.tsv", "report.html", "study.toml", "run.json"])
def test_a_users_file_under_one_of_adwfs_names_needs_overwrite(clinic, name):
    own = put(clinic.out, name, "mine")
    assert "adwf did not write it" in clinic.classify(people(), status=2) and own.read_text() == "mine"
    clinic.classify(people(), "--overwrite")
    assert not own.exists() or own.read_text() != "mine"


def test_a_users_own_list_of_exclusions_is_not_taken_for_an_earlier_runs(clinic):
    put(clinic.out, "excluded.tsv", "id\nK001\tmoved\n")
    assert "adwf did not write it" in clinic.classify(people(), status=2)


def test_a_users_other_files_and_edited_figures_survive(clinic):
    own = [
        put(clinic.out, name, "mine")
        for name in ("models/x.json", "models/AD-vs-CN_x.json", "figures/answer.svg")
    ]
    clinic.classify(people()[:50])
    own.append(put(clinic.out, next(clinic.out.glob("figures/roc*")), "mine"))
    clinic.classify(people())
    assert [path.read_text() for path in own] == ["mine"] * 4
    assert "figures/answer_new.svg" in write_group_report(clinic.out).read_text()


def test_an_edited_result_is_not_replaced(clinic):
    clinic.classify(people()[:50])
    put(clinic.out, "results.tsv", "with my remarks")
    assert "was changed after adwf wrote it" in clinic.classify(people(), status=2)


def test_only_the_same_study_on_as_many_or_more_people_replaces_results(clinic):
    clinic.classify(people()[:50])
    before = contents(clinic.out)
    for table, options, cause in [
        (people(), ["--seed", "1"], "another study, which differs in seed"),
        (people()[:40], [], "visits that this run lacks (K040"),
        (people().drop(columns="lesions"), [], "features that this run lacks (lesions)"),
        (people(seed=6), [], "results of other tables"),
    ]:
        assert cause in clinic.classify(table, *options, status=2) and contents(clinic.out) == before
    corrected = people().assign(weight=people(seed=7)["lesions"])
    corrected.loc[3, ["diagnosis", "lesions"]] = "CN", 21.5
    clinic.classify(corrected, "--permutations", "2", "--exclude", put(clinic.folder, "x.txt", "K001"))
    assert set(read_tsv(clinic.out / "results.tsv")["n"]) == {59}
    clinic.classify(people(), "--classifier", "nb", "--overwrite")
    assert [path.name for path in clinic.out.glob("models/*")] == ["AD-vs-CN_combined_nb.json"]


def test_forgetting_the_exclusions_does_not_bring_people_back(clinic):
    clinic.classify(people(), "--exclude", put(clinic.folder, "x.txt", "K001"))
    before = contents(clinic.out)
    assert "left out data of K001, but this run has no --exclude" in clinic.classify(people(), status=2)
    assert contents(clinic.out) == before
    assert "1 visit was excluded at the investigators" in write_group_report(clinic.out).read_text()
    clinic.classify(people(), "--overwrite")
    assert set(read_tsv(clinic.out / "results.tsv")["n"]) == {60}


@pytest.mark.parametrize("failure", ["interrupt", "full disk"])
def test_results_stay_until_their_successors_exist(clinic, monkeypatch, failure):
    clinic.classify(people()[:50])
    before, write = contents(clinic.out), type(clinic.out).write_bytes

    def interrupt(*_):
        raise KeyboardInterrupt

    def fill_up(path, content):
        if b"participant_id" in content:
            raise OSError("No space left on device")
        return write(path, content)

    if failure == "interrupt":
        monkeypatch.setattr(study_run, "run_tasks", interrupt)
    else:
        monkeypatch.setattr(type(clinic.out), "write_bytes", fill_up)
    clinic.classify(people(), status=130 if failure == "interrupt" else 2)
    assert contents(clinic.out) == before


def test_a_saved_study_keeps_to_the_columns_that_it_used(clinic):
    clinic.classify(people())
    wider = clinic.save(people().assign(weight=people(seed=7)["lesions"]))
    clinic.adwf("classify", *wider, "--study", clinic.out / "study.toml", "--out", clinic.folder / "again")
    assert read_tsv(clinic.folder / "again/results.tsv").equals(read_tsv(clinic.out / "results.tsv"))


def test_nothing_is_written_among_a_datasets_own_files(clinic):
    clinic.classify(people())
    model, (table,) = next(clinic.out.glob("models/*")), clinic.save(people())
    bids = put(clinic.folder / "bids", "dataset_description.json", {"Name": "Simulated"}).parent
    add_scan(bids, "sub-01")
    for folder in (bids, bids / "phenotype", bids / "sub-01/results"):
        assert "dataset's own files" in clinic.adwf("classify", table, "--out", folder, status=2)
        clinic.adwf(bids, folder, "group", status=2)
    clinic.adwf("predict", model, table, "--out", bids / "phenotype/scores.tsv", status=2)
    for name in ("scores.tsv", "scores_validation.tsv"):
        own = put(clinic.folder, name, "mine")
        command = ["predict", model, table, "--out", clinic.folder / "scores.tsv"]
        assert "--overwrite" in clinic.adwf(*command, status=2) and own.read_text() == "mine"
        clinic.adwf(*command, "--overwrite")
        clinic.adwf(*command)


@pytest.fixture
def finished(clinic, monkeypatch):
    """A cohort of FreeSurfer subjects after `all`, and a way to run a level on it."""
    monkeypatch.setattr("adwf.run.participant.write_report", lambda *_: None)
    monkeypatch.setattr("adwf.run.participant.Workers", Inline)
    bids, subjects = clinic.folder / "bids", clinic.folder / "fs"
    put(bids, "dataset_description.json", {"Name": "Simulated"})
    labels = "".join(f"sub-{n}\t{'AD' if n % 2 else 'CN'}\n" for n in range(12))
    put(bids, "participants.tsv", f"participant_id\tdiagnosis\n{labels}")
    for n in range(12):
        (bids / f"sub-{n}").mkdir()
        write_subject(subjects / f"sub-{n}", seed=n, subfields=False)

    def run(level, *options, given=True, status=0):
        options = [*QUICK, *options, *["--fs-subjects-dir", subjects] * given]
        return clinic.adwf(bids, clinic.out, level, *options, status=status)

    run("all")
    return run


class Inline(nullcontext):
    """In place of the worker processes, so that patches reach the tasks. Reports are not drawn."""

    def __init__(self):
        super().__init__(self)
        self.running = []

    def __class_getitem__(cls, ticket):
        return cls

    def start(self, job, call):
        self.running, self.result = [job], call() if job.task else Ending("done")

    def finish(self):
        return self.running.pop(), self.result


def test_redoing_one_participant_costs_no_results(clinic, finished):
    before = contents(clinic.out / "group")
    assert "The group level is left as it is" in finished("all", "--participant-label", "1")
    finished("group", "--participant-label", *map(str, range(10)), status=2)
    assert "another study" in finished("all", "--classifier", "nb", status=2)
    assert contents(clinic.out / "group") == before


@pytest.mark.parametrize("given", [True, False])
def test_edited_or_removed_freesurfer_stats_are_noticed(clinic, finished, given):
    before = read_tsv(clinic.out / "group/features.tsv").set_index("participant_id")
    write_subject(clinic.folder / "fs/sub-1", seed=99, subfields=False)
    shutil.rmtree(clinic.folder / "fs/sub-2")
    assert "sub-1 (anatomy), sub-2 (anatomy) have changed" in finished("group", given=given, status=2)
    finished("all", given=given)
    after = read_tsv(clinic.out / "group/features.tsv").set_index("participant_id")
    assert "sub-2" not in after.index and after.loc["sub-1", "icv"] != before.loc["sub-1", "icv"]
    shutil.rmtree(clinic.folder / "fs")  # archived as a whole
    assert "up to date" in finished("all", given=False)


@pytest.mark.parametrize("first_is_gone", [False, True])
def test_another_dataset_is_refused_and_a_copy_is_not(tmp_path, first_is_gone):
    first, out = tmp_path / "first", tmp_path / "out"
    add_scan(first, "sub-01")
    put(first, "dataset_description.json", {"Name": "Simulated"})
    finish(first, out)
    describe_derivatives(first, out)
    copy, other = (shutil.copytree(first, tmp_path / name) for name in ("copy", "other"))
    shutil.rmtree(other / "sub-01")
    add_image(other, "anat", "sub-01_T1w")
    if first_is_gone:
        shutil.rmtree(first)
    assert len(plan(copy, out).done) == 1
    with pytest.raises(InputError, match="results of another dataset"):
        plan(other, out)
    shutil.rmtree(first, ignore_errors=True)
    put(other.rename(first), "dataset_description.json", {"Name": "Another"})  # as a container mounts it
    with pytest.raises(InputError, match="results of another dataset"):
        plan(first, out)


def test_the_graph_takes_a_scan_that_is_now_refused_out_of_use(tmp_path):
    add_scan(tmp_path / "bids", "sub-01")
    (outputs,) = finish(tmp_path / "bids", tmp_path / "out")
    next((tmp_path / "bids").rglob("*.bvec")).unlink()
    with pytest.warns(UserWarning, match="bvec"):
        workflow = init_dataset_wf(tmp_path / "bids", tmp_path / "out")
    workflow.base_dir = str(tmp_path)
    workflow.run()
    assert not outputs.sidecar.exists() and read_json(outputs.status)["Status"] == "refused"
    assert audit_derivatives(tmp_path / "bids", tmp_path / "out", Selection()) == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"Settings": SETTINGS | {"template": "mine.nii.gz"}}, "template"),
        ({"Settings": SETTINGS | {"correct_distortion": False}}, "distortion correction"),
        ({"Fingerprint": {"Inputs": "", "Algorithm": 1, "Settings": "f00d"}}, "template or atlas files"),
    ],
)
def test_scans_done_in_different_ways_are_refused(tmp_path, change, cause):
    write_scan(tmp_path / "out", "sub-1", [0.4, 0.5])
    write_scan(tmp_path / "out", "sub-2", [0.4, 0.5], **change)
    with pytest.raises(InputError, match=f"the scans differ in their .*{cause}"):
        collect_cohort(tmp_path / "out", tmp_path / "bids")


def test_a_failed_registration_counts_as_failed_every_time(clinic, monkeypatch):
    bids = add_scan(clinic.folder / "bids", "sub-01").parents[2]
    results = builders.placeholders(put(clinic.folder, "result"))
    results["summary"] = results["summary"] | {"Failure": "the registration failed"}
    monkeypatch.setattr("adwf.run.execute._compute", lambda *_: results)
    monkeypatch.setattr("adwf.run.participant.Workers", Inline)
    assert "Scans and visits: 1 failed" in clinic.adwf(bids, clinic.out, "participant", status=1)
    assert "Failed in an earlier run: sub-01 has no usable results, because the registration" in clinic.adwf(
        bids, clinic.out, "participant", status=1
    )


def test_a_flag_is_said_on_the_console_and_fails_nothing(clinic, monkeypatch):
    bids = add_scan(clinic.folder / "bids", "sub-01").parents[2]
    results = builders.placeholders(put(clinic.folder, "result"))
    results["summary"] = results["summary"] | {"Flags": {"ghost": "It has a ghost."}}
    monkeypatch.setattr("adwf.run.execute._compute", lambda *_: results)
    monkeypatch.setattr("adwf.run.participant.Workers", Inline)
    assert (
        "Flagged: the diffusion scan sub-01 has results, but check its report. It has a ghost."
        in clinic.adwf(bids, clinic.out, "participant")
    )
    assert "Flagged in an earlier run" in clinic.adwf(bids, clinic.out, "participant")


def test_kernels_run_where_neither_the_package_nor_the_home_folder_can_be_written(tmp_path):
    # A file in the place of a folder stops even root from writing there.
    blocked, source = put(tmp_path, "__pycache__"), "from adwf.compiling import compiled\n"
    put(tmp_path, "kernel.py", f"{source}@compiled()\ndef double(x):\n    return 2 * x\nprint(double(21))")
    for temporary in (tmp_path, blocked):
        places = {"HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": blocked, "TMPDIR": tmp_path}
        run = subprocess.run(
            [sys.executable, tmp_path / "kernel.py"], env=os.environ | places, capture_output=True
        )
        assert run.stdout.strip() == b"42", run.stderr
        if temporary == tmp_path:
            (cache,) = tmp_path.glob("adwf-kernels-*")
            assert list(cache.rglob("*.nbi"))
            shutil.rmtree(cache)
            cache.mkdir()
            cache.chmod(0o777)  # as somebody else might prepare it
    assert not list(cache.iterdir())
