from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def frameworks():
    """Tiny trainings with each framework's default logger."""
    return Path(__file__).parents[1] / "data" / "frameworks"
