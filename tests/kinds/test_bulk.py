"""Histograms, text and PR curves are decoded in bulk, beside odd and damaged ones."""

import numpy as np
import pytest

import tbframe
from tbframe._events import values
from tests.events import event, flipped, joined, read_every_way, summary, tensor, write

pytestmark = pytest.mark.usefixtures("scanner")


def buckets(step, count=2):
    return [[step + n, step + n + 1, 10 * n + 1] for n in range(count)]


def histogram(step, count=2, tag="h", dtype=2, field="double_val"):
    numbers = {field: np.ravel(buckets(step, count)).tolist()}
    return tensor(tag, step, plugin="histograms", dtype=dtype, shape=[count, 3], **numbers)


def old_histogram(step):
    limits, counts = [-1e308, step + 1, step + 2, 1e308], [0, 1, 11, 0]
    return {"min": step, "max": step + 2, "bucket_limit": limits, "bucket": counts}


def text(step, *strings):
    return tensor("t", step, plugin="text", dtype=7, shape=[len(strings)], string_val=strings)


def test_histograms_of_every_form_keep_their_order(tmp_path):
    write(
        tmp_path,
        [histogram(0), histogram(0, 5, tag="other"), histogram(1, 3), histogram(2, 0)],
        [histogram(3, dtype=3, field="int_val"), histogram(4, dtype=1, field="float_val")],
        [summary(5, tag="h", histo=old_histogram(5)), histogram(6, 4000), histogram(7, 1)],
        event(8, summary={"value": [{"tag": tag, "histo": old_histogram(8)} for tag in "ghi"]}),
    )
    frame = read_every_way(tmp_path, kind="histograms", tags="h")
    expected = [
        [step, *bucket]
        for step, count in enumerate([2, 3, 0, 2, 2, 2, 4000, 1, 2])
        for bucket in buckets(step, count)
    ]
    assert frame[["step", "left", "right", "count"]].to_numpy().tolist() == expected


@pytest.mark.parametrize(("odd", "shown"), [(b"", ""), (b"\xff!", "\\xff!"), ("é".encode(), "é")])
def test_text_of_every_form(tmp_path, odd, shown):
    write(tmp_path, text(0, b"a"), text(1, odd), text(2, b"b", b"c"), text(3, b"d"))
    found = read_every_way(tmp_path, kind="text")["value"]
    assert found.tolist() == ["a", shown, "|  |\n| --- |\n| b |\n| c |", "d"]
    assert found.dtype == tbframe.read_tfevents(tmp_path, kind="text", steps=9)["value"].dtype


def test_a_record_that_rots_after_indexing_costs_only_its_own_rows(tmp_path):
    records = [histogram(step) for step in range(4)]
    opened = tbframe.Logs(write(tmp_path, records))
    write(tmp_path, flipped(joined(records), len(joined(records[:2])) + 70))
    with pytest.warns(tbframe.CorruptLogWarning, match="1 problem"):
        frame = opened.read(kind="histograms")
    assert frame["left"].tolist() == [0, 1, 1, 2, 3, 4]


def test_the_kernel_leaves_no_usual_value_to_protobuf(tmp_path, scanner, monkeypatch):
    curve = {"plugin": "pr_curves", "dtype": 1, "shape": [6, 2], "float_val": range(12)}
    for step in range(3):
        old = summary(step, tag="old", histo=old_histogram(step))
        write(
            tmp_path / str(step), histogram(step), old, text(step, b"a"), tensor("p", step, **curve)
        )
    opened, decoded = tbframe.Logs(tmp_path), []
    for name in ("histogram", "pr_curve", "text"):
        decode = getattr(values, name)
        monkeypatch.setattr(values, name, lambda v, decode=decode: decoded.append(v) or decode(v))
    assert [len(opened.read(kind=kind)) for kind in ("histograms", "text")] == [12, 3]
    first = opened.read(kind="pr_curves").iloc[:2, 4:].to_numpy().tolist()
    assert first == [[0, 8, 10, 0, 2, 4, 6], [1, 9, 11, 1, 3, 5, 7]]
    assert len(decoded) == (0 if scanner == "kernel" else 12)
