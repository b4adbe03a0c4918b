from pathlib import Path

import pytest

from tests.trainings.folders import Disk


@pytest.fixture(scope="session")
def frameworks():
    """Tiny trainings with each framework's default logger."""
    return Path(__file__).parents[1] / "data" / "frameworks"


@pytest.fixture
def disk(tmp_path):
    return Disk(tmp_path / "logs")
