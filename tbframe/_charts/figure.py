"""The matplotlib figure behind ``df.tb.plot``: a grid of panels, and one legend."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import get_backend
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from tbframe._analysis.columns import check_fraction, column_list
from tbframe._charts.axes import LITERAL, MOST_COLOURS, Painter, wrapped
from tbframe._charts.build import chart_of
from tbframe._util.messages import check_choice, check_count, some, warn
from tbframe.errors import SelectionWarning

_PANEL_INCHES = (4.4, 3.2)
_MOST_PANELS = 36
_SAMPLED_ENTRIES = 12


class _Figure(Figure):
    def _repr_mimebundle_(self, **_: object) -> None:
        # The inline backend shows open figures when a cell ends. If this one is being shown as
        # the cell's value, that would be a second time.
        if "inline" in get_backend():
            from matplotlib import pyplot

            pyplot.close(self)


def plot(
    frame: pd.DataFrame, *, hue: str | Sequence[str] | None, ci: float | None, logx: bool,
    logy: bool, max_points: int, ncols: int | None, figsize: tuple[float, float] | None,
    ax: Axes | Sequence[Axes] | None, **options: Any,
) -> Figure:  # fmt: skip
    """Draw a frame. The other options are those of ``chart_of``."""
    ci = None if ci is None else check_fraction("ci", ci, zero=False)
    check_choice("align", options["align"], ("interpolate", "exact"))
    max_points = check_count("max_points", max_points, least=2)
    ncols = None if ncols is None else check_count("ncols", ncols)
    chart = chart_of(frame, hue=column_list("hue", hue), ci=ci, **options)
    titles = [panel.title for panel in chart.panels]
    if ax is None and options["tags"] is None and len(titles) > _MOST_PANELS:
        message = f"plot() drew the first {_MOST_PANELS} of {len(titles):,} tags."
        warn(SelectionWarning(f"{message} Choose with tags=."))
        titles = titles[:_MOST_PANELS]
    all_axes = new_axes(len(titles), ncols, figsize) if ax is None else _given_axes(ax, titles)

    painter = Painter(chart, max_points, logx, logy)
    for axes, panel in zip(all_axes, chart.panels, strict=False):
        painter.draw(axes, panel)
    figure = figure_of(all_axes[0])
    if titles:
        legend = _add_legend(figure if ax is None else all_axes[-1], painter)
        if ax is None and figsize is None:
            _make_room(figure, legend)
        elif ax is not None and figure.get_layout_engine() is None:
            _narrow(all_axes[-1], legend, figure)
    return figure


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


def _add_legend(owner: Figure | Axes, painter: Painter) -> Legend:
    """Put the legend to the right of its owner, where there is no data to cover."""
    groups = painter.chart.colours
    count, title = len(groups.labels), ", ".join(map(str, groups.values.columns))
    shown = list(range(count))
    if count > MOST_COLOURS:
        shown = np.linspace(0, count - 1, _SAMPLED_ENTRIES).round().astype(int).tolist()
        title = f"{title} ({len(shown)} of {count:,} named)"
    handles: list[Artist] = [Line2D([], [], color=painter.colours[at], lw=2.2) for at in shown]
    names = [*(groups.labels[at] or "mean" for at in shown), *painter.notes]
    place: dict[str, Any] = {"loc": "outside right upper"}
    if isinstance(owner, Axes):
        place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    # Labels are set afterwards, because matplotlib hides those that start with an underscore.
    legend = owner.legend(
        [*handles, *painter.notes.values()], ["-"] * len(names), title=wrapped(title, 40),
        frameon=False, fontsize="small", alignment="left", **place,
    )  # fmt: skip
    legend.get_title().set(**LITERAL)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=wrapped(name, 48), **LITERAL)
    return legend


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
