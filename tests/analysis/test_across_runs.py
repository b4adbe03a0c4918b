import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

from tests.analysis.frames import INF, NAN, finite, logs, seeded, series, stack, step_means

any_start = pytest.mark.filterwarnings("ignore:Counted as seeds, but beginning later")


def test_seeds_at_different_steps_give_a_curve_that_stops_at_their_ends():
    frame = stack(series([0, 10, 20], [0, 10, 20]), series([2, 13, 23], [0, 11, 21], run="b"))
    table = frame.tb.across_runs()
    assert list(table.columns) == [
        "tag",
        "step",
        "mean",
        "std",
        "median",
        "min",
        "max",
        "ci_low",
        "ci_high",
        "n",
        "nonfinite",
    ]
    assert table["step"].tolist() == [0, 10, 11, 20, 21]
    assert table["mean"].tolist() == [1, 11, 12, 21, 23]
    assert table["n"].tolist() == [2, 2, 2, 2, 1]
    assert frame.tb.across_runs(align="exact")["n"].tolist() == [2, 1, 1, 1, 1]


@any_start
@seeded
@given(logs())
def test_exact_equals_pandas(frame):
    points = step_means(frame)
    groups = finite(points["value"]).groupby([points["tag"], points["step"]])
    expected = groups.agg(["mean", "std", "median", "min", "max", "count", "size"])
    expected["size"] -= expected["count"]
    table = frame.tb.across_runs(align="exact").set_index(["tag", "step"])
    assert table.index.tolist() == expected.index.tolist()
    assert_allclose(table.drop(columns=["ci_low", "ci_high"]), expected, atol=1e-12)


@any_start
@seeded
@given(logs())
def test_interpolation_equals_pandas(frame):
    frame = frame.assign(value=finite(frame["value"]).fillna(0))
    points = step_means(frame)
    for tag, table in frame.tb.across_runs().groupby("tag", observed=True):
        runs = points[points["tag"] == tag].pivot(index="step", columns="run", values="value")
        filled = runs.interpolate("index", limit_area="inside").loc[table["step"]]
        assert_allclose(table["mean"], filled.mean(axis=1), atol=1e-12)
        assert_array_equal(table["n"], filled.count(axis=1))


@pytest.mark.parametrize(("ci", "t"), [(0.95, 4.3027), (0.9, 2.92)])
def test_interval_is_students_t(ci, t):
    row = series([1, 2, 3], [0, 0, 0], run=list("abc")).tb.across_runs(ci=ci).iloc[0]
    assert [row["ci_low"], row["ci_high"]] == pytest.approx([2 - t / 3**0.5, 2 + t / 3**0.5], 1e-3)


def test_diverged_seed_is_counted_and_never_bridged():
    frame = stack(
        series([1] * 5), series([3, NAN, 3], [0, 2, 4], run="b"), series([INF], [4], run="c")
    )
    table = frame.tb.across_runs()
    assert table["n"].tolist() == [2, 1, 1, 1, 2]
    assert table["nonfinite"].tolist() == [0, 1, 1, 1, 1]
    assert table["mean"].tolist() == [2, 1, 1, 1, 2]


def test_grid_stays_near_the_longest_series_and_keeps_a_divergence():
    seeds = [series(np.ones(100), np.arange(100) * 50 + n, run=f"s{n}") for n in range(50)]
    seeds[17].loc[99, "value"] = NAN
    table = stack(*seeds).tb.across_runs()
    assert 100 <= len(table) <= 200
    assert table["step"].iloc[[0, -1]].tolist() == [0, 4999]
    assert table.loc[table["step"] == 4967, "nonfinite"].tolist() == [1]


@pytest.mark.parametrize(
    "values",
    [
        pd.Series([10.0, None, 2.0]),
        pd.Series([10, None, 2], dtype="Int64"),
        pd.Series([True, None, False], dtype="boolean"),
        pd.Series(["b", None, "a"], dtype="category"),
        pd.Series(["n10", None, "n2"]),
        pd.Series(["auto", None, 2]),
    ],
    ids=lambda values: str(values.dtype),
)
def test_missing_by_value_forms_its_own_group(values):
    table = series([2, 3, 1], [0, 0, 0], run=list("abc"), size=values).tb.across_runs("size")
    assert table["mean"].tolist() == [1, 2, 3]
    assert table["size"].isna().tolist() == [False, False, True]
    assert table["size"].dtype == values.dtype


def test_any_column_serves_as_x():
    frame = stack(
        series([9, 7, 1, 3], epoch=[NAN, 0, 0, 2]), series([4], run="b", epoch=1.0)
    ).assign(when=lambda rows: pd.to_datetime(rows["epoch"] + 1.7e9, unit="s", utc=True))
    assert frame.tb.across_runs(x="epoch")["mean"].tolist() == [1, 3, 3]
    by_time = frame.tb.across_runs(x="when")
    assert by_time["mean"].tolist() == [1, 3, 3]
    assert by_time["when"].dtype == frame["when"].dtype


def test_attempts_of_a_run_count_once():
    frame = stack(series([1, 1, 1], attempt=0), series([5, 5], [2, 3], attempt=1))
    assert_array_equal(frame.tb.across_runs()[["mean", "n"]], [[1, 1], [1, 1], [5, 1], [5, 1]])
    assert frame.tb.across_runs("attempt")["mean"].tolist() == [1, 1, 1, 5, 5]


def test_hyperparameter_named_like_a_statistic():
    table = series([1], n=64).tb.across_runs("n")
    assert table[["hparam_n", "n"]].iloc[0].tolist() == [64, 1]
