"""From rows to curves, and from curves to the bounded number of points that a page gets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis import across_runs
from tbframe._analysis.columns import Floats, Integers, floats, positions
from tbframe._analysis.series import lay_out, lay_out_series, series_columns
from tbframe._query.thinning import thin
from tbframe._util.arrays import group_starts
from tbframe._util.messages import plural, printable
from tbframe._widgets.colours import Group
from tbframe._widgets.view import View

MOST_CHARTS = 24
MOST_LINES = 100
#: Shared by all the lines of all the charts.
MOST_POINTS = 200_000
_MOST_POINTS_OF_A_LINE = 1000
#: With more lines than this in a chart, the unsmoothed ones would only be a haze.
_MOST_FAINT = 20
_MOST_CROSSES = 5


@dataclass(frozen=True, slots=True)
class Curve:
    name: str
    group: Group
    #: Finite, and never falling.
    x: Floats
    y: Floats
    raw: Floats | None = None
    band: tuple[Floats, Floats] | None = None
    #: For a mean, how many of its runs are NaN or infinite at each point.
    failed: Floats | None = None


def curves_of(
    rows: pd.DataFrame, view: View, groups: Mapping[str, Group]
) -> dict[str, list[Curve]]:
    """The curves of each tag, at full resolution."""
    frame = view.derive(rows)
    charts: dict[str, list[Curve]] = {tag: [] for tag in view.tags}
    draw = _means if view.hue is not None and view.band else _series
    for tag, curve in draw(frame, view.x, groups) if len(frame) else ():
        charts[tag].append(curve)
    return charts


def _series(frame: pd.DataFrame, x: str, groups: Mapping[str, Group]) -> list[tuple[str, Curve]]:
    xs, keys = positions(frame, x), series_columns(frame)
    layout = lay_out_series(frame) if x == "step" else lay_out(frame, keys, xs)
    names = ["value", "raw"] if "raw" in frame.columns else ["value"]
    columns = [layout.arrange(each) for each in (xs, *(floats(frame, name) for name in names))]
    heads = frame[keys].take(layout.rows(layout.starts)).itertuples(index=False)
    curves = []
    for (run, tag, *attempt), part in zip(heads, layout.stretches(), strict=True):
        placed = np.isfinite(columns[0][part])
        along, y, *raw = (c[part] if placed.all() else c[part][placed] for c in columns)
        name = f"{run} (attempt {attempt[0]})" if attempt else str(run)
        if len(along):
            curves.append(
                (str(tag), Curve(name, groups[str(run)], along, y, raw[0] if raw else None))
            )
    return curves


def _means(frame: pd.DataFrame, x: str, groups: Mapping[str, Group]) -> list[tuple[str, Curve]]:
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups.values()))}
    codes, runs = pd.factorize(frame["run"])
    number_of_run = np.array([numbers[groups[str(run)]] for run in runs])
    columns = list(dict.fromkeys([*series_columns(frame), "step", "value", x]))
    table = across_runs(frame[columns].assign(_group=number_of_run[codes]), "_group", x=x)
    along, mean, low, high, failed = (
        floats(table, name) for name in (x, "mean", "ci_low", "ci_high", "nonfinite")
    )
    curves, by_number = [], list(numbers)
    for at in lay_out(table, ["_group", "tag"]).groups():
        group = by_number[table["_group"].iloc[at[0]]]
        name = f"{group.label} (mean of {plural(int(table['n'].iloc[at].max()), 'run')})"
        curve = Curve(name, group, along[at], mean[at], None, (low[at], high[at]), failed[at])
        curves.append((str(table["tag"].iloc[at[0]]), curve))
    return curves


def drawing(
    charts: Mapping[str, list[Curve]], x_range: tuple[float, float] | None
) -> dict[str, Any]:
    """What the page needs to draw the charts. Each array is the bytes of float64 numbers."""
    remarks = []
    if len(charts) > MOST_CHARTS:
        remarks.append(f"The first {MOST_CHARTS} of {len(charts):,} tags are drawn.")
    if (most := max(map(len, charts.values()), default=0)) > MOST_LINES:
        remarks.append(f"Each chart draws its first {MOST_LINES} lines, of up to {most:,}.")
    drawn = {tag: curves[:MOST_LINES] for tag, curves in list(charts.items())[:MOST_CHARTS]}
    faint = most <= _MOST_FAINT
    every = [curve for curves in drawn.values() for curve in curves]
    strokes = sum(1 + (faint and c.raw is not None) + 2 * (c.band is not None) for c in every)
    points = min(MOST_POINTS // max(strokes, 1) - _MOST_CROSSES, _MOST_POINTS_OF_A_LINE)
    return {
        "charts": [
            {"tag": printable(tag), "lines": [_line(c, x_range, points, faint) for c in curves]}
            for tag, curves in drawn.items()
        ],
        "legend": [group._asdict() for group in dict.fromkeys(curve.group for curve in every)],
        "remarks": remarks,
    }


def _line(
    curve: Curve, x_range: tuple[float, float] | None, points: int, faint: bool
) -> dict[str, Any]:
    part = slice(None)
    if x_range is not None:
        # One point beyond each edge, so that the line reaches it.
        first, last = curve.x.searchsorted(x_range[0]), curve.x.searchsorted(x_range[1], "right")
        part = slice(max(first - 1, 0), last + 1)
    x, y = curve.x[part], curve.y[part]

    def stroke(values: Floats) -> dict[str, bytes]:
        kept = _thinned(values, points)
        return _pair(x[kept], values[kept])

    line: dict[str, Any] = {"name": printable(curve.name), **curve.group._asdict(), **stroke(y)}
    if faint and curve.raw is not None:
        line["raw"] = stroke(curve.raw[part])
    if curve.band is not None:
        line["low"], line["high"] = (stroke(edge[part]) for edge in curve.band)
    finite = np.isfinite(y)
    failed = ~finite if curve.failed is None else curve.failed[part]
    if failed.any():
        places = np.flatnonzero(np.diff(failed.astype(float), prepend=0) > 0)[:_MOST_CROSSES]
        # Each cross goes at the height the line last had.
        heights = y[finite] if finite.any() else np.zeros(1)
        before = np.maximum(np.cumsum(finite)[places] - 1, 0)
        line["crosses"] = _pair(x[places], heights[before])
    return line


def _pair(x: Floats, y: Floats) -> dict[str, bytes]:
    return {"x": x.astype("<f8").tobytes(), "y": y.astype("<f8").tobytes()}


def _thinned(y: Floats, most: int) -> Integers:
    """At most this many positions, with the ends and each stretch's extremes among them."""
    if len(y) <= most:
        return np.arange(len(y))
    if not (finite := np.isfinite(y)).all():
        return thin(np.where(finite, y, np.nan), np.array([len(y)]), most)
    # Stretches of one width are the rows of a matrix, which is many times quicker than `thin`.
    width = -(-len(y) // (most // 2 - 1))
    whole = len(y) // width * width
    matrix, starts, rest = y[:whole].reshape(-1, width), np.arange(0, whole, width), y[whole:]
    kept = [starts + matrix.argmin(axis=1), starts + matrix.argmax(axis=1), [0, len(y) - 1]]
    if len(rest):
        kept.append([whole + int(rest.argmin()), whole + int(rest.argmax())])
    places = np.sort(np.concatenate(kept))
    return places[group_starts(places)]  # np.unique takes several times as long.
