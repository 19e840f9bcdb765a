"""The diffusion builder and interfaces, in a foreign workflow. Every route must give the same bytes."""

import pytest
from nipype import DataSink, Merge, Node, SelectFiles, Workflow

from adwf import interfaces
from adwf.files import read_json, read_tsv
from adwf.workflows import init_dataset_wf, init_dwi_wf
from tests.graphs.foreign import PLUGINS, chain, run_into, source
from tests.maps import METRICS

SERIES = ("dwi_file", "bval_file", "bvec_file")


def taken(step, *ports):
    return {port: (step, port) for port in ports}


def scan_source(over, scans):
    files = {port: getattr(scans["sub-01"][1], port) for port in SERIES}
    templates = {port: "{name}/dwi/{name}_dwi" + "".join(path.suffixes) for port, path in files.items()}
    return source(
        over, "name", list(scans), SelectFiles(templates, base_directory=files["dwi_file"].parents[2])
    )


def run_builder(folder, scans, plugin):
    steps = {
        "source": (scan_source("iterables", scans), {}),
        "dwi": (init_dwi_wf(), {f"inputnode.{port}": ("source", port) for port in SERIES}),
    }
    workflow, nodes = chain("iterables", steps)
    ports = ("stats_file", "ldhs_file", "color_fa_file", "template_files", "confounds_file", "transform_file")
    ports += ("skeleton_file",)
    return run_into(folder, workflow, nodes["dwi"], [f"outputnode.{port}" for port in ports], plugin)


def contents(paths):
    return sorted(path.read_bytes() for path in paths)


@pytest.fixture(scope="module")
def reference(tmp_path_factory, scans):
    return run_builder(tmp_path_factory.mktemp("linear"), scans, "Linear")


def test_the_builder_under_iterables_keeps_the_scans_apart(reference):
    assert {port: len(files) for port, files in reference.items() if len(files) != 2} == {
        "template_files": 12
    }
    low, high = sorted(
        read_tsv(path).set_index("name").fa["Splenium_of_corpus_callosum"] for path in reference["stats_file"]
    )
    assert 0.55 < low / high < 0.8  # 0.6 in the tissue, which 4 mm voxels mix with its neighbours


def test_the_builder_gives_the_same_with_multiproc(reference, scans, tmp_path):
    outputs = run_builder(tmp_path, scans, "MultiProc")
    assert all(contents(outputs[port]) == contents(files) for port, files in reference.items())


def test_dipys_interfaces_as_mapnodes_agree_with_adwfs(reference, scans, tmp_path):
    maps = taken("tensor", "fa_file", "mask_file")
    corrected = taken("correct", "dwi_file", "bvec_file", "mask_file") | taken("source", "bval_file")
    steps = {
        "source": (scan_source("MapNode", {"sub-01": scans["sub-01"]}), {}),
        "mask": (interfaces.DipyMask(), taken("source", "dwi_file", "bval_file")),
        "correct": (interfaces.DipyCorrection(), taken("source", *SERIES) | taken("mask", "mask_file")),
        "tensor": (interfaces.DipyTensorFit(), corrected),
        "register": (interfaces.DipyRegistration(), maps),
        "regions": (interfaces.RegionMeans(), maps | taken("register", "transform_file")),
    }
    workflow, nodes = chain("MapNode", steps)
    (stats,) = run_into(tmp_path, workflow, nodes["regions"], ["stats_file"], "Linear")["stats_file"]
    assert read_tsv(stats).fa.corr(read_tsv(reference["stats_file"][0]).fa) > 0.9


@pytest.mark.parametrize("plugin", PLUGINS)
def test_the_interfaces_as_mapnodes_give_the_same(reference, scans, tmp_path, plugin):
    maps = taken("tensor", "fa_file", "md_file", "ad_file", "rd_file", "mask_file")
    maps |= taken("ldh", "ldhs_file", "ldhk_file") | taken("register", "transform_file")
    corrected = taken("correct", "dwi_file", "mask_file", "valid_file") | taken("prepare", "bval_file")
    details = {"preparation": "prepare", "correction": "correct", "regions": "regions"}
    summary = taken("correct", "dwi_file", "bvec_file", "confounds_file") | taken("prepare", "bval_file")
    summary |= taken("tensor", "fa_file") | {port: (step, "details") for port, step in details.items()}
    steps = {
        "source": (scan_source("MapNode", scans), {}),
        "prepare": (interfaces.PrepareSeries(), taken("source", *SERIES)),
        "mask": (interfaces.BrainMask(), taken("prepare", "dwi_file", "bval_file")),
        "correct": (
            interfaces.CorrectSeries(),
            taken("prepare", *SERIES, "metadata") | taken("mask", "mask_file"),
        ),
        "tensor": (interfaces.TensorFit(), corrected | taken("correct", "bvec_file")),
        "ldh": (interfaces.LDH(), corrected),
        "register": (interfaces.RegisterToTemplate(), taken("tensor", "fa_file", "mask_file")),
        "warp": (interfaces.WarpToTemplate(), maps),
        "regions": (interfaces.RegionMeans(), maps),
        "check": (interfaces.CheckFit(), corrected | taken("correct", "bvec_file")),
        "water": (interfaces.FreeWater(), corrected | taken("correct", "bvec_file")),
        "skeleton": (interfaces.SkeletonMeans(), maps),
        "summary": (interfaces.ScanSummary(), summary),
    }
    workflow, nodes = chain("MapNode", steps)
    workflow.connect(
        nodes["skeleton"], "skeleton_file", Node(DataSink(base_directory=str(tmp_path / "sk")), "kept"), "all"
    )
    outputs = run_into(tmp_path, workflow, nodes["regions"], ["stats_file"], plugin)
    assert contents(tmp_path.glob("sk/**/*.tsv")) == contents(reference["skeleton_file"])
    assert contents(outputs["stats_file"]) == contents(reference["stats_file"])
    assert len(list(tmp_path.glob("work/theirs/warp/mapflow/*/result_*"))) == 2
    assert list(read_tsv(outputs["stats_file"][0]))[-6:] == list(METRICS)


@pytest.mark.parametrize(("over", "plugin"), [("MapNode", "Linear"), ("iterables", "MultiProc")])
def test_denoising(scans, tmp_path, over, plugin):
    steps = {
        "source": (scan_source(over, scans), {}),
        "mask": (interfaces.BrainMask(), taken("source", "dwi_file", "bval_file")),
        "denoise": (interfaces.Denoise(), taken("source", "dwi_file") | taken("mask", "mask_file")),
    }
    workflow, nodes = chain(over, steps)
    assert (
        len(set(contents(run_into(tmp_path, workflow, nodes["denoise"], ["dwi_file"], plugin)["dwi_file"])))
        == 2
    )


def test_the_dataset_builder_hands_on_its_sidecars_whether_done_now_or_before(scans, tmp_path):
    bids = scans["sub-01"][1].dwi_file.parents[2]
    for plugin in ("MultiProc", "Linear"):
        workflow, flatten = Workflow("theirs"), Node(Merge(1), "flatten")
        workflow.connect(init_dataset_wf(bids, tmp_path / "adwf"), "outputnode.sidecar_files", flatten, "in1")
        sidecars = run_into(tmp_path / plugin, workflow, flatten, ["out"], plugin)["out"]
        assert [read_json(path)["Quality"]["registration_ok"] for path in sidecars] == [True, True]
    assert not list(tmp_path.glob("Linear/work/**/dwi_wf"))
