import base64
import math
import re
import sys

import ipywidgets
import matplotlib.pyplot
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from traitlets import TraitError

import tbframe
from tbframe._query.plan import Plan
from tests.events import T0, append, curve, flipped, image, scalar, write
from tests.notebook.page import (
    control,
    drawing,
    having,
    lines,
    open_tab,
    part,
    table,
    text,
    xs,
    ys,
)


def frame_of(curves, **hparams):
    return pd.concat(
        pd.DataFrame(
            {"run": run, "tag": "loss", "step": range(len(values)), "value": values}
        ).assign(**{name: column[at] for name, column in hparams.items()})
        for at, (run, values) in enumerate(curves.items())
    )


def test_opens_on_the_latest_runs_and_their_headline_tags(tmp_path, explore):
    tags = ["epoch", "a", "b", "grad/x/y", "sys/error", "train/loss", "val/acc"]
    for n in range(25):
        write(tmp_path / f"run{n}", [scalar(tag, 0, 1.0, T0 + n) for tag in tags])
    view = explore(tmp_path)
    assert view.runs.value == tuple(f"run{n}" for n in range(5, 25))
    assert view.tags.value == ("a", "b", "train/loss", "val/acc")
    assert not view.live


def test_only_the_selected_tags_are_loaded(sweep, explore, monkeypatch):
    loaded, read = set(), Plan.frame

    def spy(*arguments, **options):
        frame = read(*arguments, **options)
        loaded.update(frame["tag"])
        return frame

    monkeypatch.setattr(Plan, "frame", spy)
    view = explore("logs", tags="val/loss")
    view.smoothing = 0.5
    assert loaded == {"val/loss"}


@pytest.mark.parametrize("source", ["path", "logs", "df"])
@pytest.mark.parametrize(
    "settings",
    [{}, {"smoothing": 0.9, "x": "active", "hue": "lr", "logy": True, "x_range": (10, 50)}],
)
def test_code_reproduces_the_frame_and_the_plot(sweep, explore, monkeypatch, source, settings):
    sources = {"logs": tbframe.Logs(sweep), "df": pd.read_tfevents(sweep, hparams=True)}
    monkeypatch.setattr(sys.modules["__main__"], "mine", sources.get(source), raising=False)
    view = explore(sources.get(source, sweep), runs="*adam*", tags="val/loss")
    assert_frame_equal(
        view.frame.iloc[:, :5], pd.read_tfevents(sweep, runs="*adam*", tags="val/loss")
    )
    for name, value in settings.items():
        setattr(view, name, value)

    made = {"mine": sources.get(source)}
    exec(view.code, made)
    matplotlib.pyplot.close(made["figure"])

    assert_frame_equal(made["selection"], view.frame)
    [axes] = made["figure"].axes
    plotted = [line for line in axes.lines if not line.get_label().startswith("_")]
    assert len(plotted) == (2 if settings else 6)
    assert axes.get_yscale() == ("log" if settings else "linear")
    for ours, theirs in zip(lines(view, "val/loss").values(), plotted, strict=True):
        assert ys(ours) == pytest.approx(np.interp(xs(ours), *theirs.get_data()))


def test_awkward_names_stay_names(tmp_path, explore):
    write(tmp_path / 'it\'s "[a]"\\', curve([0], "loss*"))
    write(tmp_path / "other", curve([0], "loss2"))
    view = explore(tmp_path, tags="loss*")
    made = {}
    view.runs.value = "it*"
    exec(view.code.rpartition("figure")[0], made)
    assert made["selection"]["tag"].tolist() == ["loss*"]

    view.runs.value = "other"
    assert view.frame.empty
    assert text(view, "status") == "The selected runs have none of the selected tags."


def test_smoothing_reaches_chart_and_frame():
    view = frame_of({"a": [4.0, 1.0]}).tb.explore()
    control(view, "Smoothing").value = 0.5
    line = lines(view, "loss")["a"]
    assert (ys(line), ys(line["raw"])) == ([4.0, 2.0], [4.0, 1.0])
    assert view.frame[["value", "raw"]].to_numpy().tolist() == [[4.0, 4.0], [2.0, 1.0]]


def test_time_axes(tmp_path, explore):
    write(
        tmp_path / "a", [scalar("loss", n, 1.0, T0 + t) for n, t in enumerate([0, 60, 9060, 9120])]
    )
    view = explore(tmp_path)
    view.x_range = (0, 1)
    control(view, "X").value = "elapsed"
    assert xs(lines(view, "loss")["a"]) == [0, 60, 9060, 9120]
    control(view, "X").value = "active"
    assert xs(lines(view, "loss")["a"]) == view.frame["active"].tolist() == [0, 60, 60, 120]


def test_groups_get_a_mean_and_a_band_or_only_a_colour(explore):
    view = explore(frame_of({"a": [1.0], "b": [3.0], "c": [9.0]}, lr=[0.1, 0.1, None]))
    control(view, "Colour").label = "lr"
    pair, single = lines(view, "loss").values()
    assert (pair["name"], single["name"]) == ("lr=0.1 (mean of 2 runs)", "lr=none (mean of 1 run)")
    # Student's t for one degree of freedom, from a table.
    assert ys(pair) + ys(pair["high"]) == pytest.approx([2.0, 2 + 12.706], abs=1e-3)

    control(view, "Band").value = False
    a, b, c = (line["colour"] for line in lines(view, "loss").values())
    assert a == b == pair["colour"] != c


@pytest.mark.parametrize("values", [["none", None], ["1", 1]])
def test_values_that_read_alike_are_groups_of_their_own(explore, values):
    frame = frame_of({"a": [0.0], "b": [100.0]}, aug=values)
    drawn = lines(explore(frame, hue="aug"), "loss")
    assert ys(drawn[f"aug={values[0]!r} (mean of 1 run)"]) == [0]
    assert sorted(map(ys, drawn.values())) == [[0], [100]]
    assert len({line["colour"] for line in drawn.values()}) == 2

    figure = frame.tb.plot(hue="aug")
    matplotlib.pyplot.close(figure)
    plotted = {line.get_label(): list(line.get_ydata()) for line in figure.axes[0].lines}
    assert list(plotted.values()) == list(map(ys, drawn.values()))


def test_a_run_keeps_its_colour(tmp_path, explore):
    for run in "bcd":
        write(tmp_path / run, curve([0]))
    view = explore(tmp_path)

    def colours():
        return {name: line["colour"] for name, line in lines(view, "loss").items()}

    before = colours()
    view.runs.value = "d"
    assert colours() == {"d": before["d"]}
    write(tmp_path / "a", curve([0]))
    control(view, "Reload").click()
    view.runs.value = None
    assert colours().items() > before.items()
    assert len(set(colours().values())) == 4


@pytest.mark.parametrize("gap", [0.5, math.nan, math.inf])
def test_points_are_bounded_keep_spikes_and_zoom_brings_detail(explore, gap):
    values = np.random.default_rng(0).random(100_003)
    values[[777, 778, 60_000, 100_001]] = 50, gap, -50, 20
    view = explore(frame_of({"a": values}))
    line = lines(view, "loss")["a"]
    assert len(xs(line)) <= 1000
    assert {0, 777, 60_000, 100_001, 100_002} <= set(xs(line))

    having(view, "drawing").set_state({"x_range": [5000.5, 5400.5]})
    assert ys(lines(view, "loss")["a"]) == values[5000:5402].tolist()
    assert len(view.frame) == 100_003


def test_many_lines_share_a_budget_and_the_page_says_what_is_left_out(explore):
    index = pd.MultiIndex.from_product(
        [range(101), range(25), range(200)], names=["run", "tag", "step"]
    )
    view = explore(index.to_frame(index=False).assign(value=1.0), runs="*", tags="*")
    charts = drawing(view)["charts"]
    assert sum(len(xs(line)) for chart in charts for line in chart["lines"]) <= 200_000
    assert drawing(view)["remarks"] == [
        "The first 24 of 25 tags are drawn.",
        "Each chart draws its first 100 lines, of up to 101.",
    ]
    assert len(view.frame) == len(index)


def test_a_cross_marks_where_a_run_diverges(explore):
    crosses = lines(explore(frame_of({"a": [3.0, 2.0, math.nan, math.nan]})), "loss")["a"][
        "crosses"
    ]
    assert (xs(crosses), ys(crosses)) == ([2], [2.0])


def test_attempts_are_separate_lines(explore):
    frame = frame_of({"a": [3.0, 2.0, 1.0]}).assign(attempt=[0, 0, 1], step=[0, 1, 1])
    drawn = {name: ys(line) for name, line in lines(explore(frame), "loss").items()}
    assert drawn == {"a (attempt 0)": [3.0, 2.0], "a (attempt 1)": [1.0]}


def test_table_sorts_by_number_with_missing_values_last(explore):
    view = explore(frame_of({"a": [1.0, 10.0], "b": [0.5, math.nan], "c": [9.0]}, lr=[3, 20, 1]))
    open_tab(view, "Table")
    assert table(view) == {
        "run": ["a", "b", "c"],
        "lr": ["3", "20", "1"],
        "last step": ["1", "1", "0"],
        "loss": ["10", "NaN", "9"],
    }
    for order, runs in (
        [("tag:loss", False), "cab"],
        [("tag:loss", True), "acb"],
        [("hparam:lr", True), "bac"],
    ):
        having(view, "cells").set_state({"order": list(order)})
        assert table(view)["run"] == list(runs)
    control(view, "Value").value = "min"
    assert table(view)["loss"] == ["0.5", "1", "9"]


@pytest.mark.parametrize("as_frame", [False, True])
def test_image_slider_shows_each_runs_latest_image_up_to_a_step(tmp_path, explore, as_frame):
    write(tmp_path / "a", [image("x", step, b"a%d" % step) for step in (0, 10, 20)])
    write(tmp_path / "b", [image("x", step, b"b%d" % step) for step in (5, 15)])
    view = explore(pd.read_tfevents(tmp_path, kind="images") if as_frame else tmp_path)

    def on_screen():
        page = part(view, "images").children[-1].value
        return [base64.b64decode(data) for data in re.findall('base64,(.*?)"', page)]

    assert on_screen() == [b"a20", b"b15"]
    control(view, "Step").value = 2
    assert on_screen() == [b"a10", b"b5"]
    assert len(view.frame) == 5
    made = {"df": view.frame}
    *statements, last = view.code.splitlines()
    exec("\n".join(statements), made)
    assert re.findall(r"step (\d+)", eval(last, made).html) == ["10", "5"]


def test_a_failure_shows_in_the_widget_instead_of_stale_curves(explore):
    view = explore(frame_of({"a": [1.0]}))
    control(view, "X").value = "elapsed"
    assert "needs the column 'wall_time'" in text(view, "notices")
    assert not lines(view, "loss")
    control(view, "X").value = "step"
    assert not text(view, "notices")
    assert ys(lines(view, "loss")["a"]) == [1.0]


def test_damage_shows_in_the_widget_while_its_run_is_selected(tmp_path, explore):
    first, second, third = curve(range(3))
    write(tmp_path / "<b>", first, flipped(second, 20), third)
    write(tmp_path / "whole", first)
    view = explore(tmp_path)
    assert re.search("<b>.*bad_checksum", text(view, "notices"))
    assert xs(lines(view, "loss")["<b>"]) == [0, 2]
    view.runs.value = "whole"
    assert not text(view, "notices")


def test_frame_and_page_agree_after_someone_else_moves_the_logs(tmp_path, explore):
    path = write(tmp_path / "a", curve([0]))
    logs = tbframe.Logs(tmp_path)
    append(path, curve([1]))
    view = explore(logs)
    assert view.frame["step"].tolist() == [0]
    logs.refresh()
    assert view.frame["step"].tolist() == xs(lines(view, "loss")["a"]) == [0, 1]


def test_an_empty_frame_and_every_tab(explore):
    view = explore(frame_of({"a": [1.0]}).iloc[:0])
    for title in ("Table", "Images", "Code", "Charts"):
        open_tab(view, title)
        assert not text(view, "notices")
    assert text(view, "status") == "There are no scalars or images."


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"smoothing": 1}, TraitError, "smoothing.*0.999"),
        ({"x": "time"}, TraitError, "elapsed"),
        ({"hue": "rl"}, TraitError, "not a hyperparameter. The runs have 'lr'"),
        ({"live": True}, TraitError, "frame cannot be followed"),
        ({"interval": 0}, ValueError, "seconds above 0"),
        ({"tags": 3}, TypeError, "cannot name a tag"),
        ({"tags": "los"}, tbframe.SelectionWarning, "Did you mean 'loss'"),
    ],
)
def test_bad_options(explore, options, error, message):
    with pytest.raises(error, match=message):
        explore(frame_of({"a": [1.0]}, lr=[1]), **options)


def test_a_frame_of_text_is_sent_elsewhere():
    with pytest.raises(TypeError, match=r"df\.tb\.show"):
        frame_of({"a": ["words"]}).tb.explore()


def test_closing_frees_every_widget_and_leaves_the_frame(sweep):
    alive = ipywidgets.widgets.widget._instances
    tbframe.explore("logs").close()  # One copy of plotly.js stays, for the other explorers.
    before = len(alive)
    view = tbframe.explore("logs", tags="val/loss")
    view.close()
    assert len(alive) == before
    assert len(view.frame) == 492


def test_a_frame_indexed_by_its_own_columns():
    rows = pd.DataFrame({"run": "a", "tag": "loss", "step": [0, 1], "value": [3.0, 2.0]})
    view = rows.set_index(["run", "tag"], drop=False).tb.explore()
    assert view.frame["value"].tolist() == [3, 2]
    view.close()
