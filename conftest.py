"""Fixtures shared by the tests and by the examples in docstrings."""

import os
import re
import shutil
import signal
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest

import tbframe

CORPUS = Path(__file__).parent.parent / "shared" / "corpus"


def pytest_configure():
    # A shell's background job starts with Ctrl-C ignored, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def cache_dir(tmp_path_factory, monkeypatch):
    """Every test gets an empty index of its own, never the user's."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("TBFRAME_CACHE_DIR", str(folder))
    monkeypatch.delenv("TBFRAME_CACHE_LIMIT", raising=False)
    return folder


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("the corpus of real files is not beside this checkout")
    return CORPUS


@pytest.fixture(params=["kernel", "twin"])
def scanner(request, monkeypatch):
    """Run a test on both scanners."""
    monkeypatch.setenv("TBFRAME_PURE_PYTHON", "1" if request.param == "twin" else "0")
    if request.param == "kernel" and not find_spec("tbframe._scan._kernel"):
        pytest.skip("the C kernel was not built")
    return request.param


@pytest.fixture(scope="session")
def _written_sweep(tmp_path_factory):
    from tbframe._demo import write_sweep

    folder = tmp_path_factory.mktemp("sweep") / "logs"
    write_sweep(folder)
    return folder


@pytest.fixture
def sweep(_written_sweep, tmp_path, monkeypatch):
    """Work in a folder where ``logs`` is a fresh copy of the demo sweep."""
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(_written_sweep, tmp_path / "logs"))


@pytest.fixture
def example_files(sweep):
    """Work in a folder with all that the examples read: ``logs``, ``profiles`` and ``tfrecord``."""
    for name in ("profiles", "tfrecord"):
        shutil.copytree(Path(__file__).parent / "tests" / "data" / name, sweep.parent / name)


@pytest.fixture(autouse=True)
def _docstring_examples(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        doctest_namespace.update(pd=pd, tbframe=tbframe)
        request.getfixturevalue("example_files")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unless_strict((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unless_strict((yield))


def _unless_strict(report):
    """In CI a skip is a failure, unless it is for something that CI does not install or have."""
    if report.skipped and os.environ.get("TBFRAME_TEST_STRICT"):
        reason = str(report.longrepr[-1])
        excuses = "torch|tensorflow|perf" if CORPUS.is_dir() else "torch|tensorflow|perf|corpus"
        if not re.search(rf"\b({excuses})\b", reason):
            report.outcome, report.longrepr = "failed", f"This must run in CI. {reason}"
    return report
