"""Fixtures shared by the tests and by the examples in docstrings."""

from pathlib import Path

import pytest

CORPUS = Path(__file__).parent.parent / "shared" / "corpus"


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
