"""What the kernel sends for the panels other than Charts."""

import re

import pandas as pd
import pytest

from tbframe.errors import SelectionWarning
from tests.events import curve, image, write
from tests.notebook.page import change, frame_of, panel, sent


def test_only_panels_with_something_to_show_get_a_tab(sweep, tmp_path, explore):
    tabs = ["charts", "table", "sweep", "histograms", "images", "text", "code"]
    assert sent(explore(sweep), "catalog")["panels"] == tabs
    write(tmp_path / "bare", curve([0]))
    assert sent(explore(tmp_path / "bare"), "catalog")["panels"] == ["charts", "table", "code"]


def test_the_table_covers_runs_that_are_not_selected_and_is_never_smoothed(explore, monkeypatch):
    monkeypatch.setattr("tbframe._explorer.panels.table._BATCH_ROWS", 2)
    frame = frame_of({"a": [3.0, 1.0, 2.0], "b": [5.0], "c": [7.0, 8.0]})
    [column] = panel(explore(frame, runs="b", smoothing=0.9), "table")["columns"]
    assert (column["last"], column["last_step"]) == ([2, 5, 8], [2, 0, 1])
    assert (column["min"], column["min_step"]) == ([1, 5, 7], [1, 0, 0])


@pytest.mark.parametrize("best", ["val_loss", "Eval/Loss", "loss/validation", "testLoss"])
def test_the_first_score_is_on_held_out_data(explore, best):
    frame = frame_of({"a": [1.0, 2.0], "b": [2.0, 3.0]}, lr=[1, 2])
    tags = ["Critic_value_loss", "evaluation_loss_vs_iterations", best]
    scores = panel(explore(pd.concat(frame.assign(tag=tag) for tag in tags)), "sweep")["scores"]
    assert [score["tag"] for score in scores if score["is_default"]] == [best]


def test_importance_is_the_accessors(sweep, explore):
    [score] = panel(explore(sweep, tags="val/loss"), "sweep")["scores"]
    expected = pd.read_tfevents(sweep, hparams=True).tb.importance("val/loss", "min")
    assert dict(score["importance"]["min"]) == pytest.approx(
        dict(zip(expected["hparam"], expected["share"], strict=True))
    )


@pytest.mark.parametrize("how", ["last", "min"])
def test_importance_treats_unfinished_and_diverged_runs_as_the_accessor_does(explore, how):
    curves = {f"r{n}": [n % 2 + n / 50 + 9 / (1 + step) for step in range(50)] for n in range(8)}
    curves |= {"cut": curves["r0"][:5], "dead": [*curves["r1"][:25], *[0.0] * 25]}
    frame = frame_of(curves, lr=[1, 2] * 5, seed=[n // 2 for n in range(10)])
    content = panel(explore(frame), "sweep")
    with pytest.warns(SelectionWarning, match="cut"):
        expected = frame.tb.importance("loss", how)
    assert dict(content["scores"][0]["importance"][how]) == pytest.approx(
        dict(zip(expected["hparam"], expected["share"], strict=True))
    )
    assert content["remarks"] == ["Importance leaves out 1 unfinished run."]


@pytest.mark.parametrize("as_frame", [False, True])
def test_image_slider_shows_each_runs_latest_image_up_to_a_step(tmp_path, explore, as_frame):
    write(tmp_path / "a", [image("x", step, b"a%d" % step) for step in (0, 10, 20)])
    write(tmp_path / "b", [image("x", step, b"b%d" % step) for step in (5, 15)])
    view = explore(pd.read_tfevents(tmp_path, kind="images") if as_frame else tmp_path)

    def on_screen():
        [entry] = sent(view, "content")["images"]["entries"]
        return [sample["bytes"] for item in entry["items"] for sample in item["samples"]]

    assert on_screen() == [b"a20", b"b15"]
    change(view, focus={"images": {"tag": "x", "step": 10}})
    assert on_screen() == [b"a10", b"b5"]
    assert len(view.frame) == 5
    made = {"YOUR_FRAME": view.frame}
    *statements, last = view.code.splitlines()
    exec("\n".join(statements), made)
    assert re.findall(r"step (\d+)", eval(last, made).html) == ["10", "5"]


def test_an_image_that_is_gone_says_so_in_its_place(tmp_path, explore):
    path = write(tmp_path / "a", image("x", 0, b"GIF89a"))
    frame = pd.read_tfevents(tmp_path, kind="images")
    path.unlink()
    [entry] = panel(explore(frame), "images")["entries"]
    assert path.name in entry["items"][0]["samples"][0]["failure"]
