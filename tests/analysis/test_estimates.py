import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from tests.analysis.frames import NAN, finite, in_step_order, seeded, series, stack, sweeps

ESTIMATORS = {
    "mean": np.mean,
    "median": np.median,
    "iqm": lambda values, axis=0: stats.trim_mean(values, 0.25, axis=axis),
}
BANDS = {
    "ci": lambda v, _: v.mean() + np.array(stats.t.interval(0.95, len(v) - 1)) * v.sem(),
    "std": lambda v, center: (center - v.std(), center + v.std()),
    "sem": lambda v, center: (center - v.sem(), center + v.sem()),
    "minmax": lambda v, _: (v.min(), v.max()),
    "iqr": lambda v, _: v.quantile([0.25, 0.75]),
}


def expected(values, estimator, band):
    values = finite(values).dropna()
    center = ESTIMATORS[estimator](values) if len(values) else NAN
    return [len(values), center, *(BANDS[band](values, center) if len(values) > 1 else [NAN] * 2)]


@seeded
@given(sweeps(), st.sampled_from(list(ESTIMATORS)), st.sampled_from(list(BANDS)))
def test_centre_and_band_equal_scipy(frame, estimator, band):
    rows, options = in_step_order(frame), {"estimator": estimator, "band": band}
    last = rows.drop_duplicates("run", keep="last")
    for table, cells in [
        (frame.tb.across_runs("group", align="exact", **options), rows.groupby(["group", "step"])),
        (frame.tb.score("loss", by="group", unfinished="keep", **options), last.groupby("group")),
    ]:
        reference = [expected(values, estimator, band) for _, values in cells["value"]]
        assert_allclose(table[["n", "center", "low", "high"]], reference, atol=1e-9)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_bootstrap_is_scipys_percentile_interval(estimator):
    values = np.random.default_rng(0).exponential(1, 101)
    frame = series(values, [0] * 101, run=list(map(str, range(101))))
    row = frame.tb.score("loss", estimator=estimator, band="bootstrap", ci=0.9).iloc[0]
    theirs = stats.bootstrap(
        [values], ESTIMATORS[estimator], confidence_level=0.9, method="percentile", random_state=0
    )
    tolerance = 0.3 * theirs.standard_error
    assert_allclose(row[["low", "high"]], theirs.confidence_interval, atol=tolerance)


def test_bootstrap_draws_whole_runs_and_depends_on_nothing_else():
    offsets = np.random.default_rng(0).normal(size=7)
    runs = stack(*(series(np.arange(600) + each, run=str(each), lr=1) for each in offsets))
    table = runs.tb.across_runs("lr", estimator="iqm", band="bootstrap")
    assert (table["low"] < table["center"]).all()
    assert_allclose(table["low"] - table["step"], table.loc[0, "low"])

    more = stack(series([1], run="x", lr=2), runs).sample(frac=1, random_state=0)
    again = more.tb.across_runs("lr", estimator="iqm", band="bootstrap")
    pd.testing.assert_frame_equal(again[:600], table)
    assert_array_equal(again[["n", "center", "low", "high"]].loc[600], [1, 1, NAN, NAN])


@pytest.mark.parametrize(
    ("seeds", "percents"), [(3, [95, 75, 75]), (5, [95, 84, 90]), (10, [95, 90, 93])]
)
def test_intervals_cover_the_truth_as_often_as_the_manual_says(seeds, percents):
    """Each of 10,000 steps is an experiment of its own, with normal scores around 0."""
    scores = np.random.default_rng(seeds).normal(size=(seeds, 10_000))
    frame = stack(*(series(values, run=str(at)) for at, values in enumerate(scores)))
    covered = []
    for estimator, band in [("mean", "ci"), ("mean", "bootstrap"), ("iqm", "bootstrap")]:
        table = frame.tb.across_runs(estimator=estimator, band=band)
        covered.append(100 * ((table["low"] <= 0) & (table["high"] >= 0)).mean())
    assert covered == pytest.approx(percents, abs=1)
