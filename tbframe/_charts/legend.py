"""A matplotlib figure's one legend, and the room that it takes."""

import re
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox, ScaledTranslation

from tbframe._charts.axes import COMPACT_INCHES, LITERAL, MOST_COLOURS, Painter, wrapped
from tbframe._charts.labels import relabelled

_SAMPLED_ENTRIES = 12
#: The part of a fixed size that a legend may take, on the right and at the bottom.
_MOST_WIDTH, _MOST_HEIGHT = 0.3, 0.42
_MOST_COLUMNS = 8
#: Below a caller's axes, room for the ticks and the name of x.
_X_AXIS_INCHES = 0.45
_COMPACT: dict[str, Any] = {
    "handlelength": 1.6,
    "handletextpad": 0.5,
    "columnspacing": 1,
    "labelspacing": 0.25,
    "borderpad": 0.2,
    "borderaxespad": 0.3,
}


def add_legend(
    all_axes: list[Axes], painter: Painter, place: str, *, is_ours: bool, may_grow: bool
) -> None:
    """Add the legend to our own figure, or to the last of a caller's axes."""
    axes, figure = all_axes[-1], all_axes[-1].figure.figure
    assert isinstance(figure, Figure)
    count, grows = len(painter.colours), is_ours and may_grow
    named = count if count <= MOST_COLOURS else _SAMPLED_ENTRIES
    if not _entries(painter, named)[1]:
        return
    owner = figure if is_ours and place != "inside" else axes
    if place == "auto":
        place = "right"
        if not grows and (is_ours or figure.get_figwidth() < COMPACT_INCHES):
            box = _size(_build(owner, painter, place, named, 1))
            fits = box.width <= _MOST_WIDTH * figure.bbox.width and box.height <= figure.bbox.height
            place = "right" if fits else "bottom"

    # As many columns as there is room for, and where the size is fixed, as many names.
    height = figure.bbox.height * (_MOST_HEIGHT if place == "bottom" else 1)
    while True:
        ncols = min(named + len(painter.notes), _MOST_COLUMNS) if place == "bottom" else 1
        box = _size(_build(owner, painter, place, named, ncols))
        while ncols > 1 and box.width > owner.bbox.width * 0.98:
            ncols -= 1
            box = _size(_build(owner, painter, place, named, ncols))
        if grows or named <= 2 or box.height <= height:
            break
        named = max(min(named - 1, int(named * height / box.height)), 2)
    legend = _build(owner, painter, place, named, ncols)
    if grows and place != "inside":
        _grow(figure, _inches(legend, figure), place)
    elif not is_ours and place != "inside" and figure.get_layout_engine() is None:
        _shrink(axes, legend.get_window_extent().transformed(figure.transFigure.inverted()), place)


def _build(owner: Figure | Axes, painter: Painter, place: str, named: int, ncols: int) -> Legend:
    title, entries = _entries(painter, named)
    legend = owner.legend(
        [handle for handle, _ in entries],
        ["-"] * len(entries),
        ncols=ncols,
        fontsize="x-small" if painter.compact else "small",
        **_position(owner, place),
        **(_COMPACT if painter.compact or place != "right" else {}),
    )
    if title:
        legend.set_title(wrapped(title, 40), prop=legend.prop.copy())
        legend.get_title().set(**LITERAL)
    # Labels are set afterwards, because matplotlib hides those that start with an underscore.
    for text, (handle, name) in zip(legend.get_texts(), entries, strict=True):
        lines = [wrapped(name, 48)]
        if isinstance(handle, Patch):  # What a band shows need not set the width of its column.
            width = 16 if painter.compact and place == "right" else 31
            lines = [wrapped(part, width) for part in re.split("(?<=,) ", name)]
        text.set(text="\n".join(lines), **LITERAL)
    return legend


def _size(trial: Legend) -> Bbox:
    """Measure a legend, and take it away again."""
    box = trial.get_window_extent()
    trial.remove()
    return box


def _entries(painter: Painter, named: int) -> tuple[str, list[tuple[Artist, str]]]:
    """The title, and a handle and a name for each colour and each other mark."""
    groups = painter.chart.colours
    count = len(groups.labels) if groups.values.shape[1] else 0
    # Tags speak for themselves.
    keys = [relabelled(painter.labels, key) for key in groups.values.columns if key != "tag"]
    title, shown = ", ".join(filter(None, keys)), list(range(count))
    if count > named:
        shown = np.linspace(0, count - 1, named).round().astype(int).tolist()
        title = f"{title} ({len(shown)} of {count:,} named)".lstrip()
    lines = [(Line2D([], [], color=painter.colours[at], lw=2.2), groups.labels[at]) for at in shown]
    return title, [*lines, *((handle, name) for name, handle in painter.notes.items())]


def _position(owner: Figure | Axes, place: str) -> dict[str, Any]:
    if place == "inside":
        return {"loc": "best", "edgecolor": "none", "framealpha": 0.7, "alignment": "left"}
    options: dict[str, Any] = {"frameon": False, "alignment": "left"}
    if isinstance(owner, Figure):
        return options | {"loc": f"outside {'right upper' if place == 'right' else 'lower center'}"}
    if place == "right":
        return options | {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    down = ScaledTranslation(0, -_X_AXIS_INCHES, owner.figure.dpi_scale_trans)
    below = {"bbox_to_anchor": (0.5, 0), "bbox_transform": owner.transAxes + down}
    return options | {"loc": "upper center", **below}


def _inches(legend: Legend, figure: Figure) -> Bbox:
    return Bbox(figure.dpi_scale_trans.inverted().transform(legend.get_window_extent()))


def _grow(figure: Figure, legend: Bbox, place: str) -> None:
    """Grow the figure by the legend's size, so that long names do not squeeze the panels."""
    width, height = figure.get_size_inches()
    if place == "right":
        figure.set_size_inches(width + legend.width, max(height, legend.height + 0.3))
    else:
        figure.set_size_inches(width, height + legend.height)


def _shrink(axes: Axes, legend: Any, place: str) -> None:
    """Give up as much of a caller's panel as keeps the legend on the canvas, half at most."""
    if legend.x1 <= 0.99 and legend.y0 >= 0.01:
        return
    left, bottom, width, height = axes.get_position().bounds
    if place == "right":
        width -= np.clip(legend.x1 - 0.99, 0, width / 2)
    else:
        overhang = np.clip(0.01 - legend.y0, 0, height / 2)
        bottom, height = bottom + overhang, height - overhang
    axes.set_position((left, bottom, width, height))
    axes.set_in_layout(True)  # Or a later tight_layout() would pass over it.
