"""``view.code`` gives the same rows and the same picture, or fails plainly."""

import sys

import matplotlib.pyplot
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from pandas.testing import assert_frame_equal

import tbframe
from tests.events import curve, write
from tests.notebook.page import change, colours, frame_of, lines, status


@pytest.fixture
def run_code(monkeypatch):
    """Run an explorer's code in a notebook that has these variables."""

    def run_code(view, **variables):
        for name, value in variables.items():
            monkeypatch.setattr(sys.modules["__main__"], name, value, raising=False)
        exec(view.code, variables)
        matplotlib.pyplot.close(variables["figure"])
        assert_frame_equal(variables["selection"], view.frame)
        return variables["figure"]

    return run_code


def plotted(axes):
    return [line for line in axes.lines if not line.get_label().startswith("_")]


@pytest.mark.parametrize("source", ["path", "logs", "df"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"smoothing": 0.9, "x": "active", "hue": "lr", "logy": True, "x_range": (10, 50)},
        {"x": "train/lr", "hue": "lr", "band": False, "logx": True, "ylim": "robust"},
        {"hue": ["optimizer", "lr"]},
        {"hue": ["lr", "seed"], "band": False},
        {"x": "wall_time", "hue": "lr", "band": "iqr", "estimator": "median"},
    ],
)
def test_code_reproduces_the_frame_and_the_plot(sweep, explore, run_code, source, settings):
    sources = {"logs": tbframe.Logs(sweep), "df": pd.read_tfevents(sweep, hparams=True)}
    view = explore(sources.get(source, sweep), runs="*adam*", tags="val/loss")
    assert_frame_equal(
        view.frame.iloc[:, :5], pd.read_tfevents(sweep, runs="*adam*", tags="val/loss")
    )
    for name, value in settings.items():
        setattr(view, name, value)

    [axes] = run_code(view, mine=sources.get(source)).axes
    assert axes.get_yscale() == ("log" if view.logy else "linear")
    assert axes.get_xscale() == ("log" if view.logx else "linear")
    for ours, theirs in zip(lines(view, "val/loss").values(), plotted(axes), strict=True):
        assert np.isin(theirs.get_ydata(), ours["y"]).all()
        assert to_hex(theirs.get_color()) == colours(view)[ours["run"] or ours["runs"][0]]


def test_a_zoomed_chart_keeps_its_detail_and_y_range(explore, run_code):
    values = np.random.default_rng(0).random(50_000)
    frame = frame_of({"a": values, "b": values + 1})
    view = explore(frame)
    change(view, x_range=[1000, 1500], y_ranges=[["loss", [0.25, 0.5]]], run_search="a")
    [axes] = run_code(view, mine=frame).axes
    assert (axes.get_xlim(), axes.get_ylim()) == ((1000, 1500), (0.25, 0.5))
    [line] = plotted(axes)
    assert line.get_ydata().tolist() == values[999:1502].tolist()


def test_overlaid_tags_share_axes(sweep, explore, run_code):
    view = explore(sweep, runs="*adam,seed=0", overlay=[["train/loss", "val/loss"]])
    assert [len(plotted(axes)) for axes in run_code(view).axes] == [4, 2, 2]


def test_a_frame_with_no_name_or_changed_since_is_not_taken_for_another(explore, run_code):
    df = frame_of({"a": [1.0, 2.0]})
    with pytest.raises(NameError, match="YOUR_FRAME"):
        run_code(explore(df[df.step >= 1]), df=df)

    view = explore(df)
    run_code(view, df=df)
    df["value"] = 0.0
    assert "# No variable holds the source as it was explored" in view.code


def test_awkward_names_stay_names(tmp_path, explore, run_code):
    write(tmp_path / 'it\'s "[a]"\\', curve([0], "loss*"))
    write(tmp_path / "other", curve([0], "loss2"))
    view = explore(tmp_path, tags="loss*")
    view.runs.value = "it*"
    run_code(view)
    assert view.frame["tag"].tolist() == ["loss*"]

    view.runs.value = "other"
    assert view.frame.empty
    assert status(view) == "The selected runs have none of the selected tags."
