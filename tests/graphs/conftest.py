import pytest

from adwf.files import write_tsv
from adwf.simulate import PhantomSpec, simulate_scan
from adwf.simulate.freesurfer import write_subject
from adwf.simulate.tables import simulate_table


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """Nipype writes crash files in the current folder. An installed FreeSurfer would run for hours."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FREESURFER_HOME", raising=False)


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """A BIDS dataset of a healthy and a damaged brain, by participant: the phantom and its files."""
    bids = tmp_path_factory.mktemp("graphs") / "bids"
    effects = {"sub-01": 0.0, "sub-02": 0.4}
    phantoms = {
        name: simulate_scan(PhantomSpec(voxel_mm=4, directions=12, effect=e)) for name, e in effects.items()
    }
    return {
        name: (phantom, phantom.save(bids / name / "dwi" / f"{name}_dwi"))
        for name, phantom in phantoms.items()
    }


@pytest.fixture(scope="session")
def subjects_dir(tmp_path_factory):
    """sub-01 to sub-12; the even ones have AD."""
    folder = tmp_path_factory.mktemp("subjects")
    for number in range(1, 13):
        write_subject(folder / f"sub-{number:02}", seed=number, severity=1.5 * (number % 2 == 0))
    return folder


@pytest.fixture(scope="session")
def feature_tables(tmp_path_factory):
    """A folder with cohorts of 12 and 16 people, as 12.tsv and 16.tsv."""
    folder = tmp_path_factory.mktemp("tables")
    for n in (6, 8):
        table = simulate_table({"CN": n, "AD": n}, {"csf": 3}, effect=4).drop(columns="mmse")
        write_tsv(folder / f"{2 * n}.tsv", table)
    return folder
