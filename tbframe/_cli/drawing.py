"""Draw a chart as lines of text. uniplot draws each panel."""

import math
import os
import re
import shutil
import sys
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tbframe._analysis import Floats
from tbframe._charts import Chart, Line, Panel
from tbframe._cli.terminal import width_of
from tbframe._conventions import is_headline
from tbframe._util.messages import plural

#: Of the terminal's 256 colours, some that show on black and on white.
_COLOURS = (33, 208, 34, 196, 135, 37, 205, 178, 130, 244, 106, 63)
_MARKS = "*o+x#@%&=abcdefghijklmnpqrstuvwyz"
_LEAST_WIDTH, _LEAST_HEIGHT, _PIPED_HEIGHT = 38, 9, 16
#: A panel's title, its frame and the labels of its x axis.
_TRIMMINGS = 4
_LABEL_WIDTH = 6
_MOST_NOTES = 3
_GAP = "  "
_ESCAPE = re.compile(r"\x1b\[[0-9;]*m")
# uniplot writes only 24-bit colours, which many terminals lack. It is given (number, 0, 0).
_STAND_IN = re.compile(r"\x1b\[38;2;([0-9]+);0;0m")
_IN_ASCII = str.maketrans("┌┐└┘─│", "++++-|")


class Screen(NamedTuple):
    width: int
    #: None in a pipe, where nothing scrolls out of sight.
    height: int | None
    has_colour: bool
    has_unicode: bool

    @classmethod
    def of_stdout(cls) -> "Screen":
        width, height = shutil.get_terminal_size()
        is_terminal = sys.stdout.isatty()
        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        has_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
        return cls(
            width, height if is_terminal else None, is_terminal and not is_plain, has_unicode
        )


def draw(chart: Chart, screen: Screen, *, logx: bool, logy: bool) -> list[str]:
    """A grid of as many panels as fit, a legend, and a word on whatever is not drawn."""
    painter = _Painter(chart, screen, logx, logy)
    most = screen.height // 4 if screen.height else None
    footer = painter.legend(most and max(most - 1, 1))
    panels = chart.panels
    columns = max(1, (screen.width + len(_GAP)) // (_LEAST_WIDTH + len(_GAP)))
    if screen.height is None:
        columns, height = min(max(1, columns // 2), len(panels)), _PIPED_HEIGHT
        footer += painter.notes(panels)
    else:
        fitting = columns * max(1, (screen.height - len(footer) - 1) // _LEAST_HEIGHT)
        if len(panels) > fitting:
            panels = sorted(panels, key=lambda panel: not is_headline(panel.title))[:fitting]
            footer.append(f"{fitting} of {len(chart.panels):,} tags fit. Choose with --tags.")
        notes = painter.notes(panels)
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES - 1 :] = [f"...and {len(notes) - _MOST_NOTES + 1:,} more such notes"]
        footer += notes
        room = screen.height - len(footer)
        columns = min(range(1, columns + 1), key=lambda n: _misfit(len(panels), n, screen, room))
        height = room // math.ceil(len(panels) / columns)
    width = (screen.width + len(_GAP)) // columns - len(_GAP)
    blocks = [painter.panel(panel, width, max(height, _TRIMMINGS + 2)) for panel in panels]
    rows = [
        _GAP.join(part + " " * (width - _width(part)) for part in parts).rstrip()
        for at in range(0, len(blocks), columns)
        for parts in zip(*blocks[at : at + columns], strict=True)
    ]
    return rows + [line if _ESCAPE.search(line) else _cut(line, screen.width) for line in footer]


def _misfit(count: int, columns: int, screen: Screen, room: int) -> tuple[float, ...]:
    """How badly a grid suits: panels must be tall enough, and look best about 4 cells to 1."""
    height = max(room, 1) / math.ceil(count / columns)
    shape = abs(math.log(screen.width / columns / height / 4))
    return columns > count, max(_LEAST_HEIGHT - height, 0), shape


class _Painter:
    def __init__(self, chart: Chart, screen: Screen, logx: bool, logy: bool) -> None:
        self._chart, self._screen, self._logx, self._logy = chart, screen, logx, logy
        is_terminal, is_one = screen.height is not None, len(chart.colours.labels) == 1
        # Dots are finer, but without colour only marks tell lines apart.
        self._has_dots = screen.has_unicode and is_terminal and (screen.has_colour or is_one)

    def panel(self, panel: Panel, width: int, height: int) -> list[str]:
        title = _cut(panel.title, width)
        lines = [self._visible(line.thinned(8 * width, self._logx)) for line in panel.lines]
        lines = [line for line in lines if np.isfinite(line.y).any()]
        body = self._plot(lines, width - 2, height - _TRIMMINGS) if lines else ["(nothing to draw)"]
        if _width(body[-1]) > width:  # The last label sticks out. Half a number would mislead.
            body[-1] = body[-1][: width + 1].rpartition(" ")[0].rstrip()
        title = f"\x1b[1m{title}\x1b[0m" if self._screen.has_colour else title
        return [title, *body, *[""] * height][:height]

    def legend(self, most: int | None) -> list[str]:
        labels, width = self._chart.colours.labels, self._screen.width
        names = [f"{name}=" for name in self._chart.colours.values.columns if name != "run"]
        prefix = names[0] if len(names) == 1 else ""
        more = len(f"{_GAP}and {len(labels):,} more") if len(labels) > 1 else 0
        rows = [[f"x: {self._chart.x}"]]
        for at, label in enumerate(labels):
            entry = f"{self._key(at)} {_cut(prefix + label, width - 3 - more)}"
            room = width - more if len(rows) == most else width
            if _width(_GAP.join([*rows[-1], entry])) <= room:
                rows[-1].append(entry)
            elif len(rows) == most:
                rows[-1].append(f"and {len(labels) - at:,} more")
                break
            else:
                rows.append([entry])
        return [_GAP.join(row) for row in rows]

    def notes(self, panels: list[Panel]) -> list[str]:
        """A line that ends early must not pass for one that is still training."""
        notes = []
        for panel in panels:
            failed = [line for line in panel.lines if len(line.crosses(1)[0])]
            if failed:
                who = self._chart.colours.labels[failed[0].colour]
                others = f" and {plural(len(failed) - 1, 'other')}" if len(failed) > 1 else ""
                notes.append(f"{panel.title}: NaN or infinite in {who}{others}")
            if self._logy and any((line.y <= 0).any() for line in panel.lines):
                notes.append(f"{panel.title}: a log axis leaves out values of 0 or less")
        return notes

    def _key(self, number: int) -> str:
        key = "──" if self._has_dots else _MARKS[number % len(_MARKS)] * 2
        colour = _COLOURS[number % len(_COLOURS)]
        return f"\x1b[38;5;{colour}m{key}\x1b[0m" if self._screen.has_colour else key

    def _visible(self, line: Line) -> Line:
        line = line.take(np.flatnonzero(line.x > 0)) if self._logx else line
        is_drawn = np.isfinite(line.y) & ((line.y > 0) | (not self._logy))
        return line._replace(y=np.where(is_drawn, line.y, np.nan))

    def _plot(self, lines: list[Line], width: int, height: int) -> list[str]:
        from uniplot import plot_to_string

        xs: list[Any] = [line.x for line in lines]
        if pd.api.types.is_datetime64_any_dtype(self._chart.x_dtype):
            xs = [x.astype("datetime64[s]") for x in xs]
        colours = [(_COLOURS[line.colour % len(_COLOURS)], 0, 0) for line in lines]
        ys, labels = _on_rows([line.y for line in lines], height, self._logy)
        margin = max(_LABEL_WIDTH, *map(len, labels))
        text = plot_to_string(
            ys,
            xs,
            lines=True,
            x_as_log=self._logx,
            x_gridlines=[],
            y_gridlines=[],
            y_min=-0.5,
            y_max=height - 0.5,
            y_labels=False,
            height=height,
            width=max(width - 2 - margin, 4),
            color=self._screen.has_colour and colours,
            character_set="braille" if self._has_dots else "ascii",
            force_ascii_characters=[_MARKS[line.colour % len(_MARKS)] for line in lines],
        )
        text = _STAND_IN.sub("\x1b[38;5;\\1m", text)
        rows = (text if self._screen.has_unicode else text.translate(_IN_ASCII)).splitlines()
        labels = ["", *labels[::-1], "", ""]
        return [(a.rjust(margin) + b).rstrip() for a, b in zip(labels, rows, strict=False)]


def _on_rows(ys: list[Floats], height: int, logy: bool) -> tuple[list[Floats], list[str]]:
    """Turn values into heights in rows, and label some rows, the lowest and highest among them.

    uniplot's own labels can be as few as one, and on a log axis read like 10^-0.2.
    """
    ys = [np.log10(y) if logy else y / 2 for y in ys]  # Halved, no difference overflows.
    low, high = min(map(np.nanmin, ys)), max(map(np.nanmax, ys))
    rows = np.linspace(0, height - 1, max(2, (height + 2) // 3)).round().astype(int)
    if low == high:
        rows, levels = np.array([height // 2]), np.array([low])
        ys = [y - low + height // 2 for y in ys]
    else:
        levels = low + (high - low) * (rows / (height - 1))
        ys = [(y - low) / (high - low) * (height - 1) for y in ys]
    values = (10**levels if logy else 2 * levels).tolist()
    spellings = ([f"{value:.{digits}g} " for value in values] for digits in range(3, 18))
    texts = next((each for each in spellings if len(set(each)) == len(each)), [""] * len(rows))
    labels = dict(zip(rows.tolist(), texts, strict=True))
    return ys, [labels.get(row, "") for row in range(height)]


def _width(text: str) -> int:
    return width_of(_ESCAPE.sub("", text))


def _cut(text: str, width: int) -> str:
    """Shorten a name in the middle, since names tend to differ at their ends."""
    cut, keep = text, min(len(text), width)
    while _width(cut) > width and keep > 0:
        keep -= 1
        cut = f"{text[: keep // 2]}..{text[len(text) - (keep - keep // 2) :]}"
    return cut
