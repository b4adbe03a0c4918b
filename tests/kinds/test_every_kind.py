"""Filters, the restart rule and bad input, on every kind in both encodings."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import tbframe
from tests import events
from tests.events import T0, read_every_way

pytestmark = pytest.mark.usefixtures("scanner")

STRINGS = {"dtype": "DT_STRING"}
FLOATS = {"dtype": "DT_FLOAT"}
HISTO = {"min": 0, "max": 2, "num": 3, "bucket_limit": [1, 2], "bucket": [1, 2]}

#: The kind, how many rows one summary gives, and the fields of its value or its tensor.
ENCODINGS = {
    "histo": ("histograms", 2, {"histo": HISTO}),
    "image": ("images", 1, {"image": {"width": 1, "height": 1, "encoded_image_string": b"x"}}),
    "clip": ("audio", 1, {"audio": {"sample_rate": 1, "encoded_audio_string": b"x"}}),
    "histograms": ("histograms", 2, {"shape": (2, 3), "float_val": [0, 1, 1, 1, 2, 2], **FLOATS}),
    "images": ("images", 2, {"shape": (4,), "string_val": [b"1", b"1", b"x", b"y"], **STRINGS}),
    "audio": ("audio", 2, {"shape": (2, 2), "string_val": [b"x", b"", b"y", b""], **STRINGS}),
    "text": ("text", 1, {"string_val": [b"x"], **STRINGS}),
    "pr_curves": ("pr_curves", 2, {"shape": (6, 2), "float_val": range(12), **FLOATS}),
    "mesh": ("tensors", 1, {"shape": (2,), "float_val": [1, 2], **FLOATS}),
}
every_encoding = pytest.mark.parametrize("encoding", ENCODINGS)


def logged(encoding, steps, tag="x", time=T0):
    fields = ENCODINGS[encoding][2]
    if "dtype" in fields:
        return [events.tensor(tag, s, time + s, plugin=encoding, **fields) for s in steps]
    return [events.summary(s, time + s, tag=tag, **fields) for s in steps]


def steps_read(folder, encoding, **options):
    kind, rows, _ = ENCODINGS[encoding]
    steps = read_every_way(folder, kind=kind, **options)["step"].tolist()
    assert steps == np.repeat(steps[::rows], rows).tolist(), "a summary's rows stay together"
    return steps[::rows]


@every_encoding
def test_filters(tmp_path, encoding):
    events.write(tmp_path / "a", logged(encoding, range(9)), logged(encoding, [20], "y"))
    events.write(tmp_path / "b", logged(encoding, [30]), events.scalar("x", 40, 1))
    assert steps_read(tmp_path, encoding, runs="b") == [30]
    assert steps_read(tmp_path, encoding, tags="y") == [20]
    assert steps_read(tmp_path, encoding, steps=slice(7, 30)) == [7, 8, 20]
    assert steps_read(tmp_path, encoding, steps=[2, 30]) == [2, 30]
    assert steps_read(tmp_path, encoding, steps="last") == [8, 20, 30]
    first, middle, *rest = steps_read(tmp_path, encoding, max_points=3)
    assert (first, rest) == (0, [8, 20, 30])
    assert 0 < middle < 8


@every_encoding
@pytest.mark.parametrize("evidence", ["new file", "START"])
def test_restarts(tmp_path, encoding, evidence):
    path = events.write(tmp_path, logged(encoding, range(6)))
    again = logged(encoding, [4, 6], time=T0 + 100)
    if evidence == "START":
        events.append(path, events.start(4, T0 + 100), again)
    else:
        events.write(tmp_path, again, name=events.NAME + ".2")
    with pytest.warns(tbframe.RestartWarning, match="Dropped 2 values"):
        assert steps_read(tmp_path, encoding) == [0, 1, 2, 3, 4, 6]
    assert steps_read(tmp_path, encoding, restarts="keep") == [*range(6), 4, 6]
    kind, rows, _ = ENCODINGS[encoding]
    kept = tbframe.read_tfevents(tmp_path, kind=kind, restarts="keep")
    assert kept["attempt"].tolist() == [0] * 6 * rows + [1] * 2 * rows


@every_encoding
def test_a_later_file_with_one_value_erases_nothing(tmp_path, encoding):
    events.write(tmp_path, logged(encoding, range(4)))
    events.write(tmp_path, logged(encoding, [2], time=T0 + 100), name=events.NAME + ".2")
    assert steps_read(tmp_path, encoding) == [0, 1, 2, 3, 2]  # The last is under "tag#1".


@every_encoding
def test_an_empty_frame_has_the_same_columns_and_a_full_one_pickles(tmp_path, encoding):
    events.write(tmp_path, logged(encoding, [1]))
    logs, kind = tbframe.Logs(tmp_path), ENCODINGS[encoding][0]
    full, empty = logs.read(kind=kind), logs.read(kind=kind, steps=99)
    assert empty.empty
    assert empty.dtypes.astype(str).to_dict() == full.dtypes.astype(str).to_dict()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(full)), full)


@pytest.mark.parametrize("encoding", ["text", "images", "pr_curves"])
def test_an_appended_tensor_takes_the_plugin_of_its_first_value(tmp_path, encoding):
    path = events.write(tmp_path, logged(encoding, [1]))
    assert steps_read(tmp_path, encoding) == [1]
    events.append(path, events.tensor("x", 2, **ENCODINGS[encoding][2]))
    assert steps_read(tmp_path, encoding) == [1, 2]


@pytest.mark.parametrize("encoding", ["histograms", "text", "pr_curves", "mesh", "images", "audio"])
@pytest.mark.parametrize(
    "shape", [(2**40,), (2**20, 2**20), (10**9,), (0, 2**62), (-1,), (1,) * 99]
)
def test_an_enormous_shape_is_refused_not_allocated(tmp_path, encoding, shape):
    kind, _, fields = ENCODINGS[encoding]
    enormous = events.tensor("x", 2, plugin=encoding, **fields | {"shape": shape})
    events.write(tmp_path, logged(encoding, [1]), enormous, logged(encoding, [3]))
    tracemalloc.start()
    try:
        with pytest.warns(tbframe.CorruptLogWarning, match="a tensor .*undecodable"):
            frame = tbframe.read_tfevents(tmp_path, kind=kind)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert frame["step"].unique().tolist() == [1, 3]
    assert peak < 50e6


@pytest.mark.parametrize(
    ("encoding", "shape"),
    [("histograms", (5_000_000, 3)), ("pr_curves", (6, 2_000_000)), ("text", (4000, 4000))],
)
def test_a_tiny_record_cannot_become_millions_of_rows(tmp_path, encoding, shape):
    kind, _, fields = ENCODINGS[encoding]
    events.write(tmp_path, events.tensor("x", 2, plugin=encoding, **fields | {"shape": shape}))
    with pytest.warns(tbframe.CorruptLogWarning, match="declares shape"):
        assert tbframe.read_tfevents(tmp_path, kind=kind).empty


def test_many_constant_tensors_take_no_more_memory_than_their_records(tmp_path):
    constant = {"shape": (4000, 4000), "float_val": [7], **FLOATS}
    events.write(tmp_path, [events.tensor("x", step, **constant) for step in range(20)])
    tracemalloc.start()
    try:
        frame = tbframe.read_tfevents(tmp_path, kind="tensors")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [(array.shape, array[-1, -1]) for array in frame["value"]] == [((4000, 4000), 7)] * 20
    assert peak < 50e6


@pytest.mark.parametrize("encoding", ["histograms", "pr_curves"])
def test_a_tensor_in_the_wrong_layout_is_skipped(tmp_path, encoding):
    wrong = events.tensor("x", 2, plugin=encoding, shape=(2, 2), float_val=range(4), **FLOATS)
    events.write(tmp_path, logged(encoding, [1]), wrong)
    with pytest.warns(tbframe.CorruptLogWarning, match=r"of shape \[2, 2\]"):
        assert steps_read(tmp_path, encoding) == [1]


def test_values_in_another_dtypes_list_do_not_pass_for_zeros(tmp_path):
    events.write(tmp_path, events.tensor("x", 0, shape=(2,), double_val=[1, 2], **FLOATS))
    with pytest.warns(tbframe.CorruptLogWarning, match="not of its dtype"):
        assert read_every_way(tmp_path, kind="tensors").empty


def test_a_short_list_repeats_its_last_value(tmp_path):
    events.write(tmp_path, events.tensor("x", 0, shape=(2, 2), float_val=[1, 2], **FLOATS))
    assert read_every_way(tmp_path, kind="tensors")["value"][0].tolist() == [[1, 2], [2, 2]]


def test_large_records_come_back_whole(tmp_path):
    array, text = np.arange(50_000, dtype="<f4"), "é" * 100_000
    events.write(
        tmp_path,
        events.tensor("raw", 0, shape=array.shape, tensor_content=array.tobytes(), **FLOATS),
        events.tensor("list", 0, shape=array.shape, float_val=array.tolist(), **FLOATS),
        events.tensor("text", 0, plugin="text", string_val=[text.encode()], **STRINGS),
    )
    arrays = read_every_way(tmp_path, kind="tensors")["value"]
    assert [each.tolist() for each in arrays] == [array.tolist()] * 2
    assert read_every_way(tmp_path, kind="text")["value"].tolist() == [text]


def test_text_that_is_not_utf8_is_spelled_out(tmp_path):
    events.write(tmp_path, events.tensor("x", 0, plugin="text", string_val=[b"a\xff"], **STRINGS))
    assert read_every_way(tmp_path, kind="text")["value"].tolist() == ["a\\xff"]


@pytest.mark.parametrize("sample", ["greedy", 5])
def test_a_hyperparameter_named_like_another_kinds_column_changes_no_kind(tmp_path, sample):
    note = {"plugin": "text", "dtype": 7, "string_val": [b"words"]}
    run = tmp_path / f"sample={sample},width=1,height=2,left=1,right=2,count=3"
    curve = {"plugin": "pr_curves", "dtype": 1, "shape": [6, 2], "float_val": range(12)}
    events.write(run, [events.tensor("note", step, **note) for step in (0, 1, 2, 2)])
    events.append(run / events.NAME, [events.tensor("pr", step, **curve) for step in (0, 1)])
    text = tbframe.read_tfevents(tmp_path, kind="text", hparams=True)
    assert text.tb.select(steps="last")["step"].tolist() == [2]
    assert text.tb.downsample(2)["step"].tolist() == [0, 2]
    assert text.tb.show().html.count("words") == 4
    curves = tbframe.read_tfevents(tmp_path, kind="pr_curves", hparams=True)
    assert curves.tb.select(steps="last")["threshold"].tolist() == [0, 1]
