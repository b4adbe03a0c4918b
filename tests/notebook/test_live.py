import shutil
import threading

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from traitlets import TraitError

import tbframe
from tests.events import T0, append, curve, flipped, start, write
from tests.notebook.lab import eventually
from tests.notebook.page import control, lines, listed, text, xs

INTERVAL = 0.02


def steps(view, tag="loss"):
    return {name: xs(line) for name, line in lines(view, tag).items()}


def live_threads():
    return [thread for thread in threading.enumerate() if thread.name == "tbframe-live"]


def test_a_missing_folder_is_waited_for(tmp_path, explore):
    view = explore(tmp_path / "logs", interval=INTERVAL, hue="lr", band=False)
    assert text(view, "status") == f"Waiting for event files in {tmp_path / 'logs'}."
    assert view.live
    assert view.frame.empty

    write(tmp_path / "logs" / "lr=1", curve([0, 1]))
    eventually(lambda: steps(view) == {"lr=1": [0, 1]})
    assert not text(view, "status") + text(view, "notices")
    assert view.frame["lr"].tolist() == [1, 1]


def test_live_follows_appends_damage_restarts_and_new_and_deleted_runs(tmp_path, explore):
    path = write(tmp_path / "a", curve(range(3)))
    view = explore(tmp_path, interval=INTERVAL)
    control(view, "Live").value = True

    append(path, curve([3]))
    eventually(lambda: steps(view) == {"a": [0, 1, 2, 3]})
    assert listed(view.runs) == ["● a · step 3"]
    write(tmp_path / "b", curve([7]))
    eventually(lambda: steps(view) == {"a": [0, 1, 2, 3], "b": [7]})
    assert_frame_equal(view.frame, pd.read_tfevents(tmp_path))

    append(path, flipped(curve([4])[0], 20), curve([5]))
    eventually(lambda: steps(view).get("a") == [0, 1, 2, 3, 5])
    eventually(lambda: "bad_checksum" in text(view, "notices"))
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
        patch.setattr("tbframe._runs.source.Source.find", unreachable)
        eventually(lambda: "ConnectionError: the share is gone" in text(view, "notices"))
        append(path, curve([1]))
    eventually(lambda: steps(view) == {"a": [0, 1]} and not text(view, "notices"))


def test_damage_that_raises_stays_in_view(tmp_path, explore):
    path = write(tmp_path / "a", curve([0]))
    view = explore(tbframe.Logs(tmp_path, on_corrupt="raise"), live=True, interval=INTERVAL)
    append(path, curve([1]))
    eventually(lambda: steps(view) == {"a": [0, 1]})
    append(path, flipped(curve([2])[0], 20), curve([3]))
    eventually(lambda: listed(view.runs) == ["⚠ ● a · step 3"])
    eventually(lambda: "bad_checksum" in text(view, "notices"))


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
