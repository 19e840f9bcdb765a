"""One awkward dataset, processed once by the real command."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from adwf.simulate import simulate_scan
from adwf.simulate.freesurfer import write_subject
from benchmarks.datasets import contents
from tests.cli.running import SMALL, adwf
from tests.dataset.builders import put

# Python runs this in every process that the command starts.
NETWORK_GUARD = """
import sys

def refuse(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        open(__file__ + ".log", "a").write(repr(args))
        raise OSError("no network")

sys.addaudithook(refuse)
"""


@pytest.fixture(scope="session")
def one_scan(tmp_path_factory):
    """A plain dataset. Copy it before changing it."""
    bids = tmp_path_factory.mktemp("plain") / "bids"
    simulate_scan(SMALL).save(bids / "sub-01/dwi/sub-01_dwi")
    return bids


@pytest.fixture(scope="session")
def processed(tmp_path_factory, one_scan):
    import nibabel as nib

    root = tmp_path_factory.mktemp("it's a study")
    bids, out, subjects = root / "raw data", root / "the results", root / "free surfer"
    put(bids, "dataset_description.json", {"Name": "simulated", "BIDSVersion": "1.10.0"})
    put(
        bids,
        "participants.tsv",
        "participant_id\tdiagnosis\nsub-01\tCN\nsub-02\tAD\nsub-03\tAD\nsub-04\tCN\n",
    )
    for extension in ("bval", "bvec", "json"):
        shutil.copy(one_scan / f"sub-01/dwi/sub-01_dwi.{extension}", bids / f"dwi.{extension}")
    plain = one_scan / "sub-01/dwi/sub-01_dwi.nii.gz"

    # As DataLad keeps it; then a later visit of two runs, one of them complex and uncompressed.
    annexed = put(bids, ".git/annex/objects/SHA256E-s1--0")
    shutil.copy(plain, annexed)
    (bids / "sub-01/ses-a/dwi").mkdir(parents=True)
    (bids / "sub-01/ses-a/dwi/sub-01_ses-a_dwi.nii.gz").symlink_to(annexed)
    for run, ending in ((1, "part-mag_dwi.nii"), (2, "dwi.nii.gz")):
        phantom = simulate_scan(replace(SMALL, session=run, effect=0.4))
        nib.save(
            nib.Nifti1Image(phantom.data, phantom.affine),
            put(bids, f"sub-01/ses-b/dwi/sub-01_ses-b_run-{run}_{ending}"),
        )
    put(bids, "sub-01/ses-b/dwi/sub-01_ses-b_run-1_part-phase_dwi.nii")

    put(bids, "sub-02/dwi/sub-02_dwi.nii.gz").write_bytes(plain.read_bytes()[:100_000])  # cut off
    for label in ("03", "04"):  # a T1 alone, with and without FreeSurfer's outputs
        nib.save(nib.load(plain).slicer[..., 0], put(bids, f"sub-{label}/anat/sub-{label}_T1w.nii.gz"))
    write_subject(subjects / "sub-03", seed=3)

    inputs = [bids, subjects, *bids.rglob("*"), *subjects.rglob("*")]
    for path in inputs:
        path.chmod(0o555 if path.is_dir() else 0o444)
    before = contents(bids), contents(subjects)
    guard = put(root, "guard/sitecustomize.py", NETWORK_GUARD)
    arguments = [bids, out, "all", "--fs-subjects-dir", subjects, "--nprocs", "1"]
    run = adwf(*arguments, env={"PYTHONPATH": str(guard.parent)})
    yield SimpleNamespace(
        bids=bids, out=out, subjects=subjects, arguments=arguments, run=run, before=before, guard=guard
    )
    for path in inputs:
        path.chmod(0o755)
