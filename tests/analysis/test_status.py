"""Which runs count: those that crashed or died do not, and those that stopped on purpose do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tbframe import PoolingWarning, SelectionWarning
from tests.analysis.frames import FRAMEWORKS, NAN, series, stack


def reward(run, end, scale=1.0, every=1, tag="reward", **settings):
    steps = np.arange(every, end + 1, every)
    return series(steps * scale, steps, run=run, tag=tag, **settings)


def statuses(frame, tag="reward"):
    return dict(frame.tb.score(tag)[["run", "status"]].to_numpy())


def crashed_seed():
    ends = {"a0": 100, "a1": 100, "a2": 20}
    others = [reward(f"b{seed}", 100, 0.9, algo="B") for seed in range(3)]
    return stack(*(reward(run, end, algo="A") for run, end in ends.items()), *others)


GROUPED = {
    "score": lambda tb, **more: tb.score("reward", by="algo", **more),
    "best": lambda tb, **more: tb.best("reward", "max", by="algo", **more).sort_values("algo"),
    "compare": lambda tb, **more: tb.compare("reward", "algo", **more),
}


@pytest.mark.parametrize("call", GROUPED.values(), ids=GROUPED)
def test_crashed_seed_is_left_out_counted_and_named(call):
    with pytest.warns(SelectionWarning, match="'a2' ends at step 20 of the usual 100") as caught:
        table = call(crashed_seed().tb)
    assert [each.filename for each in caught] == [__file__]
    assert table[["mean", "n", "unfinished"]].to_numpy().tolist() == [[100, 2, 1], [90, 3, 0]]
    assert_allclose(call(crashed_seed().tb, unfinished="keep")["mean"], [220 / 3, 90])


def test_crashed_seed_in_tables_areas_and_curves():
    tb = crashed_seed().tb
    with pytest.warns(SelectionWarning) as caught:
        cells = tb.table({"reward": ["last", "auc"]}, by="algo", precision=1).data
    assert len(caught) == 1
    assert cells.iloc[0].tolist()[1:] == [
        "100.0 ± 0.0 (1 unfinished)",
        "50.5 ± 0.0 (1 unfinished)",
        "2",
    ]
    assert tb.table({"reward": "last"}).data["status"].tolist()[1:3] == ["finished", "unfinished"]
    assert tb.across_runs("algo")["n"][19:21].tolist() == [3, 2]


def three_and(*others, **settings):
    return stack(*(reward(f"s{seed}", 100, **settings) for seed in range(3)), *others)


MEANT = {
    "closing mark": [reward("x", 40), series([9], [40], "x", "train/train_runtime")],
    "test score": [reward("x", 40), series([0.5], [0], "x", "test_acc")],
    "early stopping": [reward("x", 40), series([3, 1, 2, 2], [10, 20, 30, 40], "x", "val/loss")],
    "plateau": [reward("x", 40), series([0.3, 0.9, 0.9, 0.9], [10, 20, 30, 40], "x", "val_acc")],
    "same step": [reward("x", 40), reward("y", 40)],
    "within a tenth": [reward("x", 91)],
    "rare points": [reward("x", 80, every=40)],
    "fewer epochs": [reward("x", 40, epochs=2)],
    "larger batch": [reward("x", 25, batch_size=128)],
    "own plan": [reward("x", 40, max_steps=40)],
    "another task": [reward("x", 40, env_id="short")],
    "all lengths": [reward(f"x{end}", end) for end in (20, 35, 50, 70)],
}


@pytest.mark.parametrize("others", MEANT.values(), ids=MEANT)
def test_run_that_was_meant_to_be_short_is_finished(others):
    frame = three_and(*others, epochs=5, batch_size=32, env_id="long", max_steps=100)
    if "epochs" not in others[0]:
        frame = frame.assign(epochs=5)
    usual = {"batch_size": 32, "env_id": "long", "max_steps": 100}
    frame = frame.fillna(usual).drop(columns=[name for name in usual if name not in others[0]])
    assert set(statuses(frame).values()) == {"finished"}


NOT_MEANT = {
    "still improving": [series([3, 2, 1, 2], [10, 20, 30, 40], "x", "val/loss")],
    "a timing": [series([3, 1, 2, 2], [10, 20, 30, 40], "x", "eval/runtime")],
    "mark of an earlier job": [series([9], [20], "x", "train/train_runtime")],
    "tested all along": [series([1, 2], [20, 40], "x", "test/acc")],
    "other steps": [series([1, 2], [4000, 8000], "x", "evaluation_loss_vs_iterations")],
}


@pytest.mark.parametrize("others", NOT_MEANT.values(), ids=NOT_MEANT)
def test_what_is_no_sign_of_intent(others):
    assert statuses(three_and(reward("x", 40), *others))["x"] == "unfinished"


def test_a_plan_counts_only_if_some_run_bears_it_out():
    def judged(plan):
        return statuses(stack(reward("a", 100), reward("b", 40)).assign(max_steps=plan))["b"]

    assert [judged(plan) for plan in (100, 10, 10**6, -1)] == ["unfinished", *["finished"] * 3]


def test_a_group_may_be_shorter_than_the_frame():
    short = [reward(f"b{end}", end, algo="B") for end in (49, 50, 51)]
    pair = [reward("c0", 100, algo="C"), reward("c1", 30, algo="C")]
    frame = three_and(reward("s3", 100, algo="A"), *short, *pair, algo="A")
    with pytest.warns(SelectionWarning, match="1 unfinished run:\n  'c1'"):
        assert frame.tb.score("reward", by="algo")["n"].tolist() == [4, 3, 1]


STEPS = np.arange(100)
NOISE = np.random.default_rng(0).normal(size=100)
FALLING = 2 + 6 / (1 + STEPS / 5)
DEAD = {
    "level": np.where(STEPS < 60, FALLING + NOISE / 30, 0),
    "noisy": np.where(STEPS < 60, FALLING * np.exp(NOISE / 3), 0),
    "early": np.where(STEPS < 5, FALLING, 0),
    "at the last point": np.where(STEPS < 99, FALLING, 0),
    "after a spike": np.where(STEPS < 60, np.where(STEPS < 58, FALLING, 900), 0),
    "small": np.where(STEPS < 60, FALLING * 1e-6, 0),
}
SUNK = {
    "straight": np.maximum(1 - STEPS / 60, 0),
    "noisy": np.maximum(1 - STEPS / 60 + NOISE / 50, 0),
    "rounded": np.round(2 * 0.85**STEPS, 4),
    "rounded slowly": np.round(0.003 * 0.95**STEPS, 4),
    "often 0": np.where((STEPS < 90) & (NOISE > 0), 0.5, 0),
}


@pytest.mark.parametrize("loss", DEAD.values(), ids=DEAD)
def test_dead_loss_never_ranks_first(loss):
    good = series(FALLING * loss[:4].min() / 100, run="good", tag="train/loss")
    frame = stack(series(loss, run="dead", tag="train/loss"), good).assign(lr=1)
    for each in (frame, frame.tb.smooth(0.5)):
        table = each.tb.best("train/loss", "min")
        assert table[["run", "status"]].to_numpy().tolist() == [
            ["good", "finished"],
            ["dead", "diverged"],
        ]
        assert np.isnan(each.tb.score("train/loss")["value"][0])
        for table in (each.tb.score("train/loss", by="lr"), each.tb.across_runs("lr")):
            assert table[["n", "nonfinite"]].iloc[-1].tolist() == [1, 1]


@pytest.mark.parametrize("loss", SUNK.values(), ids=SUNK)
def test_loss_that_sinks_to_0_has_not_diverged(loss):
    assert series(loss).tb.score("loss").iloc[0].tolist() == ["a", 0, "finished"]


def test_which_tags_show_that_a_run_diverged():
    def judged(tag, values):
        return statuses(stack(reward("a", 99), series(FALLING), series(values, tag=tag)))["a"]

    assert judged("eval/loss", [1, NAN]) == judged("train/loss", DEAD["level"]) == "diverged"
    assert judged("aux_loss", DEAD["level"]) == judged("loss_scale", [1, np.inf]) == "finished"
    assert judged("loss#1", [NAN]) == judged("grad_norm", [1, NAN]) == "finished"


@pytest.mark.parametrize(
    ("ends", "seeds", "expected"),
    [
        ({"a#1": 99, "a": 100}, [0, 0], [100, 1, 1]),
        ({"a#1": 20, "a": 100}, [0, 0], [100, 1, 1]),
        ({"a#1": 98, "a#2": 99, "a": 20}, [0, 0, 0], [99, 1, 2]),
        ({"a#1": 98, "a": 100}, [0, 1], [99, 2, 0]),
        ({"a#1": 98, "a#2": 100}, [0, 0], [99, 2, 0]),
    ],
    ids=["rerun", "after a crash", "crashed again", "other seeds", "split"],
)
def test_trainings_of_one_folder_count_once(ends, seeds, expected):
    pairs = zip(ends.items(), seeds, strict=True)
    frame = stack(*(reward(*end, seed=seed, max_steps=100) for end, seed in pairs))
    row = frame.tb.score("reward", by="max_steps").iloc[0]
    assert row[["mean", "n", "superseded"]].tolist() == expected
    assert frame.tb.across_runs()["n"].max() == expected[1]


def test_run_that_only_evaluated_is_left_out():
    frame = three_and(series([500], [100], "checked", "reward")).assign(lr=1)
    with pytest.warns(SelectionWarning, match="'checked' has no curve"):
        row = frame.tb.score("reward", by="lr").iloc[0]
    assert row[["mean", "n", "unfinished"]].tolist() == [100, 3, 1]
    assert frame.tb.select(steps="last").tb.score("reward", by="lr")["n"][0] == 4


POOLING = {
    "score": lambda tb: tb.score("reward", by="lr"),
    "best": lambda tb: tb.best("reward", "max", by="lr"),
    "compare": lambda tb: tb.compare("reward", "lr"),
    "table": lambda tb: tb.table({"reward": ["max", "last"]}, by="lr"),
    "importance": lambda tb: tb.importance("reward"),
    "profile": lambda tb: tb.profile("reward", "lr"),
    "across_runs": lambda tb: tb.across_runs("lr"),
    "plot": lambda tb: tb.smooth().tb.plot(hue="lr"),
}


@pytest.mark.parametrize("call", POOLING.values(), ids=POOLING)
def test_seed_run_twice_and_fork_get_one_warning(call):
    seeds = [reward(f"s{n}", 100, lr=1, seed=n, output_dir=f"/s{n}") for n in range(2)]
    again = reward("again", 100, lr=1, seed=0, output_dir="/again")
    fork = reward("fork", 100, lr=1, seed=7, output_dir="/fork")[50:]
    for other, words in ((again, "'again', 's0' have the same"), (fork, "later.*'fork'")):
        with pytest.warns(PoolingWarning, match=words) as caught:
            call(stack(*seeds, other).tb)
        assert [each.filename for each in caught] == [__file__]
        assert "join=True" not in str(caught[0].message)
    call(stack(*seeds, again.assign(dropout=0.1)).tb)


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
@pytest.mark.parametrize(
    ("folder", "tag"),
    [
        ("lightning-hydra", "val_loss"),
        ("trainer", "train/loss"),
        ("keras", "validation/epoch_loss"),
        ("sb3", "rollout/ep_rew_mean"),
    ],
)
def test_real_trainings_are_finished_and_pooled_without_a_warning(folder, tag):
    frame = pd.read_tfevents(FRAMEWORKS / folder, hparams=True, join=True)
    assert set(statuses(frame, tag).values()) == {"finished"}
    frame = frame[~frame["run"].str.startswith("resumed")]  # It repeats the Trainer's "base".
    assert frame.tb.score(tag, estimator="mean")["n"][0] == frame["run"].nunique()
