"""Scalars on one panel: a line per series, or a mean and a band per group."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from pandas.api.types import is_datetime64_any_dtype

from tbframe._analysis import across_runs
from tbframe._analysis.columns import Floats, Integers, Mask, floats
from tbframe._analysis.series import attempts_of, lay_out, lay_out_series, series_columns
from tbframe._plots.styles import NONFINITE_MARK, Colour, Palette
from tbframe._query.thinning import thin

_MOST_MARKS = 30
_ATTEMPT_STYLES: tuple[Any, ...] = ("-", "--", ":", "-.")


@dataclass(slots=True)
class Drawing:
    """What the panels of one figure share."""

    palette: Palette
    x: str
    max_points: int
    #: The interval to draw around each colour's mean, or None for a line per series.
    ci: float | None
    align: str
    #: Legend entries for the marks that were drawn, by label.
    notes: dict[str, Artist] = field(default_factory=dict)


def x_values(frame: pd.DataFrame, name: str) -> Floats:
    """A column in matplotlib's units."""
    if is_datetime64_any_dtype(frame[name]):
        return np.asarray(date2num(frame[name].to_numpy(dtype="datetime64[us]")))  # type: ignore[no-untyped-call]
    return floats(frame, name)


def draw_scalars(axes: Axes, frame: pd.DataFrame, groups: Integers, drawing: Drawing) -> None:
    if drawing.ci is None:
        _draw_series(axes, frame, groups, drawing)
        return
    # The group's number stands in for its columns, whatever their names and types.
    columns = [name for name in ("run", "step", "attempt", drawing.x) if name in frame.columns]
    points = frame[list(dict.fromkeys(columns))].assign(tag=0, _group=groups)

    def statistics_of(column: str, ci: float) -> pd.DataFrame:
        values = points.assign(value=floats(frame, column))
        return across_runs(values, "_group", x=drawing.x, ci=ci, align=drawing.align)

    table = statistics_of("value", drawing.ci)
    if "raw" in frame.columns:
        table["raw"] = statistics_of("raw", drawing.ci)["mean"]
    draw_statistics(axes, table, table["_group"].to_numpy(), drawing)


def _draw_series(axes: Axes, frame: pd.DataFrame, groups: Integers, drawing: Drawing) -> None:
    xs, values = x_values(frame, drawing.x), floats(frame, "value")
    raw = floats(frame, "raw") if "raw" in frame.columns else None
    attempts = attempts_of(frame)
    # Where steps repeat or go back, a line in step order would zigzag through time.
    by_time = drawing.x in ("wall_time", "elapsed", "active")
    layout = lay_out(frame, series_columns(frame), xs) if by_time else lay_out_series(frame)
    for rows in layout.groups():
        rows = rows[np.isfinite(xs[rows])]
        if not len(rows):
            continue
        x, y, group = xs[rows], values[rows], groups[rows[0]]
        attempt = int(attempts[rows[0]])
        style = _ATTEMPT_STYLES[attempt % len(_ATTEMPT_STYLES)]
        if 0 < attempt < len(_ATTEMPT_STYLES):
            drawing.notes[f"attempt {attempt}"] = Line2D([], [], color="0.4", linestyle=style)
        if raw is not None:
            _draw_faint(axes, x, raw[rows], group, drawing)
        draw_line(axes, x, y, group, drawing, linestyle=style)
        _mark_nonfinite(axes, x, y, ~np.isfinite(y), drawing.palette.colours[group], drawing)


def draw_statistics(axes: Axes, frame: pd.DataFrame, groups: Integers, drawing: Drawing) -> None:
    xs = x_values(frame, drawing.x)
    means, lows, highs = (floats(frame, name) for name in ("mean", "ci_low", "ci_high"))
    failed = floats(frame, "nonfinite") if "nonfinite" in frame.columns else np.zeros(len(frame))
    for rows in lay_out(pd.DataFrame({"group": groups}), ["group"], xs).groups():
        x, mean, group = xs[rows], means[rows], groups[rows[0]]
        colour = drawing.palette.colours[group]
        if "raw" in frame.columns:
            _draw_faint(axes, x, floats(frame, "raw")[rows], group, drawing)
        draw_line(axes, x, mean, group, drawing)
        _mark_nonfinite(axes, x, mean, failed[rows], colour, drawing)
        _draw_band(axes, x, lows[rows], highs[rows], colour, drawing)
    _make_room_for_bands(axes, np.concatenate([lows, highs]))


def _draw_band(
    axes: Axes, x: Floats, low: Floats, high: Floats, colour: Colour, drawing: Drawing
) -> None:
    if not np.isfinite(high).any():
        return
    kept = np.union1d(
        *(_thinned(axes, edge, max(drawing.max_points // 2, 2)) for edge in (low, high))
    )
    limits = deepcopy(axes.dataLim)
    shade(axes, x[kept], low[kept], high[kept], colour, alpha=0.2)
    axes.dataLim = limits
    label = "interval" if drawing.ci is None else f"{drawing.ci * 100:g}% interval"
    drawing.notes[f"{label} of the mean"] = Patch(color="0.4", alpha=0.25, linewidth=0)


def shade(axes: Axes, x: Floats, low: Floats, high: Floats, colour: Colour, alpha: float) -> None:
    if len(x) == 1:
        axes.vlines(x, low, high, color=colour, alpha=alpha, linewidth=12)
    else:
        axes.fill_between(x, low, high, color=colour, alpha=alpha, linewidth=0)


def _make_room_for_bands(axes: Axes, edges: Floats) -> None:
    """Widen the view for the bands, but only so far: an interval from two seeds dwarfs a curve."""
    edges = edges[np.isfinite(edges) & ((edges > 0) | (axes.get_yscale() != "log"))]
    limits = axes.dataLim
    bottom = limits.minposy if axes.get_yscale() == "log" else limits.y0
    if not len(edges):
        return
    wanted = np.array([edges.min(), edges.max()])
    if bottom < limits.y1:
        scale = axes.yaxis.get_transform()
        low, high = scale.transform(np.array([bottom, limits.y1]))
        reach = (high - low) / 4
        wanted = wanted.clip(*scale.inverted().transform(np.array([low - reach, high + reach])))
    axes.update_datalim([(limits.x1, y) for y in wanted], updatex=False)


def _thinned(axes: Axes, y: Floats, most: int) -> Integers:
    bounds = np.array([0, len(y)])
    if axes.get_xscale() == "log" and len(y) > most >= 100:
        # A log axis spreads out the start, so each decade of points gets the same share.
        bounds = np.append([0, *10 ** np.arange(1, np.log10(len(y)))], len(y)).astype(np.int64)
    # An infinity is not drawn, and must not take the place of a spike that is.
    drawn = np.where(np.isfinite(y), y, np.nan)
    return thin(drawn, np.diff(bounds), most // (len(bounds) - 1))


def draw_line(axes: Axes, x: Floats, y: Floats, group: int, drawing: Drawing, **style: Any) -> None:
    kept = _thinned(axes, y, drawing.max_points)
    # A point with no neighbour makes no line, so it needs a dot.
    drawn = np.concatenate([[False], np.isfinite(y[kept]), [False]])
    alone: Mask = drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]
    if alone.any():
        style |= {"marker": "o", "markersize": 3.5, "markevery": alone.tolist()}
    palette = drawing.palette
    style = {"linewidth": palette.line_width, "label": palette.names[group], **style}
    axes.plot(x[kept], y[kept], color=palette.colours[group], **style)


def _draw_faint(axes: Axes, x: Floats, y: Floats, group: int, drawing: Drawing) -> None:
    alpha = 0.25 if len(drawing.palette.names) <= 20 else 0.08
    draw_line(axes, x, y, group, drawing, alpha=alpha, linewidth=0.7, zorder=1.5, label="_raw")


def _mark_nonfinite(
    axes: Axes, x: Floats, y: Floats, failed: Floats | Mask, colour: Colour, drawing: Drawing
) -> None:
    """Mark where the number of failed runs rises, at the height the line last had."""
    places = np.flatnonzero(np.diff(failed.astype(float), prepend=0) > 0)
    if not len(places):
        return
    places = places[thin(None, np.array([len(places)]), _MOST_MARKS)]
    visible = np.flatnonzero(np.isfinite(y) & ((y > 0) | (axes.get_yscale() != "log")))
    style: dict[str, Any] = {"color": colour, "zorder": 4, "label": "_nonfinite", **NONFINITE_MARK}
    if len(visible):
        before = np.maximum(np.searchsorted(visible, places, side="right") - 1, 0)
        axes.plot(x[places], y[visible[before]], **style)
    else:
        top_edge = axes.get_xaxis_transform()
        axes.plot(x[places], np.ones(len(places)), transform=top_edge, clip_on=False, **style)
    drawing.notes["NaN or infinite"] = Line2D([], [], color="0.3", **NONFINITE_MARK)
