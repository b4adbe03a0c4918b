import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_array_equal

from tests.analysis.frames import INF, NAN, finite, in_step_order, logs, seeded, series, stack


@seeded
@given(logs())
def test_summary_equals_pandas(frame):
    names, expected = [], []
    for name, points in in_step_order(frame).groupby(["run", "tag"]):
        values, steps = finite(points["value"]), points["step"]
        low = high = NAN
        if values.notna().any():
            low, high = steps[values.idxmin()], steps[values.idxmax()]
        end = [points["value"].iloc[-1], steps.iloc[-1]]
        names.append(list(name))
        expected.append(
            [len(points), *end, values.min(), low, values.max(), high, values.isna().sum()]
        )
    table = frame.tb.summary()
    assert table[["run", "tag"]].to_numpy().tolist() == names
    assert list(table.columns[2:]) == [
        "count",
        "last",
        "last_step",
        "min",
        "min_step",
        "max",
        "max_step",
        "nonfinite",
    ]
    assert_array_equal(table.iloc[:, 2:].astype(float), expected)


def test_run_that_ends_in_nan_has_last_nan():
    row = series([3, 1, NAN]).tb.summary().iloc[0]
    assert np.isnan(row["last"])
    assert row[["last_step", "min", "nonfinite"]].tolist() == [2, 1, 1]


def test_summary_carries_constants_of_every_dtype_and_nothing_else():
    constants = pd.DataFrame(
        {
            "run": ["a", "b"],
            "lr": [0.1, NAN],
            "depth": pd.array([None, 3], "Int64"),
            "amp": pd.array([True, None], "boolean"),
            "optimizer": pd.Categorical(["sgd", None]),
            "mixed": ["auto", 4],
            "layers": [[1, 2], [3]],
            "max": [5, 6],
        }
    )
    frame = stack(series([1, 2], noise=[0, 1]), series([3], run="b", noise=0)).merge(constants)
    carried = frame[::-1].tb.summary().iloc[:, 10:]
    expected = constants.drop(columns="run").rename(columns={"max": "hparam_max"})
    pd.testing.assert_frame_equal(carried, expected)


def test_large_steps_stay_exact():
    table = stack(series([1], [2**60 + 1]), series([NAN], run="b")).tb.summary()
    assert table["min_step"].tolist() == [2**60 + 1, pd.NA]


def test_best_ranks_runs_with_the_other_tags_at_that_step():
    frame = stack(
        series([NAN, NAN], run="dead", lr=9.0),
        series([3, 2, 4], run="a", lr=0.1),
        series([0.5, 0.6, 0.7], run="a", tag="accuracy", lr=0.1),
        series([5, -INF, 1], run="b", lr=0.2),
        series([0.9], run="b", tag="accuracy", lr=0.2),
        series([8], [2], run="b", tag="step", lr=0.2),
        series([0.1], run="dead", tag="accuracy", lr=9.0),
    )
    table = frame.tb.best("loss", "min")
    assert list(table.columns) == ["run", "step", "value", "status", "lr", "accuracy", "tag_step"]
    assert table["run"].tolist() == ["b", "a", "dead"]
    assert table.pop("status").tolist() == ["finished", "finished", "diverged"]
    assert_array_equal(
        table.iloc[:, 1:].astype(float),
        [[2, 1, 0.2, NAN, 8], [1, 2, 0.1, 0.6, NAN], [NAN, NAN, 9, NAN, NAN]],
    )
    assert frame.tb.best("loss", "max")["run"].tolist() == ["b", "a", "dead"]


def test_best_reads_other_tags_from_the_same_attempt():
    frame = stack(
        series([1], attempt=0),
        series([2], attempt=1),
        series([10], tag="accuracy", attempt=0),
        series([20], tag="accuracy", attempt=1),
    )
    assert frame.tb.best("loss", "min").to_dict("records") == [
        {"run": "a", "attempt": 0, "step": 0, "value": 1, "status": "finished", "accuracy": 10}
    ]


def test_best_by_counts_a_diverged_seed_and_keeps_a_missing_group():
    frame = stack(
        series([5, 1], run="s0", lr=0.1),
        series([5, 3], run="s1", lr=0.1),
        series([2, NAN], run="s2", lr=0.1),
        series([NAN, 0.5], run="recovered", lr=NAN),
        series([INF], run="dead", lr=0.01),
    )
    table = frame.tb.best("loss", "min", by="lr")
    assert_array_equal(
        table[["lr", "mean", "n", "nonfinite"]],
        [[NAN, 0.5, 1, 0], [0.1, 2, 2, 1], [0.01, NAN, 0, 1]],
    )
    # Student's t with one degree of freedom is 12.706, and the standard error is 1.
    assert table.loc[1, "ci_high"] == pytest.approx(2 + 12.706, abs=1e-3)
