"""Statistics over runs, which count the diverged ones instead of losing them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tbframe._analysis.columns import Floats, Integers, need_columns

STATISTICS = ("mean", "std", "median", "min", "max", "ci_low", "ci_high", "n", "nonfinite")


def describe(values: Floats, cells: Integers, size: int, ci: float) -> pd.DataFrame:
    """Return a row of ``STATISTICS`` for each of ``size`` cells, given each value's cell."""
    from scipy.special import stdtrit

    finite = np.isfinite(values)
    groups = pd.Categorical.from_codes(cells, pd.RangeIndex(size), validate=False)
    table = (
        pd.Series(np.where(finite, values, np.nan))
        .groupby(pd.Series(groups), observed=False)
        .agg(["mean", "std", "median", "min", "max", "count"])
        .reset_index(drop=True)
    )
    n = table.pop("count").to_numpy()
    counts = np.arange(2, n.max(initial=0) + 1)
    scale = np.append([np.nan, np.nan], stdtrit(counts - 1, (1 + ci) / 2) / np.sqrt(counts))
    margin = table["std"] * scale[n]
    return table.assign(
        ci_low=table["mean"] - margin,
        ci_high=table["mean"] + margin,
        n=n,
        nonfinite=np.bincount(cells[~finite], minlength=size),
    )


def statistics_keys(frame: pd.DataFrame, caller: str) -> tuple[list[str], str]:
    """The ``by`` columns and the x column of a frame from ``across_runs``: those around ``tag``."""
    need_columns(frame, ["tag"], caller)
    names = list(frame.columns)
    at = names.index("tag")
    x = next((name for name in names[at + 1 : at + 2] if name not in STATISTICS), "step")
    return names[:at], x


def group_name(frame: pd.DataFrame, keys: Sequence[str], row: int) -> str:
    """Name a row's group, as in ``lr=0.01, optimizer=adam``."""
    return ", ".join(f"{key}={frame[key].iloc[row]}" for key in keys)
