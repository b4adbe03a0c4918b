"""The matplotlib figure behind ``df.tb.plot``: a grid of panels, and one legend."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import get_backend
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.figure import Figure

from tbframe._analysis import column_list
from tbframe._charts.axes import COMPACT_INCHES, LITERAL, Painter
from tbframe._charts.build import chart_of
from tbframe._charts.legend import add_legend
from tbframe._charts.model import Line, Panel, y_range
from tbframe._conventions import is_task
from tbframe._util.messages import check_choice, check_count, some, warn
from tbframe.errors import SelectionWarning

__all__ = ["LITERAL", "Painter", "add_legend", "figure_of", "new_axes", "plot"]

_PANEL_INCHES = (4.4, 3.2)
_MOST_PANELS = 36
_Columns = str | Sequence[str] | None


class _Figure(Figure):
    def _repr_mimebundle_(self, **_: object) -> None:
        # The inline backend shows open figures when a cell ends. If this one is being shown as
        # the cell's value, that would be a second time.
        if "inline" in get_backend():
            from matplotlib import pyplot

            pyplot.close(self)


def plot(
    frame: pd.DataFrame,
    *,
    hue: _Columns,
    col: _Columns,
    style: _Columns,
    logx: bool,
    logy: bool,
    max_points: int,
    ncols: int | None,
    figsize: tuple[float, float] | None,
    ax: Axes | Sequence[Axes] | None,
    legend: str | None,
    xlim: Any,
    ylim: Any,
    palette: Mapping[Any, Any] | None,
    sharey: bool | None,
    **options: Any,
) -> Figure:
    """Draw a frame. The other options are those of ``chart_of``."""
    max_points = check_count("max_points", max_points, least=2)
    ncols = None if ncols is None else check_count("ncols", ncols)
    check_choice("legend", legend, ("auto", "right", "inside", "bottom", None))
    check_choice("sharey", sharey, (True, False, None))
    _check_ylim(ylim)
    _check_palette(palette)
    window = None if xlim is None else _window(xlim)
    cols, styles = column_list("col", col), column_list("style", style)
    hues = column_list("hue", hue)
    chart = chart_of(frame, hue=hues, col=cols, style=styles, check_pooling=True, **options)
    panels, noun = chart.panels, "tags" if cols == ["tag"] else "panels"
    chosen = options["runs" if "run" in cols else "tags"] is not None
    if ax is None and not chosen and len(panels) > _MOST_PANELS:
        message = f"plot() drew the first {_MOST_PANELS} of {len(panels):,} {noun}."
        warn(SelectionWarning(f"{message} Choose with {'runs' if 'run' in cols else 'tags'}=."))
        panels = panels[:_MOST_PANELS]
    if window is not None:
        panels = [Panel(title, [line.within(*window) for line in lines]) for title, lines in panels]
    if ax is None:
        all_axes = new_axes(len(panels), ncols, figsize)
    else:
        all_axes = _given_axes(ax, [panel.title for panel in panels], noun)
    figure = figure_of(all_axes[0])

    # A caller's axes keep the caller's type.
    inches = _PANEL_INCHES[0]
    if ax is None and (grid := all_axes[0].get_gridspec()):
        inches = figure.get_figwidth() / grid.ncols
    compact = inches < COMPACT_INCHES
    painter = Painter(chart, max_points, logx, logy, options["labels"], palette, compact)
    tags = {line.tag for panel in panels for line in panel.lines}
    y_name = "" if "tag" in cols or len(tags) != 1 else min(tags)
    y_name = "precision" if chart.kind == "pr_curves" else y_name
    for axes, panel in zip(all_axes, panels, strict=False):
        painter.draw(axes, panel)
        painter.name(axes, panel.title, y_name, min(44, max(int(inches * 12), 12)))
        if window is not None:
            painter.limit_x(axes, *window)
    # Panels of the same tags and tasks are there to be compared, so they get one scale.
    are_alike = not any(name in ("tag", options["tasks"]) or is_task(name) for name in cols)
    if are_alike and len(panels) > 1:
        ends = np.array([axes.get_xlim() for axes in all_axes])
        for axes in all_axes:
            axes.set_xlim(ends.min(), ends.max())
    if (are_alike if sharey is None else sharey) and len(panels) > 1:
        _limit_y(all_axes, [line for panel in panels for line in panel.lines], ylim)
    elif ylim is not None:
        for axes, panel in zip(all_axes, panels, strict=False):
            _limit_y([axes], panel.lines, ylim)
    if panels and legend is not None:
        add_legend(all_axes, painter, legend, is_ours=ax is None, may_grow=figsize is None)
    return figure


def _window(xlim: Any) -> tuple[float, float]:
    """The ends of the x axis as numbers, which for times are seconds since 1970."""
    try:
        low, high = (
            end if isinstance(end, Real) else pd.Timestamp(end).timestamp() for end in xlim
        )
        if -math.inf < float(low) < float(high) < math.inf:
            return float(low), float(high)
    except (TypeError, ValueError):
        pass
    raise ValueError(f"xlim={xlim!r} is not valid. Use (low, high), of numbers or of times.")


def _check_palette(palette: Any) -> None:
    if palette is not None and not (
        isinstance(palette, Mapping) and all(map(is_color_like, palette.values()))
    ):
        raise ValueError(
            f"palette={palette!r} is not valid. Use a dict from runs, or values of hue, to "
            "matplotlib colours."
        )


def _check_ylim(ylim: Any) -> None:
    is_pair = isinstance(ylim, tuple | list) and len(ylim) == 2
    if is_pair and all(
        end is None or (isinstance(end, Real) and math.isfinite(end)) for end in ylim
    ):
        return
    if not (ylim is None or (isinstance(ylim, str) and ylim == "robust")):
        raise ValueError(f"ylim={ylim!r} is not valid. Use 'robust', (low, high) or None.")


def _limit_y(all_axes: list[Axes], lines: list[Line], ylim: Any) -> None:
    """Give these axes one range."""
    limits = np.array([axes.get_ylim() for axes in all_axes])
    low, high = limits.min(), limits.max()
    if ylim == "robust":
        ends = y_range(lines, all_axes[0].get_yscale() == "log", robust=True)
        if ends and ends[0] < ends[1]:
            scale = all_axes[0].yaxis.get_transform()
            scaled = scale.transform(np.array(ends))
            margins = np.array([-1, 1]) * all_axes[0].margins()[1] * np.ptp(scaled)  # type: ignore[index]
            low, high = scale.inverted().transform(scaled + margins)
    elif ylim is not None:
        low, high = (
            own if end is None else end for own, end in zip((low, high), ylim, strict=True)
        )
    for axes in all_axes:
        axes.set_ylim(low, high)


def figure_of(axes: Axes) -> Figure:
    figure = axes.figure.figure
    assert isinstance(figure, Figure)
    return figure


def new_axes(count: int, ncols: int | None, figsize: tuple[float, float] | None) -> list[Axes]:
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


def _given_axes(ax: Any, titles: list[str], noun: str) -> list[Axes]:
    all_axes = list(np.ravel(ax))
    if not all_axes or not all(isinstance(axes, Axes) for axes in all_axes):
        raise TypeError(f"ax={ax!r} is not valid. Use a matplotlib Axes, or one for each panel.")
    if len(all_axes) < len(titles):
        raise ValueError(
            f"ax has room for {len(all_axes)} of the {len(titles)} {noun} {some(titles)}. "
            "Choose fewer with tags= or runs=, or pass an Axes for each."
        )
    return all_axes[: max(len(titles), 1)]
