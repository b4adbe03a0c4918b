"""Images, audio and text as a table of runs and steps, for a notebook."""

import html
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tbframe._analysis import (
    SCALAR_COLUMNS,
    Integers,
    changes,
    lay_out,
    need_columns,
    positions,
    select,
    series_columns,
)
from tbframe._events import Audio, Image
from tbframe._kinds import KINDS, kind_of
from tbframe._query import Steps, thin
from tbframe._util.messages import check_count, plural
from tbframe._util.names import Selection
from tbframe.errors import TbframeError

_MOST_CHARACTERS = 4000

# Inline, since notebook viewers drop style sheets. Colours are inherited, to suit any theme.
_CELL = "text-align:left;vertical-align:top;padding:4px 8px;background:none"
_NOTE = "font-size:smaller;opacity:.7"
_IMAGE = "min-width:64px;max-width:200px;margin:0 2px 2px 0;image-rendering:pixelated"
_AUDIO = "display:block;width:220px"
_TEXT = "white-space:pre-wrap;max-width:60ch;max-height:20em;overflow:auto;margin:0"


@dataclass(frozen=True, slots=True, repr=False)
class Gallery:
    """An HTML table of media. A notebook shows it; ``html`` is there to be saved."""

    html: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return "<tbframe gallery: display it in a notebook, or save its .html>"


def show(
    frame: pd.DataFrame, runs: Selection, tags: Selection, steps: Steps, limits: dict[str, int]
) -> Gallery:
    """Lay out a section per tag, a line per run and a cell per step, loading only those."""
    for what, limit in limits.items():
        check_count(f"max_{what}", limit)
    if len(frame) and ("value" not in frame.columns or kind_of(frame) == "scalars"):
        need_columns(frame, SCALAR_COLUMNS[:3], "show")
        raise TypeError(
            "show() needs images, audio or text in the column 'value'. "
            "Read them with kind='images', 'audio' or 'text', or use df.tb.plot()."
        )
    need_columns(frame, SCALAR_COLUMNS, "show")
    frame = select(frame, runs, tags, steps)

    sections = list(lay_out(frame, ["tag"]).groups())
    parts = [_section(frame.take(rows), limits) for rows in sections[: limits["tags"]]]
    parts.append(_left_out(len(sections), "tag", limits["tags"]))
    # The classes keep MathJax away from dollar signs.
    opening = '<div class="tex2jax_ignore mathjax_ignore" style="overflow-x:auto">'
    return Gallery(f"{opening}{''.join(parts) or 'Nothing to show.'}</div>")


def _section(frame: pd.DataFrame, limits: dict[str, int]) -> str:
    samples = [positions(frame, n) for n in KINDS[kind_of(frame)].parts if n in frame.columns]
    steps = positions(frame, "step")
    series = list(lay_out(frame, series_columns(frame), steps, *samples).groups())
    lines = []
    most_steps = 0
    for rows in series[: limits["runs"]]:
        name = str(frame["run"].iloc[rows[0]])
        if "attempt" in frame.columns:
            name += f" (attempt {frame['attempt'].iloc[rows[0]]})"
        at_step = np.split(rows, np.flatnonzero(changes(steps[rows]))[1:])
        most_steps = max(most_steps, len(at_step))
        chosen = thin(None, np.array([len(at_step)]), limits["steps"])
        cells = "".join(_cell(frame, at_step[i], limits["samples"]) for i in chosen)
        heading = (
            f'<th style="{_CELL};max-width:24ch;overflow-wrap:anywhere">{html.escape(name)}</th>'
        )
        lines.append(f"<tr>{heading}{cells}</tr>")
    return (
        f"<h4>{html.escape(str(frame['tag'].iloc[0]))}</h4>"
        f'<table style="margin-left:0;table-layout:auto">{"".join(lines)}</table>'
        + _left_out(len(series), "run", limits["runs"])
        + _left_out(most_steps, "step", limits["steps"])
    )


def _cell(frame: pd.DataFrame, rows: Integers, max_samples: int) -> str:
    step = html.escape(str(frame["step"].iloc[rows[0]]))
    items = "".join(_item(value) for value in frame["value"].iloc[rows[:max_samples]])
    more = _left_out(len(rows), "sample", max_samples)
    return f'<td style="{_CELL}"><div style="{_NOTE}">step {step}</div>{items}{more}</td>'


def _item(value: Any) -> str:
    if not isinstance(value, Image | Audio):
        return _text(str(value))
    try:
        element, _, attributes = value._repr_html_().partition(" ")
    except (TbframeError, OSError) as error:
        return _text(f"Could not be loaded: {error}")
    return f'{element} style="{_IMAGE if isinstance(value, Image) else _AUDIO}" {attributes}'


def _text(text: str) -> str:
    shown = f'<pre style="{_TEXT}">{html.escape(text[:_MOST_CHARACTERS])}</pre>'
    if len(text) <= _MOST_CHARACTERS:
        return shown
    rest = plural(len(text) - _MOST_CHARACTERS, "more character")
    return f'{shown}<div style="{_NOTE}">and {rest}</div>'


def _left_out(count: int, noun: str, limit: int) -> str:
    if count <= limit:
        return ""
    return f'<div style="{_NOTE}">{limit} of {plural(count, noun)}; max_{noun}s= shows more.</div>'
