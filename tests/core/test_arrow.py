"""``Logs.to_arrow`` gives the rows of a read, a bounded batch at a time."""

import threading

import pandas as pd
import pyarrow as pa
import pytest

import tbframe
from tests.events import T0, append, curve, image, scalar, write


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr("tbframe._query.scan._BATCH_ROWS", 100)


def assert_same(reader, expected):
    batches = list(reader)
    frame = pa.Table.from_batches(batches, reader.schema).to_pandas()
    pd.testing.assert_frame_equal(frame, expected, check_categorical=False, check_dtype=False)
    return max(len(batch) for batch in batches)


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
@pytest.mark.parametrize(
    "query",
    [
        {},
        {"hparams": True, "restarts": "keep"},
        {"steps": slice(5, 1400, 3), "exclude": "short*"},
        {"steps": "last"},
        {"max_points": 30},
    ],
    ids=str,
)
def test_the_batches_are_the_rows_of_a_read(logs, query):
    write(logs / "lr=1", curve(range(1500)), curve(range(20), "val"))
    write(logs / "lr=1", curve(range(1400, 1600), plus=0.5, time=T0 + 10**5), name="tfevents.2")
    write(logs / "no steps", curve([0] * 700), scalar("nan", 0, float("nan")))
    for rank in range(3):
        write(logs / "parallel", curve(range(600), plus=rank / 4), name=f"tfevents.{rank}")
    for number in range(30):
        write(logs / f"short{number}", curve(range(9)))
    opened = tbframe.Logs(logs)
    assert assert_same(opened.to_arrow(**query), opened.read(**query)) <= 200


def test_nan_is_a_value_and_images_are_bytes(logs):
    write(logs, scalar("loss", 0, float("nan")), [image("i", n, b"%d" % n) for n in range(100)])
    assert tbframe.Logs(logs).to_arrow().read_all()["value"].null_count == 0
    batches = list(tbframe.Logs(logs).to_arrow(kind="images"))
    assert [len(batch) for batch in batches] == [64, 36]
    assert batches[1]["value"][0].as_py() == b"64"


def test_an_empty_selection_has_its_columns_and_damage_is_reported(logs):
    write(logs, curve(range(3)), b"not a record at all")
    reader = tbframe.Logs(logs).to_arrow(steps=9)
    with pytest.warns(tbframe.CorruptLogWarning):
        assert reader.read_all().shape == (0, 5)


def test_a_stream_outlasts_a_refresh_and_the_loss_of_the_index_in_another_thread(logs):
    path = write(logs, curve(range(5000)))
    opened = tbframe.Logs(logs)
    reader = opened.to_arrow()
    batches = [reader.read_next_batch()]
    append(path, curve(range(5000, 9000), time=T0 + 5000))
    opened.refresh()
    tbframe.clear_cache()
    thread = threading.Thread(target=batches.extend, args=[reader])
    thread.start()
    thread.join()
    assert pa.Table.from_batches(batches)["step"].to_pylist() == [*range(5000)]
