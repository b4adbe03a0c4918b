"""The figures of profiles: the memory timeline, and the bars of a comparison."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tbframe._charts.figure import LITERAL, figure_of, new_axes
from tbframe._util.messages import check_choice, printable

_BYTE_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB")
_NAME_CHARACTERS = 56
_LEGEND_ABOVE: dict[str, Any] = {"frameon": False, "loc": "lower left", "bbox_to_anchor": (0, 1)}


def memory_timeline(memory: pd.DataFrame, device: str | None, ax: Axes | None) -> Figure:
    if memory.empty:
        raise ValueError("The trace has no memory records. Profile with profile_memory=True.")
    if device is not None:
        check_choice("device", device, list(memory["device"].unique()))
        memory = memory[memory["device"] == device]
    lines = memory.groupby(["trace", "device"], observed=True)
    # Old traces have no totals; their sums start from 0 where profiling began.
    allocated = memory["total_allocated"].fillna(lines["bytes"].cumsum()).astype("int64")
    power = min((max(int(allocated.max()), 1).bit_length() - 1) // 10, len(_BYTE_UNITS) - 1)
    unit, scaled = _BYTE_UNITS[power], allocated / 1024**power

    axes = _axes(ax, (8, 4))
    several_files = memory["trace"].nunique() > 1
    handles, labels = [], []
    for (trace, name), records in lines:
        time_ms, level = records["time_us"] / 1000, scaled[records.index]
        [line] = axes.plot(time_ms, level, drawstyle="steps-post", linewidth=1.2)
        top = level.idxmax()
        axes.scatter([time_ms[top]], [level[top]], color=line.get_color(), zorder=3)
        label = f"{_short(trace)}, {name}" if several_files else str(name)
        label += f": peak {level[top]:,.{2 if power else 0}f} {unit}"
        handles.append(line)
        labels.append(
            label + (f" in {_short(records['op'][top])}" if records["in_op"][top] else "")
        )
    legend = axes.legend(handles, ["-"] * len(labels), **_LEGEND_ABOVE)
    # Set afterwards, because matplotlib hides labels that start with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)
    axes.set(xlabel="time (ms)", ylabel=f"allocated ({unit})")
    axes.set_ylim(bottom=min(0, scaled.min()))
    return figure_of(axes)


def comparison_bars(rows: pd.DataFrame, ax: Axes | None) -> Figure:
    axes = _axes(ax, (9, 1.4 + 0.36 * len(rows)))
    places = np.arange(len(rows))
    for side, shift, colour in (("a", -0.2, "0.65"), ("b", 0.2, "C0")):
        widths = rows[f"self_amount_{side}"].fillna(0)
        axes.barh(places + shift, widths, height=0.4, color=colour, label=side)
    changes = rows[["self_amount_a", "self_amount_b", "self_ratio"]].to_numpy()
    for place, (old, new, ratio) in enumerate(changes):
        axes.annotate(
            _change(old, new, ratio),
            (np.nanmax([old, new, 0]), place),
            xytext=(4, 0),
            textcoords="offset points",
            verticalalignment="center",
            fontsize="small",
            **LITERAL,
        )
    axes.set_yticks(places, [_short(name) for name in rows["name"]], **LITERAL)
    axes.set_ylim(max(len(rows), 1) - 0.4, -0.6)
    axes.margins(x=0.12)
    axes.grid(False, axis="y")
    axes.set_xlabel(f"self amount ({_short(', '.join(rows['unit'].unique()))})", **LITERAL)
    axes.legend(ncols=2, **_LEGEND_ABOVE)
    return figure_of(axes)


def _change(old: float, new: float, ratio: float) -> str:
    if math.isnan(old) != math.isnan(new):
        return "only in b" if math.isnan(old) else "only in a"
    return f"{ratio - 1:+,.0%}" if math.isfinite(ratio) else ""


def _short(name: object) -> str:
    """Cut out the middle of a long name: C++ symbols differ at either end."""
    text, half = printable(name), _NAME_CHARACTERS // 2
    return text if len(text) <= _NAME_CHARACTERS else f"{text[:half]}…{text[1 - half :]}"


def _axes(ax: Axes | None, inches: tuple[float, float]) -> Axes:
    if ax is not None and not isinstance(ax, Axes):
        raise TypeError(f"ax={ax!r} is not valid. Use a matplotlib Axes.")
    return new_axes(1, None, inches)[0] if ax is None else ax
