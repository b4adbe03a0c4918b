"""From a row per point to a column per tag, and back to rows with new tags or names."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Floats,
    Integers,
    equality_codes,
    floats,
    need_columns,
    ordered_codes,
    positions,
    take_rows,
    without_clashes,
)
from tbframe._analysis.series import (
    Layout,
    attempts_of,
    changes,
    lay_out,
    lay_out_points,
    run_constants,
    series_columns,
    without_placeholders,
)
from tbframe._util.arrays import group_starts
from tbframe._util.messages import check_choice, some, warn
from tbframe._util.names import natural_key, suggest
from tbframe.errors import SelectionWarning

Renaming = Mapping[str, str] | Callable[[str], str] | None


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
        if (real := without_placeholders(frame, positions(frame, "step") == 0)) is not frame:
            return wide(real, duplicates)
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
    _need_memory(len(tags), int(heights.sum()), len(values))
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


def derive(frame: pd.DataFrame, functions: Mapping[str, Callable[[Any], Any]]) -> pd.DataFrame:
    """Return the frame, then the rows of a new tag for each function of a run's wide frame."""
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(
                f"{name}={function!r} is not valid. Use a function of a run's wide frame, such as "
                "lambda run: run['val/loss'] - run['train/loss']."
            )
    need_columns(frame, SCALAR_COLUMNS, "derive")
    if not len(frame) or not functions:
        return frame.reset_index(drop=True)
    table = wide(frame)
    # Laid out alike, the row of the frame that each value comes from.
    numbered = frame.filter(["run", "tag", "step", "attempt"]).assign(value=np.arange(len(frame)))
    sources = wide(numbered).to_numpy()
    logged_nan = table.iloc[:, : sources.shape[1]].isna() & ~np.isnan(sources)
    runs = Layout(None, np.append(group_starts(table.index.codes[0]), len(table)))  # type: ignore[attr-defined]

    added = []
    for name, function in functions.items():
        values, kept = np.empty(len(table)), np.empty(len(table), bool)
        for part in runs.slices():
            run, failed = table.iloc[part], logged_nan.iloc[part]
            values[part] = _call(name, function, run)
            kept[part] = ~np.isnan(values[part])
            # A NaN where a tag was not logged is no point. One that the run logged is, and shows
            # by giving a number once the logged ones are replaced.
            if failed.to_numpy().any():
                mended = run.assign()
                mended[failed.columns] = run[failed.columns].mask(failed, 1.0)
                kept[part] |= ~np.isnan(_call(name, function, mended))
        if not kept.any():
            message = (
                f"derive() gave {name!r} no point: its function returned NaN at every step. A tag "
                "is NaN at the steps where only others were logged, so use run[tag].ffill() to "
                "combine tags, and run[tag].dropna() before diff() or rolling()."
            )
            warn(SelectionWarning(message))
        table[name], logged_nan[name] = values, kept & np.isnan(values)
        # The other columns, such as the time and the hyperparameters, are those of the same step.
        rows = frame.take(np.fmax.reduce(sources[kept], axis=1).astype(np.intp))
        added.append(rows.drop(columns="raw", errors="ignore").assign(tag=name, value=values[kept]))

    replaced = frame["tag"].isin(list(functions)).to_numpy()
    parts = [frame[~replaced] if replaced.any() else frame, *added]
    if isinstance(frame["tag"].dtype, pd.CategoricalDtype):
        tags = list(dict.fromkeys([*frame["tag"].cat.categories, *functions]))
        parts = [p.assign(tag=p["tag"].astype("category").cat.set_categories(tags)) for p in parts]
    return pd.concat(parts, ignore_index=True)


def _call(name: str, function: Callable[[Any], Any], run: pd.DataFrame) -> Floats:
    """What a function of ``derive`` gives at each step of a run."""
    try:
        result = function(run.copy())
    except KeyError as error:
        if error.args and isinstance(error.args[0], str) and error.args[0] not in run.columns:
            hint = suggest(error.args[0], list(map(str, run.columns)), "column")
            error.add_note(f"The function for {name!r} asked for {error.args[0]!r}. {hint}")
        raise
    try:
        if isinstance(result, pd.Series):
            if not result.index.equals(run.index):
                by_step = result.set_axis(result.index.get_level_values("step"))
                result = by_step.reindex(run.index.get_level_values("step"))
            result = result.to_numpy(float, na_value=np.nan)
        return np.broadcast_to(np.asarray(result).astype(float, casting="same_kind"), len(run))
    except (KeyError, TypeError, ValueError) as error:
        raise TypeError(
            f"The function for {name!r} must return a number for each step of the frame that it "
            f"is given, or a Series with part of its index. It returned a {type(result).__name__} "
            "that is neither."
        ) from error


def rename(frame: pd.DataFrame, *, runs: Renaming = None, tags: Renaming = None) -> pd.DataFrame:
    """Return the frame with other names. Series that get the same name become one."""
    result, merges = frame.assign(), False
    for what, renaming in (("run", runs), ("tag", tags)):
        if renaming is None:
            continue
        need_columns(frame, [what], "rename")
        codes, old = equality_codes(frame[what])
        new = _new_names(what, old, renaming)
        names = pd.Index(sorted(set(new), key=natural_key), dtype=str)
        merges |= len(names) < len(old)
        codes = np.append(names.get_indexer(pd.Index(new)), -1)[codes]
        column = pd.Categorical.from_codes(codes, names)
        was_categorical = isinstance(frame[what].dtype, pd.CategoricalDtype)
        result[what] = column if was_categorical else np.asarray(column)
    if merges and {"run", "tag", "step"} <= set(frame.columns):
        _warn_of_overlap(frame, result)
    return result


def _warn_of_overlap(before: pd.DataFrame, after: pd.DataFrame) -> None:
    """Warn if series that became one share a step, where one value will now hide the other."""
    steps = positions(after, "step")
    layout = lay_out(after, series_columns(after), steps)
    repeats = ~changes(layout.arrange(steps))
    repeats[layout.starts] = False
    origins = (layout.arrange(ordered_codes(before[what])) for what in ("run", "tag"))
    if len(clashes := np.flatnonzero(repeats & changes(*origins))):
        first, second = (before.iloc[row] for row in layout.rows(clashes[0] - np.array([1, 0])))
        message = (
            f"rename() made one series of {first['tag']!r} in {first['run']!r} and "
            f"{second['tag']!r} in {second['run']!r}, which both have step {first['step']}. Scores "
            "and statistics will take them for one run's points. To group seeds, keep their names "
            "apart and add a column for by= or hue=."
        )
        warn(SelectionWarning(message))


def _new_names(what: str, old: list[Any], renaming: Renaming) -> list[str]:
    if isinstance(renaming, Mapping):
        known = set(old)
        if old and (unknown := [name for name in renaming if name not in known]):
            hint = suggest(str(unknown[0]), list(map(str, old)), what)
            warn(SelectionWarning(f"No {what} is named {some(unknown)}. {hint}"))
        new = [renaming.get(name, str(name)) for name in old]
    elif callable(renaming):
        new = [renaming(name) for name in old]
    else:
        raise TypeError(
            f"{what}s={renaming!r} is not valid. Use a dict from old names to new, or a function."
        )
    for before, after in zip(old, new, strict=True):
        if not isinstance(after, str):
            raise TypeError(f"{what}s= renames {before!r} to {after!r}. A name must be text.")
    return new
