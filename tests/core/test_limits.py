"""Past a limit comes a quick, clear refusal, even with little memory."""

import gzip
import os
import sys

import pytest

from tests.events import NAME, append, checksum, curve, header, record, tensor, write

CAPPED = """
    import resource, warnings
    tbframe.read_tfevents({warm_up!r}, cache=False)
    in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + (200 << 20),) * 2)
    logs = tbframe.Logs({path!r}, workers=1)
    print(len(logs.read(runs="good")), logs.read(kind={kind!r}).shape[0])
"""


@pytest.fixture
def capped(logs, python):
    """Read with 200 MB to spare. Returns the rows of a kind, and the warnings."""
    if sys.platform != "linux":
        pytest.skip("needs Linux to cap memory")

    def read(kind="scalars"):
        good = str(write(logs / "good", curve(range(3))))
        said = python(CAPPED.format(warm_up=good, path=str(logs), kind=kind))
        intact, rows = map(int, said.stdout.split())
        assert intact == 3
        return rows, said.stderr

    return read


def nested(depth):
    """Groups, which protobuf must descend into even though it does not know the field."""
    return b"\x7b" * depth + b"\x7c" * depth


def test_records_past_each_limit_are_refused_and_the_rest_is_read(logs, capped):
    write(
        logs / "bad",
        header(2**31),
        curve([0]),
        record(nested(20_000)),
        record(b"\x10\x01" * (2**18 + 1)),
        tensor("t", 0, plugin="x", dtype=1, shape=[2**40], float_val=[1]),
        tensor("t", 0, plugin="x", dtype=1, shape=[2**30], float_val=[1]),
        curve([1]),
    )
    rows, said = capped("tensors")
    assert rows == 0
    for cause in (
        "limit of 2 GiB",
        "not valid protobuf",
        "262,144 fields",
        "no record can",
        "filling",
    ):
        assert cause in said


def test_a_compression_bomb_is_refused(logs, capped):
    write(logs / "bad", gzip.compress(bytes(16 << 20)) * 600, name=f"{NAME}.gz")
    rows, said = capped()
    assert rows == 3
    assert "unpacks to over 200 times its size" in said


def test_a_record_larger_than_memory_is_checked_in_passing(logs, capped):
    size = 1 << 28
    payload = b"\x22\x80\x80\x80\x80\x01" + bytes(size)  # A graph.
    path = write(logs / "large", curve([0]), header(len(payload)), payload[:6])
    os.truncate(path, path.stat().st_size + size)
    append(path, checksum(payload), curve([1]))
    assert capped() == (5, "")
