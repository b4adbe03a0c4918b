"""Colours, users' text, and the legend that explains the one with the other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from tbframe._analysis.columns import Integers
from tbframe._analysis.series import lay_out
from tbframe._util.messages import printable

Colour = tuple[float, float, float, float]

#: Text properties under which ``$`` and TeX markup mean nothing.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
NONFINITE_MARK: dict[str, Any] = {
    "linestyle": "none",
    "marker": "X",
    "markersize": 8,
    "markeredgecolor": "white",
    "markeredgewidth": 0.7,
}

#: More colours than this cannot be told apart, so they become a gradient with a sampled legend.
_MOST_DISTINCT = 20
_SAMPLED_ENTRIES = 12


@dataclass(frozen=True, slots=True)
class Palette:
    """A name and a colour for each group of rows."""

    title: str
    names: list[str]
    colours: list[Colour]

    #: The group of each of the frame's rows.
    groups: Integers

    @property
    def line_width(self) -> float:
        return 1.6 if len(self.names) <= 10 else 1.2 if len(self.names) <= _MOST_DISTINCT else 0.7


def palette_by(frame: pd.DataFrame, keys: Sequence[str]) -> Palette:
    """Colour rows by these columns: numbers along a gradient, names by the style's cycle."""
    layout = lay_out(frame, keys)
    heads = frame[list(keys)].take(layout.rows(layout.starts))
    cells = [heads[key].tolist() for key in keys]
    names = [", ".join(_label(cell[i]) for cell in cells) or "mean" for i in range(len(layout))]
    cycle = rcParams["axes.prop_cycle"].by_key().get("color", [])
    column = heads[keys[0]] if len(keys) == 1 else None
    numeric = column is not None and is_numeric_dtype(column) and not is_bool_dtype(column)

    colours: list[Any]
    if len(names) > _MOST_DISTINCT or (numeric and len(names) > 2):
        colours = list(colormaps["viridis"](np.linspace(0, 0.78, len(names))))
    elif len(names) <= len(cycle):
        colours = cycle[: len(names)]
    else:
        colours = [colormaps["tab20"](i) for i in [*range(0, 20, 2), *range(1, 20, 2)]]
    if column is not None and column.hasnans:
        colours[len(names) - 1] = "0.55"
    rgba = [to_rgba(colour) for colour in colours[: len(names)]]
    return Palette(", ".join(map(str, keys)), names, rgba, layout.numbers())


def _label(value: Any) -> str:
    if pd.isna(value) is True:
        return "(missing)"
    if isinstance(value, float) and value != 0 and float(f"{value:g}") == value:
        return f"{value:g}"
    return str(value)


def wrapped(text: object, width: int) -> str:
    """The whole text, on as many lines as it needs."""
    whole = printable(text)
    pieces = []
    while len(whole) > width:
        cut = max(whole.rfind(mark, width // 2, width) for mark in "/ _,-") + 1 or width
        pieces.append(whole[:cut])
        whole = whole[cut:]
    return "\n".join([*pieces, whole])


def add_legend(
    owner: Figure | Axes, palette: Palette, notes: Sequence[tuple[Artist, str]]
) -> Legend:
    """Put the legend to the right of its owner, where there is no data to cover."""
    count, title = len(palette.names), palette.title
    shown = list(range(count))
    if count > _MOST_DISTINCT:
        shown = np.linspace(0, count - 1, _SAMPLED_ENTRIES).round().astype(int).tolist()
        title = f"{title} ({len(shown)} of {count:,} named)"
    lines = [(Line2D([], [], color=palette.colours[i], lw=2.2), palette.names[i]) for i in shown]
    entries = [*lines, *notes]
    place: dict[str, Any] = {"loc": "outside right upper"}
    if isinstance(owner, Axes):
        place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    # Labels are set afterwards, because matplotlib hides those that start with an underscore.
    legend = owner.legend(
        [handle for handle, _ in entries],
        ["-"] * len(entries),
        title=wrapped(title, 40),
        frameon=False,
        fontsize="small",
        alignment="left",
        **place,
    )
    legend.get_title().set(**LITERAL)
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=wrapped(name, 48), **LITERAL)
    return legend
