"""Time since a run began, with and without the time it was down."""

from numbers import Real

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    Floats,
    Integers,
    need_columns,
    ordered_codes,
    seconds,
    with_columns,
)
from tbframe._analysis.series import changes, lay_out

#: A silence is downtime if it lasts longer than this many seconds, which spares evaluations and
#: checkpoints, and longer than this many of the run's usual pauses.
_SHORTEST_DOWNTIME = 300.0
_USUAL_PAUSES = 10

#: Points in the same span of this many seconds count once towards the usual pause, since loggers
#: often write in bursts.
_BURST = 10.0


def with_time(frame: pd.DataFrame, *, max_gap: float | None = None) -> pd.DataFrame:
    """Return the frame with ``elapsed`` and ``active``, in seconds since each run's first row."""
    if max_gap is not None and not (isinstance(max_gap, Real) and max_gap > 0):
        raise ValueError(f"max_gap={max_gap!r} is not valid. Use a number of seconds above 0.")
    need_columns(frame, ("run", "tag", "wall_time"), "with_time")
    times, tags = seconds(frame), ordered_codes(frame["tag"])
    elapsed, active = np.full((2, len(frame)), np.nan)
    for rows in lay_out(frame, ["run"]).groups():
        rows = rows[np.isfinite(times[rows])]
        if not len(rows):
            continue
        rows = rows[np.argsort(times[rows], kind="stable")]
        # Wall times are whole microseconds; rounding undoes the error of holding them as floats.
        since_start = np.round(times[rows] - times[rows[0]], 6)
        gaps = np.diff(since_start, prepend=0)
        down = gaps > (max_gap or _longest_pause(since_start, tags[rows]))
        elapsed[rows] = since_start
        active[rows] = np.round(since_start - np.cumsum(gaps * down), 6)
    return with_columns(frame, {"elapsed": elapsed, "active": active})


def _longest_pause(times: Floats, tags: Integers) -> float:
    """The longest silence that is not downtime, judged by the tag that is logged most often."""
    by_tag = np.argsort(tags, kind="stable")
    times, tags = times[by_tag], tags[by_tag]
    bursts = changes(tags, np.floor(times / _BURST))
    times, tags = times[bursts], tags[bursts]
    pauses = np.sort(np.diff(times[tags == np.bincount(tags).argmax()]))
    if not len(pauses):
        return np.inf
    return max(_SHORTEST_DOWNTIME, _USUAL_PAUSES * float(pauses[(len(pauses) - 1) // 2]))
