"""With few file descriptors to spare, files wait their turn."""

import gzip

import pytest

from tests.events import NAME, curve, joined, write
from tests.platforms.marks import not_on_windows

pytestmark = not_on_windows("a limit on open files")

CROWDED = """
    import os, resource, warnings
    tbframe.read_tfevents({warm_up!r}, cache={cache})
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    held = []
    try:
        while True:
            held.append(os.open(os.devnull, os.O_RDONLY))
    except OSError:
        for _ in range({spare}):
            os.close(held.pop())
    with warnings.catch_warnings(record=True, action="always") as said:
        rows = len(tbframe.read_tfevents({logs!r}, cache={cache}, workers=8))
    print(rows, *(each.message for each in said if each.category is tbframe.CorruptLogWarning))
"""


@pytest.fixture
def crowded(tmp_path, python):
    data = joined(curve(range(10))) + joined(curve([10], tag="x" * 300_000))
    for number in range(40):
        write(tmp_path / "logs" / str(number), data if number % 4 else gzip.compress(data))
    places = {"logs": str(tmp_path / "logs"), "warm_up": str(tmp_path / "logs/1" / NAME)}
    return lambda **options: python(CROWDED.format(**places, **options)).stdout.strip()


@pytest.mark.parametrize(("spare", "cache"), [(1, False), (1, True), (2, True), (3, True)])
def test_no_file_is_skipped(crowded, spare, cache):
    assert crowded(spare=spare, cache=cache) == "440"


def test_with_none_to_spare_the_cause_is_named(crowded):
    assert "Too many open files" in crowded(spare=0, cache=False)
