import os
from pathlib import Path

import pytest

os.environ["NIPYPE_NO_ET"] = "1"
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real scans and tables, which the project does not ship."""
    folder = os.environ.get("ADWF_TEST_DATA")
    if not folder:
        pytest.skip("ADWF_TEST_DATA does not name the folder of real scans and tables")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def no_hippodeep(monkeypatch):
    """A real copy must not measure the placeholder images. The test that wants it has read the variable."""
    monkeypatch.delenv("HIPPODEEP_HOME", raising=False)
