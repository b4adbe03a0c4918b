"""Benchmarks of several tasks. The expected values of A and B are those of rliable 1.2.0."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tbframe import SelectionWarning
from tests.analysis.frames import series, stack

#: A row for each seed, and a column for each task.
A = [
    [0.2, 0.54, 0.86, 1.27],
    [0.13, 0.35, 0.91, 1.6],
    [0.13, 0.41, 0.97, 1.45],
    [0.22, 0.36, 0.9, 1.5],
    [0.0, 0.43, 0.61, 1.21],
]
B = [
    [0.02, 0.51, 0.91, 1.44],
    [0.32, 0.52, 0.72, 1.32],
    [0.29, 0.57, 0.87, 1.33],
    [0.15, 0.43, 1.26, 1.28],
    [0.3, 0.68, 1.01, 1.38],
]
SCALES = [1, 10, 100, 1000]
RANGES = {f"env{task}": (0, scale) for task, scale in enumerate(SCALES)}


def benchmark(**scores):
    rows = [
        (f"{algo}{task}{seed}", "return", 0, value, algo, f"env{task}")
        for algo, table in scores.items()
        for (seed, task), value in np.ndenumerate(table)
    ]
    return pd.DataFrame(rows, columns=["run", "tag", "step", "value", "algo", "env_id"])


@pytest.fixture
def raw():
    return benchmark(a=np.multiply(A, SCALES), b=np.multiply(B, SCALES))


@pytest.mark.parametrize(
    ("estimator", "centers", "ends"),
    [
        ("iqm", [0.634, 0.748], [[0.566, 0.69], [0.665, 0.839]]),
        ("mean", [0.7025, 0.7655], [[0.653, 0.749], [0.715, 0.8175]]),
    ],
)
def test_estimate_and_interval_are_rliables(raw, estimator, centers, ends):
    options = {"estimator": estimator, "band": "bootstrap", "normalize": RANGES}
    for table in (
        raw.tb.score("return", by="algo", **options),
        raw.tb.across_runs("algo", **options),
    ):
        assert_allclose(table["center"], centers)
        assert_allclose(table[["low", "high"]], ends, atol=0.005)


def test_chance_of_a_higher_score_is_rliables(raw):
    assert raw.tb.compare("return", "algo")["p_higher"][1] == pytest.approx(0.67)


def test_profile_is_rliables_and_is_drawn(raw):
    table = raw.tb.profile("return", "algo", normalize=RANGES, at=[0.25, 0.5, 1.0, 1.4])
    assert_allclose(table["share"], [0.75, 0.55, 0.25, 0.15, 0.9, 0.7, 0.35, 0.05])
    assert_allclose(table["low"], [0.75, 0.5, 0.25, 0.05, 0.8, 0.6, 0.25, 0])
    assert_allclose(table["high"], [0.75, 0.65, 0.25, 0.25, 1, 0.75, 0.45, 0.15])
    [axes] = raw.tb.profile("return", "algo", normalize="minmax").tb.plot().axes
    assert [line.get_label() for line in axes.lines] == ["a", "b"]
    assert [line.get_ydata()[[0, -1]].tolist() for line in axes.lines] == [[1, 0], [1, 0]]
    assert (axes.get_xlabel(), len(axes.collections)) == ("threshold", 2)


def test_profile_of_one_task_has_wilsons_interval():
    row = benchmark(a=np.array(A)[:, :1]).tb.profile("return", at=[0.15]).iloc[0]
    assert_allclose(row[["low", "high"]], stats.binomtest(2, 5).proportion_ci(method="wilson"))


@pytest.mark.parametrize("estimator", [None, "iqm", "median"])
def test_group_that_is_ahead_in_each_task(estimator):
    ours = np.array(A)
    frame = benchmark(a=ours * SCALES, b=(ours + 0.5) * SCALES)
    row = frame.tb.compare("return", "algo", estimator=estimator, normalize=RANGES).iloc[1]
    assert (row["p_higher"], row["difference"]) == pytest.approx((1, 0.5))
    assert row["p_value"] < 0.001
    assert 0 < row["ci_low"] < 0.5 < row["ci_high"]
    assert frame.tb.compare("return", "algo", tasks=False)["p_value"][1] > 0.1


def test_test_within_tasks_is_van_elterens(raw):
    tasks = zip(np.transpose(A), np.transpose(B), strict=True)
    wins = sum(stats.mannwhitneyu(b, a).statistic for a, b in tasks)
    expected = 2 * stats.norm.sf((abs(wins - 50) - 0.25) / np.sqrt(4 * 25 * 11 / 12))
    assert raw.tb.compare("return", "algo")["p_value"][1] == pytest.approx(expected, abs=0.01)


def test_iqms_are_compared_by_yuens_test():
    frame = benchmark(a=np.reshape(A, (-1, 1)), b=np.reshape(B, (-1, 1)))
    row = frame.tb.compare("return", "algo", estimator="iqm").iloc[1]
    test = stats.ttest_ind(np.ravel(B), np.ravel(A), equal_var=False, trim=0.25)
    assert_allclose(
        row[["ci_low", "ci_high", "p_value"]].tolist(), [*test.confidence_interval(), test.pvalue]
    )


def test_holms_correction():
    scores = np.array([[0.0], [1], [2]])
    table = benchmark(a=scores, b=scores + 2, c=scores + 5, d=scores + 2.1).tb.compare(
        "return", "algo"
    )
    _, b, c, d = table["p_value"]
    assert_allclose(table["p_adjusted"], [np.nan, max(b, 2 * d), 3 * c, 2 * d])
    assert "p_adjusted" not in benchmark(a=A, b=B).tb.compare("return", "algo")


def test_table_has_a_row_for_each_task(raw):
    table = raw.tb.table({"return": "last"}, by="algo")
    assert list(table.data) == ["env_id", "a", "b"]
    assert [cell.split()[0] for cell in table.data["a"]] == ["0.1360", "4.180", "85.00", "1406"]
    rows = [row for row in table.to_latex().splitlines() if row.startswith("env")][1:]
    assert [["bfseries" in cell for cell in row.split("&")].index(True) for row in rows] == [
        2,
        2,
        2,
        1,
    ]
    assert len(raw.tb.table({"return": "last"}, by="algo", tasks=False).data) == 2


def test_tasks_are_named_or_found_and_may_be_groups(raw):
    found = raw.tb.score("return", by="algo", normalize="minmax")
    renamed = raw.rename(columns={"env_id": "level"})
    named = renamed.tb.score("return", by="algo", tasks="level", normalize="minmax")
    pd.testing.assert_frame_equal(found, named)
    low, high = np.min([*A, *B], axis=0), np.max([*A, *B], axis=0)
    scaled = (np.array(A) - low) / (high - low)
    assert found["mean"][0] == pytest.approx(scaled.mean())
    each = raw.tb.score("return", by=["algo", "env_id"], normalize="minmax")
    assert_allclose(each["mean"][:4], scaled.mean(axis=0))


def test_group_without_a_task_is_compared_on_the_others(raw):
    with pytest.warns(SelectionWarning, match="'env3' of 'env_id'"):
        table = raw[~raw["run"].str.startswith("b3")].tb.compare("return", "algo")
    assert table["difference"][1] == pytest.approx((np.subtract(B, A) * SCALES)[:, :3].mean())


def test_curve_over_tasks_ends_with_the_shortest():
    ends = {"short": 3, "long": 5}
    frame = stack(*(series([n] * n, run=task, env_id=task) for task, n in ends.items()))
    assert frame.tb.across_runs()["mean"].tolist() == [4, 4, 4]
    assert frame.tb.across_runs(tasks=False)["mean"].tolist() == [4, 4, 4, 5, 5]


def test_panels_of_different_tasks_have_scales_of_their_own(raw):
    def scales(**options):
        return len({axes.get_ylim() for axes in raw.tb.plot(**options).axes})

    assert scales(col="env_id", hue="algo") == 4
    assert scales(col="env_id", hue="algo", sharey=True) == scales(col="algo") == 1
    assert scales(col="algo", sharey=False) == 2


@pytest.mark.parametrize("estimator", ["mean", "median", "iqm"])
@pytest.mark.parametrize(("seeds", "tasks"), [(3, 1), (4, 1), (5, 1), (6, 1), (10, 1), (3, 3)])
def test_default_band_covers_the_truth(estimator, seeds, tasks):
    """Each step is an experiment of its own, with normal scores whose centre is 0."""
    rng, steps = np.random.default_rng(seeds), 4000 if tasks == 1 else 600
    frame = stack(
        *(
            series(rng.normal(task - tasks // 2, 1, steps), run=f"{task}_{seed}", env_id=task)
            for task in range(tasks)
            for seed in range(seeds)
        )
    )
    table = frame.tb.across_runs(estimator=estimator)
    assert 0.92 < ((table["low"] <= 0) & (table["high"] >= 0)).mean() < 0.99
