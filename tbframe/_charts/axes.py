"""Draw a chart's panels on matplotlib axes."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, LogFormatter, MaxNLocator

from tbframe._analysis import Floats
from tbframe._charts.labels import Groups, Labels, label_of, looked_up, relabelled
from tbframe._charts.model import Chart, Line, Panel, y_range
from tbframe._util.messages import plural, printable

#: Text properties under which ``$`` and TeX markup mean nothing.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
#: More colours than this cannot be told apart, so they become a gradient with a sampled legend.
MOST_COLOURS = 20
#: A panel narrower than this gets smaller type, and has little room for a legend beside it.
COMPACT_INCHES = 4.0
_MOST_CROSSES = 30
_CROSS: dict[str, Any] = {"ls": "none", "marker": "X", "ms": 8, "mec": "white", "mew": 0.7}
_DASHES: tuple[Any, ...] = ("-", "--", ":", "-.", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1)))


class _PlainLogFormatter(LogFormatter):
    """Labels the ticks that matplotlib would, but as 0.3 instead of 3 x 10^-1."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""


@dataclass
class Painter:
    """Draws the panels of one chart alike, and notes the marks that its legend must explain."""

    chart: Chart
    max_points: int
    logx: bool
    logy: bool
    labels: Labels
    palette: Any
    #: Whether the panels are small enough to need smaller type and thinner lines.
    compact: bool

    def __post_init__(self) -> None:
        self.colours = _chosen_colours(self.chart.colours, self.palette)
        self.notes: dict[str, Artist] = {}
        if self.chart.styles.values.shape[1]:
            for at, label in enumerate(self.chart.styles.labels):
                self.notes[label] = Line2D([], [], color="0.3", ls=_DASHES[at % len(_DASHES)])
        counts = [line.n for panel in self.chart.panels for line in panel.lines]
        self._runs = _run_counts([n for n in counts if n is not None])

    def draw(self, axes: Axes, panel: Panel) -> None:
        if self.logx:
            axes.set_xscale("log", nonpositive="mask")
        if self.logy:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter(_PlainLogFormatter())
            axes.yaxis.set_minor_formatter(_PlainLogFormatter(minor_thresholds=(2, 0.5)))
        logx, logy = axes.get_xscale() == "log", axes.get_yscale() == "log"
        thinned = [line.thinned(self.max_points, logx) for line in panel.lines]
        for whole, line in zip(panel.lines, thinned, strict=True):
            self._draw_line(axes, line)
            self._draw_crosses(axes, *whole.crosses(_MOST_CROSSES, logy), self.colours[line.colour])
            self._draw_bands(axes, line, len(thinned))
        if self.chart.kind == "pr_curves":
            axes.update_datalim([(0, 0), (1, 1)])
        axes.update_datalim([(1, y) for y in y_range(thinned, logy) or ()], updatex=False)
        self._label_x(axes)
        axes.autoscale_view()

    def name(self, axes: Axes, title: str, y: str, width: int) -> None:
        """Write a panel's title and the name of its y axis, in lines of about this width."""
        size = "small" if self.compact else "medium"
        axes.set_title(wrapped(title, width), fontsize=size, **LITERAL)
        if y:
            axes.set_ylabel(wrapped(relabelled(self.labels, y), width), **LITERAL)
        if self.compact:
            axes.tick_params(which="both", labelsize="x-small", pad=2)
            for axis in (axes.xaxis, axes.yaxis):
                axis.label.set_fontsize(size)
                axis.get_offset_text().set_fontsize("x-small")
                axis.labelpad = 2

    def limit_x(self, axes: Axes, low: float, high: float) -> None:
        axes.set_xlim(*self._x(np.array([low, high])))

    def _x(self, x: Floats) -> Floats:
        """In matplotlib's units, which for times are days."""
        if self.chart.x_dtype.kind != "M":
            return x
        return np.asarray(x / 86400 + date2num(np.datetime64(0, "s")))  # type: ignore[no-untyped-call]

    def _draw_line(self, axes: Axes, line: Line) -> None:
        def stroke(y: Floats, **style: Any) -> None:
            # A point with no neighbour makes no line, so it needs a dot.
            drawn = np.pad(np.isfinite(y), 1)
            if (alone := drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]).any():
                style |= {"marker": "o", "markersize": 3.5, "markevery": alone.tolist()}
            axes.plot(self._x(line.x), y, color=self.colours[line.colour], **style)

        few, dashes = len(self.colours) <= MOST_COLOURS, _DASHES[line.style % len(_DASHES)]
        if line.attempt and not self.chart.styles.values.shape[1]:
            dashes = _DASHES[line.attempt % len(_DASHES)]
            if line.attempt < len(_DASHES):
                self.notes[f"attempt {line.attempt}"] = Line2D([], [], color="0.4", ls=dashes)
        if line.raw is not None:
            stroke(line.raw, alpha=0.25 if few else 0.08, linewidth=0.7, zorder=1.5, label="_raw")
        width = 1.6 if len(self.colours) <= 10 and not self.compact else 1.2 if few else 0.7
        label = self.chart.colours.labels[line.colour] or line.run or "mean"
        stroke(line.y, linewidth=width, linestyle=dashes, label=label)

    def _draw_crosses(self, axes: Axes, x: Floats, y: Floats, colour: Any) -> None:
        if not len(x):
            return
        style: dict[str, Any] = {"color": colour, "zorder": 4, "label": "_nonfinite", **_CROSS}
        if np.isnan(y[0]):  # With no height to go by, on the top edge.
            y = np.ones(len(x))
            style |= {"transform": axes.get_xaxis_transform(), "clip_on": False}
        axes.plot(self._x(x), y, **style)
        self.notes["NaN or infinite"] = Line2D([], [], color="0.3", **_CROSS)

    def _draw_bands(self, axes: Axes, line: Line, count: int) -> None:
        x, colour, limits = self._x(line.x), self.colours[line.colour], deepcopy(axes.dataLim)
        # Faint enough that the bands of all the lines, laid over each other, stay light.
        alpha = max(min(0.18, (0.4 if self.chart.kind == "scalars" else 0.25) / count), 0.01)
        for depth, (low, high) in enumerate(line.bands):
            if not np.isfinite(high).any():
                continue
            if len(x) == 1:
                axes.vlines(x, low, high, color=colour, alpha=alpha, linewidth=12, zorder=1)
            else:
                axes.fill_between(x, low, high, color=colour, alpha=alpha, linewidth=0)
            patch = Patch(color="0.3", alpha=0.2 + depth / 8, linewidth=0)
            self.notes[self.chart.bands[depth] + self._runs] = patch
        if self.chart.kind == "scalars":  # `y_range` decides how much room an interval gets.
            axes.dataLim = limits

    def _label_x(self, axes: Axes) -> None:
        name, dtype = self.chart.x, self.chart.x_dtype
        unit = " (s)" if name in ("elapsed", "active") else ""
        if dtype.kind == "M":
            zone = getattr(dtype, "tz", None)
            unit = f" ({zone})" if zone else ""
            locator = AutoDateLocator(tz=zone, minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, tz=zone))  # type: ignore[no-untyped-call]
        elif dtype.kind in "iu" and axes.get_xscale() == "linear":
            axes.xaxis.set_major_locator(
                MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
            )
            first, last = axes.dataLim.intervalx
            if last >= 10_000 and last - first > last / 100:
                axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_xlabel(
            wrapped(relabelled(self.labels, name, None, f"{name}{unit}"), 44), **LITERAL
        )


def _run_counts(counts: list[Floats]) -> str:
    """Over how many runs the averages are, as the end of a legend entry."""
    every = np.concatenate([np.empty(0), *counts])
    if not len(every := every[every > 0]):
        return ""
    least, most = int(every.min()), int(every.max())
    return f", {least} to {most:,} runs" if least < most else f", {plural(most, 'run')}"


def _chosen_colours(groups: Groups, palette: Any) -> list[Any]:
    """The user's colours, by a group's value or label, and the default ones for the others."""
    colours = _default_colours(groups)
    for at, values in enumerate(groups.values.astype(object).to_numpy() if palette else ()):
        value = values[0] if len(values) == 1 else tuple(values)
        if (colour := looked_up(palette, value, label_of(value), groups.labels[at])) is not None:
            colours[at] = to_rgba(colour)
    return colours


def _default_colours(groups: Groups) -> list[Any]:
    """Numbers get a gradient, names the style's cycle, and a missing value grey."""
    count, single = len(groups.labels), groups.values.shape[1] == 1
    colours = list(rcParams["axes.prop_cycle"].by_key().get("color", []))
    numeric = single and groups.values.dtypes.iloc[0].kind in "iuf"
    if count > MOST_COLOURS or (numeric and count > 2):
        colours = list(colormaps["viridis"](np.linspace(0, 0.78, count)))
    elif count > len(colours):
        colours = [colormaps["tab20"](at) for at in [*range(0, 20, 2), *range(1, 20, 2)]]
    if single and groups.values.iloc[:, 0].hasnans:
        colours[count - 1] = "0.55"
    return [to_rgba(colour) for colour in colours[:count]]


def wrapped(text: object, width: int) -> str:
    """The whole text, on as many lines as it needs."""
    whole, pieces = printable(text), []
    while len(whole) > width:
        cut = max(whole.rfind(mark, width // 2, width) for mark in "/ _,-") + 1 or width
        pieces.append(whole[:cut])
        whole = whole[cut:]
    return "\n".join([*pieces, whole])
