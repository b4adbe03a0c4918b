import matplotlib
import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def figures():
    matplotlib.use("agg")
    yield
    pyplot.close("all")
