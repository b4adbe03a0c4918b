"""Which operator gets which time and memory."""

import json
import random

import pandas as pd
import pytest

from tbframe.profiles import read_trace
from tests.profiles.traces import DATA, kernel, record, recorded, span, write

PLUGIN = json.loads((DATA / "plugin.json").read_text())


@pytest.fixture
def trace_of(tmp_path):
    return lambda *events: read_trace(write(tmp_path / "t.json", events), cache=False)


def parents(trace):
    names = trace.ops["name"]
    return {
        name: None if at is pd.NA else names[at]
        for name, at in zip(names, trace.ops["parent"], strict=True)
    }


def operator_times(trace):
    table = trace.time_by_op().query("kind == 'operator'").drop(columns="kind")
    return {name: list(values) for name, *values in table.itertuples(index=False)}


def assert_close(found, expected):
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        # The plugin adds floats of 13 digits, which costs it up to a nanosecond a call.
        assert found[name] == pytest.approx(values, abs=0.02), name


def test_memory_by_op_equals_the_plugins_table_for_the_corpus(corpus):
    trace = read_trace(corpus / "traces" / "torch-cpu-memory")
    expected = pd.read_csv(corpus / "trace_memory.csv").drop(columns="trace")

    pd.testing.assert_frame_equal(trace.memory_by_op(), expected)
    assert trace.memory["total_allocated"].max() == 117_349_888


@pytest.mark.parametrize("name", ["hta-rocm", "kineto-2020-bare-array", "torch-cpu-memory"])
def test_host_and_device_times_equal_the_plugins_for_the_corpus(corpus, name):
    expected = json.loads((DATA / "plugin-corpus.json").read_text())[name]
    assert_close(operator_times(read_trace(corpus / "traces" / name)), expected)


@pytest.mark.parametrize("name", PLUGIN)
def test_recorded_traces_equal_the_plugins_answers(name):
    trace, expected = read_trace(recorded(name)), PLUGIN[name]

    assert_close(operator_times(trace), expected["time"])
    sizes = {op: list(values) for _, op, *values in trace.memory_by_op().itertuples(index=False)}
    assert sizes == expected["memory"]
    assert trace.memory["total_allocated"].max() == expected["peak"]


def test_a_fresh_trace_equals_the_profilers_own_table(tmp_path):
    pytest.importorskip("torch")
    from tests.data.profiles.record import profile_training

    averages = profile_training(tmp_path / "fresh.json", 64).key_averages()
    times = read_trace(tmp_path).time_by_op().set_index("name")

    assert set(times.index) == {each.key for each in averages}
    for each in averages:
        assert times.loc[each.key, ["calls", "self_host_us", "total_host_us"]].tolist() == (
            pytest.approx([each.count, each.self_cpu_time_total, each.cpu_time_total], abs=0.02)
        )


def test_spans_nest_within_their_thread(trace_of):
    trace = trace_of(
        span("second", 4, 6),
        span("first", 0, 4),
        span("outer", 0, 10),
        span("after", 10, 0),
        span("other thread", 1, 2, tid=2),
        span("other process", 1, 2, pid=2),
        span("same ends", 4, 6, id=9),
    )
    assert parents(trace) == {
        "outer": None,
        "first": "outer",
        "second": "outer",
        "same ends": "second",
        "after": None,
        "other thread": None,
        "other process": None,
    }
    assert trace.ops.set_index("name")["depth"]["same ends"] == 2


def test_overlapping_spans_are_kept_and_no_time_is_counted_twice_against_a_parent(trace_of):
    trace = trace_of(
        span("step", 0, 30),
        span("a", 0, 10),
        span("overruns", 5, 6),
        span("b", 12, 8),
        span("c", 19, 9),
    )
    assert parents(trace) == {"step": None, "a": "step", "overruns": "a", "b": "step", "c": "step"}
    assert trace.ops["self_host_us"].tolist() == [4, 5, 6, 8, 9]


def test_any_depth_will_do(trace_of):
    depth = 5000
    spans = [span(f"op{i % 2}", i, 2 * (depth - i)) for i in range(depth)]
    trace = trace_of(*spans, record(depth, 8))
    assert trace.ops["depth"].tolist() == list(range(depth))
    assert trace.memory_by_op()["allocated_bytes"].tolist() == [4 * depth, 4 * depth]


def test_random_trees_are_recovered(trace_of):
    generator = random.Random(0)
    events, expected, own = [], {}, {}
    pending = [(None, 0, 10**6)]
    while pending:
        parent, start, end = pending.pop()
        name = f"op{len(events)}"
        events.append(span(name, start, end - start, id=len(events) + 1))
        cuts = sorted(generator.choices(range(start, end + 1), k=6)) if end - start > 500 else []
        children = [(a, b) for a, b in zip(cuts[::2], cuts[1::2], strict=True) if a < b]
        expected[name], own[name] = parent, end - start - sum(b - a for a, b in children)
        pending += [(name, a, b) for a, b in children]
    generator.shuffle(events)

    trace = trace_of(*events)

    assert len(expected) > 100
    assert parents(trace) == expected
    assert dict(zip(trace.ops["name"], trace.ops["self_host_us"], strict=True)) == own


def test_device_time_goes_to_the_operator_that_launched_it(trace_of):
    trace = trace_of(
        span("linear", 0, 100, id=1),
        span("mm", 10, 30, id=2),
        span("cudaLaunchKernel", 12, 8, "cuda_runtime", id=2, correlation=50),
        span("cuLaunchKernel", 13, 5, "cuda_driver", id=2, correlation=51),
        # Some versions write the correlation where the external id belongs.
        span("cudaMemsetAsync", 30, 2, "cuda_runtime", id=1, correlation=1),
        kernel("gemm", 200, 40, correlation=51),
        kernel("fill", 240, 3, correlation=1),
        kernel("launched before the trace", 1, 7, correlation=49),
        span("linear", 200, 43, "gpu_user_annotation", pid=0, tid="stream 7", id=1),
    )
    assert parents(trace)["gemm"] == "cuLaunchKernel"
    assert trace.time_by_op().drop(columns="kind").to_numpy().tolist() == [
        ["linear", 1, 70, 100, 0, 43],
        ["mm", 1, 20, 30, 43, 43],
        ["cuLaunchKernel", 1, 5, 5, 0, 40],
        ["cudaLaunchKernel", 1, 3, 8, 0, 40],
        ["cudaMemsetAsync", 1, 2, 2, 0, 3],
        ["launched before the trace", 1, 0, 0, 7, 7],
    ]


def test_an_id_places_a_launch_that_rounding_put_at_the_next_operators_start(trace_of):
    launch = span("launch", 10, 0, "Runtime", correlation=7, **{"external id": 1})
    assert (
        parents(trace_of(span("a", 0, 10, id=1), span("b", 10, 5, id=2), launch))["launch"] == "a"
    )


def test_memory_records_name_their_operator_or_are_marked(trace_of):
    trace = trace_of(
        span("ProfilerStep#1", 0, 100, "user_annotation"),
        span("conv", 10, 20),
        span("empty", 12, 4),
        span("mine", 20, 5, "user_annotation"),
        span("relu", 40, 10),
        record(45, -64, address=2**63 + 1, device=(1, 0)),
        record(12, 64, address=2**63 + 1, device=(1, 0)),
        record(16, 8, address=2**63 + 1),
        record(21, 16, address=5),
        record(30, -16, address=5),
        record(41, 4, tid=2),
    )
    columns = ["device", "bytes", "in_op", "op", "parent_op", "allocated_by"]
    assert trace.memory[columns].to_numpy(na_value="-").tolist() == [
        ["cuda:0", 64, True, "empty", "conv", "empty"],
        ["cpu", 8, True, "conv", "ProfilerStep#1", "conv"],
        ["cpu", 16, True, "conv", "ProfilerStep#1", "conv"],
        ["cpu", -16, False, "-", "-", "conv"],
        ["cpu", 4, False, "-", "-", "-"],
        ["cuda:0", -64, True, "relu", "ProfilerStep#1", "empty"],
    ]
    assert trace.memory["address"][0] == 2**63 + 1
    assert trace.memory_by_op().to_numpy().tolist() == [
        ["cpu", "conv", 24, 24, 2, 24, 24, 2, 1],
        ["cuda:0", "conv", 0, 0, 0, 64, 64, 1, 1],
        ["cuda:0", "empty", 64, 64, 1, 64, 64, 1, 1],
        ["cuda:0", "relu", -64, 0, 0, -64, 0, 0, 1],
    ]
