import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from tests.analysis.frames import INF, NAN, in_step_order, logs, seeded, series, stack


def reference(frame, smoother):
    ordered = in_step_order(frame)
    points = ordered[np.isfinite(ordered["value"])]
    ordered.loc[points.index, "value"] = points.groupby(["run", "tag"])["value"].transform(smoother)
    return ordered.sort_index()["value"]


def test_matches_tensorboard_around_nan_and_infinity():
    smoothed = series([1, 2, NAN, 4, INF, 6]).tb.smooth(0.6)
    assert_allclose(smoothed["value"], [1, 1.625, NAN, 2.8367, INF, 4.2904], atol=5e-5)
    assert_array_equal(smoothed["raw"], [1, 2, NAN, 4, INF, 6])


@seeded
@given(logs(), st.sampled_from([0, 0.3, 0.6, 0.999]))
def test_ema_equals_pandas_in_any_row_order(frame, weight):
    smoothed = frame.tb.smooth(weight)
    expected = reference(frame, lambda values: values.ewm(alpha=1 - weight).mean())
    assert_allclose(smoothed["value"], expected, atol=1e-12)
    assert smoothed.index.equals(frame.index)


@seeded
@given(logs(), st.sampled_from(["mean", "median", "gaussian"]), st.sampled_from([1, 2, 3, 6, 51]))
def test_windows_equal_pandas(frame, method, window):
    def rolling(values):
        options = {"window": window, "center": True, "min_periods": 1}
        if method == "gaussian":
            return values.rolling(**options, win_type="gaussian").mean(std=window / 6)
        return values.rolling(**options).agg(method)

    smoothed = frame.tb.smooth(method=method, window=window)
    assert_allclose(smoothed["value"], reference(frame, rolling), atol=1e-12)


@pytest.mark.parametrize("method", ["ema", "mean", "median", "gaussian"])
def test_constant_series_stays_exact(method):
    values = [0.1] * 50 + [NAN] + [0.1] * 50
    assert_array_equal(series(values).tb.smooth(0.9, method=method)["value"], values)


def test_ema_of_a_prefix_is_the_prefix_of_the_ema():
    frame = series([0.1] * 20 + list(np.random.default_rng(0).normal(size=300)))
    whole = frame.tb.smooth(0.93)["value"]
    for length in (1, 7, 20, 21, 64, 319):
        assert_array_equal(frame[:length].tb.smooth(0.93)["value"], whole[:length])


@pytest.mark.parametrize("method", ["ema", "mean"])
def test_precision_returns_after_a_huge_value(method):
    smoothed = series([1e30] + [1e-8, 1e-8] * 200).tb.smooth(0.5, method=method)
    assert smoothed["value"].iloc[-1] == pytest.approx(1e-8, rel=1e-12, abs=0)


def test_attempts_are_separate_series():
    frame = stack(series([1, 1], attempt=0), series([9, 9], attempt=1))
    assert frame.tb.smooth()["value"].tolist() == [1, 1, 9, 9]


def test_smoothing_twice_keeps_the_original():
    assert series([4, 1]).tb.smooth().tb.smooth()["raw"].tolist() == [4, 1]


def test_raw_is_apart_from_the_input_even_with_a_repeated_index():
    frame = pd.DataFrame({"run": "a", "tag": "t", "step": [1, 0], "value": [4.0, 2.0]}, [7, 7])
    smoothed = frame.tb.smooth()
    frame.iloc[0, 3] = 0.0
    smoothed.iloc[1, smoothed.columns.get_loc("raw")] = 9.0
    assert smoothed["raw"].tolist() == [4, 9]
    assert frame["value"].tolist() == [0, 2]
