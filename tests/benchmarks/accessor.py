"""``df.tb`` against the plain pandas it replaces, on 10M rows in 1,000 series."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import tbframe  # noqa: F401 - registers df.tb
from tests.benchmarks.workloads import START, TAGS

RUNS, STEPS = 100, 10_000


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


def quickest(call: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def run(work: Path) -> None:
    frame = make_frame()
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
    ]
    print("| 10M rows, 1,000 series (CPU time) | tbframe | pandas | Ratio | Target |")
    print("|---|---|---|---|---|")
    for name, ours, peer, target in cases:
        mine, theirs = quickest(ours), quickest(peer)
        print(f"| {name} | {mine:.2f} s | {theirs:.2f} s | {theirs / mine:.1f}x | {target}x |")
