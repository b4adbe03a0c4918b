"""The kernel's part in a copy, against its twin and the same work in plain Python."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
from tensorboard.compat.proto.event_pb2 import Event

import tbframe
from tbframe._scan import kernel_or_twin
from tests.copying.test_copy import events_in
from tests.events import curve, flipped, write
from tests.fuzz.seeds import SEEDS
from tests.test_kernel import RESEALED, quick


@quick
@given(st.lists(st.tuples(st.integers(16, 2**40), st.integers(0, 3), st.integers(0, 3))))
def test_records_are_located(scanner, records):
    offsets, kept, expected, end = [], [], [], 0
    for size, wanted, others in records:
        offsets += [end] * max(wanted + others, 1)
        kept += [end] * wanted
        if wanted:
            expected.append((end, size, others > 0))
        end += size
    found = [np.empty(len(kept), dtype) for dtype in (np.int64, np.int64, bool)]
    offsets, kept = np.array(offsets, np.int64), np.array(kept, np.int64)
    count = kernel_or_twin().locate_records(offsets, end, kept, *found)
    assert list(zip(*(column[:count].tolist() for column in found), strict=True)) == expected


@quick
@given(st.lists(st.tuples(st.integers(-1, 12), st.integers(-1, 5)), max_size=5), st.integers(0, 20))
def test_ranges_are_gathered_or_refused(scanner, ranges, room):
    data, base, target = bytes(range(16)), 2**33, bytearray(room)
    starts, sizes = np.array(ranges, np.int64).reshape(-1, 2).T.copy()
    gather = kernel_or_twin().gather_ranges
    done = gather(memoryview(data), base, starts + base, sizes, memoryview(target))
    expected = b"".join(data[start : start + size] for start, size in ranges)
    if len(expected) <= room and all(0 <= at <= at + size <= len(data) for at, size in ranges):
        assert target[:done] == expected
    else:
        assert done == -1


@pytest.mark.filterwarnings("ignore::tbframe.TbframeWarning")
@settings(quick, max_examples=quick.max_examples // 4)
@given(st.lists(RESEALED, min_size=20, max_size=40), st.sampled_from([1, 90, 110, 20_000]))
def test_the_kernel_renames_as_protobuf_does(monkeypatch, records, length):
    found = []
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "logs", "run"), SEEDS, records)
        logs = tbframe.Logs(Path(folder, "logs"), cache=False)
        for twin in "01":
            monkeypatch.setenv("TBFRAME_PURE_PYTHON", twin)
            dest = Path(folder, twin)
            logs.copy(dest, restarts="keep", rename=lambda tag: "é" * length + tag)
            events = RawEventFileLoader(str(next(dest.glob("run/*tfevents*")))).Load()
            found.append(list(map(parsed, events)))
    assert found[0] == found[1]
    assert len(found[0]) > len(SEEDS) // 2


def parsed(payload):
    try:
        return Event.FromString(payload).SerializeToString()
    except DecodeError:
        return payload


def test_a_damaged_record_is_not_renamed_into_a_sound_one(scanner, tmp_path):
    first, second, third = curve(range(3))
    write(tmp_path / "logs" / "run", first, flipped(second, -6), third)
    with pytest.warns(tbframe.CorruptLogWarning):
        tbframe.Logs(tmp_path / "logs", checksum=False).copy(tmp_path / "copy", rename=str.upper)
    events = events_in(tmp_path / "copy" / "run")[1:]
    assert [(each.step, each.summary.value[0].tag) for each in events] == [(0, "LOSS"), (2, "LOSS")]
