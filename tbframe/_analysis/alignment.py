"""Bring runs onto a common x axis, and describe them at each point of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    Floats,
    Integers,
    column_list,
    floats,
    need_columns,
    positions,
    take_rows,
    without_clashes,
)
from tbframe._analysis.points import step_means, without_evaluations
from tbframe._analysis.pooling import has_reruns, pooling_warnings, superseded
from tbframe._analysis.series import changes, lay_out, lay_out_points, series_columns
from tbframe._analysis.statistics import STATISTICS, Estimate, describe
from tbframe._analysis.survey import settings_of, survey
from tbframe._analysis.tasks import Tasks
from tbframe._analysis.timing import with_x
from tbframe._health import statuses
from tbframe._util.messages import check_choice, warn


class _Curve(NamedTuple):
    run: int
    task: int
    #: Strictly rising, and never empty.
    x: NDArray[Any]
    y: Floats
    rows: Integers


def across_runs(
    frame: pd.DataFrame,
    by: str | Sequence[str] | None,
    x: str,
    align: str,
    estimate: Estimate,
    tasks: Tasks,
) -> pd.DataFrame:
    """Return statistics over the runs of each group, for each tag and x."""
    if not isinstance(x, str) or x in ("tag", *STATISTICS):
        raise ValueError(
            f"x={x!r} is not valid. Name a column of numbers or times, such as 'step'."
        )
    keys = [name for name in column_list("by", by) if name not in ("tag", x)]
    check_choice("align", align, ("interpolate", "exact"))
    need_columns(frame, [*SCALAR_COLUMNS, *keys, *tasks.named], "across_runs")
    frame, task = samples(with_x(frame, x, "across_runs"), keys, tasks, check_pooling=True)
    return aligned_statistics(frame, keys, x, align, estimate, task)


def samples(
    frame: pd.DataFrame, keys: Sequence[str], tasks: Tasks, *, check_pooling: bool
) -> tuple[pd.DataFrame, str | None]:
    """The rows that groups are described by, and the column of tasks if they span several.

    A folder's trainings count once, a dead loss is NaN, and values are normalized.
    """
    if "attempt" not in keys:
        frame = without_evaluations(frame)
    found = survey(frame)
    runs, keys = found.runs, [key for key in keys if key != "tag"]
    task = tasks.column_in(runs, keys)
    groups = lay_out(runs, [*keys, task] if task else keys).numbers()
    is_counted = np.ones(len(runs), bool)
    if has_reruns(runs):
        status = statuses(found.curves, settings_of(runs), groups=groups).status
        is_counted = ~superseded(runs, groups, is_counted, status == "finished")
    for warning in pooling_warnings(found, groups, is_counted) if check_pooling else ():
        warn(warning)

    frame = found.without_dead_zeros(frame)
    if not is_counted.all():
        frame = frame[frame["run"].isin(runs["run"][is_counted])]
    if task and tasks.normalize is not None:
        frame = tasks.normalized(frame, task)
    return frame, tasks.strata(runs, keys)


def aligned_statistics(
    frame: pd.DataFrame, keys: list[str], x: str, align: str, estimate: Estimate, task: str | None
) -> pd.DataFrame:
    """``across_runs``, of what ``samples`` gives."""
    # For each cell of the result, a row that has its group, tag and x; for each value, its cell.
    nothing = np.empty(0, np.intp)
    cell_rows: list[Integers] = [nothing]
    cells: list[Integers] = [nothing]
    values: list[Floats] = [np.empty(0)]
    tasks: list[Integers] = [nothing]
    task_counts: list[Integers] = [nothing]
    size = 0
    for curves in _curves_by_group(frame, [*keys, "tag"], x, task):
        grid, rows = _grid(curves, bounded=align == "interpolate")
        task_of = {curve.run: curve.task for curve in curves}
        for run, (places, aligned) in _align(curves, grid, align).items():
            cells.append(size + places)
            values.append(aligned)
            if task:
                tasks.append(np.full(len(places), task_of[run]))
        cell_rows.append(rows)
        task_counts.append(np.full(len(grid), len(set(task_of.values()))))
        size += len(grid)

    labels = take_rows(frame[[*keys, "tag", x]], np.concatenate(cell_rows))
    strata = np.concatenate(tasks) if task else None
    statistics = describe(np.concatenate(values), np.concatenate(cells), size, estimate, strata)
    table = pd.concat([without_clashes(labels, statistics.columns), statistics], axis=1)
    if strata is None:
        return table
    # Where a task has no run, the others would pass for the whole benchmark.
    present = pd.Series(strata).groupby(np.concatenate(cells)).nunique().to_numpy()
    return take_rows(table, np.flatnonzero(present == np.concatenate(task_counts)))


def _curves_by_group(
    frame: pd.DataFrame, keys: list[str], x: str, task: str | None
) -> list[list[_Curve]]:
    """Each series as a function of x: of several steps at one x, the latest counts."""
    steps, all_xs = positions(frame, "step"), positions(frame, x)
    # Sorting by run first suits the reader's order, which then needs no sort at all.
    layout = lay_out_points(frame, list(dict.fromkeys([*series_columns(frame), *keys])), steps)
    values = layout.arrange(floats(frame, "value"))
    layout, [values] = step_means(layout, [layout.arrange(steps)], values)
    heads = layout.heads(frame)
    groups = lay_out(heads, keys)
    curves: list[list[_Curve]] = [[] for _ in range(len(groups))]
    runs, tasks = (lay_out(heads, by).numbers() for by in (["run"], [task] if task else []))
    for at, (part, group) in enumerate(zip(layout.slices(), groups.numbers(), strict=True)):
        rows, y = layout.rows(np.arange(part.start, part.stop)), values[part]
        if x != "step":
            order = np.argsort(all_xs[rows], kind="stable")
            rows, y = rows[order], y[order]
        xs = all_xs[rows]
        kept = np.roll(changes(xs), -1) & np.isfinite(xs)
        if kept.any():
            curves[group].append(_Curve(runs[at], tasks[at], xs[kept], y[kept], rows[kept]))
    return [group for group in curves if group]


def _grid(curves: list[_Curve], bounded: bool) -> tuple[NDArray[Any], Integers]:
    """The x values to report, and for each a row that was logged there."""
    grid, first = np.unique(np.concatenate([curve.x for curve in curves]), return_index=True)
    rows = np.concatenate([curve.rows for curve in curves])[first]
    longest = max(len(curve.x) for curve in curves)
    if not bounded or len(grid) <= 2 * longest:
        return grid, rows
    # Evenly spaced by rank, so that the grid is dense where the logs are. The points where runs
    # diverge come on top, because a lone NaN could fall between the others.
    spread = np.linspace(0, len(grid) - 1, max(longest, 2)).round().astype(np.intp)
    failures = np.unique(np.concatenate([c.x[~np.isfinite(c.y)][:1] for c in curves]))
    chosen = np.union1d(spread, np.searchsorted(grid, failures[:longest]))
    return grid[chosen], rows[chosen]


def _align(
    curves: list[_Curve], grid: NDArray[Any], align: str
) -> dict[int, tuple[Integers, Floats]]:
    """For each run, the places on the grid where it has a value, and those values."""
    runs: dict[int, tuple[Integers, Floats]] = {}
    for run, _, x, y, _ in curves:
        if align == "exact":
            places = np.searchsorted(grid, x)
        else:
            places = np.arange(np.searchsorted(grid, x[0]), np.searchsorted(grid, x[-1], "right"))
            if not np.array_equal(grid[places], x):
                # Measured from the start, large integers stay distinct as floats.
                y = np.interp(grid[places] - x[0], x - x[0], y)
        if run in runs:  # Attempts are not independent samples: the later one replaces the earlier.
            earlier_places, earlier_y = runs[run]
            kept = ~np.isin(earlier_places, places)
            places, y = np.append(earlier_places[kept], places), np.append(earlier_y[kept], y)
        runs[run] = places, y
    return runs
