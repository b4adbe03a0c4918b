"""The C kernel equals its twin, which leaves all decoding to protobuf."""

import os
import random
import struct
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tbframe
from tbframe._storage.files import Reader
from tbframe.compat import EventAccumulator
from tests.events import curve, flipped, header, image, joined, record, scalar, tensor, write
from tests.fuzz.seeds import SEEDS

pytestmark = [
    pytest.mark.skipif(not find_spec("tbframe._scan._kernel"), reason="the C kernel was not built"),
    pytest.mark.filterwarnings("ignore::tbframe.errors.RestartWarning"),
]
quick = settings(
    derandomize=True,
    max_examples=int(os.environ.get("TBFRAME_TEST_EXAMPLES", 40)),
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def everything(path, monkeypatch, *, twin, chunk_size=1 << 20, checksum=True):
    monkeypatch.setenv("TBFRAME_PURE_PYTHON", str(int(twin)))
    monkeypatch.setattr(Reader, "chunk_size", chunk_size)
    logs = tbframe.Logs(path, cache=False, on_corrupt="ignore", checksum=checksum)
    others = [logs.read(kind=kind) for kind in ("images", "histograms", "pr_curves", "text")]
    return [logs.records(), logs.tags(), logs.read(restarts="keep"), *others]


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


@st.composite
def mutated(draw, sources):
    data = bytearray(draw(sources))
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.integers(0, 2))] = draw(st.binary(max_size=2))
    return bytes(data)


PAYLOADS = st.sampled_from([seed[12:-4] for seed in SEEDS])
# Protobuf merges concatenated messages, which gives repeated and conflicting fields.
RESEALED = mutated(st.lists(PAYLOADS, min_size=1, max_size=2).map(b"".join)).map(record)
DAMAGED = mutated(st.sampled_from(SEEDS)) | st.integers(0, 300).map(header) | st.binary(max_size=20)


@quick
@given(st.lists(RESEALED, min_size=10, max_size=40))
def test_on_mutated_payloads_with_valid_checksums(tmp_path, monkeypatch, records):
    path = write(tmp_path, SEEDS, records)
    assert_same(everything(path, monkeypatch, twin=False), everything(path, monkeypatch, twin=True))


def test_on_every_flipped_bit_of_every_payload(tmp_path, monkeypatch):
    payloads = [seed[12:-4] for seed in SEEDS]
    flips = [
        # After two whole ones, the kernel expects a third and compares instead of parsing.
        record(payload) * 2 + record(flipped(payload, bit // 8, 1 << bit % 8))
        for payload in payloads
        for bit in range(8 * len(payload))
    ]
    path = write(tmp_path, SEEDS, flips)
    assert_same(everything(path, monkeypatch, twin=False), everything(path, monkeypatch, twin=True))


@quick
@given(st.lists(DAMAGED, max_size=30), st.integers(16, 200), st.booleans())
def test_on_damaged_framing_in_chunks_of_any_size(tmp_path, monkeypatch, parts, size, checksum):
    path = write(tmp_path, SEEDS, parts)
    expected = everything(path, monkeypatch, twin=True, checksum=checksum)
    for twin in (False, True):
        found = everything(path, monkeypatch, twin=twin, chunk_size=size, checksum=checksum)
        assert_same(found, expected)


@pytest.mark.parametrize("twin", [False, True])
def test_at_every_chunk_boundary(tmp_path, monkeypatch, twin):
    points = curve(range(6))
    data = joined(points[:2], b"text", points[2], flipped(points[3], 20), points[4], points[5][:-3])
    path = write(tmp_path, data)
    monkeypatch.setenv("TBFRAME_PURE_PYTHON", str(int(twin)))
    for chunk_size in range(16, len(data) + 1):
        monkeypatch.setattr(Reader, "chunk_size", chunk_size)
        logs = tbframe.Logs(path, cache=False, on_corrupt="ignore")
        assert logs.read()["value"].tolist() == [0, 1, 2, 4]
        assert logs.problems()["status"].tolist() == ["bad_framing", "bad_checksum", "incomplete"]


@pytest.mark.parametrize("checksum", [True, False])
def test_a_file_that_is_streamed_in_many_pieces(tmp_path, monkeypatch, checksum):
    plain = joined(curve(range(4000)))
    large = [image("sample", step, bytes(size)) for step, size in enumerate([140_000, 400_000])]
    odd = [flipped(plain, 150_000), record(b"\xff"), header(5000), *SEEDS]
    write(tmp_path, plain, large, odd, plain, plain[:-5])
    options = {"chunk_size": 300_000, "checksum": checksum}
    expected = everything(tmp_path, monkeypatch, twin=True, **options)
    assert_same(everything(tmp_path, monkeypatch, twin=False, **options), expected)
    write(tmp_path, plain * 4, large[0], plain)
    size = 5 * len(plain) + len(large[0])
    assert size <= tbframe.Logs(tmp_path, cache=False).stats.bytes_read <= size + 8192


def test_streaming_misses_no_flipped_bit_in_a_record_that_it_expects(tmp_path, monkeypatch):
    good = scalar("loss", 300, 1.5)
    bits = range(8 * len(good))
    write(tmp_path, [good * (60 + bit % 7) + flipped(good, bit // 8, 1 << bit % 8) for bit in bits])
    records, _, rows, *_ = everything(tmp_path, monkeypatch, twin=False, chunk_size=1024)
    assert (records["status"] != "ok").sum() == len(bits)
    assert rows["value"].tolist() == [1.5] * sum(60 + bit % 7 for bit in bits)


def test_the_kernels_checksum_equals_crc32c_at_every_lane_boundary(tmp_path, monkeypatch):
    noise = random.Random(0).randbytes(200_000)
    sizes = [*range(40), *range(940, 1100), *range(3000, 3130), *range(6090, 6160), 9999, 200_000]
    path = write(tmp_path, [image("i", size, noise[:size]) for size in sizes])
    records, *_ = everything(path, monkeypatch, twin=False)
    assert records["status"].tolist() == ["ok"] * len(sizes)
    assert tbframe.read_tfevents(path, kind="images")["step"].tolist() == sizes


@quick
@given(st.lists(st.floats() | st.floats(1e9, 2e9) | st.sampled_from([0.5e-6, 1.5e-6]), min_size=1))
def test_times_round_to_the_nearest_microsecond(tmp_path, monkeypatch, times):
    path = write(tmp_path, [scalar("ab"[at % 2], at, 0, time) for at, time in enumerate(times)])
    expected = [round(time * 1e6) if abs(time) < 9e12 else pd.NaT.value for time in times]
    for twin in (False, True):
        frame = everything(path, monkeypatch, twin=twin)[2].sort_values("step")
        assert frame["wall_time"].array.asi8.tolist() == expected


STEPS = (
    st.integers(-(2**63), 2**63 - 1) | st.integers(0, 5) | st.sampled_from([-(2**63), 2**63 - 1])
)
REALS = st.floats() | st.floats(width=32) | st.floats(1.7e9, 1.8e9)


@settings(quick, max_examples=quick.max_examples // 2)
@given(st.lists(st.tuples(STEPS, REALS, REALS), min_size=1, max_size=8), st.integers(1, 90))
def test_the_index_keeps_every_bit_whichever_scanner_wrote_it(tmp_path, monkeypatch, some, times):
    points = sorted(some * times, key=lambda point: point[0])
    records = [
        tensor("a", step, time, plugin="scalars", dtype=2, tensor_content=struct.pack("<d", value))
        for step, time, value in some * times
    ]
    path, blobs = write(tmp_path / "logs", records, curve(range(2100))), []
    for writer in "01":
        tbframe.clear_cache()
        monkeypatch.setenv("TBFRAME_PURE_PYTHON", writer)
        tbframe.Logs(path)
        blobs += [each.read_bytes() for each in Path(tbframe.cache_info().path).rglob("*.val")]
        monkeypatch.setenv("TBFRAME_PURE_PYTHON", "1" if writer == "0" else "0")
        logs = tbframe.Logs(path)
        frame = logs.read(tags="a", restarts="keep")
        assert logs.stats.bytes_read == 0
        assert frame["step"].tolist() == [step for step, _, _ in points]
        assert frame["value"].to_numpy().tobytes() == b"".join(
            struct.pack("<d", value) for _, _, value in points
        )
        events = EventAccumulator(str(path), {"tensors": 0}, purge_orphaned_data=False).Reload()
        assert [repr(each.wall_time + 0) for each in events.Tensors("a")] == [
            repr(time + 0) for _, time, _ in some * times
        ]
    assert len(blobs) == 2
    assert blobs[0] == blobs[1]
