import re
import shutil
import threading
import time

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from traitlets import TraitError

import tbframe
from tests.events import T0, append, curve, flipped, start, write
from tests.notebook.browser import eventually
from tests.notebook.page import change, lines, listed, notices, request, sent, status

INTERVAL = 0.02


def steps(view, tag="loss"):
    return {name: line["x"] for name, line in lines(view, tag).items()}


def live_threads():
    return [thread for thread in threading.enumerate() if thread.name == "tbframe-live"]


def test_a_missing_folder_is_waited_for(tmp_path, explore):
    view = explore(tmp_path / "logs", interval=INTERVAL, hue="lr", band=False)
    assert status(view) == f"Waiting for event files in {tmp_path / 'logs'}."
    assert view.live
    assert view.frame.empty

    write(tmp_path / "logs" / "lr=1", curve([0, 1]))
    eventually(lambda: steps(view) == {"lr=1": [0, 1]})
    assert not status(view) + notices(view)
    assert view.frame["lr"].tolist() == [1, 1]


def test_live_follows_appends_damage_restarts_and_new_and_deleted_runs(tmp_path, explore):
    path = write(tmp_path / "a", curve(range(3)))
    view = explore(tmp_path, interval=INTERVAL)
    change(view, live=True)

    append(path, curve([3]))
    eventually(lambda: steps(view) == {"a": [0, 1, 2, 3]})
    assert listed(view.runs) == ["● a · step 3"]
    write(tmp_path / "b", curve([7]))
    eventually(lambda: steps(view) == {"a": [0, 1, 2, 3], "b": [7]})
    assert_frame_equal(view.frame, pd.read_tfevents(tmp_path))

    append(path, flipped(curve([4])[0], 20), curve([5]))
    eventually(lambda: steps(view).get("a") == [0, 1, 2, 3, 5])
    eventually(lambda: "bad_checksum" in notices(view))
    append(path, start(2, T0 + 50), curve([2], time=T0 + 51))
    eventually(lambda: steps(view).get("a") == [0, 1, 2])
    shutil.rmtree(tmp_path / "a")
    eventually(lambda: steps(view) == {"b": [7]})
    assert view.runs.value == ("b",)


def test_a_pattern_takes_in_new_runs_and_a_pick_does_not(tmp_path, explore):
    for run in ("a1", "b1"):
        write(tmp_path / run, curve([0]))
    view = explore(tmp_path, runs="a*", live=True, interval=INTERVAL)
    write(tmp_path / "a2", curve([0]))
    eventually(lambda: view.runs.value == ("a1", "a2"))

    view.runs.value = "b1"
    path = write(tmp_path / "a3", curve([0]))
    append(path.parent.parent / "b1" / path.name, curve([1]))
    eventually(lambda: len(listed(view.runs)) == 4 and steps(view) == {"b1": [0, 1]})


def test_a_failure_is_shown_and_outlived(tmp_path, explore, monkeypatch):
    path = write(tmp_path / "a", curve([0]))
    view = explore(tmp_path, live=True, interval=INTERVAL)

    def unreachable(*arguments, **options):
        raise ConnectionError("the share is gone")

    with monkeypatch.context() as patch:
        patch.setattr("tbframe._sources.source.Source.listing", unreachable)
        eventually(lambda: "ConnectionError: the share is gone" in notices(view))
        append(path, curve([1]))
    eventually(lambda: steps(view) == {"a": [0, 1]} and not notices(view))


def test_damage_that_raises_stays_in_view(tmp_path, explore):
    path = write(tmp_path / "a", curve([0]))
    view = explore(tbframe.Logs(tmp_path, on_corrupt="raise"), live=True, interval=INTERVAL)
    append(path, curve([1]))
    eventually(lambda: steps(view) == {"a": [0, 1]})
    append(path, flipped(curve([2])[0], 20), curve([3]))
    eventually(lambda: listed(view.runs) == ["⚠ ● a · step 3"])
    eventually(lambda: "bad_checksum" in notices(view))


def test_no_thread_outlasts_the_switch_or_the_widget(tmp_path, explore):
    write(tmp_path / "a", curve([0]))
    view = explore(tmp_path, live=True, interval=3600)
    assert len(live_threads()) == 1
    view.live = False
    eventually(lambda: not live_threads())

    view.live = True
    view.close()
    assert not live_threads()
    with pytest.raises(TraitError, match="closed"):
        view.live = True


def test_the_frame_is_current_when_read(tmp_path, explore):
    path = write(tmp_path / "a", curve([0]))
    view = explore(tmp_path, live=True, interval=3600)
    append(path, curve([1]))
    assert view.frame["step"].tolist() == [0, 1]
    append(path, curve([2]))
    assert view.frame["step"].tolist() == steps(view)["a"] == [0, 1, 2]


def test_new_tags_join_the_charts_being_watched(tmp_path, explore):
    watched = ("grad", "lr", "speed", "x/loss")
    path = write(tmp_path / "a", *(curve([0], tag) for tag in watched))
    view = explore(tmp_path, live=True, interval=INTERVAL)
    append(path, *(curve([0], tag) for tag in ("acc", "error", "loss", "reward")))
    eventually(lambda: "reward" in view.tags.value)
    assert set(watched) < set(view.tags.value)


def test_each_restart_is_reported_with_the_count_of_the_moment(tmp_path, explore):
    path = write(tmp_path / "a", curve(range(10)))
    view = explore(tmp_path, live=True, interval=INTERVAL)
    append(path, start(7, T0 + 50), curve([7, 8], time=T0 + 51))
    eventually(lambda: re.search(r"\b3 values", notices(view)))
    append(path, start(5, T0 + 60), curve([5, 6], time=T0 + 61))
    eventually(lambda: re.search(r"\b7 values", notices(view)))
    assert "3 values" not in notices(view)


def test_the_selection_outlives_a_wipe_of_the_logs(tmp_path, explore):
    def train():
        for run in "ab":
            write(tmp_path / "logs" / run, curve([0]), curve([0], "lr"))

    train()
    view = explore(tmp_path / "logs", live=True, interval=INTERVAL)
    change(view, runs=["b"], tags=["lr"])
    shutil.rmtree(tmp_path / "logs")
    eventually(lambda: status(view).startswith("Waiting"))
    train()
    eventually(lambda: len(sent(view, "catalog")["runs"]) == 2 and steps(view, "lr"))
    assert (view.runs.value, view.tags.value) == (("b",), ("lr",))


def test_a_page_can_ask_for_what_the_thread_sent(tmp_path, explore, monkeypatch):
    path = write(tmp_path / "a", curve([0]))
    view, passed_on = explore(tmp_path, live=True, interval=INTERVAL), set()

    def as_in_colab(data, buffers=None):
        if threading.current_thread() is threading.main_thread():
            passed_on.update(name for name, *_ in data.get("buffer_paths", ()))

    monkeypatch.setattr(view, "_send", as_in_colab)
    append(path, curve([1]))
    eventually(lambda: steps(view) == {"a": [0, 1]})
    assert "_content" not in passed_on
    request(view, "resend")
    assert "_content" in passed_on


def test_only_logs_that_are_being_written_are_live_by_default(tmp_path, explore):
    for name, age in (("old", 330), ("fresh", 270)):
        write(tmp_path / name, curve([0], time=time.time() - age))
    assert explore(tmp_path / "fresh").live
    assert not explore(tmp_path / "old").live
    assert not explore(tmp_path / "fresh", live=False).live
    assert not explore(pd.read_tfevents(tmp_path)).live


def test_none_undoes_an_option(sweep, explore):
    view = explore(sweep, hue="lr", ylim="robust")
    view.x_range = (0, 10)
    view.hue = view.ylim = view.x_range = None
    assert [sent(view, "settings")[name] for name in ("hue", "ylim", "x_range")] == [[], None, None]
