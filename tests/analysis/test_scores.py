import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from tbframe.errors import SelectionWarning
from tests.analysis.frames import (
    FRAMEWORKS,
    NAN,
    finite,
    in_step_order,
    seeded,
    series,
    stack,
    sweeps,
)


def curves(frame):
    return {
        run: rows.set_index("step")["value"] for run, rows in in_step_order(frame).groupby("run")
    }


def final_scores(frame):
    """Each group's last values, with NaN for a run that diverged."""
    last = in_step_order(frame).drop_duplicates("run", keep="last")
    return [finite(values) for _, values in last.groupby("group")["value"]]


def first_held(past, window):
    held = past.rolling(window).sum().shift(1 - window) == window
    return held.idxmax() if held.any() else NAN


REFERENCES = {
    "last": lambda y, window: y.tail(window).mean(skipna=False),
    "min": lambda y, window: finite(y).rolling(window).mean().min(),
    "max": lambda y, window: finite(y).rolling(window).mean().max(),
    "above": lambda y, window: first_held(finite(y) >= 0.5, window),
    "below": lambda y, window: first_held(finite(y) <= 0.5, window),
}


@seeded
@given(sweeps(), st.integers(1, 5))
def test_scores_equal_pandas(frame, window):
    runs = curves(frame)
    for how, reference in REFERENCES.items():
        threshold = 0.5 if how in ("above", "below") else None
        table = frame.tb.score("loss", how, window=window, threshold=threshold)
        assert list(table.columns) == ["run", "value", "status", "group"]
        assert table["run"].tolist() == list(runs)
        assert_allclose(table["value"], [reference(y, window) for y in runs.values()], atol=1e-12)


@pytest.mark.filterwarnings("ignore:how='auc' scores every run")  # The runs' lengths vary widely.
@seeded
@given(sweeps())
def test_area_equals_scipy_over_the_range_that_the_runs_share(frame):
    runs = {run: y for run, y in curves(frame).items() if np.isfinite(y.iloc[-1])}
    low, high = max(y.index[0] for y in runs.values()), min(y.index[-1] for y in runs.values())
    areas = frame.tb.score("loss", "auc").set_index("run")["value"]
    grid = np.arange(low, high + 1)
    for run, y in runs.items():
        expected = integrate.trapezoid(np.interp(grid, y.index, y), grid) / (high - low)
        assert_allclose(areas[run], expected, atol=1e-12)


def test_run_that_died_early_does_not_cut_the_others_area_short():
    frame = stack(series([0, 0, 4, 4]), series([0, NAN], run="dead"))
    assert_array_equal(frame.tb.score("loss", "auc")["value"], [2, NAN])


def test_area_of_runs_that_share_no_range_is_refused():
    frame = stack(series([1, 1]), series([1, 1], [5, 6], run="b"))
    with pytest.raises(ValueError, match="'a' ends at 1 and 'b' begins at 5"):
        frame.tb.score("loss", "auc")


def test_threshold_is_reached_on_any_axis_and_in_the_attempt_that_stands():
    frame = series([0, 9, 0, 0, 9], [0, 1, 1, 2, 3], attempt=[0, 0, 1, 1, 1])
    frame["wall_time"] = pd.to_datetime([10, 20, 30, 40, 50], unit="s")
    assert frame.tb.score("loss", "above", threshold=9)["value"].tolist() == [3]
    assert frame.tb.score("loss", "above", threshold=9, x="elapsed")["value"].tolist() == [40]


def test_group_accounts_for_every_run():
    runs = [[0, 5], [0, 0, 0, 5], [0, 0], [5, NAN], [0, NAN]]
    frame = stack(*(series(values, run=str(at), lr=1) for at, values in enumerate(runs)))
    row = frame.tb.score("loss", "above", threshold=5, by="lr").iloc[0]
    assert row[["mean", "n", "missed", "nonfinite"]].tolist() == [2, 2, 1, 2]


@pytest.mark.filterwarnings("ignore:Precision loss")
@seeded
@given(sweeps(), st.integers(0, 2))
def test_comparison_equals_scipy(frame, baseline):
    groups = final_scores(frame)
    table = frame.tb.compare("loss", "group", baseline=baseline, ci=0.9, unfinished="keep")
    assert table["nonfinite"].tolist() == [group.isna().sum() for group in groups]
    base = groups[baseline].dropna()
    for at, row in table.iterrows():
        own, expected = groups[at].dropna(), [NAN] * 4
        if at != baseline and len(own) and len(base):
            expected[3] = stats.mannwhitneyu(own, base).statistic / len(own) / len(base)
            if min(len(own), len(base)) > 1 and own.std() + base.std() > 1e-9:
                test = stats.ttest_ind(own, base, equal_var=False)
                expected[:3] = *test.confidence_interval(0.9), test.pvalue
        expected = [at, len(own), own.mean(), own.mean() - base.mean(), *expected]
        assert_allclose(row.iloc[:8], expected, atol=1e-9)


@pytest.mark.parametrize("baseline", [("sgd", None), {"lr": NAN, "optimizer": "sgd"}])
def test_baseline_of_several_columns(baseline):
    frame = series([1, 2, 4], [0] * 3, run=list("abc"), optimizer=["adam", "sgd", "sgd"])
    frame["lr"] = [0.1, 0.1, NAN]
    table = frame.tb.compare("loss", ["optimizer", "lr"], baseline=baseline)
    assert table["difference"].tolist() == [-3, -2, 0]


def test_scores_without_spread_get_no_test():
    frame = series([1, 1, 2, 2], [0] * 4, run=list("abcd"), lr=[1, 1, 2, 2])
    row = frame.tb.compare("loss", "lr").iloc[1]
    assert_array_equal(row[["difference", "ci_low", "p_value", "p_higher"]], [1, NAN, NAN, 1])


def test_ppo_against_a2c():
    frame = pd.read_tfevents(FRAMEWORKS / "sb3")
    table = frame.assign(algo=frame["run"].str[:3]).tb.compare("rollout/ep_rew_mean", "algo")
    assert table["mean"].round(2).tolist() == [28.95, 43.47]
    assert round(table.loc[1, "p_value"], 4) == 0.0079


def one_point_each(runs):
    return runs.assign(run=[f"run{at}" for at in range(len(runs))], tag="loss", step=0)


@seeded
@given(sweeps())
def test_share_is_epsilon_squared_of_ranks_with_the_diverged_last(frame):
    scores = final_scores(frame)
    k, n, diverged = len(scores), sum(map(len, scores)), sum(g.isna().sum() for g in scores)
    row = frame.tb.importance("loss", unfinished="keep").iloc[0]
    assert (row["n"], row["nonfinite"]) == (n - diverged, diverged)
    h = stats.kruskal(*(group.fillna(np.inf) for group in scores)).statistic
    assert row["share"] == pytest.approx(max((h - k + 1) / (n - k), 0))


@pytest.mark.parametrize("seed", range(5))
def test_u_shaped_rate_comes_first_and_neither_seed_nor_id_counts(seed):
    levels = {"lr": [1e-4, 1e-3, 1e-2], "optimizer": ["adam", "sgd"], "seed": range(4)}
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    noise = np.random.default_rng(seed).normal(0, 0.05, len(runs))
    runs["value"] = (runs["lr"] != 1e-3) + 0.4 * (runs["optimizer"] == "sgd") + noise
    runs = runs.assign(job=range(24), id=[f"x{at}" for at in range(24)], batch=32)
    shares = one_point_each(runs).tb.importance("loss").set_index("hparam")["share"]
    assert list(shares.index[:2]) == ["lr", "optimizer"]
    # Setting a third of the runs apart from the rest explains two thirds of their ranks' variance.
    assert shares["lr"] == pytest.approx(2 / 3, abs=0.04)
    assert set(shares.index[2:]) == {"seed", "job", "id"}
    assert shares.iloc[2:].max() < 0.02


def test_rate_of_a_random_search_comes_first_though_no_value_repeats():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"dropout": rng.random(60), "lr": 10 ** rng.uniform(-5, -1, 60)})
    runs["value"] = (np.log10(runs["lr"]) + 3) ** 2 + rng.normal(0, 0.2, 60)
    table = one_point_each(runs).tb.importance("loss")
    assert table["hparam"].tolist() == ["lr", "dropout"]
    assert table.loc[0, "share"] > 0.7 > 0.15 > table.loc[1, "share"]


def test_importance_needs_runs_and_hyperparameters():
    runs = one_point_each(pd.DataFrame({"lr": [1, 2, 3], "value": [1.0, 2, 4]}))
    assert_array_equal(runs.tb.importance("loss")[["share", "n"]], [[NAN, 3]])
    with pytest.raises(ValueError, match="hparams=True"):
        runs.drop(columns="lr").tb.importance("loss")


def test_lightnings_placeholder_is_no_result():
    frame = stack(
        series([-1, 0.7, 0.4], [0, 3, 7], tag="hp_metric", lr=1),
        series([-1, 0.7], tag="reward", lr=1),
        series([-1], run="b", tag="hp_metric", lr=2),
    )
    assert frame.tb.summary()[["count", "min"]].to_numpy().tolist() == [[2, 0.4], [2, -1], [1, -1]]
    assert frame.tb.best("hp_metric", "min")["value"].tolist() == [-1, 0.4]
    assert frame.tb.best("hp_metric", "min", by="lr")["mean"].tolist() == [-1, 0.4]
    assert frame.tb.score("hp_metric", "min")["value"].tolist() == [0.4, -1]


def test_run_that_crashed_early_does_not_shrink_the_area_silently():
    frame = stack(series([3, 2, 1]), series([3, 1, 0], run="b"), series([3], run="crashed"))
    with pytest.warns(SelectionWarning, match="'step' 0 to 0 alone.*'crashed'"):
        assert frame.tb.score("loss", "auc")["value"].tolist() == [3, 3, 3]


@pytest.mark.parametrize("baseline", [[64], [8, 8], {"depth": 2}, 64])
def test_baseline_may_be_a_list_or_a_dict(baseline):
    frame = stack(*(series([at], run=f"r{at}") for at in range(4)))
    frame["layers"] = [[8, 8], [64], {"depth": 2}, 64]
    result = frame.tb.compare("loss", "layers", baseline=baseline)
    assert result.loc[result["difference"] == 0, "layers"].tolist() == [baseline]


def test_three_runs_are_too_few_for_a_share():
    runs = one_point_each(pd.DataFrame({"units": [8, 64, 64], "value": [1.0, 2, 2.1]}))
    assert_array_equal(runs.tb.importance("loss")[["share", "n"]], [[NAN, 3]])


def grid(**levels):
    runs = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    return runs.assign(value=np.random.default_rng(0).normal(0, 0.02, len(runs)))


def shares_of(runs):
    return one_point_each(runs).tb.importance("loss").set_index("hparam")["share"]


@pytest.mark.parametrize("blown", [1e6, NAN])
def test_one_run_that_blows_up_does_not_hide_the_rate(blown):
    runs = grid(lr=[1, 2, 3, 4], dropout=[0, 0.1], seed=range(3))
    runs["value"] += runs["lr"]
    runs.loc[13, "value"] = blown
    shares = shares_of(runs)
    assert shares["lr"] > 0.8 > 0.05 > shares.drop("lr").max()


def test_pair_that_matters_only_together(sweep):
    runs = grid(lr=[1, 2], optimizer=["adam", "sgd"], dropout=[0, 0.1], seed=range(3))
    runs["value"] += (runs["lr"] == 1) == (runs["optimizer"] == "sgd")
    shares = shares_of(runs)
    assert shares[["lr", "optimizer"]].min() > 0.3 > 0.05 > shares[["dropout", "seed"]].max()
    demo = pd.read_tfevents(sweep, hparams=True, tags="val/loss").tb
    for how in ("min", "last"):
        assert demo.importance("val/loss", how).set_index("hparam")["share"]["lr"] > 0.04


@pytest.mark.parametrize("absent", [NAN, 0])
def test_setting_of_one_algorithm_is_credited_to_the_algorithm(absent):
    runs = grid(algo=["ppo", "sac"], clip=[0.1, 0.2], repeat=range(4))
    runs["value"] += (runs["algo"] == "ppo") * (1 + runs["clip"])
    runs["clip"] = runs["clip"].where(runs["algo"] == "ppo", absent)
    shares = shares_of(runs)
    assert shares["algo"] > 0.7 > 0.1 > shares["clip"] > 0
