import io
import pickle

import nbformat
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from nbclient import NotebookClient
from numpy.testing import assert_allclose

from tbframe.errors import SelectionWarning
from tests.analysis.frames import NAN, series, stack


def lines(axes):
    return {line.get_label(): line.get_xydata().tolist() for line in axes.lines}


def legend_texts(figure):
    (legend,) = figure.legends
    return [text.get_text() for text in legend.get_texts()]


def assert_legend_is_clear_of_the_data(figure):
    figure.draw_without_rendering()
    (legend,) = figure.legends
    box = legend.get_window_extent()
    assert all(figure.bbox.contains(*corner) for corner in box.corners())
    for axes in figure.axes:
        assert axes.get_legend() is None
        assert not box.overlaps(axes.bbox)
        assert axes.bbox.width / figure.dpi > 3


@pytest.fixture
def sweep():
    return stack(
        *(
            series(np.array([3, 2, 1]) * scale + seed, run=f"{lr}/{seed}", tag=tag, lr=lr)
            for lr, scale in [(0.1, 1), (0.01, 10)]
            for seed in range(3)
            for tag in ("val/loss", "train/loss", "lr")
        )
    )


def test_panel_per_tag_and_line_per_run(sweep):
    before = sweep.copy()
    figure = sweep.tb.plot(tags="*/loss", runs="0.1/*", logx=True, logy=True)
    assert isinstance(figure, Figure)
    assert [axes.get_title() for axes in figure.axes] == ["train/loss", "val/loss"]
    assert lines(figure.axes[0])["0.1/2"] == [[0, 5], [1, 4], [2, 3]]
    assert list(lines(figure.axes[1])) == legend_texts(figure) == ["0.1/0", "0.1/1", "0.1/2"]
    assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == ("log", "log")
    assert_legend_is_clear_of_the_data(figure)
    assert len(pickle.loads(pickle.dumps(figure)).axes) == 2
    pd.testing.assert_frame_equal(sweep, before)


@pytest.mark.parametrize(
    "draw",
    [lambda df: df.tb.plot("lr", hue="lr"), lambda df: df.tb.across_runs("lr").tb.plot("lr")],
    ids=["hue", "across_runs"],
)
def test_group_has_a_mean_and_a_t_interval(sweep, draw):
    (axes,) = draw(sweep).axes
    assert lines(axes) == {"0.01": [[0, 31], [1, 21], [2, 11]], "0.1": [[0, 4], [1, 3], [2, 2]]}
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose([band.min(), band.max()], [11 - 2.4841, 31 + 2.4841], atol=1e-3)
    assert axes.get_ylim()[1] > band.max()


def test_wide_interval_does_not_flatten_the_curve():
    frame = stack(series([10, 1], lr=1), series([20, 2], run="b", lr=1))
    bottom, top = frame.tb.plot(hue="lr").axes[0].get_ylim()
    assert -5 < bottom < 1.5 < 15 < top < 22


def test_hue_without_interval_colours_each_run(sweep):
    (axes,) = sweep.tb.plot("lr", hue="lr", ci=None).axes
    assert (len(axes.lines), len({line.get_color() for line in axes.lines})) == (6, 2)


def test_run_keeps_its_colour_where_others_lack_the_tag():
    figure = stack(series([1, 2]), series([1, 2], run="b"), series([1], run="b", tag="z")).tb.plot()
    assert figure.axes[1].lines[0].get_color() == figure.axes[0].lines[1].get_color()
    assert figure.axes[1].lines[0].get_marker() == "o"


@pytest.mark.parametrize("hue", [None, "lr"])
def test_raw_is_faint_behind_the_smoothed_line(hue):
    raw, smoothed = series([4, 1], lr=1).tb.smooth(0.5).tb.plot(hue=hue).axes[0].lines
    assert (list(raw.get_ydata()), list(smoothed.get_ydata())) == ([4, 1], [4, 2])
    assert raw.get_alpha() < 0.5
    assert raw.get_zorder() < smoothed.get_zorder()


@pytest.mark.parametrize("hue", [None, "lr"])
def test_x_is_any_column(hue):
    times = pd.to_datetime([86400, 129600], unit="s", utc=True)
    frame = series([4, 1], lr=1, tokens=[10, 30], wall_time=times)
    for x, expected in {"tokens": [10, 30], "elapsed": [0, 43200], "wall_time": [1, 1.5]}.items():
        figure = frame.tb.plot(x=x, hue=hue)
        figure.draw_without_rendering()
        assert list(figure.axes[0].lines[0].get_xdata()) == expected


@pytest.mark.parametrize("hue", [None, "lr"])
def test_mark_where_a_run_goes_nonfinite(hue):
    figure = (
        stack(series([3, 2, NAN, NAN]), series([3, 2, 2, 2], run="b")).assign(lr=1).tb.plot(hue=hue)
    )
    assert lines(figure.axes[0])["_nonfinite"] == [[2, 2]]
    assert "NaN or infinite" in legend_texts(figure)


def test_line_over_time_does_not_turn_back_where_steps_do():
    (axes,) = series([1, 2, 3], [0, 1, 0], wall_time=[5, 6, 7]).tb.plot(x="elapsed").axes
    assert lines(axes) == {"a": [[0, 1], [1, 2], [2, 3]]}


def test_run_that_was_never_finite_is_marked_at_the_top():
    (axes,) = series([NAN, NAN], [5, 6]).tb.plot().axes
    axes.figure.draw_without_rendering()
    mark = axes.lines[-1]
    x, y = mark.get_transform().transform(mark.get_xydata())[0]
    assert axes.bbox.x0 <= x <= axes.bbox.x1
    assert y == pytest.approx(axes.bbox.y1)


def test_long_series_is_thinned_without_losing_spikes():
    values = np.zeros(200_000)
    spikes = {12_345: 9, 77_777: -4, 150_001: 2}
    values[list(spikes)] = list(spikes.values())
    (line,) = series(values).tb.plot().axes[0].lines
    assert len(line.get_xdata()) <= 2000
    assert spikes.items() <= dict(line.get_xydata()).items()


def test_log_x_keeps_the_detail_of_the_first_steps():
    (line,) = series(np.arange(200_000)).tb.plot(logx=True).axes[0].lines
    assert list(line.get_xdata()[:100]) == list(range(100))
    assert len(line.get_xdata()) <= 2000


def test_hundred_runs_with_long_names_stay_readable():
    runs = [series([1, n], run=f"{'experiment/' * 6}run{n}") for n in range(100)]
    figure = stack(*runs).tb.plot()
    assert len(figure.axes[0].lines) == 100
    assert "12 of 100" in figure.legends[0].get_title().get_text()
    assert legend_texts(figure)[-1] == "run99"
    assert_legend_is_clear_of_the_data(figure)


@pytest.mark.parametrize("name", ["$a_b$", r"$\nosuch{$", "_hidden", "<b>x</b>"])
def test_names_are_drawn_as_written(name):
    frame = series([1, 2], run=name, tag=name, **{name: [5, 6]})
    with pyplot.rc_context({"svg.fonttype": "none"}):
        frame.tb.plot(x=name).savefig(svg := io.StringIO(), format="svg")
    escaped = name.replace("<", "&lt;").replace(">", "&gt;")
    assert svg.getvalue().count(f">{escaped}</text>") == 3


def test_draws_on_given_axes(sweep):
    figure, (left, right) = pyplot.subplots(1, 2)
    assert sweep.tb.plot("*/loss", ax=[left, right]) is figure
    assert (len(left.lines), len(right.lines), len(pyplot.get_fignums())) == (6, 6, 1)
    figure.draw_without_rendering()
    assert not right.get_legend().get_window_extent().overlaps(right.bbox)
    with pytest.raises(ValueError, match="room for 1 of the 3 tags"):
        sweep.tb.plot(ax=left)


def test_too_many_tags_warn(monkeypatch, sweep):
    monkeypatch.setattr("tbframe._charts.figure._MOST_PANELS", 2)
    with pytest.warns(SelectionWarning, match="first 2 of 3 tags"):
        assert len(sweep.tb.plot().axes) == 2
    assert len(sweep.tb.plot("*").axes) == 3


def test_histograms_become_percentile_bands():
    buckets = [(step, step + left, step + left + 50, 5) for step in (0, 10) for left in (0, 50)]
    frame = pd.DataFrame(buckets, columns=["step", "left", "right", "count"]).assign(
        run="a", tag="w"
    )
    (axes,) = frame.tb.plot().axes
    assert lines(axes) == {"a": [[0, 50], [10, 60]]}
    heights = [band.get_paths()[0].vertices[:, 1] for band in axes.collections]
    assert_allclose([y.min() for y in heights], [0, 6.68, 15.87, 30.85])
    assert_allclose([y.max() for y in heights], [110, 103.32, 94.13, 79.15])


def test_pr_curves_show_each_runs_last_or_one_runs_progress():
    def curve(run, step, precision):
        columns = {
            "threshold": [0, 0.5, 1],
            "recall": [1, 0.5, 0],
            "tp": [2, 1, 0],
            "fp": [2, 1, 0],
        }
        return pd.DataFrame(columns).assign(
            run=run, tag="pr", step=step, precision=[0.5, precision, 0]
        )

    frame = stack(curve("a", 0, 0.6), curve("a", 9, 0.7), curve("b", 5, 0.8))
    assert lines(frame.tb.plot().axes[0]) == {
        "a": [[1, 0.5], [0.5, 0.7]],
        "b": [[1, 0.5], [0.5, 0.8]],
    }
    assert legend_texts(frame.tb.plot(runs="a")) == ["0", "9"]


def test_empty_frame_gives_an_empty_figure(sweep):
    assert [len(axes.lines) for axes in sweep[:0].tb.plot(hue="lr").axes] == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hue": "depth"}, "needs the column 'depth'"),
        ({"x": "epoch"}, "'epoch'.*with_tag"),
        ({"x": "run"}, "'run' must hold numbers"),
        ({"ci": 2}, "ci=2"),
        ({"ncols": 0}, "ncols=0"),
        ({"ax": "left"}, "ax='left'"),
    ],
)
def test_bad_argument_is_named_and_leaves_no_figure(sweep, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sweep.tb.plot(**options)
    assert pyplot.get_fignums() == []


def test_notebook_shows_the_figure_once(monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    setup = (
        "import pandas as pd, tbframe\n"
        "df = pd.DataFrame({'run': 'a', 'tag': 't', 'step': [0, 1], 'value': 1.0})\n"
    )
    sources = [setup + "df.tb.plot()", "figure = df.tb.plot()"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    NotebookClient(notebook, timeout=120).execute()
    for cell in notebook.cells:
        assert sum("image/png" in output.get("data", ()) for output in cell.outputs) == 1


def test_statistics_after_a_concat_or_a_change_of_columns():
    parts = [series([low, low + 1]).tb.across_runs().assign(model=f"m{low}") for low in (1, 5)]
    both = pd.concat(parts)
    expected = {"m1": [[0, 1], [1, 2]], "m5": [[0, 5], [1, 6]]}
    moved = both[["tag", "model", *both.columns.drop(["tag", "model"])]]
    for table in (both, moved, both.reset_index(), both.assign(twice=both["mean"] * 2)):
        assert lines(table.tb.plot().axes[0]) == expected
    assert lines(both.tb.plot(hue="model").axes[0]) == expected
    with pytest.raises(ValueError, match="tells the groups apart"):
        both.drop(columns="model").tb.plot()


def test_the_legend_of_a_callers_axes_stays_on_the_canvas():
    figure, axes = pyplot.subplots()
    series([1, 2], run="lr=0.001,optimizer=adam,seed=0").tb.plot(ax=axes)
    figure.draw_without_rendering()
    box = axes.get_legend().get_window_extent()
    assert axes.bbox.x1 <= box.x0 < box.x1 <= figure.bbox.x1
