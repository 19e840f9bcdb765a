import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from adwf.cli.main import main
from adwf.cli.parser import app_parser, parse_arguments
from adwf.cli.request import request_from
from adwf.diffusion.settings import Atlas, DwiSettings
from tests.dataset.builders import add_image, add_scan


def request(folder, options):
    return request_from(parse_arguments([str(folder), "out", "participant", *options.split()]))


@pytest.mark.parametrize("command", ["", "check", "classify", "predict", "demo"])
def test_help_loads_no_numerical_library(command):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "adwf", *command.split(), "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert run.stdout.startswith(f"usage: adwf {command}")
    assert "numpy" not in run.stderr


def test_every_option_is_in_the_manual():
    manual = "".join(
        (Path(__file__).parents[2] / f"docs/{page}.md").read_text() for page in ("commands", "studies")
    )
    assert [
        a.option_strings[0]
        for a in app_parser()._actions[4:]
        if a.option_strings and f"`{a.option_strings[0]}" not in manual
    ] == []


def test_flags_reach_every_diffusion_setting(tmp_path):
    assert request(tmp_path, "").dwi == DwiSettings()
    changed = request(
        tmp_path,
        "--dwi-engine fsl --fit-method restore --ldh-neighborhood 19 --no-distortion-correction "
        f"--denoise --unring --free-water --preprocessed --save-corrected --atlas-labels {sys.executable} "
        f"--atlas-names {sys.executable} --template {sys.executable}",
    ).dwi
    for own, default in ((changed, DwiSettings()), (changed.atlas, Atlas())):
        assert [f.name for f in fields(own) if getattr(own, f.name) == getattr(default, f.name)] == []


def test_labels_come_with_or_without_prefix_and_in_either_spelling(tmp_path):
    selection = request(
        tmp_path, "--participant_label sub-01/ 02 --participant-label 03 --session-label ses-a"
    ).selection
    assert (selection.participants, selection.sessions) == (("01", "02", "03"), ("a",))


@pytest.mark.parametrize(
    "options",
    [
        "--nprocs 0",
        "--mem-gb nan",
        "--participant-task 3/2",
        "--clinical absent.csv",
        "--atlas-name a_b",
        "--nipype-plugin-args [1]",
    ],
)
def test_bad_values_are_named(tmp_path, capsys, options):
    with pytest.raises(SystemExit, match="2"):
        request(tmp_path, options)
    assert f"argument {options.split()[0]}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("participant --participant-label 9", "sub-9"),
        (f"participant --atlas-labels {sys.executable}", "--atlas-names"),
        (f"participant --template {sys.executable}", "misplaced"),
        (f"participant --atlas-labels {Atlas.labels_file} --atlas-names {__file__}", "test_options.py: "),
        ("participant --nipype-plugin SLURMGraph", "--slurm"),
        ("participant --dwi-engine fsl", "FSL"),
        ("all --participant-task 1/2", "Use it with the level `participant`"),
        ("all --study absent.toml", "absent.toml"),
        ("all --slurm 2", "sbatch is not on the PATH"),
    ],
)
def test_what_dooms_a_run_ends_it_before_anything_is_written(
    tmp_path, capsys, monkeypatch, arguments, message
):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("FSLDIR", raising=False)
    add_scan(tmp_path / "bids", "sub-1")
    assert main([str(tmp_path / "bids"), str(tmp_path / "out"), *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_dataset_with_nothing_to_process_is_status_2(tmp_path, capsys):
    add_image(tmp_path / "bids", "func", "sub-1_task-rest_bold")
    assert main([str(tmp_path / "bids"), str(tmp_path / "out"), "participant"]) == 2
    assert "nothing to process" in capsys.readouterr().err
