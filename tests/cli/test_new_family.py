"""A family takes its computation and one declaration. Here a copy of adwf gets two, and runs."""

import shutil

import numpy as np
import pytest

from adwf.cohort import load_cohort
from adwf.files import read_json, read_tsv, write_tsv
from tests.cli.running import adwf
from tests.docs.manual import ROOT
from tests.report.pages import words

ADDITIONS = {
    "measures.py": (
        '        MapFamily("fa",',
        '        MapFamily("trace", "Trace", "trace of the tensor", "mm²/s"),\n'
        '        ScanFamily("brain", "Brain size", "volume of the mask", "mL", grows_with_head=True),\n',
    ),
    "diffusion/tensor.py": (
        "    return {name: values.astype(np.float32) for",
        '    maps["trace"] = first + second + third\n',
    ),
    "interfaces/template.py": (
        "        if not (usable := ",
        '        remarks.values["brain"] = float(mask.sum() * grid.zooms.prod() / 1000)\n',
    ),
}


@pytest.fixture(scope="module")
def extended(one_scan, tmp_path_factory):
    """Runs the copy's command. Its outputs for one scan are in `out`."""
    root = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "adwf", root / "code/adwf")  # with its compiled kernels
    for name, (before, lines) in ADDITIONS.items():
        source = (path := root / "code/adwf" / name).read_text(encoding="utf-8")
        assert source.count(before) == 1
        path.write_text(source.replace(before, lines + before), encoding="utf-8")

    def run(*arguments):
        done = adwf(*arguments, env={"PYTHONPATH": str(root / "code"), "PYTHONSAFEPATH": "1"})
        assert done.returncode == 0, done.stdout

    run(one_scan, root / "out", "all")
    run.out = root / "out"
    return run


def test_files_tables_and_the_participants_report_follow(extended):
    assert len(list(extended.out.glob("sub-01/dwi/*param-trace_dwimap.nii.gz"))) == 2
    features = read_tsv(extended.out / "group/features.tsv")
    np.testing.assert_allclose(features.filter(regex="^trace_"), 3 * features.filter(regex="^md_"), rtol=1e-4)
    assert features["skeleton_mean_trace"].item() == pytest.approx(
        3 * features["skeleton_mean_md"].item(), 1e-3
    )
    assert 1000 < features["brain"].item() < 2200
    assert read_json(extended.out / "group/features.json")["Measures"]["brain"]["Unit"] == "mL"
    text = words(extended.out / "sub-01.html")
    assert "Trace" in text and "Brain size mL" in text


def test_the_meaning_travels_with_the_table_even_to_an_adwf_that_lacks_the_declaration(extended, tmp_path):
    rng, one = np.random.default_rng(0), read_tsv(extended.out / "group/features.tsv")
    table = one.filter(regex="^(trace_Forn|brain)").iloc[[0] * 12]
    table = (table * rng.normal(1, 0.05, table.shape)).assign(
        participant_id=range(12), diagnosis=["CN", "AD"] * 6
    )
    write_tsv(tmp_path / "features.tsv", table)
    shutil.copy(extended.out / "group/features.json", tmp_path)

    roles = load_cohort(tmp_path / "features.tsv").roles
    assert set(roles.families) == {"trace", "brain"} and roles.volumes == ["brain"]
    for run, out in ((extended, "with"), (adwf, "without")):
        run("classify", tmp_path / "features.tsv", "--out", tmp_path / out, "--permutations", "0")
        assert set(read_tsv(tmp_path / out / "results.tsv")["feature_set"]) == {"trace", "brain", "combined"}
        text = words(tmp_path / out / "report.html")
        assert "Brain size" in text and "Trace: fornix" in text
