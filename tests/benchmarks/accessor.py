"""``df.tb`` against the plain pandas it replaces, on 10M rows in 1,000 series."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import tbframe
from tests.benchmarks.workloads import START, TAGS, ensure

RUNS, STEPS = 100, 10_000
LOSS, OTHER = TAGS[:2]


def make_frame() -> pd.DataFrame:
    """The shape and dtypes that the reader gives for the ``scalars`` workload."""
    series = np.repeat(np.arange(RUNS * len(TAGS)), STEPS)
    step = np.tile(np.arange(STEPS), RUNS * len(TAGS))
    runs = [f"run{n:04d}" for n in range(RUNS)]
    times = (int(START * 1e6) + step * 100_000).astype("datetime64[us]")
    return pd.DataFrame(
        {
            "run": pd.Categorical.from_codes(series // len(TAGS), runs),
            "tag": pd.Categorical.from_codes(series % len(TAGS), sorted(TAGS)),
            "step": step,
            "wall_time": pd.DatetimeIndex(times, tz="UTC"),
            "value": 1 / (1 + step / 500) + np.random.default_rng(0).random(len(step)) / 10,
        }
    )


def pandas_summary(frame: pd.DataFrame) -> pd.DataFrame:
    """Less than ``summary`` does: it passes over a final NaN and counts no infinities."""
    table = frame.groupby(["run", "tag"], observed=True).agg(
        count=("value", "size"),
        last=("value", "last"),
        last_step=("step", "last"),
        min=("value", "min"),
        min_step=("value", "idxmin"),
        max=("value", "max"),
        max_step=("value", "idxmax"),
    )
    steps = frame["step"].to_numpy()
    return table.assign(min_step=steps[table["min_step"]], max_step=steps[table["max_step"]])


def pandas_score(frame: pd.DataFrame, window: int) -> pd.Series:
    values = frame[frame["tag"] == LOSS].groupby("run", observed=True)["value"]
    if window == 1:
        return values.last()
    return values.rolling(window).mean().groupby("run", observed=True).min()


def pandas_group_score(frame: pd.DataFrame) -> pd.DataFrame:
    """Less than ``score`` does: it has no interval, and judges no run's status."""
    last = frame[frame["tag"] == LOSS].groupby(["lr", "run"], observed=True)["value"].last()
    return last.groupby("lr").agg(["mean", "std", "median", "min", "max", "count"])


def pandas_across_runs(frame: pd.DataFrame) -> pd.DataFrame:
    """Less than ``across_runs`` does: it has no interval, and interpolates nothing."""
    values = frame.groupby(["lr", "tag", "step"], observed=True)["value"]
    return values.agg(["mean", "std", "median", "min", "max", "count"])


def pandas_spikes(frame: pd.DataFrame) -> pd.DataFrame:
    rows = frame[frame["tag"] == LOSS]
    before = rows.groupby("run", observed=True)["value"].rolling(128, closed="left")
    z = (rows["value"] - before.mean().droplevel(0)) / before.std().droplevel(0)
    return rows.assign(z=z)[z > 6]


def gap(run: pd.DataFrame) -> pd.Series:
    return run[OTHER] - run[LOSS]


def pandas_derive(frame: pd.DataFrame) -> pd.DataFrame:
    """Less than ``derive`` does: it pivots only the two tags, and gives the new rows no time."""
    rows = frame[frame["tag"].isin([LOSS, OTHER])]
    added = gap(rows.pivot(index=["run", "step"], columns="tag", values="value"))
    return pd.concat([frame, added.rename("value").reset_index().assign(tag="gap")])


def quickest(call: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def run(work: Path) -> None:
    frame = make_frame()
    swept = frame.assign(lr=frame["run"].cat.codes % 10 / 100)
    cases = [
        (
            "`smooth` / `groupby().ewm().mean()`",
            lambda: frame.tb.smooth(0.9),
            lambda: frame.groupby(["run", "tag"], observed=True)["value"].ewm(alpha=0.1).mean(),
            3,
        ),
        (
            "`wide` / `pivot_table`",
            lambda: frame.tb.wide(),
            lambda: frame.pivot_table("value", ["run", "step"], "tag", "last", observed=True),
            3,
        ),
        (
            "`summary` / `groupby().agg`",
            lambda: frame.tb.summary(),
            lambda: pandas_summary(frame),
            1,
        ),
        (
            "`score` / `groupby().last()`",
            lambda: frame.tb.score(LOSS),
            lambda: pandas_score(frame, 1),
            1,
        ),
        (
            "`score`, least mean of 100 / `groupby().rolling()`",
            lambda: frame.tb.score(LOSS, "min", window=100),
            lambda: pandas_score(frame, 100),
            1,
        ),
        (
            "`score` of groups / two `groupby`s",
            lambda: swept.tb.score(LOSS, by="lr"),
            lambda: pandas_group_score(swept),
            1,
        ),
        (
            "`across_runs` / `groupby().agg`",
            lambda: swept.tb.across_runs("lr"),
            lambda: pandas_across_runs(swept),
            1,
        ),
        (
            "`spikes` / `groupby().rolling()`",
            lambda: frame.tb.spikes(LOSS),
            lambda: pandas_spikes(frame),
            1,
        ),
        (
            "`derive` / `pivot` and `concat`",
            lambda: frame.tb.derive(gap=gap),
            lambda: pandas_derive(frame),
            1,
        ),
    ]
    print("| 10M rows, 1,000 series (CPU time) | tbframe | pandas | Ratio | Target |")
    print("|---|---|---|---|---|")
    for name, ours, peer, target in cases:
        mine, theirs = quickest(ours), quickest(peer)
        print(f"| {name} | {mine:.3f} s | {theirs:.3f} s | {theirs / mine:.1f}x | {target}x |")

    seeds = frame.tb.select(runs="run000?", tags=LOSS, steps=slice(1000))
    took = quickest(lambda: seeds.tb.across_runs(estimator="iqm", band="bootstrap"))
    print(f"\nIQM of 10 seeds at 1,000 steps, with 2,000 resamples: {took:.3f} s (target: 1 s).")
    status_beside_ls(work)


def status_beside_ls(work: Path) -> None:
    print("\n| Warm, with opening (CPU time) | `status()` | `runs()` and `tags()` | Ratio |")
    print("|---|---|---|---|")
    for name in ("many", "scalars"):
        opened = partial(tbframe.Logs, ensure(name, work), cache=work / "status-index")
        opened().status()
        status = quickest(lambda opened=opened: opened().status())
        listing = quickest(lambda opened=opened: listed(opened()))
        print(f"| `{name}` | {status:.3f} s | {listing:.3f} s | {status / listing:.1f}x |")


def listed(logs: tbframe.Logs) -> object:
    return logs.runs(), logs.tags()
