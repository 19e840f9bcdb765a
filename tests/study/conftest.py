import pytest

from adwf.cohort import load_cohort
from adwf.files import write_tsv
from adwf.simulate.tables import simulate_table


@pytest.fixture
def table():
    return simulate_table({"CN": 16, "AD": 14}, {"fa": 8, "csf": 3}, effect=2.0, sites=2)


@pytest.fixture
def cohort_of(tmp_path):
    """A data frame as a user would give it: through a file."""

    def load(frame, **options):
        return load_cohort([write_tsv(tmp_path / "table.tsv", frame)], **options)

    return load
