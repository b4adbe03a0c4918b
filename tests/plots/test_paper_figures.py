import numpy as np
import pytest
from matplotlib import pyplot

from tests.analysis.frames import NAN, series, stack
from tests.plots.test_plot import legend_texts, lines


@pytest.fixture
def sweep():
    return stack(
        *(
            series(np.array([3, 2, 1]) * scale + seed**2, run=f"{lr}/{seed}", tag=tag, lr=lr)
            for lr in (0.01, 0.1)
            for seed in range(3)
            for tag, scale in [("train", 1 / lr), ("val", 2 / lr)]
        )
    )


def titles(figure):
    return [axes.get_title() for axes in figure.axes]


def entries(figure):
    return [" ".join(text.split()) for text in legend_texts(figure)]


@pytest.mark.parametrize("hue", ["tag", None])
def test_train_and_validation_on_a_panel_for_each_run(sweep, hue):
    figure = sweep.tb.plot(runs="*/0", col="run", hue=hue)
    assert (titles(figure), entries(figure)) == (["0.01/0", "0.1/0"], ["train", "val"])
    assert lines(figure.axes[1]) == {
        "train": [[0, 30], [1, 20], [2, 10]],
        "val": [[0, 60], [1, 40], [2, 20]],
    }
    assert figure.axes[0].get_ylim() == figure.axes[1].get_ylim()


@pytest.mark.parametrize("statistics", [False, True])
def test_panel_for_each_value_of_a_hyperparameter(sweep, statistics):
    if statistics:
        figure = sweep.tb.across_runs("lr", estimator="median").tb.plot(col="lr")
    else:
        figure = sweep.tb.plot(col="lr", estimator="median")
    assert titles(figure) == ["lr=0.01", "lr=0.1"]
    assert lines(figure.axes[1])["val"] == [[0, 61], [1, 41], [2, 21]]


@pytest.mark.parametrize("style", ["tag", None])
def test_tags_that_share_a_colour_differ_in_dashes_and_are_never_averaged(sweep, style):
    figure = sweep.tb.plot(col=None, hue="lr", style=style, estimator="median", band="minmax")
    (axes,) = figure.axes
    drawn = [(line.get_label(), line.get_linestyle(), line.get_ydata()[0]) for line in axes.lines]
    assert drawn == [("0.01", "-", 301), ("0.01", "--", 601), ("0.1", "-", 31), ("0.1", "--", 61)]
    assert entries(figure) == ["0.01", "0.1", "train", "val", "median and min to max, 3 runs"]


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({}, "95% interval of the mean"),
        ({"band": "std"}, "mean ± standard deviation"),
        ({"estimator": "iqm", "ci": 0.9}, "IQM and 90% interval"),
    ],
)
def test_legend_names_the_band_and_counts_its_runs(sweep, options, note):
    figure = sweep[sweep["run"] != "0.1/0"].tb.plot("val", hue="lr", **options)
    assert entries(figure)[-1] == f"{note}, 2 to 3 runs"
    (axes,) = figure.axes
    assert max(band.zorder for band in axes.collections) < min(line.zorder for line in axes.lines)


def test_labels_replace_names_values_and_columns(sweep):
    labels = {0.1: "fast", "0.01": "slow", "lr": "Rate", "val": "Validation", "step": "Updates"}
    figure = sweep.tb.plot("val", hue="lr", labels=labels)
    assert (titles(figure), entries(figure)[:2]) == (["Validation"], ["slow", "fast"])
    assert figure.legends[0].get_title().get_text() == "Rate"
    assert figure.axes[0].get_xlabel() == "Updates"
    figure = sweep.tb.plot("val", col="lr", labels=str.upper)
    assert (titles(figure)[0], figure.axes[0].get_ylabel()) == ("LR=0.01", "VAL")
    both = sweep.tb.plot(col=None, hue=["lr", "tag"], labels={(0.1, "val"): "ours"})
    assert entries(both)[2:4] == ["0.1, train", "ours"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["sweep/a", "sweep/b"], ["sweep/a", "sweep/b"]),
        (
            [f"lr={lr},optimizer=adam,seed={n}" for lr, n in [(0.01, 1), (0.1, 2)]],
            ["lr=0.01,seed=1", "lr=0.1,seed=2"],
        ),
        ([f"seed={n},augment=randaugment_m{n}" for n in (1, 2)], ["seed=1,m1", "seed=2,m2"]),
        ([f"{job}/lightning_logs/version_0" for job in (1, 2)], ["1", "2"]),
        (
            [f"resnet50_imagenet_lr_{lr}_batch_256_final" for lr in ("1e-05", "3e-05")],
            ["lr_1e-05", "lr_3e-05"],
        ),
        (
            [f"resnet50_batch_size_{n}_warmup_steps_100" for n in (32, 64)],
            ["batch_size_32", "batch_size_64"],
        ),
        (
            [f"seed=1,per_device_batch_size={n}" for n in (8, 16)],
            ["per_device_batch_size=8", "per_device_batch_size=16"],
        ),
        (
            [f"ppo2_actor_lr_0.1_critic_lr_{lr}" for lr in (0.1, 0.2)],
            ["critic_lr_0.1", "critic_lr_0.2"],
        ),
        (
            [f"cifar_baseline_batch_size{n}_seed{n}" for n in (1, 2)],
            ["batch_size1_seed1", "batch_size2_seed2"],
        ),
        ([f"cifar-batch-size-{n}-dropout-0.1" for n in (1, 2)], ["batch-size-1", "batch-size-2"]),
        (["some/rather/long/folder/a", "some/rather/long/folder/a/b"], ["a", "a/b"]),
        (["some/rather/long/folder/a/b", "some/rather/long/folder/b/a"], ["a/b", "b/a"]),
        (["the/only/run/keeps/its/whole/name"], ["the/only/run/keeps/its/whole/name"]),
    ],
)
def test_long_names_lose_what_they_all_share(names, expected):
    frame = stack(*(series([1, 2], run=name) for name in names))
    assert entries(frame.tb.plot()) == titles(frame.tb.plot(col="run")) == expected


@pytest.mark.parametrize("legend", ["auto", "bottom", "inside", None])
def test_column_wide_figure_keeps_its_size_and_most_of_it_for_the_curves(sweep, legend):
    frame = sweep.assign(name="learning rate " + sweep["lr"].astype(str))
    figure = frame.tb.plot("val", hue="name", figsize=(3.3, 2.2), legend=legend)
    figure.draw_without_rendering()
    (axes,) = figure.axes
    assert tuple(figure.get_size_inches()) == (3.3, 2.2)
    assert axes.bbox.width > 0.8 * figure.bbox.width
    assert axes.bbox.height > 0.45 * figure.bbox.height
    legends = [*figure.legends, *filter(None, [axes.get_legend()])]
    assert len(legends) == (legend is not None)
    for box in (each.get_window_extent() for each in legends):
        assert all(figure.bbox.contains(*corner) for corner in box.corners())
        assert box.overlaps(axes.bbox) == (legend == "inside")


def test_small_figure_names_as_many_runs_as_fit():
    frame = stack(*(series([1, n], run=f"quiteALongNameInOneWord{n}") for n in range(18)))
    figure = frame.tb.plot(figsize=(3.3, 2.2))
    figure.draw_without_rendering()
    (legend,) = figure.legends
    assert f"{len(entries(figure))} of 18 named" in legend.get_title().get_text()
    assert not legend.get_window_extent().overlaps(figure.axes[0].bbox)


def test_window_of_x_is_drawn_in_full_detail():
    (axes,) = series(np.arange(100_000)).tb.plot(xlim=(500.5, 900.5)).axes
    assert list(axes.lines[0].get_xdata()) == list(range(500, 902))
    assert axes.get_xlim() == (500.5, 900.5)
    assert 450 < axes.get_ylim()[0] < axes.get_ylim()[1] < 950
    timed = series([1, 2, 3], wall_time=np.array([0, 1, 2], "datetime64[D]"))
    (axes,) = timed.tb.plot(x="wall_time", xlim=("1970-01-02", "1970-01-03")).axes
    assert axes.get_xlim() == (1, 2)


def test_palette_colours_runs_and_groups(sweep):
    figure = sweep.tb.plot("val", hue="lr", palette={0.1: "red", "0.01": "#00f"})
    assert [line.get_color() for line in figure.axes[0].lines] == [(0, 0, 1, 1), (1, 0, 0, 1)]
    figure = sweep.tb.plot("val", palette={"0.1/2": "red"}, labels={"0.1/2": "ours"})
    assert figure.axes[0].lines[-1].get_color() == (1, 0, 0, 1)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_callers_small_axes_keep_their_width_and_go_on_scaling(sweep, layout):
    figure, axes = pyplot.subplots(figsize=(3.3, 2.2), layout=layout)
    sweep.tb.plot("val", hue="lr", col=None, ax=axes)
    figure.draw_without_rendering()
    box = axes.get_legend().get_window_extent()
    assert axes.bbox.width > 0.7 * figure.bbox.width
    assert all(figure.bbox.contains(*corner) for corner in box.corners())
    assert not box.overlaps(axes.bbox)
    assert axes.get_autoscaley_on()


def test_legend_below_a_callers_axes_stays_on_the_canvas(sweep):
    figure, axes = pyplot.subplots()
    sweep.tb.plot("val", ax=axes, legend="bottom")
    figure.draw_without_rendering()
    box = axes.get_legend().get_window_extent()
    assert 0 <= box.y0 < box.y1 <= axes.xaxis.label.get_window_extent().y0


@pytest.mark.parametrize("logy", [False, True])
@pytest.mark.parametrize("length", [10, 100_000])
def test_robust_range_leaves_out_the_first_outliers_and_nothing_else(length, logy):
    values = np.linspace(2, 1, length)
    frame = stack(series([900, *values, NAN]), series(values + 1, run="b"))
    low, high = frame.tb.plot(ylim="robust", logy=logy).axes[0].get_ylim()
    assert 0.8 < low < 1 < 3 < high < 3.3
    assert frame.tb.plot(ylim=(None, 5)).axes[0].get_ylim()[1] == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"col": "depth"}, "needs the column 'depth'"),
        ({"style": "ggplot"}, "needs the column 'ggplot'"),
        ({"labels": ["a"]}, r"labels=\['a'\]"),
        ({"legend": "top"}, "legend='top'"),
        ({"xlim": (2, 1)}, r"xlim=\(2, 1\)"),
        ({"palette": {"a": "reddish"}}, "palette=.*reddish"),
        ({"ylim": "tight"}, "ylim='tight'"),
        ({"band": "std", "ci": None}, "ci=None draws every run"),
    ],
)
def test_bad_option_is_named_and_leaves_no_figure(sweep, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sweep.tb.plot(**options)
    assert pyplot.get_fignums() == []


def test_empty_frame_with_every_option(sweep):
    figure = sweep[:0].tb.plot(col="run", style="lr", estimator="iqm", ylim="robust")
    assert [len(axes.lines) for axes in figure.axes] == [0]
    with pytest.raises(ValueError, match="apply to scalars"):
        sweep.tb.across_runs().tb.plot(band="std")
