"""A picture of the charts in an output of its own, which is what a saved notebook shows.

JupyterLab draws nothing else of an output that holds a widget, even once the widget is gone. The
page hides the picture for as long as it shows the explorer.
"""

import base64
import io
import math
import time
from dataclasses import replace
from typing import Any

from tbframe._charts import Panel, y_range
from tbframe._explorer.panels.charts import MOST_LINES
from tbframe._explorer.view import Memo, Scene, View

_MOST_CHARTS = 6
_MOST_POINTS = 400
_CHART_INCHES = (4.2, 2.6)
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 2.0, 30.0
#: Hides what JupyterLab says of a widget that is gone. It takes effect in a trusted notebook.
_HIDE_ERROR = (
    ".jp-OutputArea-child:has(+ .jp-OutputArea-child .tbframe-picture)"
    ":not(:has(.tbframe-explorer)) { display: none }"
)


class Picture:
    def __init__(self, explorer_id: str) -> None:
        self._id = explorer_id
        self._outputs: list[Any] = []
        #: The version of the logs and the view that it shows, and as what.
        self._version, self._view, self.html = -1, object(), ""
        self._is_blank = True
        self._drawn_at, self._pause = 0.0, _FIRST_PAUSE_SECONDS

    @property
    def is_due(self) -> bool:
        """Whether growing logs call for a new one: soon at first, then seldom, as it takes time."""
        return self._is_blank or time.monotonic() - self._drawn_at > self._pause

    def is_of(self, scene: Scene) -> bool:
        """Whether it shows this view, if perhaps of older logs."""
        return not self._is_blank and self._view == _charted(scene.view)

    def display(self, scene: Scene) -> None:
        from IPython.display import display

        self._outputs.append(display(self._bundle(scene), raw=True, display_id=True))  # type: ignore[no-untyped-call]

    def update(self, scene: Scene) -> bool:
        """Draw it again if it has been displayed and the charts have changed. Returns whether."""
        state = scene.origin.version, _charted(scene.view)
        if not self._outputs or state == (self._version, self._view):
            return False
        bundle = self._bundle(scene)
        for output in self._outputs:
            output.update(bundle, raw=True)
        return True

    def _bundle(self, scene: Scene) -> dict[str, str]:
        view = scene.view
        self._version, self._view = scene.origin.version, _charted(view)
        caption = "A picture of the explorer. To use it, run the cell, or wait for a busy kernel."
        tags = [tag for tag in view.tags if tag in view.matching_tags]
        if len(tags) > _MOST_CHARTS:
            caption = f"The first {_MOST_CHARTS} of {len(tags):,} charts. {caption}"
        png = base64.b64encode(_png(scene, tags)).decode()
        image = f'<img src="data:image/png;base64,{png}" alt="Charts">' if png else ""
        if not self._is_blank:
            self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS)
        self._is_blank, self._drawn_at = not png, time.monotonic()
        self.html = (
            f'<div class="tbframe-picture tbframe-picture-{self._id}">'
            f"<style>{_HIDE_ERROR}</style>{image}<p><small>{caption}</small></p></div>"
        )
        return {"text/html": self.html, "text/plain": caption}


def _charted(view: View) -> object:
    """All of a view that the picture depends on."""
    return replace(view, focus={}, in_view=(), overlay=())


def _png(scene: Scene, tags: list[str]) -> bytes:
    """What the filters let through. Drawn without pyplot, whose current figure is the user's."""
    from matplotlib.figure import Figure

    from tbframe._charts.figure import Painter, add_legend

    view = scene.view
    if view.kind != "scalars" or not view.shown or not tags:
        return b""
    if view.shown != view.runs:
        scene = replace(scene, view=replace(view, runs=view.shown), memo=Memo())
    chart = scene.chart()
    panels = [each for each in chart.panels if each.lines and each.lines[0].tag in tags]
    panels = panels[:_MOST_CHARTS]
    if not panels:
        return b""
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    figure = Figure((_CHART_INCHES[0] * columns, _CHART_INCHES[1] * rows), layout="constrained")
    palette = {
        group.label if view.is_averaged else run: group.colour
        for run, group in scene.groups.items()
    }
    painter = Painter(chart, _MOST_POINTS, view.logx, view.logy, None, palette, False)
    for at, (title, every) in enumerate(panels):
        axes = figure.add_subplot(rows, columns, at + 1)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3, linewidth=0.6)
        lines = every[:MOST_LINES]
        lines = [line.within(*view.x_range) for line in lines] if view.x_range else lines
        painter.draw(axes, Panel(title, lines))
        painter.name(axes, title, "", 44)
        if view.x_range:
            painter.limit_x(axes, *view.x_range)
        robust = y_range(lines, view.logy, robust=True) if view.ylim else None
        if (ends := view.y_ranges.get(every[0].tag, robust)) and ends[0] < ends[1]:
            axes.set_ylim(*ends)
    add_legend(figure.axes, painter, "auto", is_ours=True, may_grow=True)
    figure.savefig(file := io.BytesIO(), format="png", dpi=90)
    return file.getvalue()
