"""The figure behind ``df.tb.plot``: a panel per tag, and one legend."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import get_backend
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import EngFormatter, LogFormatter, MaxNLocator
from pandas.api.types import is_datetime64_any_dtype

from tbframe._analysis import downsample, select, with_time
from tbframe._analysis.columns import (
    SCALAR_COLUMNS,
    check_fraction,
    column_list,
    need_columns,
    positions,
)
from tbframe._analysis.selection import named_rows
from tbframe._analysis.series import lay_out
from tbframe._analysis.statistics import is_statistics, statistics_keys
from tbframe._kinds.frames import kind_of
from tbframe._plots.curves import Drawing, draw_scalars, draw_statistics
from tbframe._plots.distributions import draw_histograms, draw_pr_curves
from tbframe._plots.styles import LITERAL, add_legend, palette_by, wrapped
from tbframe._util.messages import check_choice, check_count, some, warn
from tbframe._util.names import Selection
from tbframe.errors import SelectionWarning

_PANEL_INCHES = (4.4, 3.2)
_MOST_PANELS = 36
_PR_CURVES_OF_ONE_RUN = 6
_DRAW = {
    "scalars": draw_scalars,
    "statistics": draw_statistics,
    "histograms": draw_histograms,
    "pr_curves": draw_pr_curves,
}


class _Figure(Figure):
    def _repr_mimebundle_(self, **_: object) -> None:
        # The inline backend shows open figures when a cell ends. If this one is being shown as
        # the cell's value, that would be a second time.
        if "inline" in get_backend():
            from matplotlib import pyplot

            pyplot.close(self)


class _PlainLogFormatter(LogFormatter):
    """Labels the ticks that matplotlib would, but as 0.3 instead of 3 x 10^-1."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


def plot(
    frame: pd.DataFrame,
    *,
    tags: Selection,
    runs: Selection,
    x: str | None,
    hue: str | Sequence[str] | None,
    ci: float | None,
    align: str,
    logx: bool,
    logy: bool,
    max_points: int,
    ncols: int | None,
    figsize: tuple[float, float] | None,
    ax: Axes | Sequence[Axes] | None,
) -> Figure:
    """Draw a frame of scalars, statistics, histograms or PR curves."""
    kind = "statistics" if is_statistics(frame) else kind_of(frame)
    if kind not in _DRAW:
        raise TypeError(
            f"plot() needs numbers in the column 'value', but its dtype is {frame['value'].dtype}. "
            "For images, audio and text, use df.tb.show()."
        )
    ci = None if ci is None else check_fraction("ci", ci, zero=False)
    check_choice("align", align, ("interpolate", "exact"))
    max_points = check_count("max_points", max_points, least=2)
    ncols = None if ncols is None else check_count("ncols", ncols)
    hues = column_list("hue", hue)
    frame, x, keys = _prepare(frame, kind, tags, runs, x, hues)

    panels = list(lay_out(frame, ["tag"]).groups())
    names = [frame["tag"].iloc[rows[0]] for rows in panels]
    if ax is None and tags is None and len(panels) > _MOST_PANELS:
        message = (
            f"plot() drew the first {_MOST_PANELS} of {len(panels):,} tags. Choose with tags=."
        )
        warn(SelectionWarning(message))
        panels = panels[:_MOST_PANELS]
    all_axes = _new_axes(len(panels), ncols, figsize) if ax is None else _given_axes(ax, names)

    drawing = Drawing(palette_by(frame, keys), x, max_points, ci if hues else None, align)
    for axes, rows, name in zip(all_axes, panels, names, strict=False):
        if logx:
            axes.set_xscale("log", nonpositive="mask")
        if logy:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter(_PlainLogFormatter())
            axes.yaxis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(2, 0.5)))
        _DRAW[kind](axes, frame.take(rows), drawing.palette.groups[rows], drawing)
        axes.set_title(wrapped(name, 44), fontsize="medium", **LITERAL)
        _label_x(axes, frame[x])
        axes.autoscale_view()

    figure = all_axes[0].figure.figure
    assert isinstance(figure, Figure)
    if panels:
        notes = [(handle, label) for label, handle in drawing.notes.items()]
        legend = add_legend(figure if ax is None else all_axes[-1], drawing.palette, notes)
        if ax is None and figsize is None:
            _make_room(figure, legend)
        elif ax is not None and figure.get_layout_engine() is None:
            _narrow(all_axes[-1], legend, figure)
    return figure


def _prepare(
    frame: pd.DataFrame,
    kind: str,
    tags: Selection,
    runs: Selection,
    x: str | None,
    hues: list[str],
) -> tuple[pd.DataFrame, str, list[str]]:
    """The rows to draw, the column for x, and the columns that choose the colour."""
    if kind == "statistics":
        keys, own_x = statistics_keys(frame, "plot", hues)
        x = x or own_x
    else:
        need_columns(frame, SCALAR_COLUMNS if kind == "scalars" else SCALAR_COLUMNS[:3], "plot")
        keys = hues or ["run"]
    if kind == "pr_curves" and x not in (None, "recall"):
        raise ValueError(f"x={x!r} is not valid: PR curves are drawn against 'recall'.")
    x = x or ("recall" if kind == "pr_curves" else "step")

    # Time is measured before tags are chosen, so that a run starts at its first point of any tag.
    if x in ("elapsed", "active") and x not in frame.columns and "wall_time" in frame.columns:
        frame = with_time(frame)
    need_columns(frame, [x, *keys], "plot")
    positions(frame, x)  # Raises, before any figure is opened, unless x holds numbers or times.
    if tags is not None or runs is not None:
        frame = frame[
            named_rows(frame, "run", runs, "plot") & named_rows(frame, "tag", tags, "plot")
        ]
    if kind == "pr_curves":
        if hues == ["step"] or (not hues and frame["run"].nunique() == 1):
            return downsample(frame, _PR_CURVES_OF_ONE_RUN), x, ["step"]
        frame = select(frame, steps="last")
    return frame, x, keys


def _new_axes(count: int, ncols: int | None, figsize: tuple[float, float] | None) -> list[Axes]:
    from matplotlib import pyplot

    count = max(count, 1)
    ncols = min(ncols or (2 if count == 4 else 3 if count <= 12 else 4), count)
    nrows = math.ceil(count / ncols)
    scale = 1.3 if count == 1 else 1
    width, height = _PANEL_INCHES[0] * ncols * scale, _PANEL_INCHES[1] * nrows * scale
    figure = pyplot.figure(
        FigureClass=_Figure, figsize=figsize or (width, height), layout="constrained"
    )
    all_axes = [figure.add_subplot(nrows, ncols, index + 1) for index in range(count)]
    for axes in all_axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3, linewidth=0.6)
        axes.set_axisbelow(True)
    return all_axes


def _given_axes(ax: Any, tags: list[Any]) -> list[Axes]:
    all_axes = list(np.ravel(ax))
    if not all_axes or not all(isinstance(axes, Axes) for axes in all_axes):
        raise TypeError(f"ax={ax!r} is not valid. Use a matplotlib Axes, or one for each tag.")
    if len(all_axes) < len(tags):
        raise ValueError(
            f"ax has room for {len(all_axes)} of the {len(tags)} tags {some(tags)}. "
            "Choose fewer with tags=, or pass an Axes for each."
        )
    return all_axes[: max(len(tags), 1)]


def _label_x(axes: Axes, column: pd.Series) -> None:
    unit = " (s)" if column.name in ("elapsed", "active") else ""
    if is_datetime64_any_dtype(column):
        zone = column.dt.tz
        unit = f" ({zone})" if zone else ""
        locator = AutoDateLocator(tz=zone, minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz=zone))  # type: ignore[no-untyped-call]
    elif column.dtype.kind in "iu" and axes.get_xscale() == "linear":
        axes.xaxis.set_major_locator(
            MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )
        first, last = axes.dataLim.intervalx
        if last >= 10_000 and last - first > last / 100:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel(wrapped(f"{column.name}{unit}", 44), **LITERAL)


def _make_room(figure: Figure, legend: Legend) -> None:
    """Grow the figure by the legend's size, so that long names do not squeeze the panels."""
    box = legend.get_window_extent().transformed(figure.dpi_scale_trans.inverted())
    width, height = figure.get_size_inches()
    figure.set_size_inches(width + box.width, max(height, box.height + 0.3))


def _narrow(axes: Axes, legend: Legend, figure: Figure) -> None:
    """Give up as much of a caller's panel as keeps the legend on the canvas, half at most."""
    overhang = legend.get_window_extent().x1 / figure.bbox.width - 0.99
    left, bottom, width, height = axes.get_position().bounds
    if overhang > 0:
        axes.set_position((left, bottom, max(width - overhang, width / 2), height))
        axes.set_in_layout(True)  # Or a later tight_layout() would pass over it.
