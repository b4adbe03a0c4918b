import itertools
import math
import re

import matplotlib.pyplot
import numpy as np
import pandas as pd
import pytest
from traitlets import TraitError

import tbframe
from tbframe._query import Scan
from tests.events import T0, append, curve, flipped, scalar, start, write
from tests.notebook.page import (
    change,
    colours,
    drawing,
    frame_of,
    lines,
    notices,
    open_widgets,
    status,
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
    loaded, read = set(), Scan.frame

    def spy(*arguments, **options):
        frame = read(*arguments, **options)
        loaded.update(frame["tag"])
        return frame

    monkeypatch.setattr(Scan, "frame", spy)
    view = explore("logs", tags="val/loss")
    view.smoothing = 0.5
    assert loaded == {"val/loss"}


def test_smoothing_reaches_chart_and_frame():
    view = frame_of({"a": [4.0, 1.0]}).tb.explore()
    change(view, smoothing=0.5)
    line = lines(view, "loss")["a"]
    assert (line["y"], line["raw"]) == ([4.0, 2.0], [4.0, 1.0])
    assert view.frame[["value", "raw"]].to_numpy().tolist() == [[4.0, 4.0], [2.0, 1.0]]


def test_time_axes(tmp_path, explore):
    write(
        tmp_path / "a", [scalar("loss", n, 1.0, T0 + t) for n, t in enumerate([0, 60, 9060, 9120])]
    )
    view = explore(tmp_path)
    view.x_range = (0, 1)
    change(view, x="elapsed")
    assert lines(view, "loss")["a"]["x"] == [0, 60, 9060, 9120]
    change(view, x="active")
    assert lines(view, "loss")["a"]["x"] == view.frame["active"].tolist() == [0, 60, 60, 120]
    change(view, x="wall_time")
    assert lines(view, "loss")["a"]["x"] == [T0, T0 + 60, T0 + 9060, T0 + 9120]


def test_a_tag_as_x_and_a_change_of_x_resets_both_zooms(tmp_path, explore):
    write(tmp_path / "a", curve(range(5)), scalar("epoch", 0, 0.0), scalar("epoch", 4, 2.0))
    view = explore(tmp_path, tags="loss")
    change(view, x_range=[0, 1], y_ranges=[["loss", [0, 1]]])
    assert view.y_ranges == {"loss": (0, 1)}
    view.x = "epoch"
    assert (view.x_range, view.y_ranges) == (None, {})
    assert lines(view, "loss")["a"]["x"] == view.frame["epoch"].tolist() == [0, 0.5, 1, 1.5, 2]


def test_groups_get_a_mean_and_a_band_or_only_a_colour(explore):
    view = explore(frame_of({"a": [1.0], "b": [3.0], "c": [9.0]}, lr=[0.1, 0.1, None]))
    change(view, hue="lr")
    pair, single = lines(view, "loss").values()
    assert [(line["group"], line["n"]) for line in (pair, single)] == [
        ("lr=0.1", [2]),
        ("lr=none", [1]),
    ]
    # Student's t for one degree of freedom, from a table.
    assert pair["y"] + pair["bands"][0][1] == pytest.approx([2.0, 2 + 12.706], abs=1e-3)

    change(view, band=False)
    assert list(lines(view, "loss")) == ["a", "b", "c"]
    a, b, c = colours(view).values()
    assert a == b != c


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"band": "minmax"}, [4, 1, 9]),
        ({"band": "iqr", "estimator": "median"}, [2, 1.5, 5.5]),
        ({"band": "std"}, [4, 4 - 19**0.5, 4 + 19**0.5]),
    ],
)
def test_the_accessors_bands(explore, options, expected):
    view = explore(frame_of({"a": [1.0], "b": [2.0], "c": [9.0]}, lr=[1] * 3), hue="lr", **options)
    [line] = lines(view, "loss").values()
    assert np.ravel([line["y"], *line["bands"][0]]) == pytest.approx(expected)


def test_a_filter_narrows_the_average_and_not_the_selection(explore):
    view = explore(frame_of({"a1": [1.0], "a2": [3.0], "b": [50.0]}, lr=[1] * 3), hue="lr")
    change(view, run_search="a*2")
    assert lines(view, "loss")["lr=1"]["y"] == [3]
    assert (view.runs.search, len(view.frame)) == ("a*2", 3)


@pytest.mark.parametrize("values", [["none", None], ["1", 1]])
def test_values_that_read_alike_are_groups_of_their_own(explore, values):
    frame = frame_of({"a": [0.0], "b": [100.0]}, aug=values)
    view = explore(frame, hue="aug")
    drawn = lines(view, "loss")
    assert drawn[f"aug={values[0]!r}"]["y"] == [0]
    assert sorted(line["y"] for line in drawn.values()) == [[0], [100]]
    assert len(set(colours(view).values())) == 2

    figure = frame.tb.plot(hue="aug")
    matplotlib.pyplot.close(figure)
    plotted = {line.get_label(): list(line.get_ydata()) for line in figure.axes[0].lines}
    assert list(plotted.values()) == [line["y"] for line in drawn.values()]


def test_a_run_keeps_its_colour(tmp_path, explore):
    for run in "bcd":
        write(tmp_path / run, curve([0]))
    view = explore(tmp_path)
    before = colours(view)
    view.runs.value = "d"
    assert colours(view) == {"d": before["d"]}
    write(tmp_path / "a", curve([0]))
    change(view, reload=True)
    view.runs.value = None
    assert colours(view).items() > before.items()
    assert len(set(colours(view).values())) == 4


@pytest.mark.parametrize("gap", [0.5, math.nan, math.inf])
def test_points_are_bounded_keep_spikes_and_zoom_brings_detail(explore, gap):
    values = np.random.default_rng(0).random(100_003)
    values[[777, 778, 60_000, 100_001]] = 50, gap, -50, 20
    view = explore(frame_of({"a": values}))
    line = lines(view, "loss")["a"]
    assert len(line["x"]) <= 1000
    assert {0, 777, 60_000, 100_001, 100_002} <= set(line["x"])

    change(view, x_range=[5000.5, 5400.5])
    line = lines(view, "loss")["a"]
    first = line["x"].index(5000)
    assert line["y"][first : first + 402] == values[5000:5402].tolist()
    assert {0, 777, 100_002} <= set(line["x"])  # So that the page can zoom out by itself.
    assert len(view.frame) == 100_003


def test_many_lines_share_a_budget_and_only_the_charts_near_the_view_are_sent(explore):
    index = pd.MultiIndex.from_product(
        [range(101), range(25), range(200)], names=["run", "tag", "step"]
    )
    view = explore(index.to_frame(index=False).assign(value=1.0), runs="*", tags="*")
    charts = drawing(view)["charts"]
    assert [chart["tag"] for chart in charts] == list(map(str, range(16)))
    assert sum(len(line["x"]) for chart in charts for line in chart["lines"]) <= 200_000
    assert drawing(view)["remarks"] == ["Each chart draws its first 100 lines, of up to 101."]
    assert len(view.frame) == len(index)

    change(view, in_view=["23", "24"], run_search="100")
    assert "100" in lines(view, "24")
    assert not drawing(view)["remarks"]


def test_colours_are_far_apart_among_the_few_that_are_left_of_many(explore):
    view = explore(frame_of({f"r{n}": [1.0] for n in range(100)}), runs="*")
    before = colours(view)
    assert len(set(before.values())) == 100

    def gap(a, b):
        return math.dist(bytes.fromhex(a[1:]), bytes.fromhex(b[1:]))

    # The two that are most alike, and two more.
    alike = min(itertools.combinations(before, 2), key=lambda pair: gap(*map(before.get, pair)))
    view.runs.value = ["r0", "r1", *alike]
    after = colours(view)
    assert min(itertools.starmap(gap, itertools.combinations(after.values(), 2))) > 40
    assert (after["r0"], after["r1"]) == (before["r0"], before["r1"])


def test_a_cross_marks_where_a_run_diverges(explore):
    crosses = lines(explore(frame_of({"a": [3.0, 2.0, math.nan, math.nan]})), "loss")["a"][
        "crosses"
    ]
    assert crosses == [[2], [2.0]]


def test_attempts_are_separate_lines(explore):
    frame = frame_of({"a": [3.0, 2.0, 1.0]}).assign(attempt=[0, 0, 1], step=[0, 1, 1])
    [chart] = drawing(explore(frame))["charts"]
    assert [(line["attempt"], line["y"]) for line in chart["lines"]] == [(0, [3, 2]), (1, [1])]


def test_restarts_can_be_kept(tmp_path, explore):
    write(tmp_path / "a", curve(range(4)), start(2, T0 + 50), curve([2], time=T0 + 51))
    view = explore(tmp_path)
    assert "2 values" in notices(view)
    change(view, restarts="keep")
    assert not notices(view)
    assert view.frame["attempt"].tolist() == [0, 0, 0, 0, 1]


def test_a_failure_shows_in_the_widget_instead_of_stale_curves(explore):
    view = explore(frame_of({"a": [1.0]}))
    change(view, x="elapsed")
    assert "needs the column 'wall_time'" in notices(view)
    assert not lines(view, "loss")
    change(view, x="step")
    assert not notices(view)
    assert lines(view, "loss")["a"]["y"] == [1.0]


def test_damage_shows_in_the_widget_while_its_run_is_selected(tmp_path, explore):
    first, second, third = curve(range(3))
    write(tmp_path / "<b>", first, flipped(second, 20), third)
    write(tmp_path / "whole", first)
    view = explore(tmp_path)
    assert re.search("<b>.*bad_checksum", notices(view))
    assert lines(view, "loss")["<b>"]["x"] == [0, 2]
    view.runs.value = "whole"
    assert not notices(view)


def test_frame_and_page_agree_after_someone_else_moves_the_logs(tmp_path, explore):
    path = write(tmp_path / "a", curve([0]))
    logs = tbframe.Logs(tmp_path)
    append(path, curve([1]))
    view = explore(logs)
    assert view.frame["step"].tolist() == [0]
    logs.refresh()
    assert view.frame["step"].tolist() == lines(view, "loss")["a"]["x"] == [0, 1]


def test_an_empty_frame_and_every_tab(explore):
    view = explore(frame_of({"a": [1.0]}).iloc[:0])
    for title in ("table", "images", "code", "charts"):
        change(view, panel=title)
        assert not notices(view)
    assert status(view) == "There are no scalars or images."


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"smoothing": 1}, TraitError, "smoothing.*0.999"),
        ({"x": "time"}, TraitError, "elapsed"),
        ({"hue": ["lr", "rl"]}, TraitError, "hue='rl' is not a hyperparameter"),
        ({"hue": 3}, TraitError, "or a list of them"),
        ({"hue": "rl"}, TraitError, "not a hyperparameter. The runs have 'lr'"),
        ({"band": "wide"}, TraitError, "minmax"),
        ({"overlay": ["a", "b"]}, TraitError, "a list of tags for each chart"),
        ({"restarts": "keep"}, TraitError, "Pass restarts= to read_tfevents"),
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
    alive = open_widgets()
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
