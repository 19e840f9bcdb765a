import shutil

import pytest

from adwf.anatomy.regions import DESIKAN_REGIONS
from adwf.cohort import load_cohort
from adwf.files import write_tsv
from adwf.report import write_group_report
from adwf.report.brain_views import tract_labels
from adwf.simulate import PhantomSpec, simulate_scan
from adwf.simulate.freesurfer import write_subject
from adwf.simulate.tables import simulate_table
from adwf.study import load_study, run_study
from tests.cli.running import adwf
from tests.dataset.builders import put
from tests.report.pages import FORMULA, HOSTILE


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def derivatives(tmp_path_factory):
    """sub-01 has a good scan, a cut-off one and FreeSurfer's outputs; sub-02 has those outputs alone."""
    root = tmp_path_factory.mktemp("report")
    spec = PhantomSpec(voxel_mm=4.0, directions=12, motion_mm=1, motion_deg=1)
    scan = simulate_scan(spec)
    scan.metadata["ManufacturersModelName"] = HOSTILE
    scan.save(root / "bids/sub-01/ses-a/dwi/sub-01_ses-a_dwi")
    broken = scan.save(root / "bids/sub-01/ses-b/dwi/sub-01_ses-b_dwi").dwi_file
    broken.write_bytes(broken.read_bytes()[:50_000])
    put(root, "bids/participants.tsv", "participant_id\tdiagnosis\nsub-01\tCN\nsub-02\tAD\n")
    write_subject(root / "subjects/sub-01_ses-a", seed=1)
    write_subject(root / "subjects/sub-02", seed=2, subfields=False)
    run = adwf(root / "bids", root / "out", "all", "--fs-subjects-dir", root / "subjects", "--nprocs", "1")
    assert run.returncode == 1, run.stdout
    return root / "out"


@pytest.fixture(scope="session")
def study_on(tmp_path_factory):
    """Runs a quick study on a table, and gives its report."""

    def run(table, name="cohort.tsv", **settings):
        root = tmp_path_factory.mktemp("study")
        study = load_study(**{"repeats": 1, "folds": 4, "permutations": 0} | settings)
        run_study(load_cohort(write_tsv(root / name, table)), study, root / "group")
        return write_group_report(root / "group")

    return run


@pytest.fixture(scope="session")
def full_report(study_on):
    """Every section, with the effect in three real tracts and three real cortical regions."""
    table = simulate_table({"CN": 20, "MCI": 20, "AD": 20}, {"fa": 8, "thickness": 8}, effect=3, sites=2)
    tracts, regions = list(tract_labels())[-8:], DESIKAN_REGIONS[:8]
    table = table.rename(columns={f"fa_region{i:02}": f"fa_{name}" for i, name in enumerate(tracts, 1)})
    table = table.rename(
        columns={f"thickness_region{i:02}": f"thickness_lh_{n}" for i, n in enumerate(regions, 1)}
    )
    table.loc[0, table.columns.str.startswith("fa_")] = None
    settings = {"classifiers": ["svm", "lr"], "permutations": 79, "audit_leakage": True}
    return study_on(table, "simulated.tsv", contrasts=["AD:CN"], **settings)


@pytest.fixture(scope="session")
def hostile_report(study_on):
    table = simulate_table({HOSTILE: 8, FORMULA: 8}, {"fa": 3}, effect=3, sites=2)
    table = table.rename(columns={"fa_region01": f"fa_{HOSTILE}\x01", "fa_region02": f"fa_{FORMULA}"})
    table["site"] = table["site"].map({"site1": HOSTILE, "site2": FORMULA})
    table[FORMULA] = range(len(table))
    table.loc[0, "participant_id"] = FORMULA
    table.loc[0, table.columns.str.startswith("fa_")] = None
    return study_on(table, "<b>&.tsv", permutations=3, contrasts=[f"{FORMULA}:{HOSTILE}"])
