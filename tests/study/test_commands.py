import shutil

import pytest
from nipype import Node

from adwf.cli.main import main
from adwf.files import read_json, read_tsv, write_tsv
from adwf.interfaces import Classify
from adwf.study import load_study
from adwf.workflows import init_classification_wf

QUICK = ["--repeats", "1", "--permutations", "0", "--nprocs", "1"]


def run(*arguments):
    return main([str(argument) for argument in arguments])


def test_classify_then_predict(table, tmp_path, capsys):
    table = table.rename(columns={"diagnosis": "Arm"}).replace({"AD": "=A/B", "CN": "placebo"})
    train, new = write_tsv(tmp_path / "train.tsv", table[:22]), write_tsv(tmp_path / "new.tsv", table[22:])
    options = ["--label", "Arm", "--contrast", "=A/B:placebo", "--adjust", "none", *QUICK]
    assert run("classify", train, "--out", tmp_path / "out", *options) == 0
    assert "Training and testing the models will take about" in capsys.readouterr().err
    assert (tmp_path / "out/report.html").exists()
    assert "\n'=A/B:placebo\t" in (tmp_path / "out/results.tsv").read_text()

    (model,) = tmp_path.glob("out/models/*_combined_auto.json")
    assert run("predict", model, new, "--out", tmp_path / "scores.tsv") == 0
    assert read_tsv(tmp_path / "scores_validation.tsv")["n"].item() == 8
    write_tsv(new, table[22:].drop(columns="Arm"))
    assert run("predict", model, new, "--out", tmp_path / "scores.tsv") == 0
    assert len(read_tsv(tmp_path / "scores.tsv")) == 8 and not (tmp_path / "scores_validation.tsv").exists()
    assert run("predict", model, new, "--out", new) == 2


def test_an_input_is_never_overwritten(table, tmp_path, capsys):
    source = write_tsv(tmp_path / "features.tsv", table)
    before = source.read_bytes()
    assert run("classify", source, "--out", tmp_path, *QUICK) == 2
    assert "written over this input" in capsys.readouterr().err and source.read_bytes() == before


def test_one_class_is_an_error_for_classify(table, tmp_path, capsys):
    source = write_tsv(tmp_path / "table.tsv", table.assign(diagnosis="CN"))
    assert run("classify", source, "--out", tmp_path / "out", *QUICK) == 2
    assert (
        "everyone is in the same group" in capsys.readouterr().err
        and not (tmp_path / "out/results.tsv").exists()
    )


@pytest.mark.parametrize(
    ("change", "status", "reason"),
    [
        (lambda t: t.drop(columns="diagnosis"), 0, "no diagnosis column"),
        (lambda t: t.assign(diagnosis=["AD"] * 2 + ["CN"] * 28), 0, "2 people in the group AD"),
        (lambda t: t.assign(diagnosis=t["age"]), 2, "different values"),
    ],
)
def test_group_writes_the_features_and_says_why_it_stopped(table, tmp_path, change, status, reason):
    bids, out_dir, table = tmp_path / "bids", tmp_path / "out", table.drop(columns="session_id")
    for person in table["participant_id"]:
        (bids / person).mkdir(parents=True)
    (bids / "dataset_description.json").write_text('{"Name": "simulated", "BIDSVersion": "1.9.0"}')
    write_tsv(bids / "participants.tsv", table)
    assert run(bids, out_dir, "group", *QUICK) == 0
    assert (out_dir / "group/results.tsv").exists()

    assert run(bids, out_dir, "group", "--contrast", "DA:CN", *QUICK) == 2
    assert (out_dir / "group/results.tsv").exists()

    write_tsv(bids / "participants.tsv", change(table))
    assert run(bids, out_dir, "group", *QUICK) == 2
    assert read_json(out_dir / "group/run.json")["Status"] == "done" and list(out_dir.glob("group/models/*"))
    if status:  # a mistake costs no results, even with --overwrite
        assert (
            run(bids, out_dir, "group", "--overwrite", *QUICK) == 2
            and (out_dir / "group/results.tsv").exists()
        )
        shutil.rmtree(out_dir / "group")
    assert run(bids, out_dir, "group", "--overwrite", *QUICK) == status
    assert len(read_tsv(out_dir / "group/features.tsv")) == 30
    assert reason in read_json(out_dir / "group/run.json")["Reason"]
    assert not (out_dir / "group/results.tsv").exists() and not list(out_dir.glob("group/models/*"))


def test_the_node_and_the_workflow_agree(table, tmp_path):
    tables = [
        str(write_tsv(tmp_path / "clinical.tsv", table.loc[:, :"mmse"])),
        str(
            write_tsv(tmp_path / "measures.tsv", table.drop(columns=table.loc[:, "diagnosis":"mmse"].columns))
        ),
    ]
    interface = Classify(tables=tables, classifiers="lr", repeats=1, permutations=0)
    outputs = Node(interface, name="classify", base_dir=str(tmp_path)).run().outputs

    study = load_study(classifiers=["lr"], repeats=1, permutations=0)
    workflow = init_classification_wf(study, out_dir=tmp_path / "out")
    workflow.base_dir, workflow.inputs.inputnode.tables = str(tmp_path), tables
    workflow.run()
    assert read_tsv(outputs.results_file).equals(read_tsv(tmp_path / "out/results.tsv"))
    assert len(outputs.model_files) == 3 and (tmp_path / "out/report.html").exists()


def test_a_workflow_run_again_does_not_repeat_the_study(table, tmp_path):
    workflow = init_classification_wf(load_study(repeats=1, permutations=0))
    workflow.base_dir, workflow.inputs.inputnode.tables = (
        str(tmp_path),
        [str(write_tsv(tmp_path / "t.tsv", table))],
    )
    written = set()
    for _ in range(2):
        workflow.run()
        written.add((tmp_path / "classification_wf/classify/group/results.tsv").stat().st_mtime_ns)
    assert len(written) == 1
