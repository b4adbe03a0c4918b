import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from tbframe.errors import SelectionWarning
from tests.analysis.frames import FRAMEWORKS, INF, NAN, in_step_order, seeded, series, sweeps


@seeded
@given(sweeps(), st.integers(2, 3))
def test_spikes_equal_pandas(frame, window):
    rows = in_step_order(frame[frame["value"] != INF]).dropna().sort_values(["run", "step"])
    rows["value"] += rows["step"] / 997  # No two alike, which would leave 0 / 0 to rounding.
    before = rows.groupby("run")["value"].shift().groupby(rows["run"]).rolling(window)
    z = (rows["value"] - before.mean().droplevel(0)) / before.std().droplevel(0)
    with_gaps = pd.concat([rows, frame[frame["value"].isna()]]).sample(frac=1, random_state=0)
    found = with_gaps.tb.spikes("loss", window=window, sigma=1.25)
    expected = rows.assign(z=z).query("z > 1.25").reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_neither_a_huge_spike_nor_a_large_mean_spoils_later_points():
    values = 1e9 + np.random.default_rng(0).normal(size=1000)
    values[[200, 700]] += 1e30, 20
    found = series(values).tb.spikes("loss")
    assert found["step"].tolist() == [200, 700]
    before = values[572:700] - 1e9
    assert_allclose(found.loc[1, "z"], (values[700] - 1e9 - before.mean()) / before.std(ddof=1))


def test_level_series_has_no_spike_and_infinity_is_one():
    found = series([0.1] * 9 + [NAN, INF, 0.1, -INF]).tb.spikes("loss", window=3)
    assert found[["step", "z"]].to_numpy().tolist() == [[10, INF]]


def test_spike_of_a_real_training_and_a_window_too_long_for_it():
    frame = pd.read_tfevents(FRAMEWORKS / "trainer" / "bigbatch")
    assert frame.tb.spikes("train/loss", window=20)["step"].tolist() == [90]
    with pytest.warns(SelectionWarning, match="at most 60 points.*smaller window"):
        assert frame.tb.spikes("train/loss").empty
