"""A row per series, and runs in order of merit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Floats,
    Integers,
    column_list,
    floats,
    free_name,
    need_columns,
    ordered_codes,
    positions,
    rows_of_tag,
    take_rows,
    without_clashes,
)
from tbframe._analysis.pooling import warn_of_pooling
from tbframe._analysis.scores import Measure, score_runs
from tbframe._analysis.series import (
    Layout,
    attempts_of,
    lay_out,
    lay_out_points,
    lay_out_series,
    run_constants,
    series_columns,
    without_placeholders,
)
from tbframe._analysis.statistics import Estimate
from tbframe._util.messages import check_choice


def summary(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a row per series: its length, its end, its finite extremes, the run's constants."""
    need_columns(frame, SCALAR_COLUMNS, "summary")
    frame = without_placeholders(frame)
    layout = lay_out_series(frame)
    values = layout.arrange(floats(frame, "value"))
    last_rows = layout.rows(layout.lasts)
    table = take_rows(frame[series_columns(frame)], last_rows)
    table["count"] = layout.lengths
    table["last"] = values[layout.lasts]
    table["last_step"] = frame["step"].array.take(last_rows)
    for mode in ("min", "max"):
        places, table[mode] = _extremes(values, layout, mode)
        table[f"{mode}_step"] = _steps(frame, layout.rows(places)).where(table[mode].notna())
    table["nonfinite"] = np.diff(
        np.searchsorted(np.flatnonzero(~np.isfinite(values)), layout.bounds)
    )
    carried = take_rows(frame[run_constants(frame)], last_rows)
    return pd.concat([table, without_clashes(carried, table.columns)], axis=1)


def best(
    frame: pd.DataFrame,
    tag: str,
    mode: str,
    *,
    by: str | Sequence[str] | None = None,
    ci: float = 0.95,
) -> pd.DataFrame:
    """Return the runs, or groups of runs, ranked by the best finite value of a tag."""
    check_choice("mode", mode, ("min", "max"))
    keys, estimate = column_list("by", by), Estimate(ci=ci)
    need_columns(frame, [*SCALAR_COLUMNS, *keys], "best")
    if by is not None:
        scored = score_runs(frame, Measure(tag, mode), keys, "best")
        warn_of_pooling(scored.points, keys)
        table, _ = scored.by(keys, estimate)
        return table.sort_values("mean", ascending=mode == "min", kind="stable", ignore_index=True)
    frame = without_placeholders(frame)
    tag_rows = np.flatnonzero(rows_of_tag(frame, tag))
    points = frame.take(tag_rows)
    runs = lay_out_points(points, ["run"], attempts_of(points), positions(points, "step"))
    values = runs.arrange(floats(points, "value"))
    places, scores = _extremes(values, runs, mode)
    table = _runs_at(frame, tag_rows[runs.rows(places)], scores, tag)
    return table.sort_values("value", ascending=mode == "min", kind="stable", ignore_index=True)


def _extremes(values: Floats, layout: Layout, mode: str) -> tuple[Integers, Floats]:
    """The first place of each group's finite extreme, and its value: NaN where there is none."""
    find, worst = (np.ndarray.argmin, np.inf) if mode == "min" else (np.ndarray.argmax, -np.inf)
    finite = np.isfinite(values)
    candidates = values if finite.all() else np.where(finite, values, worst)
    offsets = np.array([find(candidates[part]) for part in layout.slices()], np.intp)
    places = layout.starts + offsets
    return places, np.where(finite[places], values[places], np.nan)


def _steps(frame: pd.DataFrame, rows: Integers) -> pd.Series:
    """Steps in a dtype that can hold a missing one without rounding the others."""
    steps = pd.Series(frame["step"].array.take(rows))
    return steps.astype("Int64") if steps.dtype.kind == "i" else steps


def _runs_at(frame: pd.DataFrame, rows: Integers, scores: Floats, tag: str) -> pd.DataFrame:
    """Each run's best row, with its constants and what the other tags read at that step."""
    table = take_rows(frame[[key for key in series_columns(frame) if key != "tag"]], rows)
    scored = ~np.isnan(scores)
    table["step"] = _steps(frame, rows).where(scored)
    table["value"] = scores

    # For every row of the frame, the line of the table that its run has, or -1.
    runs = ordered_codes(frame["run"])
    line_of_run = np.full(int(runs.max(initial=0)) + 1, -1)
    line_of_run[runs[rows[scored]]] = np.flatnonzero(scored)
    lines = line_of_run[runs]
    matches = lines >= 0
    for column in (attempts_of(frame), positions(frame, "step")):
        matches &= column == column[rows][lines]

    others = {}
    values, tags = floats(frame, "value"), lay_out(frame, ["tag"])
    names = tags.heads(frame)["tag"].tolist()
    for name, found in zip(names, tags.groups(), strict=True):
        if name != tag:
            if (np.bincount(lines[found[matches[found]]]) > 1).any():
                found = lay_out_series(frame.take(found)).arrange(found)
            found = found[matches[found]]
            label = free_name(name, "tag", [*table, *names]) if name in table.columns else name
            others[label] = np.full(len(table), np.nan)
            others[label][lines[found]] = values[found]  # Of a repeated step, the last stays.

    carried = without_clashes(take_rows(frame[run_constants(frame)], rows), [*table, *others])
    return pd.concat([table, carried, pd.DataFrame(others, index=table.index)], axis=1)
