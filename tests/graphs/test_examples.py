"""The scripts in workflows/, run as users run them."""

import shutil
import subprocess
import sys
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

from adwf.anatomy.subject import read_subject
from adwf.files import read_tsv, write_tsv
from adwf.simulate.freesurfer import write_subject

EXAMPLES = Path(__file__).parents[2] / "workflows"


def run(script, *arguments):
    done = subprocess.run([sys.executable, EXAMPLES / script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr


def test_ldh_and_regions_after_another_pipeline(scans, tmp_path):
    for name, (phantom, _) in scans.items():
        stem = tmp_path / "qsiprep" / name / "dwi" / f"{name}_space-ACPC_desc"
        phantom.save(f"{stem}-preproc_dwi")
        nib.save(nib.Nifti1Image(phantom.mask.astype("u1"), phantom.affine), f"{stem}-brain_mask.nii.gz")
    run("ldh_after_preprocessing.py", "qsiprep", "out", *scans)
    for name, (phantom, _) in scans.items():
        stats = read_tsv(tmp_path / "out" / name / "stats.tsv")
        large = stats[[(phantom.labels == index).sum() > 20 for index in stats["index"]]]
        truth = [phantom.fa[phantom.labels == index].mean() for index in large["index"]]
        assert np.corrcoef(large.fa, truth)[0, 1] > 0.9
        assert large.ldhs.between(0.05, 1).all() and (tmp_path / "out" / name / "ldhk.nii.gz").exists()


def test_freesurfer_tables_then_classification(subjects_dir, tmp_path):
    shutil.copytree(subjects_dir, "subjects")
    write_subject(tmp_path / "subjects/sub-13", seed=13, subfields=False)
    (tmp_path / "subjects/fsaverage").mkdir()
    run("freesurfer_tables.py", "subjects", "out")
    assert [path.name for path in tmp_path.glob("out/sub-13/*")] == ["thickness.tsv"]

    people = [f"sub-{number:02}" for number in range(1, 13)]
    for number, name in enumerate(people):
        stats = {
            "index": [3],
            "name": "Genu_of_corpus_callosum",
            "coverage": 1,
            "fa": number / 100,
            "ldhs": 0.5,
        }
        write_tsv(tmp_path / "out" / name / "stats.tsv", pd.DataFrame(stats))
    write_tsv("clinical.tsv", pd.DataFrame({"participant_id": people, "diagnosis": ["CN", "AD"] * 6}))
    run("classify_collected.py", "out", "clinical.tsv", "--permutations", "0")

    features = read_tsv(tmp_path / "out/group/features.tsv").set_index("participant_id").loc["sub-04"]
    subject = read_subject(subjects_dir / "sub-04")
    assert features.thickness_rh_entorhinal == subject.values["thickness"]["rh", "entorhinal"]
    assert np.isclose(features.subfield_lh_CA1, subject.values["subfield"]["lh", "CA1"])
    assert features.fa_Genu_of_corpus_callosum == 0.03
    assert read_tsv(tmp_path / "out/group/results.tsv").set_index("feature_set").auc["subfield"] > 0.9
