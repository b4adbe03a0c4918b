import base64
import io
import wave
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from tensorboardX import SummaryWriter
from tensorboardX.proto.summary_pb2 import Summary

import tbframe
from tests.analysis.frames import series

MARKUP = "<img src=x onerror=alert(1)>\"'&$x$</td>"


class Page(HTMLParser):
    """The text and the elements that a browser would find."""

    def __init__(self, gallery):
        super().__init__()
        self.texts, self.elements = [], []
        self.feed(gallery._repr_html_())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data)

    def sources(self, tag):
        return [attributes["src"] for name, attributes in self.elements if name == tag]


def texts(values, run="a", tag="notes"):
    return pd.DataFrame({"run": run, "tag": tag, "step": range(len(values)), "value": values})


def test_all_text_is_escaped():
    page = Page(texts([MARKUP], run=MARKUP, tag=MARKUP).tb.show())
    assert page.texts == [MARKUP, MARKUP, "step 0", MARKUP]
    assert page.sources("img") == []


def test_layout_is_by_run_and_step_and_says_what_is_left_out():
    frame = pd.concat(texts([f"{r}@{s}" for s in range(9)], run=r) for r in ("r10", "r2", "r30"))
    assert Page(frame[::-1].tb.show(max_runs=2, max_steps=2)).texts == [
        "notes",
        *["r2", "step 0", "r2@0", "step 8", "r2@8"],
        *["r10", "step 0", "r10@0", "step 8", "r10@8"],
        "2 of 3 runs; max_runs= shows more.",
        "2 of 9 steps; max_steps= shows more.",
    ]
    assert Page(frame.tb.show(runs="r30", steps=4)).texts == ["notes", "r30", "step 4", "r30@4"]


def test_long_text_is_cut_with_a_note():
    assert Page(texts(["x" * 5000]).tb.show()).texts[-2:] == [
        "x" * 4000,
        "and 1,000 more characters",
    ]


def test_empty_frame_shows_nothing():
    assert Page(texts([]).tb.show()).texts == ["Nothing to show."]


def test_wrong_kind_points_to_the_other_method():
    with pytest.raises(TypeError, match=r"df\.tb\.plot"):
        series([1]).tb.show()
    with pytest.raises(TypeError, match=r"df\.tb\.show"):
        texts(["a"]).tb.plot()
    with pytest.raises(ValueError, match="max_steps=0"):
        texts(["a"]).tb.show(max_steps=0)


def decoded(source):
    return base64.b64decode(source.partition(",")[2])


@pytest.fixture
def images(tmp_path):
    with SummaryWriter(str(tmp_path / "run")) as writer:
        for step in range(20):
            writer.add_image("digits", np.full((3, 4, 4), step, np.uint8), step)
    return tbframe.read_tfevents(tmp_path, kind="images")


def test_only_the_images_shown_are_loaded_and_each_once(images, monkeypatch):
    first, last = images["value"][0].read(), images["value"][19].read()
    loads, read = [], tbframe.Image.read
    monkeypatch.setattr(tbframe.Image, "read", lambda image: loads.append(image) or read(image))
    sources = Page(images.tb.show(max_steps=2)).sources("img")
    assert [decoded(source) for source in sources] == [first, last]
    assert len(loads) == 2


def test_image_whose_log_is_gone_says_so(images, tmp_path):
    next(tmp_path.glob("run/*")).unlink()
    assert "Could not be loaded" in Page(images.tb.show(steps=3)).texts[-1]


def test_audio_gets_a_player_whatever_type_the_log_claims(tmp_path):
    with wave.open(clip := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(160))
    audio = {"sample_rate": 8000, "encoded_audio_string": clip.getvalue(), "content_type": MARKUP}
    with SummaryWriter(str(tmp_path)) as writer:
        writer.file_writer.add_summary(Summary(value=[{"tag": "clip", "audio": audio}]), 1)
    page = Page(tbframe.read_tfevents(tmp_path, kind="audio").tb.show())
    assert [decoded(source) for source in page.sources("audio")] == [clip.getvalue()]
    assert page.sources("img") == []
