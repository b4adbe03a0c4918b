"""Statistics over runs, which count the diverged ones instead of losing them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tbframe._analysis.columns import Floats, Integers, need_columns
from tbframe._analysis.series import lay_out
from tbframe._kinds.frames import kind_of
from tbframe._util.messages import some

STATISTICS = ("mean", "std", "median", "min", "max", "ci_low", "ci_high", "n", "nonfinite")
_NEVER_KEYS = ("tag", "index", "level_0", *STATISTICS)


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


def is_statistics(frame: pd.DataFrame) -> bool:
    """Whether a frame is laid out as ``across_runs`` returns it."""
    names = set(frame.columns)
    lacks_points = "value" not in names and kind_of(frame) == "scalars"
    return lacks_points and names >= {"mean", "ci_low", "ci_high"}


def statistics_keys(
    frame: pd.DataFrame, caller: str, hues: Sequence[str] = ()
) -> tuple[list[str], str]:
    """The columns that tell apart the curves in a frame from ``across_runs``, and its x column."""
    need_columns(frame, ["tag", *hues], caller)
    names = list(frame.columns)
    leading = [name for name in names[: names.index("mean")] if name not in _NEVER_KEYS]
    x = leading[-1] if leading and "step" not in names else "step"
    need_columns(frame, [x], caller)
    keys = list(hues) or _curve_keys(frame, [name for name in leading if name != x], x)
    if _repeats(frame, [*keys, "tag", x]):
        remedy = "Name in hue every column" if hues else "Add a column"
        raise ValueError(
            f"{caller}() found several rows of statistics for one {some([*keys, 'tag', x], 12)}. "
            f"{remedy} that tells the groups apart."
        )
    return keys, x


def _curve_keys(frame: pd.DataFrame, by: list[str], x: str) -> list[str]:
    """``by``, and the later columns that are labels, not numbers derived from the statistics."""
    keys = list(by)
    for name in frame.columns.drop([*_NEVER_KEYS, *by, x], errors="ignore"):
        point = [*keys, "tag", x]
        is_label = frame[name].dtype.kind not in "fb"
        if is_label or _repeats(frame, [*point, name]) < _repeats(frame, point):
            keys.append(name)
    return keys


def _repeats(frame: pd.DataFrame, columns: list[str]) -> int:
    return len(frame) - len(lay_out(frame, columns))


def group_name(frame: pd.DataFrame, keys: Sequence[str], row: int) -> str:
    """Name a row's group, as in ``lr=0.01, optimizer=adam``."""
    return ", ".join(f"{key}={frame[key].iloc[row]}" for key in keys)
