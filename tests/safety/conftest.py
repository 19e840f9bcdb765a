import pytest

from tests.safety.clinic import Clinic


@pytest.fixture
def clinic(tmp_path, capsys):
    return Clinic(tmp_path, capsys)
