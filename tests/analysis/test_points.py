"""What stands for a step: samples, attempts, counters that start again, and tags as an axis."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tbframe import RestartWarning
from tests.analysis.frames import FRAMEWORKS, NAN, series, stack


def test_episodes_that_end_at_one_step_are_samples():
    tb = series([10, 20, 90] * 3, np.repeat([1, 2, 3], 3)).tb
    for how in ("last", "max", "min", "auc"):
        assert tb.score("loss", how, window=2)["value"][0] == 40
    assert tb.best("loss", "max")["value"][0] == 40
    assert tb.wide()["loss"].tolist() == tb.across_runs()["mean"].tolist() == [40] * 3
    assert tb.plot().axes[0].lines[0].get_ydata().tolist() == [40] * 3
    assert tb.wide("last")["loss"].tolist() == [90] * 3


def test_series_with_one_step_is_in_the_order_written():
    tb = series([9, 4, 2], [0, 0, 0]).tb
    assert tb.score("loss")["value"][0] == tb.wide()["loss"].iloc[0] == 2
    assert tb.score("loss", window=2)["value"][0] == 3


def test_an_evaluations_attempt_gives_no_score():
    frame = stack(series([5, 3, 2], [10, 20, 30], attempt=0), series([1], [0], attempt=1))
    for how, value in (("last", 2), ("min", 2), ("auc", 3.25)):
        assert frame.tb.score("loss", how)["value"][0] == value
    assert frame.tb.best("loss", "min")[["attempt", "step"]].to_numpy().tolist() == [[0, 30]]
    assert frame.tb.across_runs()["step"].tolist() == [10, 20, 30]
    extended = stack(frame, series([1.5], [40], attempt=2))
    assert extended.tb.score("loss", window=2)["value"][0] == 1.75


def test_window_takes_in_no_point_that_a_resume_went_back_over():
    frame = stack(series([8, 6, 99, 99], attempt=0), series([4, 2], [2, 3], attempt=1))
    assert frame.tb.score("loss", window=3)["value"][0] == 4


def test_spike_just_after_a_resume():
    level = np.random.default_rng(0).normal(2, 0.01, 100)
    first = series(np.where(np.arange(100) < 80, level, 50), attempt=0)
    resumed = series([2, 9, 2], [80, 81, 82], attempt=1)
    found = stack(first, resumed).tb.spikes("loss", window=30)
    assert found.query("attempt == 1")["step"].tolist() == [81]


def with_tokens(tokens, tag="tokens"):
    return stack(series(np.arange(8.0)), series(tokens, tag=tag))


@pytest.mark.parametrize("tag", ["train/tokens", "seen"])
def test_counter_that_starts_again_is_counted_on(tag):
    frame = with_tokens([10, 20, 30, 40, 10, 20, 30, 40], tag)
    column = frame[:8].assign(**{tag: frame["value"][8:].to_numpy()})
    for make in (lambda: frame, lambda: frame.tb.with_tag(tag), lambda: column):
        with pytest.warns(RestartWarning, match=f"{tag!r} starts again in 'a'"):
            curve = make().tb.across_runs(x=tag).query("tag == 'loss'")
        assert curve[tag].tolist() == list(range(10, 90, 10))


def test_accuracy_that_collapses_is_no_counter():
    values = [0.1, 0.5, 0.7, 0.8, 0.1, 0.4, 0.6, 0.9]
    assert with_tokens(values, "acc").tb.with_tag("acc")["acc"][:8].tolist() == values


def test_tag_is_an_axis_everywhere():
    tb = with_tokens(np.arange(8) * 100).tb
    assert tb.score("loss", "above", threshold=3, x="tokens")["value"][0] == 300
    [axes] = tb.plot(x="tokens").axes
    assert (axes.get_xlabel(), axes.lines[0].get_xdata()[-1]) == ("tokens", 700)


def test_best_over_a_window():
    row = series([5, 0, 5, 2, 1, 3, 9]).tb.best("loss", "min", window=3).iloc[0]
    assert row[["step", "value"]].tolist() == [5, 2]


def test_globs_choose_a_tables_columns():
    frame = stack(*(series([1], tag=tag) for tag in ("val/b", "val/a", "val/a#1", "train/a")))
    assert list(frame.tb.table({"val/*": "min"}).data) == ["run", "val/a (min)", "val/b (min)"]


def test_keras_batches_are_not_put_beside_its_epochs():
    frame = pd.read_tfevents(FRAMEWORKS / "keras")
    frame = stack(frame, series(range(50), run="run-0", tag="train/batch_loss"))
    best = frame.tb.best("validation/epoch_loss", "min")
    assert best["train/epoch_loss"].notna().all()
    assert not [name for name in best if "batch_" in name or "iterations" in name]
    table = frame.tb.wide()
    per_epoch = table["train/epoch_loss"].notna()
    assert table[per_epoch].filter(regex="batch_|iterations").isna().all(axis=None)
    assert table.count().sum() == len(frame.drop_duplicates(["run", "tag", "step"]))


def test_batch_loss_beside_no_epochs_counts_the_usual_steps():
    frame = stack(series([2, 1]), series([4, 3], tag="batch_loss"))
    assert_array_equal(frame.tb.wide(), [[4, 2], [3, 1]])


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda run: run["val"] < 1, [[1, 0], [3, 1]]),
        (lambda run: ~(run["val"] * 2 >= run["loss"]), [[1, 0], [3, 1]]),
        (lambda run: np.where(run["val"].lt(1), 5, 7), [[1, 7], [3, 5]]),
        (lambda run: (run["val"] < 1).astype(int).cumsum(), [[1, 0], [3, 1]]),
        (lambda run: run["val"].ffill() < 1, [[1, 0], [2, 0], [3, 1]]),
        (lambda run: run["val"].fillna(0) < 1, [[0, 1], [1, 0], [2, 1], [3, 1]]),
        (lambda run: run["clip"] == 1, [[0, 0], [1, 0], [2, 0], [3, 0]]),
    ],
)
def test_comparison_adds_no_point_where_its_tag_was_not_logged(function, expected):
    frame = stack(series([2] * 4), series([3, 0.5], [1, 3], tag="val")).assign(clip=NAN)
    added = frame.tb.derive(new=function).query("tag == 'new'")
    assert added[["step", "value"]].to_numpy().tolist() == expected


def test_drawn_average_does_not_leap_where_runs_end_a_few_steps_apart():
    def drawn(*ends):
        runs = [series([end] * end, run=str(end)) for end in ends]
        return stack(*runs).tb.plot(estimator="mean").axes[0].lines[0].get_ydata()

    assert set(drawn(199, 200, 201)) == {200}
    assert set(drawn(100, 200)) == {150, 200}
