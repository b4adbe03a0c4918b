"""From a row per point to a column per tag."""

import os

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Floats,
    Integers,
    Mask,
    floats,
    need_columns,
    positions,
    take_rows,
    without_clashes,
)
from tbframe._analysis.points import step_means
from tbframe._analysis.series import (
    Layout,
    attempts_of,
    changes,
    lay_out,
    lay_out_points,
    run_constants,
    without_placeholders,
)
from tbframe._health import step_counters
from tbframe._util.arrays import Array
from tbframe._util.messages import check_choice


def wide(frame: pd.DataFrame, duplicates: str | None = None) -> pd.DataFrame:
    """Return a row per (run, step), a float column per tag, then the runs' constants."""
    check_choice("duplicates", duplicates, ("last", "first", "mean", "min", "max", "raise", None))
    need_columns(frame, SCALAR_COLUMNS, "wide")
    return pivot(frame, duplicates)[0]


def pivot(frame: pd.DataFrame, duplicates: str | None) -> tuple[pd.DataFrame, Layout]:
    """The wide frame, and its blocks of rows: one for each run, and each thing that steps count."""
    steps = positions(frame, "step")
    layout = lay_out_points(frame, ["run", "tag"], steps, attempts_of(frame))
    steps, values = layout.arrange(steps), layout.arrange(floats(frame, "value"))
    first_rows = layout.rows(layout.starts)
    names = take_rows(frame[["run", "tag"]], first_rows)
    tags = lay_out(names, ["tag"])
    columns = tags.heads(names)["tag"].tolist()
    # Keras's batch 6 is not its epoch 6.
    names["counter"] = np.array(step_counters(list(map(str, columns))), object)[tags.numbers()]
    blocks = lay_out(names, ["run", "counter"])

    if not _opens(steps, layout).all():
        if (real := without_placeholders(frame, positions(frame, "step") == 0)) is not frame:
            return pivot(real, duplicates)
        if duplicates is None:
            stamps = [steps, layout.arrange(attempts_of(frame))]
            layout, [values] = step_means(layout, stamps, values)
            steps = layout.arrange(positions(frame, "step"))
        elif duplicates == "raise":
            repeat = frame.iloc[layout.rows(np.flatnonzero(~_opens(steps, layout)))[0]]
            raise ValueError(
                f"Run {repeat['run']!r} has tag {repeat['tag']!r} more than once at step "
                f"{repeat['step']}. Use duplicates='last', 'first', 'mean', 'min' or 'max'."
            )
        kept = np.flatnonzero(_opens(steps, layout))
        steps, values = steps[kept], _combine(values, kept, duplicates or "last")
        layout = Layout(None, np.searchsorted(kept, layout.bounds))

    # A stable sort merges a block's series, which are sorted already, in about one pass.
    parts = list(layout.slices())
    merged = (
        np.sort(np.concatenate([steps[parts[at]] for at in block.tolist()]), kind="stable")
        for block in blocks.groups()
    )
    grids = [own[changes(own)] for own in merged]
    heights = np.array([len(grid) for grid in grids], np.intp)
    tops = np.append(0, np.cumsum(heights))
    _need_memory(len(tags), int(tops[-1]), len(values))
    table = np.full((len(tags), tops[-1]), np.nan)
    for part, block, tag in zip(parts, blocks.numbers(), tags.numbers(), strict=True):
        cells = table[tag, tops[block] : tops[block + 1]]
        if part.stop - part.start == len(cells):
            cells[:] = values[part]
        else:
            cells[np.searchsorted(grids[block], steps[part])] = values[part]

    series_of_row = np.repeat(blocks.rows(blocks.starts), heights)
    index = pd.MultiIndex.from_arrays(
        [names["run"].array.take(series_of_row), np.concatenate([steps[:0], *grids])],
        names=["run", "step"],
    )
    result = pd.DataFrame(table.T, index=index, columns=columns, copy=False)
    if constants := run_constants(frame):
        carried = frame[constants].take(first_rows[series_of_row]).set_axis(index)
        result = pd.concat([result, without_clashes(carried, columns)], axis=1)
    return result, Layout(None, tops)


def _opens(steps: Array, layout: Layout) -> Mask:
    """Whether each point is the first of its series at its step."""
    opens = changes(steps)
    opens[layout.starts] = True
    return opens


def _combine(values: Floats, starts: Integers, how: str) -> Floats:
    """One value for each group of repeats. A NaN is a value here, never skipped."""
    lengths = np.diff(starts, append=len(values))
    if how in ("first", "last"):
        return values[starts if how == "first" else starts + lengths - 1]
    with np.errstate(invalid="ignore", over="ignore"):
        if how == "mean":
            return np.add.reduceat(values, starts) / lengths
        return (np.minimum if how == "min" else np.maximum).reduceat(values, starts)


def _need_memory(tags: int, rows: int, points: int) -> None:
    # Where the system cannot say, it does not overcommit either, and NumPy fails at once.
    if not hasattr(os, "sysconf"):
        return
    needed, memory = 8 * tags * rows, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if needed > memory:
        raise MemoryError(
            f"A wide frame of {rows:,} steps by {tags:,} tags would take {needed / 1e9:,.0f} GB, "
            f"and this machine has {memory / 1e9:,.0f} GB. It is too sparse: only {points:,} of "
            "its cells have a value. Choose fewer tags or runs first, with df.tb.select()."
        )
