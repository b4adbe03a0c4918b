import subprocess
import sys
from importlib import import_module
from textwrap import dedent

import pytest

from tbframe._index.store import Store


@pytest.fixture
def index_reads(monkeypatch):
    """The length of each read from the index."""
    lengths, read_blob = [], Store.read_blob
    monkeypatch.setattr(Store, "read_blob", lambda *a: lengths.append(a[3]) or read_blob(*a))
    return lengths


@pytest.fixture
def python():
    """Run a script in a new process that has imported tbframe."""

    def run(script, *prefix, first=""):
        command = [*prefix, sys.executable, "-c", f"{first}\nimport tbframe\n{dedent(script)}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def tool(corpus, monkeypatch):
    """Import one of the scripts that lie beside the corpus."""
    monkeypatch.syspath_prepend(corpus.parent / "tools")
    return import_module
