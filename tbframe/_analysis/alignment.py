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
from tbframe._analysis.pooling import warn_of_pooling
from tbframe._analysis.series import changes, lay_out, lay_out_points, series_columns
from tbframe._analysis.statistics import STATISTICS, Estimate, describe
from tbframe._util.messages import check_choice


class _Curve(NamedTuple):
    run: int
    #: Strictly rising, and never empty.
    x: NDArray[Any]
    y: Floats
    rows: Integers


def across_runs(
    frame: pd.DataFrame,
    by: str | Sequence[str] | None = None,
    *,
    x: str = "step",
    ci: float = 0.95,
    align: str = "interpolate",
    estimator: str | None = None,
    band: str | None = None,
    check_pooling: bool = False,
) -> pd.DataFrame:
    """Return statistics over the runs of each group, for each tag and x."""
    if not isinstance(x, str) or x in ("tag", *STATISTICS):
        raise ValueError(
            f"x={x!r} is not valid. Name a column of numbers or times, such as 'step'."
        )
    keys = [name for name in column_list("by", by) if name not in ("tag", x)]
    estimate = Estimate(estimator, band, ci)
    check_choice("align", align, ("interpolate", "exact"))
    need_columns(frame, [*SCALAR_COLUMNS, *keys, x], "across_runs")
    if check_pooling:
        warn_of_pooling(frame, keys)

    # For each cell of the result, a row that has its group, tag and x; for each value, its cell.
    nothing = np.empty(0, np.intp)
    cell_rows: list[Integers] = [nothing]
    cells: list[Integers] = [nothing]
    values: list[Floats] = [np.empty(0)]
    size = 0
    for curves in _curves_by_group(frame, [*keys, "tag"], x):
        grid, rows = _grid(curves, bounded=align == "interpolate")
        for places, aligned in _align(curves, grid, align):
            cells.append(size + places)
            values.append(aligned)
        cell_rows.append(rows)
        size += len(grid)

    labels = take_rows(frame[[*keys, "tag", x]], np.concatenate(cell_rows))
    statistics = describe(np.concatenate(values), np.concatenate(cells), size, estimate)
    return pd.concat([without_clashes(labels, statistics.columns), statistics], axis=1)


def _curves_by_group(frame: pd.DataFrame, keys: list[str], x: str) -> list[list[_Curve]]:
    """Each series as a function of x: of several points at one x, the latest step counts."""
    xs, values = positions(frame, x), floats(frame, "value")
    within = [xs] if x == "step" else [xs, positions(frame, "step")]
    # Sorting by run first suits the reader's order, which then needs no sort at all.
    layout = lay_out_points(frame, list(dict.fromkeys([*series_columns(frame), *keys])), *within)
    heads = layout.heads(frame)
    groups = lay_out(heads, keys)
    curves: list[list[_Curve]] = [[] for _ in range(len(groups))]
    runs = lay_out(heads, ["run"]).numbers()
    for rows, group, run in zip(layout.groups(), groups.numbers(), runs, strict=True):
        series_x = xs[rows]
        kept = np.roll(changes(series_x), -1) & np.isfinite(series_x)
        if kept.any():
            curves[group].append(_Curve(run, series_x[kept], values[rows[kept]], rows[kept]))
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


def _align(curves: list[_Curve], grid: NDArray[Any], align: str) -> list[tuple[Integers, Floats]]:
    """For each run, the places on the grid where it has a value, and those values."""
    runs: dict[int, tuple[Integers, Floats]] = {}
    for run, x, y, _ in curves:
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
    return list(runs.values())
