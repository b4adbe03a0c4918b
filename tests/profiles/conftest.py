import pytest

from tbframe._storage.local import LocalReader


@pytest.fixture
def bytes_read(monkeypatch):
    """The size of every read from a local file."""
    counts, fill = [], LocalReader._fill

    def counting(self, buffer, offset):
        counts.append(len(buffer))
        fill(self, buffer, offset)

    monkeypatch.setattr(LocalReader, "_fill", counting)
    return counts
