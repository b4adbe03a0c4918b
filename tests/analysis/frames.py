"""Small frames, written out or generated."""

from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

import tbframe  # noqa: F401 - registers df.tb

FRAMEWORKS = Path(__file__).parents[1] / "data" / "frameworks"
NAN, INF = float("nan"), float("inf")

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)


def series(values, steps=None, run="a", tag="loss", **columns):
    steps = range(len(values)) if steps is None else steps
    core = {"run": run, "tag": tag, "step": list(steps), "value": np.array(values, float)}
    return pd.DataFrame(core | columns)


def stack(*frames):
    return pd.concat(frames, ignore_index=True)


@st.composite
def logs(draw):
    """Rows in any order, with repeated steps, non-finite values and a repeating index."""
    value = st.one_of(
        *[st.integers(-40, 40).map(lambda n: n / 8)] * 3, st.sampled_from([NAN, INF, -INF])
    )
    row = st.tuples(st.sampled_from("abc"), st.sampled_from("xy"), st.integers(-2, 9), value)
    size = draw(st.integers(1, 40))
    rows = draw(st.lists(row, min_size=size, max_size=size))
    frame = pd.DataFrame(rows, columns=["run", "tag", "step", "value"])
    if draw(st.booleans()):
        frame = frame.sort_values(["run", "tag", "step"], kind="stable")
    if draw(st.booleans()):
        frame = frame.astype({"run": pd.CategoricalDtype(list("abcd")), "tag": "category"})
    return frame.set_axis(np.arange(len(frame)) % 7)


@st.composite
def sweeps(draw):
    """Groups of unequal size, one of a single run; runs of unequal length; NaN; divergence."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    runs = []
    for group, size in enumerate([draw(st.integers(2, 6)), draw(st.integers(2, 9)), 1]):
        for seed in range(size):
            length = rng.integers(4, 12)
            values = np.round(rng.normal(group / 2, 1, length), 1)
            fate = rng.integers(8)
            if fate == 0:
                values[rng.integers(2, length) :] = rng.choice([NAN, INF])
            elif fate == 1:
                values[rng.integers(length - 1)] = NAN
            steps = np.arange(length) * rng.choice([2, 3]) + rng.integers(2)
            runs.append(series(values, steps, run=f"g{group}s{seed}", group=group))
    return stack(*runs).sample(frac=1, random_state=rng)


def in_step_order(frame):
    """The starting point of every reference: plain strings, a unique index, sorted by step."""
    plain = frame.astype({"run": str, "tag": str}).reset_index(drop=True)
    return plain.sort_values("step", kind="stable")


def step_means(frame):
    """A row for each run, tag and step. A series with one step only keeps its last value."""
    rows = in_step_order(frame)
    last = rows.drop_duplicates(["run", "tag", "step"], keep="last")
    with np.errstate(invalid="ignore"):
        means = rows.groupby(["run", "tag", "step"])["value"].transform(lambda v: np.mean(v.values))
    has_steps = rows.groupby(["run", "tag"])["step"].transform("nunique") > 1
    return last.assign(value=means.where(has_steps, rows["value"]))


def finite(values):
    return values.where(np.isfinite(values))
