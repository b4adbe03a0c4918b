import re

import numpy as np
import pandas as pd
import pytest

import tbframe
from tbframe._demo import write_sweep
from tbframe.errors import SelectionWarning
from tests.analysis.frames import NAN, series, stack


@pytest.fixture
def frame():
    parts = [
        series([1, 2, NAN], run=r, tag=t) for r in ("lr[0.1]", "b") for t in ("val/loss", "lr")
    ]
    return stack(*parts).astype({"run": "category", "tag": "category"})


def test_names_globs_and_regexes(frame):
    chosen = frame.tb.select("lr[0.1]", "*/loss")
    assert chosen["run"].cat.categories.tolist() == ["lr[0.1]"]
    assert chosen["tag"].tolist() == ["val/loss"] * 3
    assert frame.tb.select(runs=[re.compile("^b")]).index.equals(pd.RangeIndex(6))
    with pytest.warns(SelectionWarning, match="val/loss"):
        assert frame.tb.select(tags="val/los").empty


@pytest.mark.parametrize(
    ("steps", "expected"), [(slice(0, 2), [1, 0]), (1, [1]), ([0, 2], [2, 0]), ("last", [2])]
)
def test_steps_in_any_row_order(frame, steps, expected):
    assert frame[::-1].tb.select(steps=steps)["step"].tolist() == expected * 4


def test_downsample_keeps_ends_and_extremes_in_any_row_order():
    values = np.zeros(1000)
    values[[123, 456, 789]] = 5, -5, NAN
    frame = stack(series(values), series([1, 2], run="b")).sample(frac=1, random_state=0)
    steps = frame.tb.downsample(10).groupby("run")["step"].agg(set)
    assert {0, 123, 456, 789, 999} <= steps["a"]
    assert len(steps["a"]) <= 10
    assert steps["b"] == {0, 1}


@pytest.mark.parametrize(
    "event",
    [
        {"left": [0, 0, 1], "right": [0, 1, 2], "count": 1},
        {"threshold": [0, 0.5, 1], "precision": 1, "recall": 1},
        {"sample": [0, 1, 2], "value": "an image"},
    ],
    ids=["histograms", "pr_curves", "images"],
)
def test_events_stay_whole_even_at_a_repeated_step(event):
    steps = [0, 1, 2, 3, 3]
    frame = stack(*(pd.DataFrame(event).assign(step=s, event=n) for n, s in enumerate(steps)))
    frame = frame.assign(run="a", tag="t")
    assert frame.tb.select(steps="last")["event"].tolist() == [4, 4, 4]
    assert frame.tb.downsample(2)["event"].tolist() == [0, 0, 0, 4, 4, 4]
    shuffled = frame[frame["event"] < 4].sample(frac=1, random_state=1)
    assert sorted(shuffled.tb.downsample(2)["event"]) == [0, 0, 0, 3, 3, 3]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    write_sweep(folder := tmp_path_factory.mktemp("sweep"))
    return tbframe.Logs(folder, cache=False)


@pytest.mark.parametrize("kind", ["scalars", "histograms", "images", "text"])
def test_filters_give_what_the_readers_give(sweep, kind):
    whole = sweep.read(kind=kind)
    for filters in ({"runs": "*seed=1", "steps": slice(0, 600)}, {"steps": "last"}):
        pd.testing.assert_frame_equal(whole.tb.select(**filters), sweep.read(kind=kind, **filters))
    for n in (1, 3, 20):
        pd.testing.assert_frame_equal(whole.tb.downsample(n), sweep.read(kind=kind, max_points=n))
