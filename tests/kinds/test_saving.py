"""Media as files, and the frames of a video."""

import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import PIL.ImageSequence
import pytest

import tbframe
from tests.events import image, write

WRITERS = Path(__file__).parents[1] / "data" / "writers"


def encoded(form, *colours, size=(3, 2)):
    first, *rest = (PIL.Image.new("RGB", size, colour) for colour in colours)
    first.save(file := io.BytesIO(), form, save_all=bool(rest), append_images=rest)
    return file.getvalue()


def names_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


@pytest.mark.parametrize(
    ("kind", "first"),
    [
        ("images", "tf2/picture/00000000_0.png"),
        ("audio", "tf2/sound/00000000_0.wav"),
        ("text", "tf2/notes/00000000.txt"),
    ],
)
def test_each_value_becomes_a_file_with_its_bytes(tmp_path, kind, first):
    frame = tbframe.read_tfevents(WRITERS / "tf2", kind=kind)
    saved = frame.tb.save(tmp_path)
    assert names_in(tmp_path)[0] == first
    assert len(names_in(tmp_path)) == len(frame)
    expected = [each.encode() if kind == "text" else each.read() for each in frame["value"]]
    assert [Path(path).read_bytes() for path in saved["path"]] == expected
    pd.testing.assert_frame_equal(saved.drop(columns="path"), frame.drop(columns="value"))


def test_any_names_give_distinct_files_inside_the_folder(tmp_path):
    names = [
        "..",
        "../..",
        "/abs",
        "a/b",
        "a_b",
        "A_B",
        "a",
        "b",
        "NUL",
        "c:\\d",
        "\0",
        "",
        "é" * 300,
    ]
    rows = [(run, tag, step) for run in names for tag in names for step in (-1, 1, 1)]
    frame = pd.DataFrame(rows, columns=["run", "tag", "step"])
    frame["value"] = [str(row) for row in range(len(frame))]
    paths = frame.tb.save(tmp_path / "out")["path"]
    assert os.listdir(tmp_path) == ["out"]
    assert len({name.lower() for name in names_in(tmp_path)}) == len(frame)
    assert [Path(path).read_text() for path in paths] == frame["value"].tolist()


def test_nothing_is_overwritten(tmp_path):
    frame = pd.DataFrame({"run": "a", "tag": "t", "step": [0, 1], "value": "old"})
    frame[1:].tb.save(tmp_path)
    with pytest.raises(FileExistsError, match="Nothing was written"):
        frame.assign(value="new").tb.save(tmp_path)
    assert [path.read_text() for path in tmp_path.rglob("*.txt")] == ["old"]
    with pytest.raises(TypeError, match="needs images, audio or text"):
        frame.assign(value=1.0).tb.save(tmp_path)


def test_a_series_becomes_one_gif_in_step_order(tmp_path):
    pictures = {0: encoded("PNG", "red"), 1: encoded("GIF", "lime", "blue", size=(4, 4))}
    write(tmp_path / "logs", [image("a/b", step, data) for step, data in pictures.items()])
    frame = tbframe.read_tfevents(tmp_path / "logs", kind="images")
    frame[::-1].tb.save(tmp_path / "out", gif=True)
    assert names_in(tmp_path / "out") == ["logs/a_b.gif"]
    with PIL.Image.open(tmp_path / "out/logs/a_b.gif") as gif:
        corners = [each.convert("RGB").getpixel((0, 0)) for each in PIL.ImageSequence.Iterator(gif)]
        assert (gif.size, corners) == ((4, 4), [(255, 0, 0), (0, 255, 0), (0, 0, 255)])


def test_frames_gives_a_whole_video_and_to_numpy_its_start(tmp_path):
    write(tmp_path, image("video", 0, encoded("GIF", "black", "red", "blue")))
    [video] = tbframe.read_tfevents(tmp_path, kind="images")["value"]
    assert video.frames().shape == (3, 2, 3, 3)
    assert video.frames()[:, 0, 0].tolist() == [[0, 0, 0], [255, 0, 0], [0, 0, 255]]
    assert np.array_equal(video.to_numpy(), video.frames()[0])


def test_torchs_video():
    [video] = tbframe.read_tfevents(WRITERS.parent / "frameworks/torch/video", kind="images")[
        "value"
    ]
    assert video.frames().shape == (5, 8, 8, 3)
    assert video.frames().mean(axis=(1, 2, 3)).tolist() == [0, 51, 102, 153, 204]


@pytest.mark.parametrize("bad", [b"no image", encoded("PNG", "red", size=(99, 99))[:-60]])
def test_a_failure_leaves_nothing_in_the_way_of_another_try(tmp_path, bad):
    write(tmp_path / "logs", image("a", 0, encoded("PNG", "red")), image("b", 0, bad))
    frame = tbframe.read_tfevents(tmp_path / "logs", kind="images")
    with pytest.raises(ValueError, match="'b' in run 'logs' cannot be decoded"):
        frame.tb.save(tmp_path / "out", gif=True)
    assert os.listdir(tmp_path) == ["logs"]


def test_16_bit_grey_keeps_its_shade_in_a_gif(tmp_path):
    PIL.Image.new("I;16", (3, 2), 100 * 257).save(file := io.BytesIO(), "PNG")
    write(tmp_path / "logs", image("depth", 0, file.getvalue()))
    frame = tbframe.read_tfevents(tmp_path / "logs", kind="images")
    with PIL.Image.open(frame.tb.save(tmp_path / "out", gif=True)["path"][0]) as gif:
        assert gif.convert("RGB").getpixel((0, 0)) == (100, 100, 100)


def test_no_name_is_a_logs_or_differs_from_another_only_in_its_accents_form(tmp_path):
    tags = ["\xe9", "e\u0301", "tfevents"]
    pd.DataFrame({"run": "a", "tag": tags, "step": 0, "value": ""}).tb.save(tmp_path)
    assert set(os.listdir(tmp_path / "a")) == {"\xe9", "e\u0301~2", "%74fevents"}
