"""Other x axes than the step: time since a run began, and another tag such as the epoch."""

from numbers import Real

import numpy as np
import pandas as pd

from tbframe import _conventions as conventions
from tbframe._analysis.columns import (
    OWN_COLUMNS,
    SCALAR_COLUMNS,
    Floats,
    Integers,
    floats,
    free_name,
    need_columns,
    ordered_codes,
    positions,
    rows_of_tag,
    seconds,
    with_columns,
)
from tbframe._analysis.series import Layout, changes, lay_out, lay_out_series, series_columns
from tbframe._util.arrays import Array
from tbframe._util.frames import holds_numbers
from tbframe._util.messages import some, warn
from tbframe.errors import RestartWarning

#: A silence is downtime if it lasts longer than this many seconds, which spares evaluations and
#: checkpoints, and longer than this many of the run's usual pauses.
_SHORTEST_DOWNTIME = 300.0
_USUAL_PAUSES = 10

#: Points in the same span of this many seconds count once towards the usual pause, since loggers
#: often write in bursts.
_BURST = 10.0

#: The x axes other than tags.
X_AXES = ("step", "elapsed", "active", "wall_time")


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


def with_x(frame: pd.DataFrame, x: str, caller: str) -> pd.DataFrame:
    """The frame with ``x`` as a column: its own, a time or a tag. Call it before choosing tags."""
    if x in frame.columns:
        return frame if x in X_AXES or x in OWN_COLUMNS else _with_counter(frame, x)
    if x in ("elapsed", "active") and "wall_time" in frame.columns:
        return with_time(frame)
    if set(SCALAR_COLUMNS) <= set(frame.columns) and (frame["tag"] == x).any():
        return with_tag(frame, x)
    need_columns(frame, [x], caller)
    return frame


def _with_counter(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """The frame with a column counted on, in each run where it is a counter that was reset."""
    if not set(SCALAR_COLUMNS) <= set(frame.columns) or not holds_numbers(frame[[name]].iloc[:, 0]):
        return frame
    keys = [key for key in series_columns(frame) if key != "tag"]
    runs = lay_out(frame, keys, positions(frame, "step"))
    values = runs.arrange(floats(frame, name))
    counted = _counted_on(frame, name, runs, values)
    return frame if counted is values else with_columns(frame, {name: runs.restore(counted)})


def _counted_on(frame: pd.DataFrame, name: str, runs: Layout, values: Floats) -> Floats:
    """Where a run's counter starts again, add what it had reached. ``values`` are laid out."""
    counted, reset = values, []
    for at, run in enumerate(runs.slices()):
        places = run.start + np.flatnonzero(np.isfinite(values[run]))
        moves = np.diff(values[places])
        falls, rises = np.flatnonzero(moves < 0), moves[moves > 0]
        if not len(falls) or len(rises) < 2 * len(falls):
            continue
        usual = np.median(rises)
        is_steady = len(rises) > 3 * len(falls) and np.allclose(rises, usual, rtol=0.2, atol=0)
        after = values[places[falls + 1]]
        if (is_steady or conventions.is_running_total(name)) and np.all(np.abs(after) <= 2 * usual):
            counted = counted.copy() if counted is values else counted
            for fall in falls:
                # One that counts from 0, as epochs do, would repeat the value that it had reached.
                gap = usual if values[places[fall + 1]] == 0 else 0
                counted[places[fall + 1] : run.stop] += values[places[fall]] + gap
            reset.append(at)
    if reset:
        names = some(runs.heads(frame)["run"].take(reset).unique().tolist())
        message = f"{name!r} starts again in {names}, so it was counted on from where it had been."
        warn(RestartWarning(message))
    return counted


def with_tag(frame: pd.DataFrame, tag: str, *, interpolate: bool = False) -> pd.DataFrame:
    """Return the frame with a column of the tag's value as of each row's step."""
    need_columns(frame, SCALAR_COLUMNS, "with_tag")
    is_source = rows_of_tag(frame, tag)
    points = frame[is_source]
    series = lay_out_series(points)
    steps, values = positions(frame, "step"), np.empty(len(frame))
    counted = _counted_on(points, tag, series, series.arrange(floats(points, "value")))
    values[is_source] = series.restore(counted)
    latest, rank = np.full(len(frame), np.nan), np.zeros(len(frame), np.intp)
    rank[is_source] = series.restore(np.arange(len(points)))
    for rows in lay_out(frame, [key for key in series_columns(frame) if key != "tag"]).groups():
        sources = rows[is_source[rows]]
        sources = sources[np.argsort(rank[sources])]
        if interpolate:
            latest[rows] = _interpolated(steps[rows], steps[sources], values[sources])
            continue
        seen = np.searchsorted(steps[sources], steps[rows], side="right")
        latest[rows] = np.append(np.nan, values[sources])[seen]

    name = free_name(tag, "tag", OWN_COLUMNS)
    if name in frame.columns:
        if frame[name].equals(pd.Series(latest, index=frame.index)):
            return frame.assign()
        frame = frame.rename(columns={name: free_name(name, "hparam", frame.columns)})
    return with_columns(frame, {name: latest})


def _interpolated(at: Array, steps: Array, values: Floats) -> Floats:
    """A tag between its points: NaN before the first, and level after the last."""
    finite = np.isfinite(values)
    if not finite.any():
        return np.full(len(at), np.nan)
    steps, values = steps[finite], values[finite]
    latest = np.roll(changes(steps), -1)
    steps, values = steps[latest], values[latest]
    rises = np.diff(values)
    # Lightning logs the number of the epoch that is under way, up to and at its last step.
    counts = values[0] % 1 == 0 and rises.any() and np.isin(rises, (0, 1)).all()
    if counts and (not rises.all() or (values[0] == 0 and steps[0] > 1)):
        steps = _epoch_starts(steps, rises > 0, values[0] == 0)
        values = values[0] + np.arange(len(steps))
    return np.asarray(np.interp(at, steps, values, left=np.nan))


def _epoch_starts(steps: Array, is_last: Array, from_zero: bool) -> Array:
    """The step at which each epoch begins, then the one at which the last would be complete."""
    inner = steps[:-1][is_last] + 1
    if len(inner) > 1:  # The first and last epochs are as long as their neighbours.
        first = min(2 * inner[0] - inner[1], steps[0])
    else:
        first = min(0, steps[0]) if from_zero else steps[0]
    starts = np.append(first, inner)
    return np.append(starts, max(2 * starts[-1] - starts[-2], steps[-1] + 1))
