"""The demo's cohort. The whole demo takes minutes, so it runs only where ADWF_TEST_DEMO is set."""

import pytest

from adwf.errors import InputError
from adwf.files import read_tsv
from adwf.simulate.demo import FREESURFER_FOLDER, DemoSpec, simulate_dataset
from tests.cli.running import SMALL, adwf
from tests.dataset.builders import put
from tests.docs.sandbox import shared_demo


def test_the_cohort_has_every_modality_and_is_simulated_once(tmp_path):
    spec = DemoSpec(per_group=1, follow_up=False, scan=SMALL)
    bids = simulate_dataset(tmp_path / "bids", spec)
    written = (bids / "participants.tsv").stat().st_mtime_ns
    assert (simulate_dataset(bids, spec) / "participants.tsv").stat().st_mtime_ns == written
    check = adwf("check", bids, "--fs-subjects-dir", bids / FREESURFER_FOLDER, "--list")
    assert check.returncode == 0
    has = ["True", "False", "True", "True", "True", "True"]
    assert [row.split()[2:] for row in check.stdout.splitlines()[1:]] == [
        [group, *has] for group in ("CN", "MCI", "AD")
    ]


def test_a_users_own_bids_folder_is_never_written_into(tmp_path):
    put(tmp_path, "bids/README")
    with pytest.raises(InputError, match="new or empty folder"):
        simulate_dataset(tmp_path / "bids")
    assert [path.name for path in tmp_path.rglob("*")] == ["bids", "README"]


def test_the_demo_finds_the_planted_effect(tmp_path_factory):
    group = shared_demo(tmp_path_factory) / "derivatives/group"
    results = read_tsv(group / "results.tsv").set_index(["contrast", "feature_set"])
    assert set(results.index.levels[0]) == {"AD:CN", "MCI:CN", "AD:MCI"}
    assert results.p_corrected["AD:CN", "combined"] <= 0.05
    assert results.auc["AD:CN", "fa"] > 0.9
    by_contrast = results.auc.drop("baseline", level=1).groupby("contrast").mean()
    assert by_contrast.idxmax() == "AD:CN"  # MCI lies between them
    top = read_tsv(group / "top_features.tsv").query("contrast == 'AD:CN' and feature_set == 'fa'")
    assert top.region.str.contains("|".join(SMALL.effect_tracts)).sum() >= 5  # of ten; they are 10 of 50


def test_the_demos_mci_lies_between_the_others_and_its_patients_shrink_faster(tmp_path_factory):
    group = shared_demo(tmp_path_factory) / "derivatives/group"
    first = read_tsv(group / "features.tsv").drop_duplicates("participant_id")
    falling = [
        "mmse",
        "csf_abeta42",
        "volume_Left-Hippocampus",
        "thickness_lh_entorhinal",
        "fa_Splenium_of_corpus_callosum",
    ]
    means = first.groupby("diagnosis")[[*falling, "csf_tau", "csf_ptau", "apoe_e4_count"]].mean()
    steps = means.loc[["CN", "MCI", "AD"]].diff()[1:]
    assert (steps[falling] < 0).all(axis=None) and (steps.drop(columns=falling) > 0).all(axis=None)
    change = read_tsv(group / "change.tsv").query("feature == 'volume_Left-Hippocampus'").set_index("group")
    assert change.slope_high["MCI:CN"] < 0
    assert read_tsv(group / "zscores.tsv").query("diagnosis == 'AD'")[falling[1:]].mean().max() < -1
