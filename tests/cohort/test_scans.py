"""What a cohort makes of its scans: skeleton families, outliers, mixed b-values and voxel-wise tests."""

import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from adwf.cli.main import main
from adwf.cohort import collect_cohort, load_cohort, write_cohort
from adwf.diffusion.atlas import template_grid
from adwf.diffusion.settings import Atlas
from adwf.errors import InputError
from adwf.files import read_json, read_tsv, write_json, write_tsv
from adwf.study import load_study
from adwf.study.design import design_study
from tests.cohort.helpers import SETTINGS, said, write_scan
from tests.maps import METRICS
from tests.report.pages import words

PEOPLE = [f"sub-{number:02}" for number in range(12)]
QUICK = ["--repeats", "1", "--permutations", "0", "--nprocs", "1"]


def edit(out, person, **changes):
    path = out / person / f"dwi/{person}_dwimap.json"
    write_json(path, read_json(path) | changes)


@pytest.fixture
def out(tmp_path):
    """Odd people are patients. Each scan has skeleton values too."""
    random, out = np.random.default_rng(0), tmp_path / "out"
    for person in PEOPLE:
        values = {"psmd": random.normal(3e-4, 1e-5), "skeleton_mean_fa": random.normal(0.5, 0.01)}
        name = f"{person}_atlas-JHU_desc-skeleton_dwimap.tsv"
        write_scan(out, person, random.normal(0.4, 0.01, 2), Files=[name], Values=values)
        skeleton = pd.DataFrame({"name": ["Tapetum_R", "Tapetum_L"], "voxels": [10, 30]})
        write_tsv(
            out / person / "dwi" / name,
            skeleton.assign(**dict.fromkeys(METRICS, random.normal(0.6, 0.01, 2))),
        )
    people = {"participant_id": PEOPLE, "diagnosis": ["CN", "AD"] * 6, "age": random.integers(60, 80, 12)}
    write_tsv(tmp_path / "bids/participants.tsv", pd.DataFrame(people))
    return out


def collected(out):
    return collect_cohort(out, out.with_name("bids"))


def features(cohort, *study, **settings):
    return design_study(cohort, load_study(*study, **settings)).comparisons[0].sets["combined"].columns


def test_skeleton_values_are_features_only_when_named_even_in_a_table_that_travels_alone(out, tmp_path):
    cohort = collected(out)
    both = (cohort.frame["skeleton_fa_Tapetum_R"] + 3 * cohort.frame["skeleton_fa_Tapetum_L"]) / 4
    np.testing.assert_allclose(cohort.frame["bilateral_fa_Tapetum"], both)
    alone = load_cohort(shutil.copy(write_cohort(cohort, out / "group"), tmp_path))
    for each in (cohort, alone):
        assert [column.partition("_")[0] for column in features(each)] == list(np.repeat(METRICS, 2))
        assert features(each, "dti", contrasts=["AD:CN"]) == features(each)
        named = features(each, features=["psmd", "bilateral_md", "skeleton_mean"])
        assert named == ["psmd", "bilateral_md_Tapetum", "skeleton_mean_fa"]
    own = alone.frame[["participant_id", "diagnosis", "psmd", "skeleton_fa_Tapetum_L"]]
    assert features(load_cohort(write_tsv(tmp_path / "own.tsv", own))) == ["psmd", "skeleton_fa_Tapetum_L"]


def test_an_outlier_is_judged_within_its_protocol(out):
    protocol = read_json(out / "sub-00/dwi/sub-00_dwimap.json")["Protocol"]
    for index, person in enumerate(PEOPLE):
        usual = 0.3 if index < 6 else 0.2
        quality = {"whole_brain_fa": usual + index / 1000 - 0.1 * (index == 1), "snr": 20 + 30 * (index == 2)}
        edit(out, person, Quality=quality, Protocol=protocol | {"Directions": 30 if index < 6 else 64})
    edit(out, "sub-07", Flags={"ghost": "It has a ghost."})
    cohort = collected(out)
    flagged = cohort.quality.dropna(subset="flags").set_index("scan")
    assert flagged["flags"].to_dict() == {"sub-01": "outlier", "sub-07": "ghost"}
    assert flagged["outliers"].dropna().tolist() == ["whole_brain_fa"] and set(flagged["status"]) == {"used"}
    assert "sub-07 (ghost)" in said(cohort)


@pytest.mark.parametrize("shell", [1100, 2500])
def test_other_b_values_are_harmonised_or_refused(out, shell):
    protocol = read_json(out / "sub-00/dwi/sub-00_dwimap.json")["Protocol"]
    for person in PEOPLE[6:]:
        edit(out, person, Protocol=protocol | {"Shell": shell})
    cohort = collected(out)
    assert design_study(cohort, load_study(batch="protocol")).comparisons[0].batch == "protocol"
    if shell == 1100:
        assert len(features(cohort)) == 12
    else:
        with pytest.raises(InputError, match=r"b-values \(1000 to 2500\).*--batch protocol"):
            features(cohort)


def test_voxelwise_finds_a_planted_lesion_and_nothing_else(out, tmp_path, capsys):
    template, random = template_grid(Atlas.template_file), np.random.default_rng(1)
    world = nib.affines.apply_affine(template.affine, np.moveaxis(np.indices(template.shape), 0, 3))
    distance = np.linalg.norm(world - (-38, -30, 30), axis=3)
    settings = SETTINGS | {"space": Atlas.space, "template": Atlas.template_file.name}
    for index, person in enumerate(PEOPLE):
        fa = (
            0.7
            * template.data
            * random.normal(1, 0.03, template.shape)
            * (1 - 0.3 * (distance < 10) * (index % 2))
        )
        name = f"{person}_space-{Atlas.space}_res-2_model-tensor_param-fa_dwimap.nii.gz"
        template.save(out / person / "dwi" / name, fa.astype("f4"))
        edit(out, person, Files=[name], Settings=settings, Versions={"adwf": "0"})
    command = [str(tmp_path / "bids"), str(out), "group", "--features", "fa", *QUICK]
    assert main([*command, "--voxelwise"]) == 0

    (row,) = read_tsv(out / "group/voxelwise.tsv").to_dict("records")
    logp = nib.as_closest_canonical(nib.load(out / "group" / row["logp_file"])).get_fdata()
    found = logp >= -np.log10(0.05) - 1e-6
    assert row["lower"] == found.sum() > 50 and row["higher"] == 0 and distance[found].max() < 18
    assert np.linalg.norm(np.subtract([row[f"peak_{axis}"] for axis in "xyz"], (-38, -30, 30))) < 12
    assert "voxel by voxel, AD vs CN" in words(out / "group/report.html") and "nilearn" in words(
        out / "group/report.html"
    )

    assert main(command) == 2 and "differs in voxelwise" in capsys.readouterr().err
    again = ["classify", str(out / "group/features.tsv"), "--out", str(tmp_path / "again"), *QUICK]
    assert main([*again, "--voxelwise"]) == 2 and "tables hold no maps" in capsys.readouterr().err
    assert main([*again, "--study", str(out / "group/study.toml")]) == 0
