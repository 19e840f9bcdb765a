import math
import random
import re
import shutil
from dataclasses import replace

import pytest

from adwf.anatomy.plan import plan_anatomy
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import extract_subject, read_subject
from adwf.errors import InputError
from adwf.files import read_json, read_tsv, write_json
from adwf.run.plan import Request, plan_dataset
from adwf.simulate.freesurfer import write_subject
from tests.anatomy.helpers import make_fastsurfer, snapshot, write_t1
from tests.dataset.builders import put

SPLIT = ["presubiculum", "subiculum", "CA1", "CA3", "CA4", "GC-ML-DG", "molecular_layer_HP"]
WHOLE = ["parasubiculum", "HATA", "fimbria", "hippocampal-fissure", "Hippocampal_tail", "Whole_hippocampus"]


@pytest.mark.parametrize(
    ("name", "version", "stream"),
    [("fs60", "6.0", "classic"), ("fs70", "7.0.0", "classic"), ("fs82", "8.2.0", "SynthSeg")],
)
def test_values_equal_those_in_real_files(real_data, tmp_path, name, version, stream):
    subject = real_data / "freesurfer" / f"sub-{name}"
    found = extract_subject(subject, tmp_path)
    expected = [
        [side, line.split()[0], float(line.split()[4])]
        for side in ("lh", "rh")
        for line in (subject / f"stats/{side}.aparc.stats").read_text().splitlines()
        if not line.startswith("#")
    ]
    assert len(expected) == 68 and read_tsv(found["thickness_file"]).to_numpy().tolist() == expected
    aseg = (subject / "stats/aseg.stats").read_text()
    assert found["summary"]["IntracranialVolume"] == float(
        re.search(r"eTIV, Estimated.*, ([\d.]+),", aseg)[1]
    )
    assert found["summary"]["HippocampusVolume"]["rh"] == float(
        re.search(r"([\d.]+) +Right-Hippocampus", aseg)[1]
    )
    assert (found["summary"]["FreeSurferVersion"], found["summary"]["Stream"]) == (version, stream)


@pytest.mark.parametrize(
    "layout",
    [
        "mri/{}.hippoSfVolumes-T1.v10.txt",
        "mri/{}.hippoSfVolumes-T1.long.v10.txt",
        "mri/{}.hippoSfVolumes-T1.v21.txt",
        "mri/{}.hippoSfVolumes-T1.v22.txt",
        "mri/{}.hippoSfVolumes-T1.long.v22.txt",
        "mri/{}.hippoSfVolumes-T1-T2.v21.txt",
        "mri/{}.hippoSfVolumes.txt",
        "mri/{}.hippoSfVolumes.long.txt",
        "stats/hipposubfields.{}.T1.v21.stats",
        "stats/hipposubfields.{}.T1.v22.stats",
    ],
)
def test_every_subfield_layout_is_read_by_name(tmp_path, layout):
    subject, expected = write_subject(tmp_path, seed=0, subfields=False), {}
    (subject / "mri").mkdir()
    for side, offset in (("lh", 100), ("rh", 200)):
        volumes = {name: offset + n for n, name in enumerate(SPLIT + WHOLE)}
        expected |= {(side, name): volume for name, volume in volumes.items()}
        if "v10" not in layout:
            for name in SPLIT:
                volumes |= {f"{name}-head": volumes.pop(name) - 30.5, f"{name}-body": 30.5}
            volumes |= {"Whole_hippocampal_head": 1, "Whole_hippocampal_body": 2}
        rows = random.Random(offset).sample(sorted(volumes.items()), len(volumes))
        lines = [f"{name} {volume:.6f}" for name, volume in rows]
        if layout.startswith("stats"):
            lines = [
                "# Hippocampal subfield volumes",
                *(f"{n} {n}  0 {v} {name}" for n, (name, v) in enumerate(rows, 1)),
            ]
        (subject / layout.format(side)).write_text("\n".join(lines) + "\n")
    found = read_subject(subject)
    assert found.values.get("subfield") == expected
    assert found.summary["SubfieldAtlas"].startswith("FreeSurfer 6" if "v10" in layout else "FreeSurfer 7+")


def test_the_two_sides_come_from_one_run(tmp_path):
    older = read_subject(write_subject(tmp_path, seed=0, version="6.0.0")).values.get("subfield")
    write_subject(tmp_path, seed=1, version="7.1.1")
    assert read_subject(tmp_path).summary["SubfieldAtlas"] == "FreeSurfer 7+ T1.v21"
    (tmp_path / "mri/rh.hippoSfVolumes-T1.v21.txt").unlink()
    assert read_subject(tmp_path).values.get("subfield") == older
    (tmp_path / "mri/rh.hippoSfVolumes-T1.v10.txt").unlink()
    assert (
        read_subject(tmp_path).values.get("subfield") is None
        and "one side only" in read_subject(tmp_path).summary["Notes"][0]
    )


def test_freesurfer_5_and_fastsurfer(tmp_path):
    old = read_subject(write_subject(tmp_path / "old", seed=0, version="5.3.0"))
    assert (old.summary["FreeSurferVersion"], len(old.values["thickness"]), old.values.get("subfield")) == (
        "5.3",
        68,
        None,
    )
    fast = read_subject(make_fastsurfer(write_subject(tmp_path / "fast", seed=0)))
    assert (fast.summary["Atlas"], fast.summary["Stream"], len(fast.values["thickness"])) == (
        "DKT",
        "FastSurfer",
        62,
    )


@pytest.mark.parametrize("name", ["stats/rh.aparc.stats", "stats/aseg.stats", "mri/lh.hippoSfVolumes.txt"])
def test_a_file_cut_anywhere_is_an_error_or_gives_the_same_values(tmp_path, name):
    whole = read_subject(write_subject(tmp_path, seed=0))
    text, refused = (tmp_path / name).read_text(), 0
    lengths = [*range(0, len(text), 37), *range(len(text) - 90, len(text))]
    for length in lengths:
        (tmp_path / name).write_text(text[:length])
        try:
            assert read_subject(tmp_path) == whole, text[:length][-40:]
        except InputError as error:
            assert error.source == str(tmp_path / name) and re.search("empty|cut off", error.cause)
            refused += 1
    assert refused > len(lengths) - 6


def test_a_region_without_vertices_is_missing_not_zero(tmp_path):
    path = write_subject(tmp_path, seed=0) / "stats/lh.aparc.stats"
    path.write_text(re.sub(r"entorhinal.*\n", "", path.read_text()))
    assert math.isnan(read_subject(tmp_path).values["thickness"]["lh", "entorhinal"])


def planned(tmp_path, folders, visits, **options):
    for folder in folders:
        write_subject(tmp_path / "fs" / folder, seed=0)
    before = snapshot(tmp_path)
    planned, notes = plan_anatomy(visits, AnatSettings(tmp_path / "out", tmp_path / "fs"), **options)
    assert snapshot(tmp_path) == before
    jobs = {job.subject_id: job.source_dir.name if job.action == "read" else job.action for job in planned}
    return jobs, "\n".join(notes)


def test_folders_find_their_visits(tmp_path):
    expected = {
        "sub-a": "sub-a",
        "sub-b_ses-1": "sub-b_ses-1.long.sub-b",
        "sub-b_ses-2": "sub-b_ses-2",
        "sub-c_ses-1": "sub-c",
        "sub-d": "sub-d_ses-1",
        "sub-01": "01",
        "sub-ADNI000S0007": "000_S_0007",
        "sub-e_ses-1": "sub-e_ses-1_run-1",
    }
    nested = ["sub-f/ses-1", "subjects/sub-g/ses-1/t1/freesurfer_cross_sectional/sub-g_ses-1"]
    folders = [*expected.values(), *nested, "sub-b", "sub-b_ses-1", "fsaverage", "bert"]
    visits = [("sub-c", "ses-1"), ("sub-d", None), ("sub-01", None), ("sub-ADNI000S0007", None)]
    jobs, notes = planned(tmp_path, folders, {visit: [] for visit in visits})
    assert jobs == expected | {"sub-f_ses-1": "ses-1", "sub-g_ses-1": "sub-g_ses-1"}
    assert f"ignores 1 folder in {tmp_path / 'fs'} whose name matches no participant: bert" in notes
    assert read_subject(tmp_path / "fs" / expected["sub-b_ses-1"]).summary["Stream"] == "longitudinal"
    assert list(planned(tmp_path, [], {}, participants=["b"], sessions=["2"])[0]) == ["sub-b_ses-2"]


@pytest.mark.parametrize("marker", ["base-tps", "base-tps.fastsurfer"])
def test_a_longitudinal_base_is_no_visit(tmp_path, marker):
    (write_subject(tmp_path / "fs/sub-a", seed=0) / marker).write_text("sub-a_ses-1\nsub-a_ses-2\n")
    assert list(planned(tmp_path, ["sub-a_ses-1", "sub-a_ses-2"], {})[0]) == ["sub-a_ses-1", "sub-a_ses-2"]


def test_a_folder_without_a_session_is_given_to_none_of_several(tmp_path):
    visits = {
        ("sub-a", s): [write_t1(tmp_path / "bids/sub-a" / s / "anat/T1w.nii")] for s in ("ses-1", "ses-2")
    }
    jobs, notes = planned(tmp_path, ["sub-a"], visits)
    assert (
        jobs == {"sub-a": "sub-a", "sub-a_ses-1": "skip", "sub-a_ses-2": "skip"}
        and "has no session in its name" in notes
    )
    del visits["sub-a", "ses-2"]
    assert planned(tmp_path, [], visits, sessions=["1"])[0] == {"sub-a_ses-1": "skip"}


def test_one_bad_subject_stops_no_other(tmp_path):
    (write_subject(tmp_path / "fs/sub-a", seed=0) / "stats/rh.aparc.stats").unlink()
    jobs, _ = planned(tmp_path, ["sub-b", "sub-c_run-1", "sub-c_run-2"], {})
    assert jobs == {"sub-a": "refuse", "sub-b": "sub-b", "sub-c": "refuse"}


def test_a_subject_given_as_the_subjects_folder(tmp_path):
    with pytest.raises(InputError, match="folder above it"):
        plan_anatomy({}, AnatSettings(tmp_path / "out", write_subject(tmp_path / "sub-a", seed=0)))


@pytest.fixture
def read_earlier(tmp_path):
    """A visit as a release without the volume family stored it. Gives its sidecar, and a new plan."""
    put(tmp_path, "bids/sub-a/anat/notes.txt")
    request = Request(
        tmp_path / "bids", tmp_path / "out", None, AnatSettings(tmp_path / "own", tmp_path / "fs")
    )
    write_subject(tmp_path / "fs/sub-a", seed=0)
    (task,) = plan_dataset(request).tasks
    results = extract_subject(task.job.source_dir, tmp_path)
    task.publish(results | {"volumes_file": None}, task.fingerprint())
    write_json(task.outputs.sidecar, read_json(task.outputs.sidecar) | {"FormatVersion": 1})
    return task.outputs, lambda given: plan_dataset(
        request if given else replace(request, anat=AnatSettings(tmp_path / "own"))
    )


def test_an_earlier_releases_visit_is_read_again_or_keeps_its_hippocampus(read_earlier, tmp_path):
    outputs, plan = read_earlier
    assert [task.outputs for given in (True, False) for task in plan(given).tasks] == [outputs] * 2
    expected = read_subject(tmp_path / "fs/sub-a").values["volume"]
    shutil.rmtree(tmp_path / "fs")
    assert (plan(False).tasks, plan(False).orphans) == ([], [])
    kept = outputs.values(outputs.read())["volume"]
    assert kept == {name: expected[name,] for name in ("Left-Hippocampus", "Right-Hippocampus")}


def test_a_base_that_was_taken_for_a_visit_goes_out_of_use(read_earlier, tmp_path):
    outputs, plan = read_earlier
    put(tmp_path, "fs/sub-a/base-tps.fastsurfer")
    assert plan(True).orphans == [outputs]
