import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.analysis.frames import NAN, in_step_order, logs, seeded, series, stack

PICK = {
    "last": lambda values: values.iloc[-1],
    "first": lambda values: values.iloc[0],
    "mean": lambda values: sum(values.tolist()) / len(values),
    "min": lambda values: values.min(skipna=False),
    "max": lambda values: values.max(skipna=False),
}


@seeded
@given(logs(), st.sampled_from(list(PICK)))
def test_wide_equals_pandas(frame, duplicates):
    groups = in_step_order(frame).groupby(["run", "step", "tag"])["value"]
    expected = groups.agg(PICK[duplicates]).unstack()
    table = frame.tb.wide(duplicates)
    assert table.index.names == ["run", "step"]
    assert table.index.tolist() == expected.index.tolist()
    assert table.columns.tolist() == expected.columns.tolist()
    assert_allclose(table, expected)


def test_wide_is_float_with_repeated_steps_and_a_tag_named_step():
    table = stack(series([1, 2, 3], [0, 0, 1]), series([7], [1], tag="step")).tb.wide()
    assert table.dtypes.to_dict() == {"loss": np.float64, "step": np.float64}
    assert_array_equal(table, [[1.5, NAN], [3, 7]])


def test_wide_can_refuse_repeats():
    with pytest.raises(ValueError, match=r"'a' has tag 'loss' more than once at step 5"):
        series([1, 2, 3], [0, 5, 5]).tb.wide("raise")


def test_wide_prefers_the_later_attempt_in_any_row_order():
    frame = stack(series([9], [1], attempt=1), series([1, 2], attempt=0))
    assert frame.tb.wide()["loss"].tolist() == [1, 9]


def test_wide_carries_hyperparameters_and_renames_a_clash():
    frame = stack(
        series([1, 2], run="r10", tag="lr", lr=0.5), series([3], run="r2", tag="lr", lr=3)
    )
    table = frame.tb.wide().reset_index()
    assert table.to_dict("list") == {
        "run": ["r2", "r10", "r10"],
        "step": [0, 0, 1],
        "lr": [3, 1, 2],
        "hparam_lr": [3, 0.5, 0.5],
    }


@seeded
@given(logs())
def test_with_tag_equals_merge_asof(frame):
    tag = frame["tag"].iloc[0]
    ordered = in_step_order(frame).reset_index()
    source = ordered.loc[ordered["tag"] == tag, ["run", "step", "value"]]
    expected = pd.merge_asof(ordered, source, on="step", by="run").sort_values("index")
    assert_array_equal(frame.tb.with_tag(tag)[tag], expected["value_y"])


def test_with_tag_overwrites_no_column():
    frame = stack(series([7], tag="step"), series([0.1], tag="lr")).assign(lr=0.5)
    result = frame.tb.with_tag("step").tb.with_tag("lr").tb.with_tag("lr")
    added = result.drop(columns=["run", "tag", "value"]).iloc[0].to_dict()
    assert added == {"step": 0, "hparam_lr": 0.5, "tag_step": 7, "lr": 0.1}


def timed(seconds, **columns):
    times = pd.to_datetime(1.7e9 + np.array(seconds, float), unit="s", utc=True)
    return series(np.zeros(len(times)), wall_time=times, **columns)


@pytest.mark.parametrize("pause", [0.125, 1, 10, 100])
def test_active_time_leaves_out_two_hours_of_downtime(pause):
    stretch = np.arange(0, 100 + pause, pause)
    result = timed([*stretch, *(stretch + 7300)]).tb.with_time()
    assert result[["elapsed", "active"]].iloc[-1].tolist() == [7400, 200]


@pytest.mark.parametrize(
    "frame",
    [
        stack(timed(np.arange(9) * 3600), timed(np.arange(9) * 3600 + 30, tag="val")),
        timed([hour * 3600 + n / 100 for hour in range(9) for n in range(50)]),
        timed([*range(100), *range(280, 400)]),
    ],
    ids=["hourly tags", "hourly bursts", "evaluation pause"],
)
def test_slow_logging_is_not_downtime(frame):
    result = frame.tb.with_time()
    assert_array_equal(result["active"], result["elapsed"])


def test_time_starts_with_each_run_and_skips_missing_times():
    frame = stack(timed([5, NAN, 90]), timed([0], tag="lr"), timed([50, 51], run="b"))
    result = frame[::-1].tb.with_time(max_gap=60).sort_index()
    assert_array_equal(result["elapsed"], [5, NAN, 90, 0, 0, 1])
    assert_array_equal(result["active"], [5, NAN, 5, 0, 0, 1])
