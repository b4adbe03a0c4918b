"""The frame, its filters, and wrong arguments."""

import math
import pickle
import re
import struct

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tbframe
from tests.events import (
    T0,
    append,
    curve,
    event,
    image,
    read_every_way,
    scalar,
    summary,
    tensor,
    version,
    write,
)


@pytest.fixture
def two_runs(logs):
    for run in ("run10", "run2"):
        write(
            logs / run, version(), *(curve(range(10), t) for t in ("val/loss", "l10", "l2", "l*"))
        )
    return logs


def test_columns_types_and_order(two_runs):
    frame = pd.read_tfevents(two_runs / "*")
    assert {name: str(dtype) for name, dtype in frame.dtypes.items()} == {
        "run": "category",
        "tag": "category",
        "step": "int64",
        "wall_time": "datetime64[us, UTC]",
        "value": "float64",
    }
    assert isinstance(frame.index, pd.RangeIndex)
    assert frame["run"].tolist() == ["run2"] * 40 + ["run10"] * 40
    assert frame["tag"].tolist()[:40:10] == ["l2", "l10", "l*", "val/loss"]
    assert frame["step"].tolist() == frame["value"].tolist() == list(range(10)) * 8
    assert frame["wall_time"][1] == pd.Timestamp("2023-11-14 22:13:21", tz="UTC")


def test_the_frame_is_the_callers_own(two_runs):
    opened = tbframe.Logs(two_runs)
    frame = opened.read()
    original = pickle.loads(pickle.dumps(frame))
    frame.loc[0] = frame.loc[79]
    assert frame.loc[0, "value"] == 9
    pd.testing.assert_frame_equal(opened.read(), original)


def test_all_four_encodings_are_scalars(logs):
    def twice(tag, **fields):
        return [tensor(tag, step, plugin="scalars", **fields) for step in (0, 1)]

    write(
        logs,
        [scalar("a", step, 0.5) for step in (0, 1)],
        twice("b", dtype=1, tensor_content=struct.pack("<f", 1.5)),
        twice("c", dtype=1, float_val=[2.5]),
        twice("d", dtype=2, double_val=[0.1]),
        twice("e", dtype=9, int64_val=[7]),
        twice("f", dtype=1),
    )
    assert (
        read_every_way(logs)["value"].tolist() == np.repeat([0.5, 1.5, 2.5, 0.1, 7, 0], 2).tolist()
    )


def test_one_tag_in_two_encodings_is_one_series_in_written_order(logs):
    wide = [tensor("a", 1, plugin="scalars", dtype=2, double_val=[value]) for value in (0.2, 0.4)]
    write(logs, scalar("a", 1, 1.0), wide[0], scalar("a", 1, 3.0), wide[1])
    assert read_every_way(logs)["value"].tolist() == [1, 0.2, 3, 0.4]


def test_events_with_many_values_and_node_names(logs):
    values = [{"tag": f"t{at}", "simple_value": at} for at in range(50)]
    write(
        logs,
        [event(step, summary={"value": values}) for step in range(300)],
        summary(0, node_name="z", simple_value=9),
    )
    frame = read_every_way(logs)
    assert frame["value"].tolist() == [*np.arange(50).repeat(300), 9]
    assert frame["tag"].iloc[-1] == "z"


def test_records_larger_than_a_chunk_are_read_around(logs):
    blob = np.random.default_rng(0).bytes(3 << 20)
    both = [
        {"tag": "i", "image": {"encoded_image_string": blob}},
        {"tag": "loss", "simple_value": 2},
    ]
    write(
        logs,
        curve([0]),
        event(graph_def=blob),
        image("i", 1, blob),
        event(2, summary={"value": both}),
    )
    assert read_every_way(logs)["value"].tolist() == [0, 2]
    assert [each.read() for each in read_every_way(logs, kind="images")["value"]] == [blob, blob]


def test_strange_numbers_are_data(logs):
    steps = [-(2**63), -5, 0, 2**53 + 1, 2**63 - 1]
    values = [math.nan, math.inf, -math.inf, -0.0, 1.0]
    times = [0.0, math.nan, math.inf, 1e300, -1.5]
    write(logs, [scalar("a", *point) for point in zip(steps, values, times, strict=True)])
    frame = read_every_way(logs, on_corrupt="raise")
    assert frame["step"].tolist() == steps
    np.testing.assert_array_equal(frame["value"], values)
    assert frame["wall_time"].isna().tolist() == [False, True, True, True, False]
    assert frame["wall_time"][0] == pd.Timestamp(0, tz="UTC")
    assert read_every_way(logs, steps=2**63 - 1)["value"].tolist() == [1]


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("l*", ["l*"]),
        ("l?", ["l2", "l*"]),
        ("*/loss", ["val/loss"]),
        (re.compile(r"\d$"), ["l2", "l10"]),
        (["val/loss", re.compile("1"), "l10"], ["l10", "val/loss"]),
        ([], []),
    ],
)
def test_tags_are_exact_names_else_globs(two_runs, tags, expected):
    frame = read_every_way(two_runs, tags=tags)
    assert list(frame["tag"].cat.categories) == expected
    assert len(frame) == 20 * len(expected)


def test_a_selector_that_matches_nothing_suggests_near_names(two_runs):
    with pytest.warns(tbframe.SelectionWarning, match="'val/los'.*Did you mean 'val/loss'") as said:
        frame = tbframe.read_tfevents(two_runs, tags="val/los")
    assert said[0].filename == __file__
    assert frame.empty
    assert list(map(str, frame.dtypes)) == list(map(str, tbframe.read_tfevents(two_runs).dtypes))
    with pytest.warns(tbframe.SelectionWarning, match="No run matches 'run3'.*'run2'"):
        assert len(read_every_way(two_runs, runs=["run3", "run10"])) == 40


def test_only_the_selected_runs_are_indexed(two_runs):
    tbframe.read_tfevents(two_runs, runs="run2")
    assert tbframe.cache_info().files == 1


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (slice(2, 5), [2, 3, 4]),
        (slice(None, 2), [0, 1]),
        (slice(8, 1e6), [8, 9]),
        (slice(1, None, 4), [1, 5, 9]),
        (range(0, 10, 5), [0, 5]),
        (slice(5, 2), []),
        (0, [0]),
        (np.int64(3), [3]),
        ([7, 1, 99], [1, 7]),
        ([], []),
        ("last", [9]),
    ],
)
def test_steps(two_runs, steps, expected):
    frame = read_every_way(two_runs, steps=steps)
    assert frame["step"].tolist() == frame["value"].tolist() == expected * 8


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    values=st.lists(st.floats(width=32) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=80),
    n=st.integers(1, 30),
)
def test_max_points_keeps_real_points_with_the_ends_and_extremes(logs, values, n):
    write(logs, [scalar("a", step, value) for step, value in enumerate(values)])
    frame = tbframe.read_tfevents(logs, max_points=n, cache=False)
    steps, series = frame["step"].tolist(), pd.Series(values)
    assert len(steps) <= n
    assert steps == sorted(set(steps))
    assert steps[-1] == len(values) - 1
    np.testing.assert_array_equal(frame["value"], series[steps])
    assert n < 2 or steps[0] == 0
    if n >= 4:
        np.testing.assert_equal(frame["value"].max(), series.max())
        np.testing.assert_equal(frame["value"].min(), series.min())
    if n >= 5:
        assert frame["value"].isna().any() == series.isna().any()
    if not series.isna().any():
        assert len(steps) == min(n, len(values))


def test_filters_do_not_depend_on_how_the_index_grew(logs):
    values = np.random.default_rng(1).normal(size=4000).astype(np.float32)
    records = [scalar("a", step, value) for step, value in enumerate(values)]
    path = write(logs, records[:3000])
    for part in (records[3000:3700], records[3700:]):
        tbframe.read_tfevents(logs)
        append(path, part)
    thinned = read_every_way(logs, max_points=40, steps=slice(100, 3900))
    assert {100, 3899, values[100:3900].argmax() + 100} <= set(thinned["step"])
    assert read_every_way(logs, steps=[2999, 3000, 3999])["step"].tolist() == [2999, 3000, 3999]


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "scalar"},
        {"restarts": "all"},
        {"on_corrupt": "skip"},
        {"steps": "first"},
        {"steps": 1.5},
        {"steps": slice(0, 9, -1)},
        {"max_points": 0},
        {"max_points": "9"},
        {"workers": 0},
        {"tags": 5},
        {"runs": [None]},
        {"hparams": 3},
        {"checksum": "no"},
        {"cache": 7},
        {"progress": "yes"},
    ],
    ids=str,
)
def test_a_wrong_argument_is_named_with_a_remedy(two_runs, options, cache_dir):
    [name] = options
    with pytest.raises((TypeError, ValueError), match=f"^{name}[= ].* Use "):
        tbframe.read_tfevents(two_runs, **options)
    assert not any(cache_dir.iterdir())


def test_runs_tags_and_records(logs):
    records = [version(), *curve([3, 4, 5]), image("i", 4, b"x")]
    write(logs / "a", records)
    write(logs / "b", curve([9]))
    write(logs / "new", version())
    opened = tbframe.Logs(logs)

    runs = opened.runs().set_index("run")
    assert runs["count"].to_dict() == {"a": 4, "b": 1, "new": 0}
    assert runs.loc["a", ["tags", "first_step", "last_step", "files"]].tolist() == [2, 3, 5, 1]
    assert runs.loc["a", "size_bytes"] == sum(map(len, records))
    assert runs.loc["a", "last_time"].timestamp() == T0 + 4
    assert runs.loc["new", ["last_step", "last_time"]].isna().all()
    assert opened.tags().to_numpy().tolist() == [
        ["i", "images", 1, 4, 4, 1],
        ["loss", "scalars", 4, 3, 9, 2],
    ]
    assert opened.tags(by_run=True)["count"].tolist() == [1, 3, 1]

    listed = opened.records(runs="a")
    assert list(listed.columns) == ["run", "file", "offset", "length", "status"]
    assert listed["length"].tolist() == list(map(len, records))
    assert listed["offset"].tolist() == np.cumsum([0, *map(len, records[:-1])]).tolist()
    assert set(listed["status"]) == {"ok"}


def test_logs_are_a_snapshot_until_refreshed(logs):
    path = write(logs / "a", curve(range(3000)))
    opened = tbframe.Logs(logs)
    append(path, curve(range(3000, 6000), time=T0 + 3000))
    write(logs / "b", curve([0]))
    assert len(tbframe.read_tfevents(logs)) == 6001  # Merges away the snapshot's segment.
    assert len(opened.read()) == 3000
    assert len(opened.refresh().read()) == 6001


@pytest.mark.parametrize("workers", [1, 3])
def test_workers_do_not_change_the_answer(logs, workers):
    for run in range(4):
        write(logs / str(run), image("i", 0, bytes(200_000)), curve(range(5), plus=run))
    frame = read_every_way(logs, workers=workers)
    assert frame["value"].tolist() == [step + run for run in range(4) for step in range(5)]


def test_the_progress_bar_appears_only_when_asked_or_slow(two_runs, capsys):
    tbframe.read_tfevents(two_runs, cache=False)
    assert capsys.readouterr().err == ""
    tbframe.read_tfevents(two_runs, cache=False, progress=True)
    assert "Indexing" in capsys.readouterr().err
