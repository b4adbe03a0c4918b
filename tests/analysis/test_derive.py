import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal

from tbframe.errors import SelectionWarning
from tests.analysis.frames import FRAMEWORKS, NAN, logs, seeded, series, stack, step_means


def points(frame, tag):
    return frame.loc[frame["tag"] == tag, ["run", "step", "value"]].to_numpy().tolist()


@seeded
@given(logs())
def test_derived_tag_equals_a_merge(frame):
    frame = pd.concat([frame, series([1], run="d", tag="x"), series([1], run="d", tag="y")])
    rows = step_means(frame)
    both = rows[rows["tag"] == "x"].merge(rows[rows["tag"] == "y"], on=["run", "step"])
    both = both.sort_values(["run", "step"])
    result = frame.tb.derive(gap=lambda run: run["x"] - run["y"])
    pd.testing.assert_frame_equal(result[: len(frame)], frame.reset_index(drop=True))
    added = result[len(frame) :]
    assert added[["run", "step"]].to_numpy().tolist() == both[["run", "step"]].to_numpy().tolist()
    assert_array_equal(added["value"], both["value_x"] - both["value_y"])


def test_functions_see_one_run_its_hyperparameters_and_earlier_results():
    frame = stack(
        series([3, 1, 2], [0, 2, 4], lr=10),
        series([7], [1], tag="other", lr=10),
        series([5, 6], run="b", lr=20),
        series([7], run="c", tag="other", lr=30),
    )
    result = frame.tb.derive(
        least=lambda run: run["loss"].cummin(),
        scaled=lambda run: (run["least"] * run["lr"]).to_numpy(),
        change=lambda run: run["loss"].dropna().diff(),
    )
    assert [row[2] for row in points(result, "scaled")] == [30, 10, 10, 100, 100]
    assert points(result, "change") == [["a", 2, -2], ["a", 4, 1], ["b", 1, 1]]


def test_derived_rows_are_like_the_readers_and_deriving_again_replaces_them(sweep):
    gap = {"val/gap": lambda run: run["val/loss"] - run["train/loss"]}
    frame = pd.read_tfevents(sweep, runs="*seed=0", hparams=True)
    result = frame.tb.derive(**gap)
    pd.testing.assert_frame_equal(result.tb.derive(**gap), result)
    assert result.dtypes.astype(str).equals(frame.dtypes.astype(str))
    new, old = (result.tb.select(tags=tag) for tag in ("val/gap", "val/loss"))
    pd.testing.assert_frame_equal(*(each.drop(columns=["tag", "value"]) for each in (new, old)))


@pytest.mark.parametrize("dtype", [str, "category"])
def test_renamed_tags_and_runs_merge(dtype):
    frame = stack(series([1, 2], run="v10", tag="val"), series([3], [2], run="v9", tag="eval"))
    frame = frame.astype({"run": dtype, "tag": dtype})
    before = frame.copy()
    result = frame.tb.rename(tags={"eval": "val"}, runs=lambda name: name[0])
    assert result.tb.summary()[["run", "tag", "count", "last"]].to_numpy().tolist() == [
        ["v", "val", 3, 3]
    ]
    assert result.dtypes.astype(str).equals(frame.dtypes.astype(str))
    assert frame.tb.rename(runs=str.upper).tb.summary()["run"].tolist() == ["V9", "V10"]
    pd.testing.assert_frame_equal(frame, before)


def test_renaming_what_is_not_there_warns():
    with pytest.warns(SelectionWarning, match="'los'. Did you mean 'loss'"):
        series([1]).tb.rename(tags={"los": "x"})


def test_frame_too_sparse_for_memory_is_refused():
    count = 1_000_000
    tags = pd.Categorical.from_codes(np.arange(count), pd.RangeIndex(count))
    with pytest.raises(MemoryError, match=r"8,000 GB.*too sparse.*select"):
        series(np.zeros(count), tag=tags).tb.wide()


@pytest.mark.parametrize(
    ("steps", "values", "expected"),
    [
        ([4, 9, 14, 19, 24, 29], [0, 0, 1, 1, 2, 2], [0, 0.5, 1, 2.5]),
        ([9, 19, 29], [0, 1, 2], [0, 0.5, 1, 2.5]),
        ([4, 9, 14], [0, 0, 1], [0, 0.5, 1, 2]),
        ([0, 10, 20, 30], [0, 1, 2, 3], [0, 0.5, 1, 2.5]),
        ([2, 4, 20], [0.2, NAN, 2], [NAN, 0.5, 1, 2]),
    ],
    ids=["under way", "at the end", "unfinished", "at the start", "fractional"],
)
def test_epochs_of_ten_steps_however_they_are_logged(steps, values, expected):
    frame = stack(series([1] * 4, [0, 5, 10, 25]), series(values, steps, tag="epoch"))
    assert_allclose(frame.tb.with_tag("epoch", interpolate=True)["epoch"][:4], expected)


def test_lightnings_rate_lands_on_its_own_epoch():
    frame = pd.read_tfevents(FRAMEWORKS / "lightning-hydra" / "0")
    frame = frame.tb.with_tag("epoch", interpolate=True)
    assert frame.tb.select(tags="lr-Adam")["epoch"].tolist() == list(range(10))
    assert_allclose(np.diff(frame.tb.select(tags="train_loss_step")["epoch"]), 0.25)


def test_function_that_gives_no_point_warns():
    frame = stack(series([4, 3, 1], [0, 2, 4]), series([1, 1], [1, 3], tag="lr"))
    with pytest.warns(SelectionWarning, match="'drop' no point.*dropna"):
        frame.tb.derive(drop=lambda run: run["loss"].diff())
    result = frame.tb.derive(drop=lambda run: run["loss"].dropna().diff())
    assert points(result, "drop") == [["a", 2, -1], ["a", 4, -2]]


def test_mistyped_tag_in_a_function_gets_a_suggestion():
    with pytest.raises(KeyError) as caught:
        series([1]).tb.derive(twice=lambda run: 2 * run["los"])
    assert "Did you mean 'loss'" in caught.value.__notes__[0]


def test_merging_series_that_share_a_step_warns():
    seeds = stack(series([1, 2], run="PPO_1"), series([3, 4], [1, 2], run="PPO_2"))
    with pytest.warns(SelectionWarning, match="'PPO_1' and 'loss' in 'PPO_2'.*step 1"):
        seeds.tb.rename(runs=lambda name: name[:3])
    parts = stack(series([1, 2], [0, 0], run="PPO_1"), series([3], [1], run="PPO_2"))
    assert parts.tb.rename(runs=lambda name: name[:3])["run"].tolist() == ["PPO"] * 3
