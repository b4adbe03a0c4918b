"""Finding, decoding and caching trace files."""

import gzip
import json
import os
import pickle
import shutil

import pandas as pd
import pytest

from tbframe.errors import ProfileError
from tbframe.profiles import read_trace
from tests.profiles.traces import record, recorded, span, write

TEXT = gzip.decompress(recorded("narrow").read_bytes())


def assert_same(first, second):
    for table in ("ops", "memory", "files"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table))


def test_every_corpus_trace_loads_with_a_row_per_span_and_record(corpus):
    trace = read_trace(corpus / "traces")

    assert len(trace.files) == 3
    for name, file in zip(trace.files["trace"], trace.files["file"], strict=True):
        with (gzip.open if file.endswith(".gz") else open)(file, "rb") as text:
            events = json.load(text)
        events = events if isinstance(events, list) else events["traceEvents"]
        spans = sorted(event["name"] for event in events if event["ph"] == "X")
        assert sorted(trace.ops.loc[trace.ops["trace"] == name, "name"]) == spans
        assert (trace.memory["trace"] == name).sum() == sum(e["name"] == "[memory]" for e in events)
    assert trace.files["hardware"][0] == "AMD Radeon Graphics"
    assert trace.files["start"].dt.year.tolist() == [2025, 2020, 2024]


def test_plain_gzip_and_bare_array_agree(tmp_path):
    forms = {
        "plain.json": TEXT,
        "gzip-by-content.json": gzip.compress(TEXT),
        "no-extension": b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
        "array.json": json.dumps(json.loads(TEXT)["traceEvents"]).encode(),
    }
    expected = read_trace(recorded("narrow")).ops.drop(columns="trace")
    for name, data in forms.items():
        (tmp_path / name).write_bytes(data)
        pd.testing.assert_frame_equal(
            read_trace(tmp_path / name).ops.drop(columns="trace"), expected
        )


def test_a_folder_or_glob_joins_its_traces_and_passes_over_other_json(tmp_path):
    events = [span("outer", 100, 10), span("inner", 102, 3), record(103, 8)]
    for name in ("rank10/w.pt.trace.json", "rank2/exported.json"):
        write(tmp_path / name, events)
    (tmp_path / "params.json").write_text('{"lr": 0.1}')
    write(tmp_path / "tensorflow.trace.json", [span("MatMul", 0, 1, cat=None)])

    trace = read_trace(tmp_path)

    assert trace.files["trace"].tolist() == ["rank2/exported.json", "rank10/w.pt.trace.json"]
    assert trace.ops["parent"].tolist() == [pd.NA, 0, pd.NA, 2]
    assert trace.memory["op_row"].tolist() == [1, 3]
    assert trace.time_by_op()[["calls", "self_host_us"]].to_numpy().tolist() == [[2, 14], [2, 6]]
    assert_same(read_trace(tmp_path / "rank*"), trace)
    assert repr(trace) == "<tbframe.profiles.Trace of 2 files: 4 spans, 2 memory records>"


def test_nothing_to_read_is_an_error(tmp_path):
    (tmp_path / "params.json").write_text("{}")
    for path in (tmp_path, tmp_path / "*.gz", tmp_path / "absent.json"):
        with pytest.raises(FileNotFoundError, match="PyTorch profiler traces"):
            read_trace(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_truncated_trace_is_an_error_wherever_it_is_cut(tmp_path, pack):
    data, path = pack(TEXT).rstrip(b" \n"), tmp_path / "w.pt.trace.json"
    for end in [*range(40, len(data), len(data) // 40), len(data) - 1]:
        path.write_bytes(data[:end])
        with pytest.raises(ProfileError, match=r"w\.pt\.trace\.json is truncated"):
            read_trace(tmp_path, cache=False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"step,loss\n1,2\n", "is not JSON"),
        (b'{"lr": 0.1}', "not a trace"),
        (b"[1, 2]", "not a trace"),
        (b'{"a": ' + b"[" * 100_000, "not a trace|truncated"),
        (b'[{"lr": 0.1}]', "no PyTorch operators"),
        (b'[{"ph": "X", "cat": "v8", "name": "gc", "ts": 1, "dur": 1}]', "no PyTorch operators"),
        (b'[{"ph": "X", "cat": "cpu_op", "ts": 1e300}]', "not microseconds"),
        (b'{"traceEvents": [\n{"name": "a "b" c"}]}', "line 2, column 14"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=range(10),
)
def test_a_foreign_file_is_an_error_that_names_it(tmp_path, content, cause):
    (tmp_path / "other.json").write_bytes(content)
    with pytest.raises(ProfileError, match=rf"other\.json .*({cause})"):
        read_trace(tmp_path / "other.json")


def test_the_invalid_json_that_kineto_writes_is_read(tmp_path):
    (tmp_path / "t.json").write_bytes(
        b'{"traceName": "C:\\Users\\me", "traceEvents": [\n'
        b'{"ph": "X", "cat": "Operator", "name": "N/A\x01\xff\\n", "pid": 1, "tid": "1", "ts": 5,\n'
        b' "dur": 9, "args": {"Device": N/A, "External id": "N/A", "bandwidth": inf}},\n'
        b'{"ph": "X", "cat": "Operator", "name": "b", "pid": 1, "tid": 1, "ts": 6, "dur": -1},\n]}'
    )
    ops = read_trace(tmp_path / "t.json").ops
    assert ops["name"].tolist() == ["N/A\x01\ufffd\n", "b"]
    assert ops["depth"].tolist() == [0, 1]
    assert ops["self_host_us"].tolist() == [9, 0]


def test_traces_from_before_kineto_are_read(tmp_path):
    events = [{"name": "mm", "ph": "X", "ts": 1.5, "dur": 2.5, "tid": 1, "pid": "CPU functions"}]
    (tmp_path / "old.json").write_text(json.dumps(events))
    assert read_trace(tmp_path).time_by_op()["self_host_us"].tolist() == [2.5]


@pytest.mark.parametrize("epoch", ["4203669604595", "1704797995210142"])
def test_nanoseconds_survive_large_timestamps(tmp_path, epoch):
    text = json.dumps([span("a", "T.001", 0.006), span("b", "T.007", 0.002)])
    (tmp_path / "t.json").write_text(text.replace('"T', epoch).replace('", "dur', ', "dur'))
    ops = read_trace(tmp_path).ops
    assert ops["start_us"].tolist() == [0, 0.006]
    assert ops["depth"].tolist() == [0, 0]


def test_a_trace_of_nothing_has_the_usual_columns(tmp_path):
    empty = read_trace(write(tmp_path / "t.json", [], deviceProperties=[]))
    full = read_trace(recorded("narrow"))
    for table in (
        lambda t: t.ops,
        lambda t: t.memory,
        type(full).time_by_op,
        type(full).memory_by_op,
    ):
        assert table(empty).empty
        assert table(empty).dtypes.astype(str).equals(table(full).dtypes.astype(str))
    assert len(read_trace([tmp_path / "t.json", recorded("narrow")]).ops) == len(full.ops)


def test_the_cache_gives_the_same_frames_without_reading_the_trace(tmp_path, bytes_read):
    path = tmp_path / "w.pt.trace.json"
    path.write_bytes(TEXT)
    cold = read_trace(path)
    bytes_read.clear()

    assert_same(read_trace(path), cold)
    assert sum(bytes_read) == 0

    moved = read_trace(shutil.copy2(path, tmp_path / "v.pt.trace.json"))
    assert sum(bytes_read) == 8192
    assert moved.time_by_op().equals(cold.time_by_op())
    assert_same(read_trace(path, cache=False), cold)


def test_a_change_in_the_middle_is_seen_even_with_the_old_mtime(tmp_path):
    path = tmp_path / "w.pt.trace.json"
    path.write_bytes(TEXT)
    before = path.stat()
    read_trace(path)
    path.write_bytes(TEXT[:5000] + TEXT[5000:-5000].replace(b"::relu", b"::gelu") + TEXT[-5000:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert "aten::gelu" in set(read_trace(path).ops["name"])


def test_frames_are_the_callers_to_modify_and_pickle():
    first = read_trace(recorded("narrow"))
    warm = read_trace(recorded("narrow"))
    assert_same(pickle.loads(pickle.dumps(warm)), first)
    for frame in (warm.ops, warm.memory):
        for column in frame:
            frame.loc[1, column] = frame.loc[0, column]
    assert_same(read_trace(recorded("narrow")), first)
