"""A picture of the charts in an output of its own, which is what a saved notebook shows.

JupyterLab draws nothing else of an output that holds a widget, even once the widget is gone. The
page hides the picture for as long as it shows the explorer.
"""

import base64
import io
import math
from dataclasses import replace
from typing import Any

from tbframe._charts.model import Panel, y_range
from tbframe._explorer.panels.charts import MOST_LINES
from tbframe._explorer.view import Memo, Scene

_MOST_CHARTS = 6
_MOST_POINTS = 400
_CHART_INCHES = (4.2, 2.6)
#: Hides what JupyterLab says of a widget that is gone. It takes effect in a trusted notebook.
_HIDE_ERROR = (
    ".jp-OutputArea-child:has(+ .jp-OutputArea-child .tbframe-picture)"
    ":not(:has(.tbframe-explorer)) { display: none }"
)


class Picture:
    def __init__(self, explorer_id: str) -> None:
        self._id = explorer_id
        self._outputs: list[Any] = []
        self._drawn: object = None

    def display(self, scene: Scene) -> None:
        from IPython.display import display

        self._outputs.append(display(self._bundle(scene), raw=True, display_id=True))  # type: ignore[no-untyped-call]

    def update(self, scene: Scene) -> None:
        """Draw it again, if it has been displayed and the charts have changed since."""
        if self._outputs and self._drawn != _state(scene):
            bundle = self._bundle(scene)
            for output in self._outputs:
                output.update(bundle, raw=True)

    def _bundle(self, scene: Scene) -> dict[str, str]:
        self._drawn = _state(scene)
        view = scene.view
        caption = "The explorer, when the notebook was saved. Run the cell to use it."
        if len(view.tags) > _MOST_CHARTS:
            caption = f"The first {_MOST_CHARTS} of {len(view.tags):,} charts. {caption}"
        png = base64.b64encode(_png(scene)).decode()
        image = f'<img src="data:image/png;base64,{png}" alt="Charts">' if png else ""
        html = (
            f'<div class="tbframe-picture tbframe-picture-{self._id}">'
            f"<style>{_HIDE_ERROR}</style>{image}<p><small>{caption}</small></p></div>"
        )
        return {"text/html": html, "text/plain": caption}


def _state(scene: Scene) -> object:
    """All that the picture depends on."""
    return scene.origin.version, replace(scene.view, focus={}, in_view=(), overlay=())


def _png(scene: Scene) -> bytes:
    """Drawn without pyplot, whose current figure is the user's."""
    from matplotlib.figure import Figure

    from tbframe._charts.axes import Painter
    from tbframe._charts.legend import add_legend

    view = scene.view
    if view.kind != "scalars" or not view.shown or not view.tags:
        return b""
    if view.shown != view.runs:
        scene = replace(scene, view=replace(view, runs=view.shown), memo=Memo())
    chart = scene.chart()
    panels = [panel for panel in chart.panels if panel.lines][:_MOST_CHARTS]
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
