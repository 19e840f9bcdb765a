"""The anatomy and classification builders and interfaces, in a foreign workflow."""

import shutil
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from nipype import IdentityInterface, Node, SelectFiles

from adwf import interfaces
from adwf.anatomy.settings import AnatSettings
from adwf.anatomy.subject import extract_subject
from adwf.cohort import load_cohort
from adwf.derivatives.locks import lock_for
from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.study import load_study, run_study
from adwf.workflows import init_anat_wf, init_classification_wf, init_hippodeep_wf
from benchmarks.datasets import contents
from tests.anatomy import hippodeep_stand_in
from tests.graphs.foreign import PLUGINS, chain, run_into, source

SUBJECTS = ["sub-01", "sub-02"]
QUICK = {"permutations": 0, "repeats": 1, "folds": 3}

every_plugin = pytest.mark.parametrize("plugin", PLUGINS)


def assert_tables_of(subjects_dir, port, files, scratch):
    direct = [extract_subject(subjects_dir / name, scratch / name)[port] for name in SUBJECTS]
    assert sorted(path.read_text() for path in files) == sorted(Path(path).read_text() for path in direct)


@every_plugin
@pytest.mark.parametrize("over", ["MapNode", "iterables"])
def test_the_anatomy_interfaces(subjects_dir, tmp_path, over, plugin):
    own, before = str(tmp_path / "own"), contents(subjects_dir)
    steps = {
        "source": (source(over, "subject_id", SUBJECTS), {}),
        "recon": (
            interfaces.ReconAll(subjects_dir=own, existing_dir=subjects_dir),
            {"subject_id": ("source", "subject_id")},
        ),
        "segment": (interfaces.SegmentSubfields(subjects_dir=own), {"subject_dir": ("recon", "subject_dir")}),
        "thickness": (interfaces.CorticalThickness(), {"subject_dir": ("segment", "subject_dir")}),
        "subfields": (interfaces.HippocampalSubfields(), {"subject_dir": ("segment", "subject_dir")}),
        "volumes": (interfaces.StructureVolumes(), {"subject_dir": ("segment", "subject_dir")}),
    }
    ports = {f"{step}_file": (step, f"{step}_file") for step in ("thickness", "subfields", "volumes")}
    workflow, nodes = chain(over, steps | {"both": (Node(IdentityInterface(list(ports)), "both"), ports)})
    for port, files in run_into(tmp_path, workflow, nodes["both"], ports, plugin).items():
        assert_tables_of(subjects_dir, port, files, tmp_path)
    assert contents(subjects_dir) == before


@every_plugin
def test_the_anatomy_builder(subjects_dir, tmp_path, plugin):
    steps = {
        "source": (source("iterables", "subject_id", SUBJECTS), {}),
        "anat": (
            init_anat_wf(AnatSettings(tmp_path / "own", subjects_dir)),
            {"inputnode.subject_id": ("source", "subject_id")},
        ),
    }
    workflow, nodes = chain("iterables", steps)
    ports = ["outputnode.thickness_file", "outputnode.subfields_file", "outputnode.volumes_file"]
    for port, files in run_into(tmp_path, workflow, nodes["anat"], ports, plugin).items():
        assert_tables_of(subjects_dir, port, files, tmp_path)


@pytest.mark.parametrize(("over", "plugin"), [("MapNode", "MultiProc"), ("iterables", "Linear")])
def test_hippodeep(tmp_path, monkeypatch, over, plugin):
    """The interface as a MapNode; under iterables, the builder. The program is a stand-in."""
    home = hippodeep_stand_in.install(tmp_path / "hippodeep", monkeypatch)
    images = [str(hippodeep_stand_in.write_head(tmp_path / f"{left}.nii", left)) for left in (10, 14)]
    if over == "MapNode":
        step, inward, outward = interfaces.Hippodeep(hippodeep_dir=home), "", ""
    else:
        step, inward, outward = init_hippodeep_wf(home), "inputnode.", "outputnode."
    steps = {
        "source": (source(over, "t1", images), {}),
        "measure": (step, {f"{inward}t1_files": ("source", "t1")}),
    }
    workflow, nodes = chain(over, steps)
    # The default is a fork server, which keeps an earlier test's environment.
    ports = [f"{outward}hippodeep_file"]
    (tables,) = run_into(tmp_path, workflow, nodes["measure"], ports, plugin, mp_context="spawn").values()
    assert sorted(read_tsv(table)["volume"][0] for table in tables) == [2560, 3584]


@every_plugin
@pytest.mark.parametrize("over", ["MapNode", "iterables"])
def test_classification(feature_tables, tmp_path, over, plugin):
    """The interface as a MapNode; under iterables, the builder, with processes of its own."""
    if over == "MapNode":
        step, inward, outward = interfaces.Classify(**QUICK), "", ""
    else:
        step, inward, outward = (
            init_classification_wf(load_study(**QUICK), nprocs=2),
            "inputnode.",
            "outputnode.",
        )
    steps = {
        "source": (
            source(over, "people", [12, 16], SelectFiles({"tables": f"{feature_tables}/{{people}}.tsv"})),
            {},
        ),
        "classify": (step, {f"{inward}tables": ("source", "tables")}),
    }
    workflow, nodes = chain(over, steps)
    outputs = run_into(
        tmp_path, workflow, nodes["classify"], [f"{outward}results_file", f"{outward}report_file"], plugin
    )
    results = [read_tsv(path).set_index("feature_set").loc["combined"] for path in outputs["results_file"]]
    assert sorted(result.n for result in results) == [12, 16]
    assert all(result.auc > 0.8 for result in results) and len(outputs["report_file"]) == 2


def classify_into(out, table):
    interface = interfaces.Classify(tables=[table], out_dir=out, repeats=1, permutations=0, overwrite=True)
    return Node(interface, "classify", base_dir=str(out.parent)).run().outputs


def test_classify_refuses_to_write_over_its_input_as_the_command_does(feature_tables, tmp_path):
    table = shutil.copy(feature_tables / "12.tsv", tmp_path / "features.tsv")
    with pytest.raises(InputError, match="written over this input"):
        interfaces.Classify(tables=[table], out_dir=tmp_path).run()
    assert table.read_bytes() == (feature_tables / "12.tsv").read_bytes()


def test_classify_waits_for_another_run_and_never_gives_that_runs_results(feature_tables, tmp_path):
    out = tmp_path / "out"
    expected = read_tsv(classify_into(out, feature_tables / "12.tsv").results_file)
    with ThreadPoolExecutor() as pool, lock_for(out, "study"):
        again = pool.submit(classify_into, out, feature_tables / "12.tsv")
        run_study(
            load_cohort(feature_tables / "16.tsv"), load_study(repeats=1, permutations=0), out, overwrite=True
        )
        assert not wait([again], timeout=3).done and set(read_tsv(out / "results.tsv")["n"]) == {16}
    assert read_tsv(again.result().results_file).equals(expected)
