"""Images and audio stay in the log until they are opened."""

import gzip
import pickle
import random

import pytest

import tbframe
from tbframe._storage.files import Reader
from tests import events


def audio(tag, step, data, time=None):
    clip = {"sample_rate": 8000, "encoded_audio_string": data}
    return events.summary(step, time, tag=tag, audio=clip)


media = pytest.mark.parametrize(("kind", "make"), [("images", events.image), ("audio", audio)])


@pytest.fixture
def reads(monkeypatch):
    """The offset and length of every read of a log."""
    seen, read_into = [], Reader.read_into

    def spy(self, buffer, offset):
        seen.append((offset, len(buffer)))
        read_into(self, buffer, offset)

    monkeypatch.setattr(Reader, "read_into", spy)
    return seen


def test_listing_100_000_images_reads_no_payload(tmp_path, reads):
    events.write(tmp_path, [events.image("x", step, b"\x89PNG") for step in range(100)] * 1000)
    logs = tbframe.Logs(tmp_path)
    reads.clear()
    frame = logs.read(kind="images", restarts="keep")
    repr(frame)
    assert len(tbframe.read_tfevents(tmp_path, kind="images", restarts="keep")) == 100_000
    assert reads == []


@media
@pytest.mark.parametrize("size", [100, 200_000])
def test_opening_one_reads_only_its_record(tmp_path, reads, scanner, kind, make, size):
    payloads = [random.Random(step).randbytes(size) for step in range(3)]
    records = [make("x", step, payload) for step, payload in enumerate(payloads)]
    events.write(tmp_path, records)
    value = tbframe.read_tfevents(tmp_path, kind=kind)["value"][1]
    reads.clear()
    assert value.read() == payloads[1]
    assert reads == [(len(records[0]), len(records[1]))]


@media
@pytest.mark.parametrize("change", ["flipped", "rewritten", "truncated", "deleted"])
def test_a_changed_file_is_an_error_that_says_so(tmp_path, kind, make, change):
    path = events.write(tmp_path, make("x", 1, b"first"))
    [value] = tbframe.read_tfevents(tmp_path, kind=kind)["value"]
    data = path.read_bytes()
    path.unlink()
    changed = {
        "flipped": events.flipped(data, data.index(b"first")),
        "rewritten": make("x", 1, b"other"),
        "truncated": data[:-5],
    }
    if change in changed:
        path.write_bytes(changed[change])
    with pytest.raises(tbframe.LogChangedError, match=f"{events.NAME} has changed since"):
        value.read()


@media
def test_a_value_outlives_an_append_a_pickle_and_the_index(tmp_path, kind, make):
    path = events.write(tmp_path, make("x", 1, b"first"))
    pickled = pickle.dumps(tbframe.read_tfevents(tmp_path, kind=kind))
    events.append(path, make("x", 2, b"second"))
    tbframe.clear_cache()
    assert [value.read() for value in pickle.loads(pickled)["value"]] == [b"first"]


def test_values_load_from_a_gzipped_log(tmp_path):
    data = events.joined(events.version(), [events.image("x", s, b"%d" % s) for s in range(3)])
    events.write(tmp_path, gzip.compress(data), name=events.NAME + ".gz")
    frame = events.read_every_way(tmp_path, kind="images")
    assert [value.read() for value in frame["value"]] == [b"0", b"1", b"2"]


def test_values_show_themselves_in_a_notebook(tmp_path):
    parts = events.image("png", 0, b"\x89PNG"), events.image("video", 0, b"GIF89a")
    events.write(tmp_path, *parts, audio("x", 0, b"RIFF"))
    png, video = tbframe.read_tfevents(tmp_path, kind="images")["value"]
    [clip] = tbframe.read_tfevents(tmp_path, kind="audio")["value"]
    assert (png._repr_png_(), video._repr_png_()) == (b"\x89PNG", None)
    assert video._repr_html_() == '<img src="data:image/gif;base64,R0lGODlh">'
    assert clip._repr_html_() == '<audio controls src="data:audio/wav;base64,UklGRg=="></audio>'


def test_text_that_changed_after_opening_is_skipped_with_a_warning(tmp_path):
    def note(step, text):
        return events.tensor("x", step, plugin="text", dtype="DT_STRING", string_val=[text])

    events.write(tmp_path, note(1, b"one"), note(2, b"two"))
    logs = tbframe.Logs(tmp_path)
    events.write(tmp_path, note(1, b"one"), note(2, b"new"))
    with pytest.warns(tbframe.CorruptLogWarning, match="changed since it was indexed"):
        assert logs.read(kind="text")["value"].tolist() == ["one"]
