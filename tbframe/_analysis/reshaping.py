"""From a row per point to a column per tag."""

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    OWN_COLUMNS,
    SCALAR_COLUMNS,
    Floats,
    Integers,
    floats,
    free_name,
    need_columns,
    positions,
    rows_of_tag,
    take_rows,
    with_columns,
    without_clashes,
)
from tbframe._analysis.series import (
    Layout,
    attempts_of,
    changes,
    lay_out,
    lay_out_points,
    lay_out_series,
    run_constants,
    series_columns,
)
from tbframe._util.messages import check_choice


def wide(frame: pd.DataFrame, duplicates: str = "last") -> pd.DataFrame:
    """Return a row per (run, step), a float column per tag, then the runs' constants."""
    check_choice("duplicates", duplicates, ("last", "first", "mean", "min", "max", "raise"))
    need_columns(frame, SCALAR_COLUMNS, "wide")
    steps = positions(frame, "step")
    layout = lay_out_points(frame, ["run", "tag"], steps, attempts_of(frame))
    steps, values = layout.arrange(steps), layout.arrange(floats(frame, "value"))
    first_rows = layout.rows(layout.starts)
    names = take_rows(frame[["run", "tag"]], first_rows)
    runs, tags = lay_out(names, ["run"]), lay_out(names, ["tag"])

    fresh = changes(steps)
    fresh[layout.starts] = True
    if not fresh.all():
        if duplicates == "raise":
            repeat = frame.iloc[layout.rows(np.flatnonzero(~fresh))[0]]
            raise ValueError(
                f"Run {repeat['run']!r} has tag {repeat['tag']!r} more than once at step "
                f"{repeat['step']}. Use duplicates='last', 'first', 'mean', 'min' or 'max'."
            )
        kept = np.flatnonzero(fresh)
        steps, values = steps[kept], _combine(values, kept, duplicates)
        layout = Layout(None, np.searchsorted(kept, layout.bounds))

    # A stable sort merges a run's series, which are sorted already, in about one pass.
    merged = (
        np.sort(steps[layout.bounds[run.start] : layout.bounds[run.stop]], kind="stable")
        for run in runs.slices()
    )
    grids = [run_steps[changes(run_steps)] for run_steps in merged]
    heights = np.array([len(grid) for grid in grids], np.intp)
    tops = np.cumsum(heights) - heights
    table = np.full((len(tags), heights.sum()), np.nan)
    for part, run, tag in zip(layout.slices(), runs.numbers(), tags.numbers(), strict=True):
        cells = table[tag, tops[run] : tops[run] + heights[run]]
        if part.stop - part.start == len(cells):
            cells[:] = values[part]
        else:
            cells[np.searchsorted(grids[run], steps[part])] = values[part]

    run_of_row = np.repeat(runs.starts, heights)
    index = pd.MultiIndex.from_arrays(
        [names["run"].array.take(run_of_row), np.concatenate([steps[:0], *grids])],
        names=["run", "step"],
    )
    columns = tags.heads(names)["tag"].tolist()
    result = pd.DataFrame(table.T, index=index, columns=columns, copy=False)
    if constants := run_constants(frame):
        carried = frame[constants].take(first_rows[run_of_row]).set_axis(index)
        result = pd.concat([result, without_clashes(carried, columns)], axis=1)
    return result


def _combine(values: Floats, starts: Integers, how: str) -> Floats:
    """One value for each group of repeats. A NaN is a value here, never skipped."""
    lengths = np.diff(starts, append=len(values))
    if how in ("first", "last"):
        return values[starts if how == "first" else starts + lengths - 1]
    with np.errstate(invalid="ignore", over="ignore"):
        if how == "mean":
            return np.add.reduceat(values, starts) / lengths
        return (np.minimum if how == "min" else np.maximum).reduceat(values, starts)


def with_tag(frame: pd.DataFrame, tag: str) -> pd.DataFrame:
    """Return the frame with a column of the tag's latest value, as of each row's step."""
    need_columns(frame, SCALAR_COLUMNS, "with_tag")
    is_source = rows_of_tag(frame, tag)
    steps, values = positions(frame, "step"), floats(frame, "value")
    latest, rank = np.full(len(frame), np.nan), np.zeros(len(frame), np.intp)
    rank[is_source] = lay_out_series(frame[is_source]).restore(np.arange(is_source.sum()))
    for rows in lay_out(frame, [key for key in series_columns(frame) if key != "tag"]).groups():
        sources = rows[is_source[rows]]
        sources = sources[np.argsort(rank[sources])]
        seen = np.searchsorted(steps[sources], steps[rows], side="right")
        latest[rows] = np.append(np.nan, values[sources])[seen]

    name = free_name(tag, "tag", OWN_COLUMNS)
    if name in frame.columns:
        if frame[name].equals(pd.Series(latest, index=frame.index)):
            return frame.assign()
        frame = frame.rename(columns={name: free_name(name, "hparam", frame.columns)})
    return with_columns(frame, {name: latest})
